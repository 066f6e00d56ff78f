"""Turns logits into scores that mean what they say."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, softmax

from ondevice.models.gram_table import GramTable
from ondevice.training.task import Floats, Task, Truths
from ondevice.training.validation import Kind, Predictions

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


def parts_of(model: keras.Model) -> list[keras.Layer]:
    """The layers whose logits are added up: the network's last, and any gram table."""
    return [model.get_layer("logits"), *(x for x in model.layers if isinstance(x, GramTable))]


def calibrate(predictions: Predictions, task: Task) -> Blend:
    """On the rows, clean and misspelled. Without any, the logits stay as they are."""
    rows = predictions.only(Kind.CLEAN, Kind.MISSPELLED)
    if not len(rows.truths):
        return Blend((1.0,) * len(rows.logits), 0.0, math.inf)
    return fit_blend([*rows.logits], rows.truths, task.importance(rows.truths), task.multi_label)


def fold_in(blend: Blend, model: keras.Model) -> None:
    """Changes the weights, so that the model gives the blend's scores."""
    parts = parts_of(model)
    for part, scale in zip(parts, blend.scales, strict=True):
        part.kernel.assign(part.kernel * scale)
        part.bias.assign(part.bias * scale)
    parts[0].bias.assign(parts[0].bias + blend.shift)
