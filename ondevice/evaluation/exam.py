"""A test set with its noisy copies, made once so that every model reads the same text."""

import functools
import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ondevice.data.examples import Example, split_labels
from ondevice.errors import OndeviceError
from ondevice.evaluation.conditions import CLEAN, RECORDED, Condition, load_misspellings
from ondevice.files import PathLike

_log = logging.getLogger(__name__)

Task = Literal["classifier", "corrector"]
Runs = list[list[str]]  # [run][row]

_MANY_TEXTS = 3_000_000


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def rows_sha256(examples: Iterable[Example]) -> str:
    return digest(sorted(examples))


@dataclass(frozen=True)
class Exam:
    task: Task
    truths: list[str]
    texts: dict[Condition, Runs]  # No runs for `worst`, whose texts depend on the model.
    runs: int
    seed: int
    sha256: str  # of the test set, whatever the order of its rows
    multi_label: bool = False

    @functools.cached_property
    def classes(self) -> dict[str, list[int]]:
        """The rows that have each label, by name."""
        rows = defaultdict(list)
        for row, truth in enumerate(self.truths):
            for name in split_labels(truth):
                rows[name].append(row)
        return dict(sorted(rows.items()))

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
    multi_label: bool = False,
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
    if (copies := len(rows) * runs * len(conditions)) > _MANY_TEXTS:
        message = "This makes %s noisy texts in memory. For fewer, use --runs, --noise or a sample."
        _log.warning(message, f"{copies:,}")
    given, truths = [row.text for row in rows], [row.label for row in rows]
    texts = {CLEAN: [given]} if task == "classifier" else {CLEAN: [truths], RECORDED: [given]}
    for condition in conditions:
        count = runs if condition.is_random else 0
        texts[condition] = [condition.apply(texts[CLEAN][0], seed, i, listed) for i in range(count)]
    return Exam(task, truths, texts, runs, seed, rows_sha256(rows), multi_label)
