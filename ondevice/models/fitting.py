"""The training loop."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from ondevice.data.noise import misspell
from ondevice.data.store import ExampleStore, Rows
from ondevice.data.tables import Example
from ondevice.models.networks import NETWORKS
from ondevice.models.schedule import Schedule, batch_size, default_epochs
from ondevice.models.settings import TrainingSettings

_WEIGHT_DECAY = 0.05
_LABEL_SMOOTHING = 0.1
_HIGHEST_TYPO_RATE = 0.8  # Each text draws its own rate, from 0 to this.
_DEV_TYPO_RATE = 0.4
_SORTED_BATCHES = 8  # Batches are cut from this many, sorted by length, to waste less on padding.
_DEV_BATCH = 128
_BATCH = [tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int64)]


@dataclass(frozen=True)
class Fit:
    epochs: int
    dev_accuracy: float | None


def _batches(store: ExampleStore, rows: Rows, rng: np.random.Generator) -> Iterator[Rows]:
    size = batch_size(len(rows))
    shuffled = rng.permutation(rows)
    for first in range(0, len(rows), size * _SORTED_BATCHES):
        pool = shuffled[first : first + size * _SORTED_BATCHES]
        pool = pool[np.argsort(store.lengths[pool], kind="stable")]
        batches = np.array_split(pool, math.ceil(len(pool) / size))
        yield from (batches[i] for i in rng.permutation(len(batches)))


class _Trainer:
    def __init__(self, model: keras.Model) -> None:
        self._logits = keras.Model(model.input, model.get_layer("logits").output)
        self._optimizer = keras.optimizers.AdamW(weight_decay=_WEIGHT_DECAY)
        self._optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
        self._optimizer.build(model.trainable_variables)
        self.step = tf.function(self._step, input_signature=[*_BATCH, tf.TensorSpec([])])
        self._score = tf.function(self._judge, input_signature=_BATCH)

    @staticmethod
    def _losses(logits: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
        count = logits.shape[-1]
        targets = tf.one_hot(classes, count) * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / count
        return tf.nn.softmax_cross_entropy_with_logits(targets, logits)

    def _step(self, texts: tf.Tensor, classes: tf.Tensor, rate: tf.Tensor) -> None:
        self._optimizer.learning_rate = rate
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(self._losses(self._logits(texts, training=True), classes))
        weights = self._logits.trainable_variables
        self._optimizer.apply(tape.gradient(loss, weights), weights)

    def _judge(self, texts: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
        logits = self._logits(texts, training=False)
        right = tf.cast(tf.argmax(logits, axis=-1) == classes, tf.float32)
        return tf.reduce_sum([self._losses(logits, classes), right], axis=1)

    def measure(self, texts: Sequence[str], classes: Sequence[int]) -> tuple[float, float]:
        """The mean loss and the accuracy."""
        parts = (slice(i, i + _DEV_BATCH) for i in range(0, len(texts), _DEV_BATCH))
        sums = [self._score(tf.constant(texts[p]), np.array(classes[p])) for p in parts]
        loss, accuracy = np.sum(sums, axis=0) / len(texts)
        return float(loss), float(accuracy)


def fit(
    model: keras.Model,
    store: ExampleStore,
    rows: Rows,
    dev: Sequence[Example],
    settings: TrainingSettings,
    progress: bool,
) -> Fit:
    """Trains on `rows` of the store, and leaves the model with its best weights on `dev`."""
    trainer = _Trainer(model)
    order, typos = np.random.default_rng(settings.seed), random.Random(settings.seed)
    schedule = Schedule(settings.epochs or default_epochs(len(rows)), len(dev))
    peak = NETWORKS[settings.model].learning_rate

    def read(row: int) -> str:
        text = store.text(row)[: settings.max_bytes]
        rate = typos.uniform(0, _HIGHEST_TYPO_RATE)
        return misspell(text, rate, typos) if settings.augment else text

    dev = sorted(dev, key=lambda example: len(example.text))
    class_of = {label: i for i, label in enumerate(store.labels)}
    dev_classes = [class_of[example.label] for example in dev]
    dev_texts = [[example.text for example in dev]]
    if settings.augment:
        dev_texts.append([misspell(text, _DEV_TYPO_RATE, typos) for text in dev_texts[0]])

    epoch, seen, best_weights, best_accuracy = 0, 0, None, None
    bar = tqdm(
        total=schedule.epochs * len(rows), unit=" texts", disable=not progress, mininterval=1
    )
    with bar:
        while epoch < schedule.epochs:
            epoch += 1
            bar.set_description(f"epoch {epoch}/{schedule.epochs}", refresh=False)
            for batch in _batches(store, rows, order):
                rate = peak * schedule.rate((seen + len(batch) / 2) / len(rows))
                texts = tf.constant([read(row) for row in batch])
                trainer.step(texts, store.classes[batch], np.float32(rate))
                seen += len(batch)
                bar.update(len(batch))
            if dev:
                losses, accuracies = zip(
                    *(trainer.measure(texts, dev_classes) for texts in dev_texts), strict=True
                )
                if schedule.record(epoch, fmean(losses), fmean(accuracies)):
                    best_weights, best_accuracy = model.get_weights(), accuracies[0]
                bar.total = schedule.epochs * len(rows)
                bar.set_postfix_str(f"dev accuracy {accuracies[0]:.1%}", refresh=False)
    if best_weights is not None:
        model.set_weights(best_weights)
    return Fit(epoch, best_accuracy)
