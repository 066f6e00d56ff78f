"""Calibrates a user's own Keras model on dev rows, and picks its threshold."""

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from ondevice.confidence import DEFAULT_PRECISION, fit_blend, report_sure, threshold_for
from ondevice.data.examples import Example
from ondevice.errors import OndeviceError
from ondevice.export.classifier_exporter import NEVER_SURE, ClassifierExporter
from ondevice.runtime import load_classifier

_log = logging.getLogger(__name__)


def _logits_layer(model: keras.Model) -> Any:
    """The dense layer that feeds the final softmax, if one does."""
    layer = model.outputs[0]._keras_history.operation
    is_softmax = getattr(layer, "activation", None) is keras.activations.softmax
    if isinstance(layer, keras.layers.Dense):
        return layer if is_softmax else None
    if is_softmax or isinstance(layer, keras.layers.Softmax):
        before = layer._inbound_nodes[-1].input_tensors[0]._keras_history.operation
        if isinstance(before, keras.layers.Dense) and before.activation is keras.activations.linear:
            return before
    return None


def calibrated(
    model: keras.Model,
    labels: Sequence[str] | None,
    dev: Sequence[Example],
    precision: float | None,
    threshold: float | None,
) -> tuple[keras.Model, float]:
    """A copy of the model with a temperature in its last layer, and the threshold for it."""
    with tempfile.TemporaryDirectory() as folder:  # In a batch, layers may see padding.
        ClassifierExporter(model, labels, 0).write(Path(folder, "a.onnx"), "none", "builtin")
        exported = load_classifier(Path(folder, "a.onnx"))
    if not (known := [row for row in dev if row.label in exported.labels]):
        raise OndeviceError(
            f"No label of the dev data is one of the model's (its first is {dev[0].label!r}). "
            "Name the model's scores with --label."
        )
    if len(known) < len(dev):
        _log.warning("%d dev rows have a label that the model lacks.", len(dev) - len(known))
    scores = exported.scores_batch([row.text for row in known])
    truths = np.array([row.label for row in known])[:, None] == np.array(exported.labels)

    copy = keras.models.clone_model(model)
    copy.set_weights(model.get_weights())
    if (layer := _logits_layer(copy)) is None:
        _log.warning("No Dense layer feeds the softmax, so the scores are left as they are.")
    else:
        logits = np.log(np.maximum(scores, np.finfo(np.float32).tiny))
        blend = fit_blend([logits], truths, np.ones((len(known), 1), np.float32), False)
        layer.set_weights([weights * blend.scales[0] for weights in layer.get_weights()])
        scores = blend.scores(logits[None], False)
    best, right = scores.max(axis=1), truths[np.arange(len(known)), scores.argmax(axis=1)]
    if threshold is None:
        threshold = threshold_for(precision or DEFAULT_PRECISION, best, right)
        if threshold >= 1:  # None would do, but uncalibrated scores may reach 1.
            threshold = NEVER_SURE
    sure = best >= threshold
    report_sure(threshold, precision, sure, right[sure])
    return copy, threshold
