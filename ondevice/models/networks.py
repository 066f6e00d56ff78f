"""SGNN (Ravi and Kozareva 2018) and ProSeqo (Kozareva and Ravi 2019)."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
from keras import layers

from ondevice.models.attention import AttentionPooling
from ondevice.models.bilstm import BiLSTM
from ondevice.models.labels import Labels
from ondevice.models.settings import ModelName, TrainingSettings
from ondevice.projection.layer import Projection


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


@dataclass(frozen=True)
class Network:
    encode: Callable[[Any, int], Any]
    width: int
    learning_rate: float


NETWORKS: dict[ModelName, Network] = {
    "proseqo": Network(_proseqo, width=64, learning_rate=1e-2),
    "sgnn": Network(_sgnn, width=256, learning_rate=1e-3),
}


def build_classifier(settings: TrainingSettings, labels: Labels) -> keras.Model:
    """An untrained model from strings to probabilities."""
    network = NETWORKS[settings.model]
    text = keras.Input(shape=(), dtype="string", name="text")
    bits = Projection(**dataclasses.asdict(settings.projection()), name="projection")(text)
    encoded = network.encode(bits, settings.width or network.width)
    logits = layers.Dense(len(labels.labels), name="logits")(encoded)
    return keras.Model(text, labels(layers.Softmax(name="softmax")(logits)), name=settings.model)
