"""`ondevice.evaluate`: accuracy under noise, size and latency."""

import os
from collections.abc import Sequence

from ondevice.evaluation.answers import sit
from ondevice.evaluation.conditions import parse_conditions, random_kinds
from ondevice.evaluation.exam import PathLike, make_exam, read_cases
from ondevice.evaluation.results import Evaluation
from ondevice.evaluation.scoring import score
from ondevice.evaluation.subjects import (
    Model,
    Models,
    chain,
    common_task,
    open_corrector,
    open_subjects,
)

# A corrector takes ten times as long as a classifier, and has real typos to be measured on.
CORRECTOR_NOISE = ("all-20", "synthetic-20", "keyboard-20")


def evaluate(
    models: Models,
    data: PathLike,
    *,
    corrector: Model | None = None,
    noise: str | Sequence[str] | None = None,
    runs: int = 5,
    seed: int = 0,
    misspellings: PathLike | None = None,
    quote_text: bool = True,
    progress: bool = False,
) -> Evaluation:
    """Measures exported files or functions on the table `data`, all under the same noise.

    `models` is one, a list, or a dict by name. Given a `corrector`, each classifier is measured
    both without it and behind it. docs/robustness.md describes the options.
    """
    subjects = open_subjects(models)
    if corrector is not None:
        first = open_corrector(corrector)
        subjects = [each for subject in subjects for each in (subject, chain(first, subject))]
    task, examples = read_cases(data, common_task(subjects))
    if noise is None and task == "corrector":
        noise = [*CORRECTOR_NOISE, *(["natural-20"] if misspellings else [])]
    conditions = parse_conditions(random_kinds(misspellings) if noise is None else noise)
    exam = make_exam(task, examples, conditions, runs, seed, misspellings)
    results = [score(s, exam, sit(s, exam, progress), quote_text) for s in subjects]
    return Evaluation(task, os.fspath(data), exam.sha256, len(examples), runs, seed, results)
