"""How far a figure may fall before chance stops being a fair explanation.

docs/robustness.md gives the reasoning, and benchmarks/gate.py the rates of alarm that result.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np

from ondevice.evaluation.figures import Figure, Figures, Group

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


def paired_limits(shipped: Figures, new: Figures) -> dict[str, Limit]:
    """A one-sided test on the rows' differences. For plain right and wrong it is McNemar's."""
    allowed = _deviations_allowed(shipped)
    limits = {}
    for name, old in shipped.items():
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
