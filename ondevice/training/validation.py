"""The dev rows, clean and misspelled, and a model's logits on them."""

import math
import random
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from ondevice.data.noise import misspell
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
        dev = sorted(task.dev, key=lambda example: len(example.text))
        dev = dev[:: math.ceil(len(dev) * len(task.classes) / _MOST_SCORES) or 1]
        self.rows = len(dev)
        self.texts = [example.text[:max_bytes] for example in dev]
        if augment:
            rng = random.Random(0)
            self.texts += [misspell(text, _TYPO_RATE, rng) for text in self.texts]
        self.truths = task.targets([example.label for example in dev] * (1 + augment))
        self.importance = task.importance(self.truths)


def predicted(scores: Floats, threshold: float | None) -> Truths:
    """The classes that reach the threshold; without one, each row's top class."""
    if threshold is None:
        return np.asarray(np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None])
    return scores >= threshold
