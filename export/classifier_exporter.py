"""Exports a Keras classifier."""

import dataclasses
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from ondevice.errors import OndeviceError
from ondevice.export.engine_contents import engine_contents
from ondevice.export.graph.writing import new_graph, write_graph
from ondevice.export.lowering import Lowering
from ondevice.export.tagging import slot_outputs
from ondevice.export.training_texts import shipped_record, weights_mark
from ondevice.export.variants import SUFFIXES, Ops, Quantize
from ondevice.export.verification import Verifier
from ondevice.models.networks import Labels
from ondevice.models.projection import Projection
from ondevice.models.tagger import tagger_of
from ondevice.runtime.metadata import Metadata

_log = logging.getLogger(__name__)
NEVER_SURE = 2.0  # a threshold above every score, which all readers take as it is


def _layers_of_type(model: keras.Model, kind: type) -> list[Any]:
    found = [layer for layer in model.layers if isinstance(layer, kind)]
    for inner in model.layers:
        if isinstance(inner, keras.Model):
            found += _layers_of_type(inner, kind)
    return found


def _describe(model: keras.Model, labels: Sequence[str] | None) -> Metadata:
    inputs, outputs = getattr(model, "inputs", []), getattr(model, "outputs", [])
    projections = [layer.settings for layer in _layers_of_type(model, Projection)]
    shapes = [len(output.shape) for output in outputs]
    if [x.dtype for x in inputs] != ["string"] or shapes != [2] or not projections:
        raise OndeviceError(
            f"The model '{model.name}' is not a text classifier. Give a functional or sequential "
            "model from keras.Input(shape=(), dtype='string'), through ondevice.Projection, to one "
            "output of shape [batch, classes]."
        )
    classes = outputs[0].shape[1]
    stored = next(iter(_layers_of_type(model, Labels)), None)
    if labels is None and stored is not None:
        labels = stored.labels
    if labels is None:
        _log.warning("The model has no labels, so they are numbers. Name them with --label.")
        labels = [str(i) for i in range(classes)]
    names = [str(label) for label in labels]
    if len(names) != classes or len(set(names)) != classes:
        raise OndeviceError(
            f"The model has {classes} scores, but there are {len(names)} labels, "
            f"{len(set(names))} of them different. Give one distinct label for each score."
        )
    dense = _layers_of_type(model, keras.layers.Dense)
    slots = {}
    if tagger := tagger_of(model):
        slots = {"slots": list(tagger.names), "slot_values": list(map(list, tagger.values))}
    return {
        "kind": "classifier",
        "labels": names,
        **slots,
        "multi_label": stored.multi_label if stored else False,
        "threshold": stored.threshold if stored else NEVER_SURE,
        "max_bytes": max(settings.max_bytes for settings in projections),
        "max_words": max(settings.max_words for settings in projections),
        "data_sha256": None,
        "keras_weights": weights_mark(dense[-1].kernel.numpy()) if stored and dense else None,
        "model": model.name,
        "projections": [dataclasses.asdict(settings) for settings in projections],
        "training": shipped_record(stored.training_record) if stored else {},
    }


def _write(
    model: keras.Model, metadata: Metadata, path: Path, quantize: Quantize, ops: Ops
) -> Lowering:
    graph = new_graph(path)
    lowering = Lowering(graph, quantize, ops)
    text = graph.input("text", "uint8", (1, None))
    graph.outputs["scores"] = scores = lowering.floats(lowering.model(model, text))
    if tagger := tagger_of(model):
        graph.outputs |= slot_outputs(lowering, tagger, text, scores)
    write_graph(
        graph,
        path,
        {**metadata, "quantize": quantize, "ops": ops},
        engine_contents(model, lowering),
    )
    return lowering


def untrained_size(model: keras.Model, quantize: Quantize, ops: Ops) -> int:
    """The bytes that the larger export will take after training. It overwrites the weights."""
    rng = np.random.default_rng(0)
    for weight in model.weights:  # A file stores equal constants, such as new biases, only once.
        if weight.dtype == "float32":
            weight.assign(rng.random(weight.shape, np.float32))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"model{suffix}") for suffix in SUFFIXES]
        for path in paths:
            _write(model, _describe(model, None), path, quantize, ops)
        return max(path.stat().st_size for path in paths)


class ClassifierExporter:
    """Writes any number of variants of one model, which Keras then traces only once."""

    def __init__(
        self,
        model: keras.Model,
        labels: Sequence[str] | None = None,
        threshold: float | None = None,
        texts: Sequence[str] = (),
    ) -> None:
        self._model = model
        self._metadata = _describe(model, labels)
        if threshold is not None:
            self._metadata["threshold"] = float(threshold)
        if self._metadata["threshold"] == NEVER_SURE:
            _log.warning(
                "No answer will be `sure`. Give dev data that supports it, or a threshold."
            )
        label_words = [label.replace("_", " ") for label in self._metadata["labels"][:16]]
        self._verifier = Verifier(model, texts or label_words)

    def write(self, path: Path, quantize: Quantize, ops: Ops) -> None:
        """Raises if the file is wrong, so `path` should be in a staged folder."""
        lowering = _write(self._model, self._metadata, path, quantize, ops)
        expected = self._verifier.unrounded_scores
        multi_label = self._metadata["multi_label"]
        if not multi_label and (expected.min() < 0 or np.abs(expected.sum(1) - 1).max() > 1e-3):
            raise OndeviceError(
                "The model's scores are not probabilities that add up to 1. End it with a softmax."
            )
        self._verifier.check(path, lowering.rounded, quantize)
