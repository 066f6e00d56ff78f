"""Turns logits into scores that mean what they say."""

import math

import keras

from ondevice.confidence import Blend, fit_blend
from ondevice.models.gram_table import GramTable
from ondevice.training.task import Task
from ondevice.training.validation import Kind, Predictions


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
