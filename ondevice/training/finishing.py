"""What follows the last epoch: the gram table, calibration and the threshold."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import keras
import numpy as np

from ondevice.models.gram_table import GramTable
from ondevice.training.calibration import (
    DEFAULT_PRECISION,
    Blend,
    fit_blend,
    threshold_for,
    threshold_for_f1,
)
from ondevice.training.held_out import HeldOut, answers, merit, scorer
from ondevice.training.recipes import Recipe
from ondevice.training.task import Task

_log = logging.getLogger(__name__)
_EVEN = np.ones(1, np.float32)
_SLIGHT_GAIN = 0.1  # of the errors that always answering the largest class makes


@dataclass(frozen=True)
class Tuning:
    """What the dev rows chose."""

    blend: Blend | None = None
    cost: float | None = None  # of the gram table's SVM


_UNTUNED = Tuning()


def calibrate(
    model: keras.Model,
    task: Task,
    dev: HeldOut,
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


def set_threshold(
    model: keras.Model,
    task: Task,
    dev: HeldOut,
    precision: float | None,
    out_of_scope: Sequence[str],
) -> float | None:
    """Stores the threshold in the model, and returns the clean dev rows' accuracy or micro-F1."""
    labels = model.get_layer("labels")
    if not dev.rows:
        labels.threshold = precision or (0.5 if task.multi_label else 0.0)
        _log.warning(
            "No class can spare a dev row, so the scores are not calibrated and `sure` says "
            "little. Add examples, or give dev data."
        )
        return None
    scores = scorer(model, labels.name)([*dev.texts[: dev.rows], *out_of_scope])
    truths = np.pad(dev.truths[: dev.rows], ((0, len(out_of_scope)), (0, 0)))
    by_class = scores
    if task.multi_label:
        scores, right = scores.ravel(), truths.ravel()
    else:
        scores, right = scores.max(axis=1), truths[answers(scores, None)]
    if task.multi_label and precision is None:
        labels.threshold = threshold_for_f1(scores, right)
    else:
        labels.threshold = threshold_for(precision or DEFAULT_PRECISION, scores, right)
    said = answers(by_class[: dev.rows], labels.threshold if task.multi_label else None)
    accuracy = merit(said, truths[: dev.rows], _EVEN)

    sure = scores >= labels.threshold
    if not right[sure].any():
        _log.warning("No dev answer is sure and right. Add examples, or ask for a lower precision.")
    elif task.multi_label:
        message = "From a score of %.3f, %.1f%% of the dev labels are found, and %.1f%% are right."
        _log.info(message, labels.threshold, 100 * sure[right].mean(), 100 * right[sure].mean())
    else:
        message = "From a score of %.3f, %.1f%% of the dev answers are sure, and %.1f%% are right."
        _log.info(
            message, labels.threshold, 100 * sure[: dev.rows].mean(), 100 * right[sure].mean()
        )
    if out_of_scope:
        answered = sure.reshape(len(truths), -1)[dev.rows :].any(axis=1)
        _log.info("%.1f%% of the out-of-scope texts are not sure.", 100 - 100 * answered.mean())
    _warn_of_guessing(task, dev, accuracy)
    return accuracy


def _warn_of_guessing(task: Task, dev: HeldOut, accuracy: float) -> None:
    largest = int(task.sizes.argmax())
    truths = dev.truths[: dev.rows]
    guessed = merit(
        np.broadcast_to(np.arange(len(task.classes)) == largest, truths.shape), truths, _EVEN
    )
    if accuracy - guessed < _SLIGHT_GAIN * (1 - guessed):
        _log.warning(
            "The model scores %.1f%% on the dev rows, and always answering %r would score "
            "%.1f%%. Unless training was cut short, check the text and label columns, and look "
            "for mislabelled rows.",
            100 * accuracy,
            list(task.classes)[largest],
            100 * guessed,
        )
