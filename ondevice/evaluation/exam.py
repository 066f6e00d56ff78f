"""A test set with its noisy copies, made once so that every model reads the same text."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ondevice.data.tables import Example, read_examples
from ondevice.errors import OndeviceError
from ondevice.evaluation.conditions import CLEAN, RECORDED, Condition, load_misspellings

PathLike = str | os.PathLike[str]
Task = Literal["classifier", "corrector"]
Runs = list[list[str]]  # [run][row]

_COLUMNS: dict[Task, tuple[str, str]] = {
    "classifier": ("text", "label"),
    "corrector": ("noisy", "clean"),
}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def read_cases(path: PathLike, task: Task | None) -> tuple[Task, list[Example]]:
    """For a corrector, an example's `label` is the clean text. With no task, the header decides."""
    if task is not None:
        return task, list(read_examples(path, columns=_COLUMNS[task]))
    try:
        return read_cases(path, "classifier")
    except OndeviceError as not_labelled:
        try:
            return read_cases(path, "corrector")
        except OndeviceError:
            raise not_labelled from None


@dataclass(frozen=True)
class Exam:
    task: Task
    truths: list[str]
    texts: dict[Condition, Runs]  # No runs for `worst`, whose texts depend on the model.
    runs: int
    seed: int
    sha256: str  # of the test set, whatever the order of its rows

    @property
    def clean(self) -> list[str]:
        return self.texts[CLEAN][0]

    def noise_sha256(self) -> str:
        return digest([digest(runs) for runs in self.texts.values()])


def make_exam(
    task: Task,
    examples: Iterable[Example],
    conditions: Sequence[Condition],
    runs: int,
    seed: int = 0,
    misspellings: PathLike | None = None,
) -> Exam:
    if runs < 1:
        raise OndeviceError(f"runs is {runs}. Use 1 or more.")
    kinds = {condition.kind for condition in conditions}
    if task == "corrector" and "worst" in kinds:
        raise OndeviceError("The worst-case search is for classifiers. Leave `worst` out.")
    if misspellings is not None and "natural" not in kinds:
        raise OndeviceError(f"No noise would use {misspellings}. Add `natural` to --noise.")
    listed = load_misspellings(misspellings) if "natural" in kinds else {}
    rows = sorted(examples)  # so that sorting the file changes neither the noise nor the hash
    given, truths = [row.text for row in rows], [row.label for row in rows]
    texts = {CLEAN: [given]} if task == "classifier" else {CLEAN: [truths], RECORDED: [given]}
    for condition in conditions:
        count = runs if condition.is_random else 0
        texts[condition] = [condition.apply(texts[CLEAN][0], seed, i, listed) for i in range(count)]
    return Exam(task, truths, texts, runs, seed, digest(rows))
