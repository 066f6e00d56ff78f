"""A linear model over hashed n-grams, as a layer."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ondevice.errors import OndeviceError
from ondevice.projection import spec
from ondevice.projection.layer import byte_rows, op_library
from ondevice.projection.settings import ProjectionSettings


@keras.saving.register_keras_serializable(package="ondevice")
class GramTable(keras.layers.Layer):
    """From strings `[batch]` to logits `[batch, classes]`: see docs/projection.md.

    Two classes need one of `columns`: the second's weights, whose negatives serve the first.
    """

    def __init__(
        self, slots: int, classes: int, columns: int, max_bytes: int, max_words: int, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        if not 1 <= slots <= spec.MAX_SLOTS:
            raise OndeviceError(f"slots is {slots}. Use a number from 1 to {spec.MAX_SLOTS}.")
        self.settings = ProjectionSettings(max_bytes=max_bytes, max_words=max_words)
        self.supports_jit = False
        self.signs = np.array([1] if columns == classes else [-1, 1], np.float32)
        fixed: dict[str, Any] = {"initializer": "zeros", "trainable": False}
        self.keys = self.add_weight(shape=(slots,), dtype="int32", name="keys", **fixed)
        self.keys.assign(np.full(slots, spec.NO_KEY))
        self.kernel = self.add_weight(shape=(slots, columns), name="kernel", **fixed)
        self.bias = self.add_weight(shape=(classes,), name="bias", **fixed)
        self.built = True

    def read(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each text's matched slots and all of its hashes, both padded with zeros."""
        limits = [self.settings.max_bytes, self.settings.max_words]
        slots, hashes = op_library().ondevice_grams(
            byte_rows(texts), limits, tf.cast(self.keys, tf.uint8)
        )
        slots.set_shape([None, None])
        return slots, hashes

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        slots, _ = self.read(texts)
        count = 1 + tf.math.count_nonzero(slots, axis=1, keepdims=True, dtype=tf.float32)
        # Slot 0 holds no n-gram and has no weight, so padding adds nothing.
        sums = tf.reduce_sum(tf.gather(self.kernel, slots), axis=1)
        return sums / tf.sqrt(count) * self.signs + self.bias

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], self.bias.shape[0])

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "slots": self.kernel.shape[0],
            "classes": self.bias.shape[0],
            "columns": self.kernel.shape[1],
            "max_bytes": self.settings.max_bytes,
            "max_words": self.settings.max_words,
        }
