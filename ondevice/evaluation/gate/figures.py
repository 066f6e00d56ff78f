"""The figures that the gate watches, and how far each may worsen by chance.

docs/methods.md gives the reasoning, and benchmarks/gate/ the rates of alarm that result.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ondevice.data.examples import split_labels
from ondevice.evaluation.predictions import ModelPredictions

Group = Literal["overall", "condition", "class", "sure", "slots"]
COVERAGE, PRECISION, REJECTED = "sure coverage", "sure precision", "out-of-scope rejected"
WRONG, NOISY_WRONG, OBEYED = "sure and wrong", "sure and wrong under noise", "refusals accepted"
SLOT_F1, FRAMES, _NOISY = "slot F1", "frame accuracy", " under noise"
SLOT_FIGURES = (SLOT_F1, SLOT_F1 + _NOISY, FRAMES, FRAMES + _NOISY)
_CEILINGS = (WRONG, NOISY_WRONG, OBEYED)  # The lower these are, the better.

ROUNDING = 1e-6  # A baseline keeps six digits.
_FALSE_ALARMS = 0.01  # for each group, shared among its figures
# A new seed moves a figure by 0.4 to 0.7 of its sampling error, on clinc150's dev split.
_SEED_SHARE = 0.7
_PRIOR_WEIGHT = 4  # That rule of thumb counts as much as this many seeds.
_HARMLESS_MORE_ERRORS = 0.05
# A class's rows rise and fall together from seed to seed, which a test over rows cannot know.
_HARMLESS_CLASS_FALL = 0.25
# The threshold is itself an estimate, and moves all the sure answers together from seed to seed.
SURE_MARGINS = {COVERAGE: 0.10, PRECISION: 0.02, REJECTED: 0.05}
SURE_MARGINS |= {WRONG: 0.01, NOISY_WRONG: 0.01, OBEYED: 0.10}
# No test has the power to convict a small class, so its loss fails by rule. It needs a recall and
# a number of right rows to lose: one row alone turns wrong by chance too often.
_LOST_SHARE, _ENOUGH_TO_LOSE = 0.75, ((0.5, 1.25), (0.25, 4))


@dataclass(frozen=True)
class Figure:
    """A share: each row scores `hits` out of `chances`, on average."""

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


def _mean_of(group: Group, hits: ArrayLike) -> Figure:
    return Figure(group, np.asarray(hits, np.float64), np.ones(np.shape(hits)))


def rows_within(model: ModelPredictions, labels: Collection[str] | None) -> NDArray[np.bool_]:
    """Those that have no label but `labels`."""
    counted = set(labels or model.test_set.classes)
    return np.array([counted.issuperset(split_labels(truth)) for truth in model.test_set.truths])


def _of_sure_answers(model: ModelPredictions, counted: set[str]) -> Figures:
    """A figure with no chances, such as the precision of no answer, is left out."""
    clean, rows = model.clean, rows_within(model, counted)
    _, given, hits = (clean.label_counts() * clean.sure)[:, 0, rows].astype(float)
    noisy = [each.sure_wrong[:, rows] for c, each in model.conditions.items() if c.is_random]
    is_counted = [counted.issuperset(row.labels) for row in model.test_set.refusals]
    figures = {
        COVERAGE: _mean_of("sure", clean.sure[0, rows]),
        PRECISION: Figure("sure", hits, given),
        WRONG: _mean_of("sure", clean.sure_wrong[0, rows]),
        NOISY_WRONG: _mean_of("sure", np.mean(noisy, axis=(0, 1)) if noisy else []),
        REJECTED: _mean_of("sure", np.logical_not(model.accepted)),
        OBEYED: _mean_of("sure", np.compress(is_counted, model.obeyed)),
    }
    return {name: figure for name, figure in figures.items() if figure.total}


def _of_slots(
    model: ModelPredictions, labels: Collection[str] | None, names: Collection[str] | None
) -> Figures:
    """On the rows of the `labels`, and of the slots that have these `names`."""
    rows, figures = rows_within(model, labels), {}
    noisy = [each for condition, each in model.conditions.items() if condition.is_random]
    for suffix, pooled in (("", [model.clean]), (_NOISY, noisy)):
        counts = [
            (*p.slots.counts(names), p.right & p.slots.all_right(names)) for p in pooled if p.slots
        ]
        if counts:
            true, found, hits, frames = np.mean(counts, axis=(0, 2))[:, rows]
            figures[SLOT_F1 + suffix] = Figure("slots", 2 * hits, true + found)
            figures[FRAMES + suffix] = _mean_of("slots", frames)
    return {name: figures[name] for name in SLOT_FIGURES if name in figures and figures[name].total}


def _of_classifier(model: ModelPredictions, labels: Collection[str] | None) -> Figures:
    """Accuracy or micro-F1 overall and by condition, and each class's recall over the conditions.

    With `labels`, other classes do not count.
    """
    test_set, by_condition = model.test_set, model.conditions
    counted, rows = set(labels or test_set.classes), rows_within(model, labels)
    terms = {}
    for condition, predictions in by_condition.items():
        true, given, hits = predictions.label_counts(labels).mean(axis=1)
        terms[condition] = (
            (2 * hits, true + given) if test_set.multi_label else (hits[rows], true[rows])
        )
    # Averaging over conditions removes most of the luck of the noise.
    pooled = [c for c in by_condition if c.kind != "worst"]
    figures = {"overall": Figure("overall", *np.mean([terms[c] for c in pooled], axis=0))}
    figures |= {f"condition {c.name}": Figure("condition", *each) for c, each in terms.items()}
    if model.predictor.threshold is not None:
        figures |= _of_sure_answers(model, counted)
    for label, own in test_set.classes.items():
        if label in counted:
            recalls = [by_condition[c].recalled(label, own) for c in pooled]
            figures[class_figure_name(label)] = _mean_of("class", np.mean(recalls, axis=0))
    return figures


def _of_corrector(model: ModelPredictions) -> Figures:
    """The shares of misspelled words fixed and of other words kept, overall and by condition."""
    counts = {f"condition {c.name}": p.words.mean(axis=1) for c, p in model.conditions.items()}
    figures = {}
    for name, words in {"overall": np.mean([*counts.values()], axis=0), **counts}.items():
        group: Group = "overall" if name == "overall" else "condition"
        misspelled, fixed, sound, kept = words
        figures[f"{name}, words fixed"] = Figure(group, fixed, misspelled)
        figures[f"{name}, words kept"] = Figure(group, kept, sound)
    return {name: figure for name, figure in figures.items() if figure.total}


def watched_figures(
    model: ModelPredictions,
    labels: Collection[str] | None = None,
    slot_names: Collection[str] | None = None,
) -> Figures:
    if model.test_set.task == "corrector":
        return _of_corrector(model)
    return _of_classifier(model, labels) | _of_slots(model, labels, slot_names)


class Limit(msgspec.Struct, frozen=True, omit_defaults=True):
    value: float
    tolerance: float  # how far below `value` still passes, or how far above a ceiling
    ceiling: bool = False

    def allows(self, value: float) -> bool:
        return (self.value - value) * (-1 if self.ceiling else 1) <= self.tolerance + ROUNDING

    @property
    def can_fail(self) -> bool:
        return not self.allows(1 if self.ceiling else 0)

    def for_figure(self, figure: Figure) -> "Limit":
        """Tightened so that a lost class fails, whatever chance or a stored baseline allows."""
        value, rows = self.value, self.value * figure.total + ROUNDING
        if figure.group == "class" and any(value >= a and rows >= b for a, b in _ENOUGH_TO_LOSE):
            return Limit(value, min(self.tolerance, _LOST_SHARE * value))
        return self


def _deviations_allowed(figures: Figures) -> dict[Group, float]:
    sizes = Counter(figure.group for figure in figures.values())
    return {group: NormalDist().inv_cdf(1 - _FALSE_ALARMS / n) for group, n in sizes.items()}


def _limit(name: str, figure: Figure, value: float, by_chance: float) -> Limit:
    if figure.group == "class":
        harmless = _HARMLESS_CLASS_FALL
    elif figure.group == "sure":
        harmless = max(SURE_MARGINS[name], min(value, 1 - value) / 2)
    else:
        harmless = _HARMLESS_MORE_ERRORS * (1 - value)
    return Limit(value, max(by_chance, harmless), name in _CEILINGS).for_figure(figure)


def paired_limits(reference: Figures, candidate: Figures) -> dict[str, Limit]:
    """A one-sided test on the rows' differences. For plain right and wrong it is McNemar's.

    The tolerance depends on the candidate. So whether a figure that did not fail could have is
    told by the limit of a candidate that is always wrong.
    """
    allowed = _deviations_allowed(reference)

    def limit(name: str, old: Figure, new: Figure) -> Limit:
        # In F1 and precision a row's chances depend on the answer. Elsewhere the last term is 0.
        gaps = new.hits - old.hits - old.value * (new.chances - old.chances)
        error = float(np.linalg.norm(gaps)) / (new if name == PRECISION else old).total
        return _limit(name, old, old.value, allowed[old.group] * error)

    limits = {}
    for name, old in reference.items():
        worst = limit(name, old, Figure(old.group, old.chances * (name in _CEILINGS), old.chances))
        new = candidate.get(name, old)
        own = limit(name, old, new)
        is_judged = not own.allows(new.value) or (own.can_fail and worst.can_fail)
        limits[name] = own if is_judged else worst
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
        if not all(name in figures for figures in seeds):
            continue
        values = [figures[name].value for figures in seeds]
        mean, guess = fmean(values), fmean(_guessed_variance(figures[name]) for figures in seeds)
        squares = _PRIOR_WEIGHT * guess + sum((value - mean) ** 2 for value in values)
        variance = squares / (_PRIOR_WEIGHT + len(seeds) - 1) * (1 + 1 / len(seeds))
        limits[name] = _limit(name, first, mean, allowed[first.group] * math.sqrt(variance))
    return limits
