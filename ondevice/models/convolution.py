"""The convolutional encoder."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

POOLING_FLOOR = 1e-3  # keeps the square root's gradient finite
_KEY_BITS = 56
_PACE = 3  # of the places' weights, which would move too slowly at the others' learning rate


@keras.saving.register_keras_serializable(package="ondevice")
class ConvEncoder(keras.layers.Layer):
    """From masked projections `[batch, words, bits]` to one vector `[batch, filters + width]`.

    Each word is narrowed to `width` and normalized. Each filter reads three words at a time. The
    filters' answers and the words are pooled by their Euclidean length: like the maximum it ignores
    the many words that say nothing, and like the mean it adds up evidence. Each of a text's first
    `places` has a learned weight in that length. Training adds `noise` of that deviation to each
    word.
    """

    def __init__(
        self, width: int, filters: int, noise: float = 0.0, places: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False
        self.narrow = keras.layers.Dense(width, name="narrow")
        self.norm = keras.layers.LayerNormalization(name="norm")
        self.noise = keras.layers.GaussianNoise(noise, name="noise")
        self.filters = keras.layers.Dense(filters, activation="relu", name="filters")
        self.places = places

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.narrow.build((None, input_shape[-1]))
        self.norm.build((None, self.narrow.units))
        self.filters.build((None, 3 * self.narrow.units))
        if self.places:
            first = np.log1p(3 * 0.75 ** np.arange(self.places)) / _PACE
            self.emphasis = self.add_weight(shape=first.shape, name="emphasis")
            self.emphasis.assign(first)

    def place_weights(self) -> tf.Tensor:
        """Of the first `places`. Later words weigh 1."""
        return tf.exp(_PACE * self.emphasis)

    def call(self, signs: tf.Tensor, mask: tf.Tensor | None = None, training: bool = False) -> Any:
        # The batch's words go end to end, so that padding costs no arithmetic.
        real = tf.ones(tf.shape(signs)[:2], tf.bool) if mask is None else mask
        places = tf.where(tf.reshape(real, [-1]))[:, 0]
        longest = tf.shape(signs, tf.int64)[1]
        texts, order = places // longest, places % longest
        signs = tf.reshape(signs, [-1, signs.shape[-1]])
        if training:
            # Most words repeat within a batch. Near-twins that share a key are one more typo.
            key = tf.cast(tf.gather(signs[:, :_KEY_BITS], places), tf.int64)
            keys, which = tf.unique(tf.reduce_sum(key * [2**i for i in range(key.shape[1])], 1))
            places = tf.math.unsorted_segment_min(places, which, tf.size(keys))
        words = self.noise(self.norm(self.narrow(tf.gather(signs, places))), training=training)
        if training:
            words = tf.gather(words, which)

        joined = tf.cast(texts[1:] == texts[:-1], words.dtype)[:, None]
        before = tf.pad(words[:-1] * joined, [[1, 0], [0, 0]])
        after = tf.pad(words[1:] * joined, [[0, 1], [0, 0]])
        answers = self.filters(tf.concat([before, words, after], axis=1))
        squares = [tf.square(answers), tf.square(words)]
        if self.places:
            weights = tf.pad(self.place_weights(), [[0, 1]], constant_values=1)
            weights = tf.gather(weights, tf.minimum(order, self.places))[:, None]
            squares = [part * weights for part in squares]
        sums = [tf.math.segment_sum(part, texts) for part in squares]
        return tf.sqrt(tf.concat(sums, axis=1) + POOLING_FLOOR)

    def compute_mask(self, signs: Any, previous_mask: Any = None) -> None:
        return None

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], self.filters.units + self.narrow.units)

    def get_config(self) -> dict[str, Any]:
        sizes = {"width": self.narrow.units, "filters": self.filters.units, "places": self.places}
        return {**super().get_config(), **sizes, "noise": self.noise.stddev}
