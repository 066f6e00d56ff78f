"""Texts that a model has not learned from, and its logits on them."""

import enum
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ondevice.data.noise import misspell
from ondevice.data.store import sample
from ondevice.training.task import Floats, Task, Truths

_TYPO_RATE = 0.4
_MOST_SCORES = 4_000_000  # rows x classes: calibration holds several copies of them
_BATCH_BYTES = 1 << 14

Scorer = Callable[[Sequence[str]], Floats]


def scorer(model: keras.Model, layer: str) -> Scorer:
    """Runs the model up to that layer. It is quickest on texts in order of length."""
    part = keras.Model(model.input, model.get_layer(layer).output)
    run = tf.function(part, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)

    def score(texts: Sequence[str]) -> Floats:
        data = [text.encode(errors="ignore") for text in texts]  # JSON can hold half an emoji.
        found, first, longest = [], 0, 0
        for i, text in enumerate(data):
            longest = max(longest, len(text))
            if (i + 1 - first) * longest > _BATCH_BYTES and i > first:
                found.append(run(tf.constant(data[first:i])))
                first, longest = i, len(text)
        return np.concatenate([*found, run(tf.constant(data[first:]))])

    return score


class DevSet:
    """`texts` has the `rows` dev texts as given, then with typos if training adds any."""

    def __init__(self, task: Task, augment: bool, max_bytes: int) -> None:
        dev = sample(task.dev, _MOST_SCORES // len(task.classes))
        dev.sort(key=lambda example: len(example.text))
        self.rows = len(dev)
        self.texts = [example.text[:max_bytes] for example in dev]
        if augment:
            rng = random.Random(0)
            self.texts += [misspell(text, _TYPO_RATE, rng) for text in self.texts]
        self.truths = task.targets([example.label for example in dev] * (1 + augment))
        self.importance = task.importance(self.truths)


class Kind(enum.IntEnum):
    CLEAN = 0
    MISSPELLED = 1
    OUT_OF_SCOPE = 2  # the user's
    NEGATIVE = 3  # invented


@dataclass(frozen=True)
class Predictions:
    """The logits of the network and of any gram table, `[parts, texts, classes]`."""

    logits: Floats
    truths: Truths
    kinds: NDArray[np.int8]

    @classmethod
    def of(
        cls,
        parts: Sequence[Scorer],
        dev: DevSet,
        out_of_scope: Sequence[str] = (),
        negatives: Sequence[str] = (),
    ) -> "Predictions":
        texts = [*dev.texts, *out_of_scope, *negatives]
        counts = dev.rows, len(dev.texts) - dev.rows, len(out_of_scope), len(negatives)
        truths = np.pad(dev.truths, ((0, len(texts) - len(dev.texts)), (0, 0)))
        logits = [score(texts) if texts else truths.astype(np.float32) for score in parts]
        return cls(np.stack(logits), truths, np.array(list(Kind), np.int8).repeat(counts))

    def __add__(self, other: "Predictions") -> "Predictions":
        return Predictions(
            np.hstack([self.logits, other.logits]),
            np.vstack([self.truths, other.truths]),
            np.hstack([self.kinds, other.kinds]),
        )

    def only(self, *kinds: Kind) -> "Predictions":
        kept = np.isin(self.kinds, kinds)
        return Predictions(self.logits[:, kept], self.truths[kept], self.kinds[kept])


def predicted(scores: Floats, threshold: float | None) -> Truths:
    """The classes that reach the threshold; without one, each row's top class."""
    if threshold is None:
        return np.asarray(np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None])
    return scores >= threshold
