"""A linear model over hashed n-grams, as a layer."""

import dataclasses
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ondevice.errors import OndeviceError
from ondevice.models.projection import byte_rows, op_library
from ondevice.projection import numpy_ops, spec
from ondevice.projection.config import TableSettings


@keras.saving.register_keras_serializable(package="ondevice")
class GramTable(keras.layers.Layer):
    """From strings `[batch]` to logits `[batch, classes]`: see docs/projection.md.

    A slot has `columns` weights. In a `sparse` table, `owners` says which class each is for.
    Otherwise there is one for each class; or for two classes just the second's, whose negative
    serves the first.
    """

    def __init__(
        self,
        slots: int,
        classes: int,
        columns: int,
        max_bytes: int,
        max_words: int,
        *,
        opening: int = 0,
        sparse: bool = False,
        folding: int = spec.Folding.STYLES,
        unmask: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not 1 <= slots <= spec.MAX_SLOTS:
            raise OndeviceError(f"slots is {slots}. Use a number from 1 to {spec.MAX_SLOTS}.")
        if sparse and classes > spec.MAX_OWNERS:
            raise OndeviceError(f"A sparse table has at most {spec.MAX_OWNERS} classes. Use fewer.")
        self.settings = TableSettings(max_bytes, max_words, opening, folding, unmask)
        self.classes = classes
        self.supports_jit = False
        self.signs = np.array([1] if sparse or columns == classes else [-1, 1], np.float32)
        fixed: dict[str, Any] = {"initializer": "zeros", "trainable": False}
        self.keys = self.add_weight(shape=(slots,), dtype="int32", name="keys", **fixed)
        self.keys.assign(np.full(slots, spec.NO_KEY))
        self.kernel = self.add_weight(shape=(slots, columns), name="kernel", **fixed)
        self.bias = self.add_weight(shape=(classes,), name="bias", **fixed)
        self.owners = None
        if sparse:
            shape = (slots, columns)
            self.owners = self.add_weight(shape=shape, dtype="int32", name="owners", **fixed)
        self.built = True

    @property
    def empty_slots(self) -> int:
        """How often slot 0 is among a text's."""
        return 2 if self.settings.opening else 1

    @property
    def is_damaged(self) -> bool:
        return self.owners is not None and not np.isin(self.owners, range(self.classes)).all()

    def read(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each text's matched slots and all of its hashes, both padded with zeros."""
        if library := op_library():
            slots, hashes = library.ondevice_grams(
                byte_rows(texts), self.settings.op_input(), tf.cast(self.keys, tf.uint8)
            )
        else:
            slots, hashes = tf.numpy_function(
                lambda texts, keys: numpy_ops.read_grams(texts.ravel(), self.settings, keys),
                [texts, self.keys],
                [tf.int32, tf.int32],
                stateful=False,
            )
        slots.set_shape([None, None])
        return slots, hashes

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        slots, _ = self.read(texts)
        count = tf.math.count_nonzero(slots, axis=1, keepdims=True, dtype=tf.float32)
        count += self.empty_slots
        # Slot 0 holds no n-gram and has no weight, so padding adds nothing.
        weights = tf.gather(self.kernel, slots)
        if self.owners is None:
            sums = tf.reduce_sum(weights, axis=1)
        else:
            size = tf.shape(slots)[0] * self.classes
            places = tf.gather(self.owners, slots) + tf.range(0, size, self.classes)[:, None, None]
            sums = tf.math.unsorted_segment_sum(weights, places, size)
            sums = tf.reshape(sums, [-1, self.classes])
        return sums / tf.sqrt(count) * self.signs + self.bias

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], self.classes)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "slots": self.kernel.shape[0],
            "classes": self.classes,
            "columns": self.kernel.shape[1],
            "sparse": self.owners is not None,
            **dataclasses.asdict(self.settings),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "GramTable":
        """A layer that 0.3.0 saved names the table's one version, and not its folding."""
        config = {"folding": spec.Folding.CASE, **config}
        config.pop("version", None)
        return cls(**config)
