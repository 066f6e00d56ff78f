"""`ondevice.evaluate`: accuracy under noise, size and latency."""

import logging
from collections.abc import Sequence

from ondevice.data.examples import Example
from ondevice.data.labels import read_label_map
from ondevice.data.options import Columns, Data, LabelMap, Reading, require_distinct, source_name
from ondevice.data.store import data_sha256
from ondevice.evaluation.conditions import CORRECTOR_NOISE, parse_conditions, random_kinds
from ondevice.evaluation.documents import read_document, write_document, write_file
from ondevice.evaluation.mislabelled import require_scores, write_mislabelled
from ondevice.evaluation.predictions import predict_test_set
from ondevice.evaluation.predictors import (
    Model,
    Models,
    Predictor,
    PredictorOptions,
    chain,
    common_task,
    open_corrector,
    open_predictors,
)
from ondevice.evaluation.report.page import as_html
from ondevice.evaluation.report.tabulation import as_text
from ondevice.evaluation.results import Results
from ondevice.evaluation.scoring import score
from ondevice.evaluation.testset import add_noise, read_test_rows
from ondevice.files import PathLike
from ondevice.projection.cutting import is_cut

_log = logging.getLogger(__name__)


class Evaluation(Results):
    """Returned by `ondevice.evaluate`. `print` shows it as a table."""

    def __repr__(self) -> str:
        return as_text(self)

    def write_json(self, path: PathLike) -> None:
        write_document(path, "evaluation", self)

    def write_html(self, path: PathLike) -> None:
        write_file(path, as_html(self))

    @staticmethod
    def read_json(path: PathLike) -> "Evaluation":
        return read_document(path, "evaluation", Evaluation, "Write it with `evaluate --json`.")


def evaluate(
    models: Models,
    data: Data,
    *,
    corrector: Model | None = None,
    noise: str | Sequence[str] | None = None,
    runs: int = 5,
    seed: int = 0,
    misspellings: PathLike | None = None,
    threshold: float | None = None,
    mislabelled: PathLike | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_map: LabelMap = None,
    multi_label: bool = False,
    quote_text: bool = True,
    progress: bool = False,
) -> Evaluation:
    """Measures exported files or functions on the table `data`, all under the same noise.

    `models` is one, a list, or a dict by name. Given a `corrector`, each classifier is measured
    both without it and behind it. docs/robustness.md describes the options.
    """
    renames = read_label_map(label_map)
    predictors = open_predictors(models, PredictorOptions(threshold, renames, multi_label))
    multi_label = multi_label or any(predictor.multi_label for predictor in predictors)
    if mislabelled is not None:
        require_scores(predictors[0], mislabelled)
        require_distinct([mislabelled], [models, data, label_map, misspellings])
    if corrector is not None:
        first = open_corrector(corrector)
        predictors = [
            each for predictor in predictors for each in (predictor, chain(first, predictor))
        ]
    reading = Reading(text_column, label_column, label_map, multi_label)
    rows = read_test_rows(data, common_task(predictors), reading, renames)
    task, examples = rows.task, rows.examples
    if noise is None and task == "corrector":
        noise = [*CORRECTOR_NOISE, *(["natural-20"] if misspellings else [])]
    conditions = parse_conditions(random_kinds(misspellings) if noise is None else noise)
    test_set = add_noise(task, examples, conditions, runs, seed, misspellings, multi_label)
    _warn_of_cut_texts(predictors, test_set.clean)
    _warn_of_training_data(predictors, examples)
    results = [
        score(s, test_set, predict_test_set(s, test_set, progress), quote_text) for s in predictors
    ]
    if mislabelled is not None:
        count = write_mislabelled(predictors[0], rows, mislabelled, quote_text)
        _log.info("Wrote the %d disputed rows to %s, the likeliest first.", count, mislabelled)
    return Evaluation(task, source_name(data), test_set.sha256, len(examples), runs, seed, results)


def _warn_of_training_data(predictors: Sequence[Predictor], examples: Sequence[Example]) -> None:
    tested = data_sha256(examples)
    if names := [predictor.name for predictor in predictors if predictor.data_sha256 == tested]:
        _log.warning(
            "%s was trained on these very rows, which flatters its figures. "
            "Keep some apart with `ondevice split`.",
            names[0],
        )


def _warn_of_cut_texts(predictors: Sequence[Predictor], texts: Sequence[str]) -> None:
    """Once, for the model that cuts the most."""
    names = {
        predictor.limits: predictor.name for predictor in reversed(predictors) if predictor.limits
    }
    cut = {limits: sum(is_cut(text, *limits) for text in texts) for limits in names}
    if any(cut.values()):
        max_bytes, max_words = limits = max(cut, key=cut.__getitem__)
        _log.warning(
            "%s",
            f"Texts longer than {names[limits]} reads ({max_words:,} words or "
            f"{max_bytes:,} bytes): {cut[limits]:,} of {len(texts):,}. Their ends are ignored. "
            "To read more, train with a higher --max-words and --max-bytes.",
        )
