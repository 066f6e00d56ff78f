"""Turns logits into scores that mean what they say."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, softmax

from ondevice.models.gram_table import GramTable
from ondevice.training.recipes import Recipe
from ondevice.training.task import Floats, Task, Truths
from ondevice.training.validation import DevSet, scorer

_log = logging.getLogger(__name__)
_DOUBT = 2  # made-up wrong rows, so that a small dev set with no error cannot ask for certainty
_SCALES = (1e-2, 30.0)


@dataclass(frozen=True)
class Blend:
    """The logits are each part's times its scale, plus the shift."""

    scales: tuple[float, ...]
    shift: float
    loss: float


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


@dataclass(frozen=True)
class Tuning:
    """What the dev rows chose."""

    blend: Blend | None = None
    cost: float | None = None  # of the gram table's SVM


_UNTUNED = Tuning()


def calibrate(
    model: keras.Model,
    task: Task,
    dev: DevSet,
    recipe: Recipe,
    seed: int,
    earlier: Tuning = _UNTUNED,
) -> Tuning:
    """Fills the model's table, if it has one, and folds the temperatures into the weights.

    With no dev rows, the `earlier` choices stand.
    """
    parts = [model.get_layer("logits"), *(x for x in model.layers if isinstance(x, GramTable))]
    network = [scorer(model, "logits")(dev.texts)] if dev.rows else []
    others = [scorer(model, part.name) for part in parts[1:]]

    def blend() -> Blend:
        logits = [*network, *(score(dev.texts) for score in others)]
        return fit_blend(logits, dev.truths, dev.importance, task.multi_label)

    cost = earlier.cost
    for table in parts[1:]:
        from ondevice.training.gram_fitting import fit_table  # scikit-learn is slow to import.

        _log.info("Choosing n-grams from %d rows.", len(task.rows))
        cost = fit_table(table, task, recipe.noise.noise, seed, lambda: blend().loss, cost)
    found = blend() if dev.rows else earlier.blend
    if found:
        for part, scale in zip(parts, found.scales, strict=True):
            part.kernel.assign(part.kernel * scale)
            part.bias.assign(part.bias * scale)
        parts[0].bias.assign_add(np.full(len(task.classes), found.shift, np.float32))
    return Tuning(found, cost)
