"""The convolutional model, SGNN (Ravi and Kozareva 2018) and ProSeqo (Kozareva and Ravi 2019)."""

import dataclasses
import math
from typing import Any

import keras
from keras import layers

from ondevice.models.attention import AttentionPooling
from ondevice.models.bilstm import BiLSTM
from ondevice.models.convolution import ConvEncoder
from ondevice.models.gram_table import GramTable
from ondevice.models.labels import Labels
from ondevice.models.projection import Projection
from ondevice.training.settings import TrainingSettings
from ondevice.training.sizing import Sizes, share_out
from ondevice.training.task import Task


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


def _conv(bits: Any, sizes: Sizes) -> Any:
    text = ConvEncoder(sizes.width, sizes.filters, noise=0.5, places=8, name="encoder")(bits)
    return layers.Dropout(0.25, name="text_dropout")(layers.LayerNormalization(name="norm")(text))


def _table(settings: TrainingSettings, sizes: Sizes, classes: int) -> GramTable:
    return GramTable(
        sizes.slots,
        classes,
        sizes.columns,
        settings.max_bytes,
        settings.max_words,
        version=2,
        opening=sizes.opening if sizes.opening < settings.max_words else 0,
        sparse=sizes.sparse,
        name="table",
    )


def build_classifier(settings: TrainingSettings, task: Task, labels: Labels) -> keras.Model:
    """An untrained model from strings to probabilities."""
    classes, table = len(task.classes), None
    text = keras.Input(shape=(), dtype="string", name="text")
    bits = Projection(**dataclasses.asdict(settings.projection()), name="projection")(text)
    if settings.model == "sgnn":
        encoded = _sgnn(bits, settings.width or 256)
    elif settings.model == "proseqo":
        encoded = _proseqo(bits, settings.width or 64)
    else:
        sizes = share_out(
            width=settings.width,
            bits=settings.bits,
            classes=classes,
            multi_label=task.multi_label,
            label_bytes=len("".join(task.classes).encode()),
            rows=len(task.rows),
            words_per_text=task.words_read(settings),
            distinct_words=task.distinct_words(settings),
        )
        encoded = _conv(bits, sizes)
        if sizes.slots:
            table = _table(settings, sizes, classes)
    logits = layers.Dense(classes, name="logits")(encoded)
    if table is not None:
        logits = layers.Add(name="blend")([logits, table(text)])
    if task.multi_label:
        scores = layers.Activation("sigmoid", name="sigmoid")(logits)
    else:
        scores = layers.Softmax(name="softmax")(logits)
    return keras.Model(text, labels(scores), name=settings.model)
