"""The dev rows, clean and misspelled, and a model's logits on them."""

import random
from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from ondevice.data.noise import misspell
from ondevice.models.task import Floats, Task, Truths

_TYPO_RATE = 0.4
_BATCH_BYTES = 1 << 14

Scorer = Callable[[Sequence[str]], Floats]


def scorer(model: keras.Model, layer: str) -> Scorer:
    """Runs the model up to that layer. It is quickest on texts in order of length."""
    part = keras.Model(model.input, model.get_layer(layer).output)
    run = tf.function(part, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)

    def score(texts: Sequence[str]) -> Floats:
        found, first, longest = [], 0, 0
        for i, text in enumerate(texts):
            longest = max(longest, len(text))
            if (i + 1 - first) * longest > _BATCH_BYTES and i > first:
                found.append(run(tf.constant(texts[first:i])))
                first, longest = i, len(text)
        return np.concatenate([*found, run(tf.constant(texts[first:]))])

    return score


class HeldOut:
    """`texts` has the `rows` dev texts as given, then with typos if training adds any."""

    def __init__(self, task: Task, augment: bool, max_bytes: int) -> None:
        dev = sorted(task.dev, key=lambda example: len(example.text))
        self.rows = len(dev)
        self.texts = [example.text[:max_bytes] for example in dev]
        if augment:
            rng = random.Random(0)
            self.texts += [misspell(text, _TYPO_RATE, rng) for text in self.texts]
        self.truths = task.targets([example.label for example in dev] * (1 + augment))
        self.importance = task.importance(self.truths)


def is_right(scores: Floats, truths: Truths) -> Truths:
    """Whether each row's top class is a true one."""
    return np.asarray(truths[np.arange(len(scores)), scores.argmax(axis=1)])
