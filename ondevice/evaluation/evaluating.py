"""`ondevice.evaluate`: accuracy under noise, size and latency."""

import logging
from collections.abc import Sequence

from ondevice.data.discretion import file_name, quoting
from ondevice.data.labels import read_label_map
from ondevice.data.noise import NoiseChoice
from ondevice.data.options import Columns, Data, LabelMap, Reading, require_distinct
from ondevice.evaluation.conditions import (
    CORRECTOR_NOISE,
    parse_conditions,
    random_kinds,
    suited_conditions,
)
from ondevice.evaluation.documents import read_document, write_document, write_file
from ondevice.evaluation.mislabelled import require_scores, write_mislabelled
from ondevice.evaluation.predictions import predict_test_set
from ondevice.evaluation.predictors import (
    Model,
    Models,
    Predictor,
    PredictorOptions,
    chain,
    open_corrector,
    open_predictors,
)
from ondevice.evaluation.report.findings import report_parts
from ondevice.evaluation.report.page import as_html
from ondevice.evaluation.report.tabulation import overlap_note, render_all
from ondevice.evaluation.results import Results
from ondevice.evaluation.scoring import score
from ondevice.evaluation.testset import add_noise, read_test_rows
from ondevice.files import PathLike
from ondevice.projection.cutting import is_cut
from ondevice.runtime.choice import Runtime

_log = logging.getLogger(__name__)
_MOSTLY_LEARNT = 0.5  # Of fewer rows, the model is a better judge than one fitted to them alone.


class Evaluation(Results):
    """Returned by `ondevice.evaluate`. `print` shows its main findings."""

    def __repr__(self) -> str:
        return render_all(report_parts(self))

    def _repr_html_(self) -> str:
        return render_all(report_parts(self, whole=True), "html")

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
    slots: bool = False,
    encoding: str | None = None,
    quote_text: bool = True,
    progress: bool = False,
) -> Evaluation:
    """Measures exported files or functions on the table `data`, all under the same noise.

    `models` is one, a list, or a dict by name. Given a `corrector`, each classifier is measured
    both without it and behind it. docs/robustness.md describes the options.
    """
    renames = read_label_map(label_map, encoding)
    options = PredictorOptions(threshold, renames, multi_label, quote_text, runtime)
    predictors = open_predictors(models, options)
    if mislabelled is not None:
        require_scores(predictors[0], mislabelled)
        require_distinct([mislabelled], [models, data, out_of_scope, label_map, misspellings])
    if corrector is not None:
        first = open_corrector(corrector)
        predictors = [each for alone in predictors for each in (alone, chain(first, alone))]
    reading = Reading(
        text_column, label_column, renames or None, multi_label, encoding, slots=slots
    )
    with quoting(quote_text):
        rows = read_test_rows(predictors, data, out_of_scope, reading)
    task, examples = rows.task, rows.examples
    if noise is not None:
        conditions = parse_conditions(noise)
    elif task == "corrector":
        conditions = parse_conditions(CORRECTOR_NOISE + " natural-20" * bool(misspellings))
    else:
        conditions = suited_conditions(random_kinds(misspellings), examples)
    test_set = add_noise(rows, conditions, runs, seed, misspellings, encoding)
    _warn_of_cut_texts(predictors, test_set.clean)
    results, shares = [], [predictor.trained_share(examples) for predictor in predictors]
    for predictor, share in zip(predictors, shares, strict=True):
        if share != 0:
            (_log.warning if share else _log.info)("%s", overlap_note(predictor.name, share))
        predictions = predict_test_set(predictor, test_set, progress)
        results.append(score(predictions, quote_text, share or 0.0))
    if mislabelled is not None:
        may_be_learnt = shares[0] is None or shares[0] >= _MOSTLY_LEARNT
        judge = None if may_be_learnt else predictors[0]
        count = write_mislabelled(judge, rows, mislabelled, quote_text)
        _log.info("Wrote the %d disputed rows to %s, the likeliest first.", count, mislabelled)
    return Evaluation(task, file_name(data), test_set.sha256, len(examples), runs, seed, results)


def _warn_of_cut_texts(predictors: Sequence[Predictor], texts: Sequence[str]) -> None:
    """Once, for the model that cuts the most."""
    names = {each.limits: each.name for each in reversed(predictors) if each.limits}
    cut = {limits: sum(is_cut(text, *limits) for text in texts) for limits in names}
    if any(cut.values()):
        max_bytes, max_words, _ = limits = max(cut, key=cut.__getitem__)
        _log.warning(
            "%s",
            f"Texts longer than {names[limits]} reads ({max_words:,} words or "
            f"{max_bytes:,} bytes): {cut[limits]:,} of {len(texts):,}. Their ends are ignored. "
            "To read more, train with a higher --max-words and --max-bytes.",
        )
