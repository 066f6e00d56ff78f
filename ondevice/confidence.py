"""Calibrated scores, the threshold behind `sure`, and what to expect of it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, softmax
from scipy.stats import binomtest

Floats = NDArray[np.float32]
Truths = NDArray[np.bool_]
_Counts = NDArray[np.int64]

_log = logging.getLogger(__name__)
DEFAULT_PRECISION = 0.95
_SHORTFALL, _LEAST_COVERAGE = 0.05, 0.5  # Beyond these, there is a warning.
_TRUST = 20  # the rows' worth of trust that the scores get against the counted precision
_DOUBT = 2  # made-up wrong rows, so that a small dev set with no error cannot ask for certainty
_SCALES = (1e-2, 30.0)


@dataclass(frozen=True)
class Blend:
    """The logits are each part's times its scale, plus the shift."""

    scales: tuple[float, ...]
    shift: float
    loss: float

    def scores(self, parts: Floats, multi_label: bool) -> Floats:
        logits = np.tensordot(np.array(self.scales, np.float32), parts, 1) + np.float32(self.shift)
        return _probabilities(logits, multi_label)


def _probabilities(logits: Floats, multi_label: bool) -> Floats:
    return np.asarray(expit(logits) if multi_label else softmax(logits, axis=1))


def fit_blend(
    parts: Sequence[Floats], truths: Truths, importance: Floats, multi_label: bool
) -> Blend:
    """Temperature scaling (Guo et al. 2017), with a temperature for each part of the model."""
    doubt = _DOUBT / (len(truths) + 2 * _DOUBT)
    targets = truths * np.float32(1 - doubt) + np.float32(doubt / truths.shape[1])
    importance = importance / importance.mean() / len(truths)

    def loss(values: NDArray[np.float64]) -> tuple[float, list[float]]:
        logits = values[-1] + sum(s * part for s, part in zip(values, parts, strict=False))
        if multi_label:
            likelihood = log_expit(logits) - (1 - targets) * logits
        else:
            likelihood = targets * log_softmax(logits, axis=1)
        errors = importance * (_probabilities(logits, multi_label) - targets)
        slopes = [(errors * part).sum() for part in parts] + [errors.sum() * multi_label]
        return -(importance * likelihood).sum(), slopes

    bounds = [_SCALES] * len(parts) + [(-10, 10)]
    found = minimize(loss, [1] * len(parts) + [0], jac=True, bounds=bounds, method="L-BFGS-B")
    return Blend(tuple(map(float, found.x[:-1])), float(found.x[-1]), float(found.fun))


def _best_first(scores: Floats, right: Truths) -> tuple[Floats, _Counts, _Counts]:
    """Each distinct score, how many answers reach it, and how many of those are right."""
    order = np.argsort(-scores, kind="stable")
    last = np.flatnonzero(np.diff(scores[order], append=-1))
    return scores[order][last], last + 1, np.cumsum(right[order], dtype=np.int64)[last]


def threshold_for(precision: float, scores: Floats, right: Truths) -> float:
    """The lowest score from which that share of the answers is right.

    Few answers say little, so their count is steadied by what their calibrated scores promise. If
    no score will do, the threshold is above them all, and at least the precision itself.
    """
    cuts, answers, hits = _best_first(scores, right)
    promised = np.cumsum(np.sort(scores)[::-1], dtype=np.float64)[answers - 1] / answers
    enough = (hits + _TRUST * promised) / (answers + _TRUST) >= precision
    return float(cuts[enough][-1]) if enough.any() else max(precision, (1 + float(cuts[0])) / 2)


def lowest_plausible(precision: float, scores: Floats, right: Truths) -> float:
    """The lowest score from which the precision is short by under two standard errors."""
    cuts, answers, hits = _best_first(scores, right)
    enough = hits >= precision * answers - 2 * np.sqrt(answers * precision * (1 - precision))
    return float(cuts[enough][-1]) if enough.any() else 1.0


def threshold_for_f1(scores: Floats, right: Truths) -> float:
    """The cut with the best micro F1, halfway to the next score below it."""
    cuts, answers, hits = _best_first(scores, right)
    best = int(np.argmax(hits / (answers + hits[-1])))
    return float(cuts[best : best + 2].mean())


def _interval(hits: Truths) -> tuple[float, float]:
    low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return low, high


def with_interval(hits: Truths) -> str:
    """The share, with Wilson's 95% interval."""
    low, high = _interval(hits)
    return f"{hits.mean():.0%} ({100 * low:.0f} to {100 * high:.0f})"


def report_sure(threshold: float, precision: float | None, sure: Truths, right: Truths) -> None:
    """Logs what to expect, and warns where the rows cannot support the precision.

    `sure` is for each held-out row, and `right` for each sure answer.
    """
    if not right.any():
        _log.warning("No dev answer is sure and right. Add examples, or ask for less precision.")
        return
    _log.info(
        "From a score of %.3f an answer is sure. By %d held-out rows, expect %s of texts "
        "to be sure, and %s of those to be right.",
        threshold,
        len(sure),
        with_interval(sure),
        with_interval(right),
    )
    promised, low = precision or DEFAULT_PRECISION, _interval(right)[0]
    if low < promised - _SHORTFALL:
        _log.warning(
            "The data cannot promise that %.0f%% of sure answers are right: it may be only %.0f%%. "
            "Add examples, or give more dev data.",
            100 * promised,
            100 * low,
        )
    if sure.mean() < _LEAST_COVERAGE:
        _log.warning(
            "Most texts in other words than the rows' will not be sure. Add examples, or ask for "
            "less precision."
        )
