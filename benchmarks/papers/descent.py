"""The training loop's parts that the BiLSTMs and the BERTs share."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ondevice.stack import load_training_stack

load_training_stack("This benchmark")
import tensorflow as tf  # noqa: E402

_SORTED_BATCHES = 8
_WARM_UP = 0.1


def batches(lengths: Sequence[int], size: int, rng: random.Random) -> Iterator[list[int]]:
    """One epoch of row numbers. Rows of like length share a batch, to waste less on padding."""
    order = rng.sample(range(len(lengths)), len(lengths))
    for first in range(0, len(order), _SORTED_BATCHES * size):
        pool = sorted(order[first : first + _SORTED_BATCHES * size], key=lengths.__getitem__)
        cut = [pool[i : i + size] for i in range(0, len(pool), size)]
        yield from rng.sample(cut, len(cut))


def padded(rows: Sequence[Sequence[Any]]) -> np.ndarray:
    table = np.zeros((len(rows), max(map(len, rows)), *np.shape(rows[0][0])), np.int32)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return table


class Adam:
    """One cycle of Adam on TensorFlow's fused kernel. Keras's makes a dozen passes a weight."""

    def __init__(self, weights: Sequence[Any], peaks: Sequence[float], steps: int) -> None:
        self._weights, self._peaks, self._steps = weights, peaks, steps
        self._moments = [[tf.Variable(tf.zeros_like(w)) for _ in "mv"] for w in weights]
        self._count = tf.Variable(0.0)

    def descend(self, tape: Any, loss: Any) -> None:
        count = self._count.assign_add(1.0)
        done = (count - 0.5) / self._steps
        share = tf.minimum(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        slopes = [*map(tf.convert_to_tensor, tape.gradient(loss, self._weights))]
        slopes, _ = tf.clip_by_global_norm(slopes, 1.0)
        for weight, (m, v), peak, slope in zip(
            self._weights, self._moments, self._peaks, slopes, strict=True
        ):
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=m.handle,
                v=v.handle,
                beta1_power=0.9**count,
                beta2_power=0.999**count,
                lr=peak * share,
                beta1=0.9,
                beta2=0.999,
                epsilon=1e-8,
                grad=slope,
            )
