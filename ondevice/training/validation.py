"""The texts that a model is measured on, and its logits for them."""

import enum
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from scipy.special import expit

from ondevice.confidence import Blend, fit_blend
from ondevice.data.noise import misspell
from ondevice.data.store import sample
from ondevice.models.gram_table import GramTable
from ondevice.training.task import Floats, Task, Truths

_TYPO_RATE = 0.4
_MOST_SCORES = 4_000_000  # rows x classes: calibration holds several copies of them
_BATCH_BYTES = 1 << 14

Scorer = Callable[[Sequence[str]], Floats]


def scorer(model: keras.Model, *layers: str) -> Scorer:
    """Gives those layers' outputs side by side. It is quickest on texts in order of length."""
    outputs = [model.get_layer(layer).output for layer in layers]
    part = keras.Model(model.input, keras.ops.concatenate(outputs, axis=1))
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

    def __init__(self, task: Task) -> None:
        augment, max_bytes = task.settings.augment, task.settings.max_bytes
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
    LEARNED = 3  # a row that the model was trained on


def parts_of(model: keras.Model) -> list[keras.Layer]:
    """The layers whose logits are added up: the network's last, and any gram table."""
    return [model.get_layer("logits"), *(x for x in model.layers if isinstance(x, GramTable))]


@dataclass(frozen=True)
class Predictions:
    logits: Floats  # of the network and of any gram table, `[parts, texts, classes]`
    scopes: Floats  # what the gate makes of each text, from 0 to 1
    truths: Truths
    kinds: NDArray[np.int8]

    @classmethod
    def of(
        cls,
        parts: Sequence[Scorer],
        dev: DevSet,
        scope: Scorer | None = None,
        out_of_scope: Sequence[str] = (),
        learned: DevSet | None = None,
    ) -> "Predictions":
        own = learned.rows if learned else 0
        texts = [*dev.texts, *out_of_scope, *(learned.texts[:own] if learned else ())]
        counts = dev.rows, len(dev.texts) - dev.rows, len(out_of_scope), own
        truths = np.pad(dev.truths, ((0, len(out_of_scope)), (0, 0)))
        truths = np.vstack([truths, learned.truths[:own]]) if learned else truths
        logits = [score(texts) if texts else truths.astype(np.float32) for score in parts]
        scopes = expit(scope(texts)[:, 0]) if scope and texts else np.ones(len(texts), np.float32)
        return cls(np.stack(logits), scopes, truths, np.array(list(Kind), np.int8).repeat(counts))

    def __add__(self, other: "Predictions") -> "Predictions":
        return Predictions(
            np.hstack([self.logits, other.logits]),
            np.hstack([self.scopes, other.scopes]),
            np.vstack([self.truths, other.truths]),
            np.hstack([self.kinds, other.kinds]),
        )

    def calibration(self, task: Task) -> Blend:
        """On the rows, clean and misspelled. Without any, the logits stay as they are."""
        if not (kept := self.kinds <= Kind.MISSPELLED).any():
            return Blend((1.0,) * len(self.logits), 0.0, math.inf)
        truths = self.truths[kept]
        return fit_blend([*self.logits[:, kept]], truths, task.importance(truths), task.multi_label)

    def scores(self, blend: Blend, multi_label: bool) -> Floats:
        """As the model will give them."""
        even = 1 / self.truths.shape[1]
        ungated = blend.scores(self.logits, multi_label)
        return np.asarray((ungated - even) * self.scopes[:, None] + even)


def predicted(scores: Floats, threshold: float | None) -> Truths:
    """The classes that reach the threshold; without one, each row's top class."""
    if threshold is None:
        return np.asarray(np.arange(scores.shape[1]) == scores.argmax(axis=1)[:, None])
    return scores >= threshold
