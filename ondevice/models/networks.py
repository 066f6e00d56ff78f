"""The convolutional model, SGNN (Ravi and Kozareva 2018) and ProSeqo (Kozareva and Ravi 2019)."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import keras
from keras import layers

from ondevice.models.architecture import Architecture
from ondevice.models.encoders import AttentionPooling, BiLSTM, ConvEncoder
from ondevice.models.gram_table import GramTable
from ondevice.models.projection import Projection
from ondevice.runtime.metadata import FORMAT_VERSION, require_known_version


@keras.saving.register_keras_serializable(package="ondevice")
class Labels(keras.layers.Identity):
    """Passes scores through, and records their labels, threshold and how the model was trained."""

    def __init__(
        self,
        labels: Sequence[str],
        data_sha256: str | None = None,
        training: Mapping[str, Any] | None = None,
        multi_label: bool = False,
        threshold: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.labels = list(labels)
        self.data_sha256 = data_sha256
        self.training_record = dict(training or {})
        self.multi_label = multi_label
        self.threshold = threshold

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "format_version": FORMAT_VERSION,
            "labels": list(self.labels),
            "data_sha256": self.data_sha256,
            "training": dict(self.training_record),
            "multi_label": self.multi_label,
            "threshold": self.threshold,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Labels":
        config = dict(config)
        require_known_version(config.pop("format_version"), "The Keras model")
        return cls(**config)


@keras.saving.register_keras_serializable(package="ondevice")
class Gate(keras.layers.Layer):
    """Evens out probabilities `[batch, classes]` as far as their texts are out of scope.

    `scope`, `[batch, 1]`, is the log-odds that a text belongs to a class at all. The classes keep
    their order, so teaching a model when to doubt costs it no right labels.
    """

    def call(self, inputs: Sequence[Any]) -> Any:
        probabilities, scope = inputs
        even = 1 / probabilities.shape[-1]
        return (probabilities - even) * keras.ops.sigmoid(scope) + even


def _sgnn(bits: Any, width: int) -> Any:
    hidden = bits
    for name in ("hidden_1", "hidden_2"):
        hidden = layers.Dense(width, activation="relu", name=name)(hidden)
        hidden = layers.Dropout(0.25, name=f"{name}_dropout")(hidden)
    return hidden


def _proseqo(bits: Any, width: int) -> Any:
    words = layers.Dense(width, name="bottleneck")(bits)
    words = layers.LayerNormalization(name="norm")(words)
    words = layers.Dropout(0.1, name="word_dropout")(layers.ReLU(name="relu")(words))
    # The LSTM is most of a prediction's time, and a narrower one is as accurate.
    words = BiLSTM(math.ceil(width * 3 / 4), name="bilstm")(words)
    return layers.Dropout(0.2, name="text_dropout")(AttentionPooling(name="attention")(words))


def _conv(bits: Any, width: int, filters: int, places: int) -> Any:
    text = ConvEncoder(width, filters, noise=0.35, places=places, name="encoder")(bits)
    return layers.Dropout(0.2, name="text_dropout")(layers.LayerNormalization(name="norm")(text))


def build_classifier(architecture: Architecture, labels: Labels) -> keras.Model:
    """An untrained model from strings to probabilities."""
    classes, projection = len(labels.labels), architecture.projection
    text = keras.Input(shape=(), dtype="string", name="text")
    bits = Projection(**dataclasses.asdict(projection), name="projection")(text)
    if architecture.model == "sgnn":
        encoded = _sgnn(bits, architecture.width)
    elif architecture.model == "proseqo":
        encoded = _proseqo(bits, architecture.width)
    else:
        encoded = _conv(bits, architecture.width, architecture.filters, architecture.places)
    logits = layers.Dense(classes, name="logits")(encoded)
    if architecture.table:
        table = GramTable(
            classes=classes,
            max_bytes=projection.max_bytes,
            max_words=projection.max_words,
            folding=projection.folding,
            unmask=projection.unmask,
            name="table",
            **dataclasses.asdict(architecture.table),
        )
        logits = layers.Add(name="blend")([logits, table(text)])
    if labels.multi_label:
        scores = layers.Activation("sigmoid", name="sigmoid")(logits)
    else:
        scores = layers.Softmax(name="softmax")(logits)
        scores = Gate(name="gate")([scores, layers.Dense(1, name="scope")(encoded)])
    return keras.Model(text, labels(scores), name=architecture.model)
