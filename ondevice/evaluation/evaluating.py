"""`ondevice.evaluate`: accuracy under noise, size and latency."""

import logging
from collections.abc import Sequence

from ondevice.data.labels import read_label_map
from ondevice.data.noise import NoiseChoice
from ondevice.data.options import Columns, Data, LabelMap, Reading, require_distinct, source_name
from ondevice.evaluation.conditions import (
    CORRECTOR_NOISE,
    parse_conditions,
    random_kinds,
    suited_conditions,
)
from ondevice.evaluation.documents import read_document, write_document, write_file
from ondevice.evaluation.mislabelled import out_of_fold, require_scores, write_mislabelled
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
from ondevice.evaluation.report.tabulation import overlap_note, render_all, report_parts
from ondevice.evaluation.results import Results
from ondevice.evaluation.scoring import score
from ondevice.evaluation.testset import add_noise, file_name, read_out_of_scope, read_test_rows
from ondevice.files import PathLike
from ondevice.projection.cutting import is_cut
from ondevice.runtime.choice import Runtime

_log = logging.getLogger(__name__)
_MOSTLY_LEARNT = 0.5  # Of fewer rows, the model is a better judge than one fitted to them alone.


class Evaluation(Results):
    """Returned by `ondevice.evaluate`. `print` shows it as a table."""

    def __repr__(self) -> str:
        return render_all(report_parts(self))

    def _repr_html_(self) -> str:
        return render_all(report_parts(self), "html")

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
    out_of_scope: Data | None = None,
    noise: NoiseChoice | None = None,
    runs: int = 5,
    seed: int = 0,
    misspellings: PathLike | None = None,
    threshold: float | None = None,
    runtime: Runtime = "auto",
    mislabelled: PathLike | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_map: LabelMap = None,
    multi_label: bool = False,
    encoding: str | None = None,
    quote_text: bool = True,
    progress: bool = False,
) -> Evaluation:
    """Measures exported files or functions on the table `data`, all under the same noise.

    `models` is one, a list, or a dict by name. Given a `corrector`, each classifier is measured
    both without it and behind it. docs/robustness.md describes the options.
    """
    renames = read_label_map(label_map, encoding)
    options = PredictorOptions(
        threshold, renames, multi_label, show_folders=quote_text, runtime=runtime
    )
    predictors = open_predictors(models, options)
    multi_label = multi_label or any(predictor.multi_label for predictor in predictors)
    if mislabelled is not None:
        require_scores(predictors[0], mislabelled)
        require_distinct([mislabelled], [models, data, out_of_scope, label_map, misspellings])
    if corrector is not None:
        first = open_corrector(corrector)
        predictors = [each for alone in predictors for each in (alone, chain(first, alone))]
    reading = Reading(text_column, label_column, label_map, multi_label, encoding)
    rows = read_test_rows(data, common_task(predictors), reading, renames)
    task, examples = rows.task, rows.examples
    if noise is None and task == "corrector":
        noise = [CORRECTOR_NOISE, *(["natural-20"] if misspellings else [])]
    if noise is None:
        conditions = suited_conditions(random_kinds(misspellings), examples)
    else:
        conditions = parse_conditions(noise)
    off_topic = read_out_of_scope(out_of_scope, reading)
    test_set = add_noise(
        rows, conditions, runs, seed, misspellings, multi_label, off_topic, encoding
    )
    _warn_of_cut_texts(predictors, test_set.clean)
    results = []
    for predictor in predictors:
        if trained_share := predictor.trained_share(examples):
            _log.warning("%s", overlap_note(predictor.name, trained_share))
        predictions = predict_test_set(predictor, test_set, progress)
        results.append(score(predictions, quote_text, trained_share))
    if mislabelled is not None:
        is_learnt = results[0].trained_share >= _MOSTLY_LEARNT
        judge = out_of_fold(examples, multi_label) if is_learnt else predictors[0]
        count = write_mislabelled(judge, rows, mislabelled, quote_text)
        _log.info("Wrote the %d disputed rows to %s, the likeliest first.", count, mislabelled)
    name = source_name(data) if quote_text else file_name(data)
    return Evaluation(task, name, test_set.sha256, len(examples), runs, seed, results)


def _warn_of_cut_texts(predictors: Sequence[Predictor], texts: Sequence[str]) -> None:
    """Once, for the model that cuts the most."""
    names = {each.limits: each.name for each in reversed(predictors) if each.limits}
    cut = {limits: sum(is_cut(text, *limits) for text in texts) for limits in names}
    if any(cut.values()):
        max_bytes, max_words = limits = max(cut, key=cut.__getitem__)
        _log.warning(
            "%s",
            f"Texts longer than {names[limits]} reads ({max_words:,} words or "
            f"{max_bytes:,} bytes): {cut[limits]:,} of {len(texts):,}. Their ends are ignored. "
            "To read more, train with a higher --max-words and --max-bytes.",
        )
