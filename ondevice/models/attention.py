"""Attention pooling."""

from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable(package="ondevice")
class AttentionPooling(keras.layers.Layer):
    """Averages `[batch, words, width]` into `[batch, width]`, weighting words by a learned score.

    Masked words get no weight.
    """

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.query = self.add_weight(name="query", shape=(input_shape[-1], 1))

    def call(self, words: Any, mask: Any = None) -> Any:
        scores = ops.matmul(words, self.query)
        if mask is not None:
            scores = ops.where(mask[..., None], scores, -1e9)
        return ops.sum(ops.softmax(scores, axis=1) * words, axis=1)

    def compute_mask(self, words: Any, previous_mask: Any = None) -> None:
        return None

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], input_shape[-1])
