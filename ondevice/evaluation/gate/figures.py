"""The figures that the gate watches, and how far each may fall by chance.

docs/gate.md gives the reasoning, and benchmarks/gate/ the rates of alarm that result.
"""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import split_labels
from ondevice.evaluation.predictions import ByCondition, Predictions
from ondevice.evaluation.testset import TestSet

Group = Literal["overall", "condition", "class"]

_FALSE_ALARMS = 0.01  # for each group, shared among its figures
# A new seed moves a figure by 0.4 to 0.7 of its sampling error, on clinc150's dev split.
_SEED_SHARE = 0.7
_PRIOR_WEIGHT = 4  # That rule of thumb counts as much as this many seeds.
_HARMLESS_MORE_ERRORS = 0.05
# A class's rows rise and fall together from seed to seed, which a test over rows cannot know.
_HARMLESS_CLASS_FALL = 0.25
# No test has the power to convict a small class, so its collapse fails by rule.
_COLLAPSE_FALL, _COLLAPSE_RECALL, _COLLAPSE_ROWS = 0.75, 0.5, 4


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


def _f1_terms(predictions: Predictions, counted: set[str] | None) -> NDArray[np.float64]:
    """`[2, row]`: twice the labels that are right, and those that are true plus those given."""

    @functools.cache
    def terms(truth: str, predicted: str) -> tuple[int, int]:
        true, given = (set(split_labels(label)) for label in (truth, predicted))
        if counted is not None:
            true, given = true & counted, given & counted
        return 2 * len(true & given), len(true) + len(given)

    return np.asarray(
        np.mean([list(map(terms, predictions.truths, run)) for run in predictions.labels], 0).T
    )


def _of_classifier(
    by_condition: ByCondition, test_set: TestSet, labels: tuple[str, ...] | None
) -> Figures:
    """Accuracy or micro-F1 overall and by condition, and each class's recall over the conditions.

    With `labels`, other classes do not count.
    """
    counted = set(labels or test_set.classes)
    if test_set.multi_label:
        terms = {
            c: _f1_terms(predictions, counted if labels else None)
            for c, predictions in by_condition.items()
        }
    else:
        rows = [truth in counted for truth in test_set.truths]
        right = {c: predictions.right.mean(axis=0)[rows] for c, predictions in by_condition.items()}
        terms = {c: np.stack([hits, np.ones_like(hits)]) for c, hits in right.items()}
    # Averaging over conditions removes most of the luck of the noise.
    pooled = [c for c in by_condition if c.kind != "worst"]
    figures = {"overall": Figure("overall", *np.mean([terms[c] for c in pooled], axis=0))}
    figures |= {f"condition {c.name}": Figure("condition", *each) for c, each in terms.items()}
    for label, own in test_set.classes.items():
        if label in counted:
            hits = np.mean([by_condition[c].recalled(label, own) for c in pooled], axis=0)
            figures[class_figure_name(label)] = Figure("class", hits, np.ones_like(hits))
    return figures


def _of_corrector(by_condition: ByCondition) -> Figures:
    """The shares of misspelled words fixed and of other words kept, overall and by condition."""
    counts = {
        f"condition {c.name}": predictions.words.mean(axis=1)
        for c, predictions in by_condition.items()
    }
    figures = {}
    for name, words in {"overall": np.mean([*counts.values()], axis=0), **counts}.items():
        group: Group = "overall" if name == "overall" else "condition"
        misspelled, fixed, sound, kept = words
        figures[f"{name}, words fixed"] = Figure(group, fixed, misspelled)
        figures[f"{name}, words kept"] = Figure(group, kept, sound)
    return {name: figure for name, figure in figures.items() if figure.total}


def watched_figures(
    by_condition: ByCondition, test_set: TestSet, labels: tuple[str, ...] | None = None
) -> Figures:
    if test_set.task == "corrector":
        return _of_corrector(by_condition)
    return _of_classifier(by_condition, test_set, labels)


@dataclass(frozen=True)
class Limit:
    value: float
    tolerance: float  # how far below `value` still passes


def _deviations_allowed(figures: Figures) -> dict[Group, float]:
    sizes = Counter(figure.group for figure in figures.values())
    return {group: NormalDist().inv_cdf(1 - _FALSE_ALARMS / n) for group, n in sizes.items()}


def _limit(figure: Figure, value: float, by_chance: float) -> Limit:
    if figure.group != "class":
        return Limit(value, max(by_chance, _HARMLESS_MORE_ERRORS * (1 - value)))
    tolerance = max(by_chance, _HARMLESS_CLASS_FALL)
    if value >= _COLLAPSE_RECALL and value * figure.total >= _COLLAPSE_ROWS:
        tolerance = min(tolerance, _COLLAPSE_FALL * value)
    return Limit(value, tolerance)


def paired_limits(reference: Figures, new: Figures) -> dict[str, Limit]:
    """A one-sided test on the rows' differences. For plain right and wrong it is McNemar's."""
    allowed = _deviations_allowed(reference)
    limits = {}
    for name, old in reference.items():
        # In F1 a row's chances depend on the answer too. Elsewhere the last term is zero.
        gaps = new[name].hits - old.hits - old.value * (new[name].chances - old.chances)
        error = float(np.linalg.norm(gaps)) / old.total
        limits[name] = _limit(old, old.value, allowed[old.group] * error)
    return limits


def _guessed_variance(figure: Figure) -> float:
    # The extra row keeps a perfect score from having no spread at all.
    squares = float(np.square(figure.hits - figure.value * figure.chances).sum()) + 1
    return _SEED_SHARE**2 * squares / figure.total**2


def seed_limits(seeds: Sequence[Figures]) -> dict[str, Limit]:
    """Where one more seed should land. Few seeds show little, so a guess fills in for the rest."""
    allowed = _deviations_allowed(seeds[0])
    limits = {}
    for name, first in seeds[0].items():
        values = [figures[name].value for figures in seeds]
        mean, guess = fmean(values), fmean(_guessed_variance(figures[name]) for figures in seeds)
        squares = _PRIOR_WEIGHT * guess + sum((value - mean) ** 2 for value in values)
        variance = squares / (_PRIOR_WEIGHT + len(seeds) - 1) * (1 + 1 / len(seeds))
        limits[name] = _limit(first, mean, allowed[first.group] * math.sqrt(variance))
    return limits
