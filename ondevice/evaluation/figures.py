"""The figures that the gate watches, each kept row by row so that chance can be told apart."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ondevice.evaluation.answers import Sheet
from ondevice.evaluation.exam import Exam

Group = Literal["overall", "condition", "class"]


@dataclass(frozen=True)
class Figure:
    """A share, the higher the better: each row scores `hits` out of `chances`, on average."""

    group: Group
    hits: NDArray[np.float64]
    chances: NDArray[np.float64]

    @property
    def total(self) -> float:
        return float(self.chances.sum())

    @property
    def value(self) -> float:
        return float(self.hits.sum()) / self.total


Figures = dict[str, Figure]


def class_figure_name(label: str) -> str:
    return f"class {label}"


def classifier_figures(sheet: Sheet, exam: Exam, labels: tuple[str, ...] | None = None) -> Figures:
    """Accuracy overall and by condition, and each class's recall over all the conditions.

    With `labels`, other classes' rows do not count.
    """
    names, classes = np.unique(exam.truths, return_inverse=True)
    counted = np.isin(names, labels or names)
    rows = counted[classes]
    right = {c: answers.right.mean(axis=0) for c, answers in sheet.items()}
    # Averaging over conditions removes most of the luck of the noise.
    pooled = np.mean([hits for c, hits in right.items() if c.kind != "worst"], axis=0)

    def figure(group: Group, hits: NDArray[np.float64]) -> Figure:
        return Figure(group, hits, np.ones_like(hits))

    return {
        "overall": figure("overall", pooled[rows]),
        **{f"condition {c.name}": figure("condition", hits[rows]) for c, hits in right.items()},
        **{
            class_figure_name(names[i]): figure("class", pooled[classes == i])
            for i in np.flatnonzero(counted)
        },
    }


def corrector_figures(sheet: Sheet) -> Figures:
    """The shares of misspelled words fixed and of other words kept, overall and by condition."""
    counts = {f"condition {c.name}": answers.words.mean(axis=1) for c, answers in sheet.items()}
    figures = {}
    for name, words in {"overall": np.mean([*counts.values()], axis=0), **counts}.items():
        group: Group = "overall" if name == "overall" else "condition"
        misspelled, fixed, sound, kept = words
        figures[f"{name}, words fixed"] = Figure(group, fixed, misspelled)
        figures[f"{name}, words kept"] = Figure(group, kept, sound)
    return {name: figure for name, figure in figures.items() if figure.total}


def watched_figures(sheet: Sheet, exam: Exam, labels: tuple[str, ...] | None = None) -> Figures:
    if exam.task == "corrector":
        return corrector_figures(sheet)
    return classifier_figures(sheet, exam, labels)
