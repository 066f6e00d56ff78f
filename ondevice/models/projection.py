"""The projection as a Keras layer."""

import dataclasses
import functools
import logging
from typing import Any

import keras
import tensorflow as tf

from ondevice.errors import OndeviceError
from ondevice.ops import library_path
from ondevice.projection import numpy_ops, spec
from ondevice.projection.config import ProjectionSettings

_log = logging.getLogger(__name__)


@functools.cache
def op_library() -> Any:
    """The compiled ops, or None if they were not built or do not fit this TensorFlow."""
    try:
        library = tf.load_op_library(library_path("tensorflow"))
    except (OndeviceError, tf.errors.OpError):
        library = None
    if hasattr(library, "ondevice_distinct_words"):
        return library
    _log.warning(
        "ondevice has no compiled op for this TensorFlow, so Keras gets the same bits more slowly. "
        "For speed, install a wheel, or reinstall ondevice-text with gcc or clang."
    )
    return None


def byte_rows(texts: tf.Tensor) -> tf.Tensor:
    """Strings as the ops take them: uint8 `[batch, n]`, padded with zeros."""
    texts = tf.reshape(texts, [tf.shape(texts)[0]])
    width = tf.clip_by_value(tf.reduce_max(tf.strings.length(texts)), 1, spec.MAX_BYTES)
    return tf.io.decode_raw(texts, tf.uint8, fixed_length=width)


@keras.saving.register_keras_serializable(package="ondevice")
class Projection(keras.layers.Layer):
    """Turns raw strings into vectors of +1 and -1, with no vocabulary and no weights.

    Takes strings of shape `[batch]` and gives `[batch, bits]` or, with `per_word`, a masked
    `[batch, words, bits]` whose padding rows are zero. Only the first `max_bytes` bytes and
    `max_words` words of a text are read. `folding` says which characters count as the same, and
    `unmask` reads "f.r.e.e" as one word: see docs/projection.md.

        text = keras.Input(shape=(), dtype="string")
        bits = Projection(per_word=False)(text)
        model = keras.Model(text, keras.layers.Dense(3, activation="softmax")(bits))

    After Ravi and Kozareva, "Self-Governing Neural Networks for On-Device Short Text
    Classification" (2018).
    """

    def __init__(
        self,
        bits: int = spec.DEFAULT_BITS,
        per_word: bool = True,
        max_bytes: int = spec.DEFAULT_MAX_BYTES,
        max_words: int = spec.DEFAULT_MAX_WORDS,
        *,
        folding: int = spec.Folding.STYLES,
        unmask: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.settings = ProjectionSettings(
            bits, bool(per_word), max_bytes, max_words, folding, bool(unmask)
        )
        self.supports_jit = False  # The op has no XLA kernel.

    def _project(self, texts: tf.Tensor, bits: int) -> tuple[tf.Tensor, tf.Tensor]:
        """The op's signs `[batch, rows, bits]`, and which of the rows are real."""
        if library := op_library():
            settings = dataclasses.replace(self.settings, bits=bits).op_input()
            rows, counts = library.ondevice_projection(byte_rows(texts), settings)
        else:
            rows, counts = tf.numpy_function(
                lambda texts: numpy_ops.project(texts.ravel(), self.settings, bits),
                [texts],
                [tf.float32, tf.int32],
                stateful=False,
            )
        # Neither can tell TensorFlow these sizes.
        rows.set_shape([None, None, bits])
        counts.set_shape([None])
        return rows, tf.sequence_mask(counts, tf.shape(rows)[1])

    def distinct_words(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The signs `[words, bits]`, each text's count of words, and each word's row of signs.

        Most words repeat within a batch, and this has no padding, so training reads far less.
        """
        if library := op_library():
            found = library.ondevice_distinct_words(byte_rows(texts), self.settings.op_input())
        else:
            found = tf.numpy_function(
                lambda texts: numpy_ops.project_distinct(texts.ravel(), self.settings),
                [texts],
                [tf.float32, tf.int32, tf.int32],
                stateful=False,
            )
        signs, counts, ids = map(
            tf.ensure_shape, found, ([None, self.settings.bits], [None], [None])
        )
        return signs, counts, ids

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        signs, _ = self._project(texts, self.settings.bits)
        return tf.cast(signs if self.settings.per_word else signs[:, 0], self.compute_dtype)

    def compute_mask(self, texts: Any, previous_mask: Any = None) -> Any:
        if not self.settings.per_word:
            return None
        if isinstance(texts, keras.KerasTensor):
            return keras.KerasTensor((texts.shape[0], None), dtype="bool")
        return self._project(texts, bits=1)[1]

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        words = (None,) if self.settings.per_word else ()
        return (input_shape[0], *words, self.settings.bits)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **dataclasses.asdict(self.settings)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Projection":
        """A layer that 0.3.0 saved names no folding, and has the first."""
        return cls(**{"folding": spec.Folding.CASE, **config})
