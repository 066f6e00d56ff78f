"""`ondevice.evaluate`: accuracy under noise, size and latency."""

import logging
from collections.abc import Sequence

from ondevice.data.examples import Example
from ondevice.data.labels import read_label_map
from ondevice.data.options import Columns, Data, LabelMap, Reading, require_distinct, source_name
from ondevice.data.store import data_sha256
from ondevice.evaluation.answers import sit
from ondevice.evaluation.asking import Asking
from ondevice.evaluation.cases import read_cases
from ondevice.evaluation.conditions import parse_conditions, random_kinds
from ondevice.evaluation.exam import make_exam
from ondevice.evaluation.results import Evaluation
from ondevice.evaluation.scoring import score
from ondevice.evaluation.subjects import (
    Model,
    Models,
    Subject,
    chain,
    common_task,
    open_corrector,
    open_subjects,
)
from ondevice.evaluation.suspects import require_scores, write_suspects
from ondevice.files import PathLike
from ondevice.projection.cutting import is_cut

_log = logging.getLogger(__name__)

# A corrector takes ten times as long as a classifier, and has real typos to be measured on.
CORRECTOR_NOISE = ("all-20", "synthetic-20", "keyboard-20")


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
    subjects = open_subjects(models, Asking(threshold, renames, multi_label))
    multi_label = multi_label or any(subject.multi_label for subject in subjects)
    if mislabelled is not None:
        require_scores(subjects[0], mislabelled)
        require_distinct([mislabelled], [models, data, label_map, misspellings])
    if corrector is not None:
        first = open_corrector(corrector)
        subjects = [each for subject in subjects for each in (subject, chain(first, subject))]
    reading = Reading(text_column, label_column, label_map, multi_label)
    cases = read_cases(data, common_task(subjects), reading, renames)
    task, examples = cases.task, cases.examples
    if noise is None and task == "corrector":
        noise = [*CORRECTOR_NOISE, *(["natural-20"] if misspellings else [])]
    conditions = parse_conditions(random_kinds(misspellings) if noise is None else noise)
    exam = make_exam(task, examples, conditions, runs, seed, misspellings, multi_label)
    _warn_of_cut_texts(subjects, exam.clean)
    _warn_of_training_data(subjects, examples)
    results = [score(s, exam, sit(s, exam, progress), quote_text) for s in subjects]
    if mislabelled is not None:
        count = write_suspects(subjects[0], cases, mislabelled, quote_text)
        _log.info("Wrote the %d disputed rows to %s, the likeliest first.", count, mislabelled)
    return Evaluation(task, source_name(data), exam.sha256, len(examples), runs, seed, results)


def _warn_of_training_data(subjects: Sequence[Subject], examples: Sequence[Example]) -> None:
    tested = data_sha256(examples)
    if names := [subject.name for subject in subjects if subject.data_sha256 == tested]:
        _log.warning(
            "%s was trained on these very rows, which flatters its figures. "
            "Keep some apart with `ondevice split`.",
            names[0],
        )


def _warn_of_cut_texts(subjects: Sequence[Subject], texts: Sequence[str]) -> None:
    """Once, for the model that cuts the most."""
    names = {subject.limits: subject.name for subject in reversed(subjects) if subject.limits}
    cut = {limits: sum(is_cut(text, *limits) for text in texts) for limits in names}
    if any(cut.values()):
        max_bytes, max_words = limits = max(cut, key=cut.__getitem__)
        _log.warning(
            "%s",
            f"Texts longer than {names[limits]} reads ({max_words:,} words or "
            f"{max_bytes:,} bytes): {cut[limits]:,} of {len(texts):,}. Their ends are ignored. "
            "To read more, train with a higher --max-words and --max-bytes.",
        )
