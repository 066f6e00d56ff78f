"""The figures that the gate watches, each kept row by row so that chance can be told apart."""

import functools
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import split_labels
from ondevice.evaluation.answers import Answers, Sheet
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


def _f1_terms(answers: Answers, counted: set[str] | None) -> NDArray[np.float64]:
    """`[2, row]`: twice the labels that are right, and those that are true plus those given."""

    @functools.cache
    def terms(truth: str, said: str) -> tuple[int, int]:
        true, given = (set(split_labels(label)) for label in (truth, said))
        if counted is not None:
            true, given = true & counted, given & counted
        return 2 * len(true & given), len(true) + len(given)

    return np.asarray(np.mean([list(map(terms, answers.truths, run)) for run in answers.said], 0).T)


def _of_classifier(sheet: Sheet, exam: Exam, labels: tuple[str, ...] | None) -> Figures:
    """Accuracy or micro-F1 overall and by condition, and each class's recall over the conditions.

    With `labels`, other classes do not count.
    """
    counted = set(labels or exam.classes)
    if exam.multi_label:
        terms = {c: _f1_terms(answers, counted if labels else None) for c, answers in sheet.items()}
    else:
        rows = [truth in counted for truth in exam.truths]
        right = {c: answers.right.mean(axis=0)[rows] for c, answers in sheet.items()}
        terms = {c: np.stack([hits, np.ones_like(hits)]) for c, hits in right.items()}
    # Averaging over conditions removes most of the luck of the noise.
    pooled = [c for c in sheet if c.kind != "worst"]
    figures = {"overall": Figure("overall", *np.mean([terms[c] for c in pooled], axis=0))}
    figures |= {f"condition {c.name}": Figure("condition", *each) for c, each in terms.items()}
    for label, own in exam.classes.items():
        if label in counted:
            hits = np.mean([sheet[c].recalled(label, own) for c in pooled], axis=0)
            figures[class_figure_name(label)] = Figure("class", hits, np.ones_like(hits))
    return figures


def _of_corrector(sheet: Sheet) -> Figures:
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
        return _of_corrector(sheet)
    return _of_classifier(sheet, exam, labels)
