"""The layers that read a text's words: convolution, a BiLSTM and attention pooling."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

POOLING_FLOOR = 1e-3  # keeps the square root's gradient finite
_PACE = 3  # of the places' weights, which would move too slowly at the others' learning rate


@keras.saving.register_keras_serializable(package="ondevice")
class ConvEncoder(keras.layers.Layer):
    """From masked projections `[batch, words, bits]` to one vector `[batch, filters + width]`.

    Each word is narrowed to `width` and normalized, and each filter reads three words at a time.
    Without `places`, the filters' answers and the words are pooled by their maximum, which words
    that say nothing do not move. With them they are pooled by their Euclidean length, which adds up
    the evidence of a long text, and each of so many first places has a learned weight in it.
    Training adds `noise` of that deviation to each word.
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
        real = tf.ones(tf.shape(signs)[:2], tf.bool) if mask is None else mask
        signs = tf.boolean_mask(signs, real)
        counts = tf.math.count_nonzero(real, axis=1, dtype=tf.int32)
        return self.pool(signs, counts, tf.range(tf.shape(signs)[0]), training)

    def pool(self, signs: tf.Tensor, counts: tf.Tensor, ids: tf.Tensor, training: bool) -> Any:
        """From what `Projection.distinct_words` gives, so padding and repeats cost nothing."""
        words = self.norm(self.narrow(signs))
        if training and self.noise.stddev:  # Uniform numbers are drawn three times as fast.
            reach, seed = 3**0.5 * self.noise.stddev, self.noise.seed_generator
            words += keras.random.uniform(tf.shape(words), -reach, reach, seed=seed)
        texts, blank = tf.repeat(tf.range(tf.size(counts)), counts), tf.shape(words)[0]
        joined = texts[1:] == texts[:-1]
        before = tf.concat([[blank], tf.where(joined, ids[:-1], blank)], 0)
        after = tf.concat([tf.where(joined, ids[1:], blank), [blank]], 0)
        padded = tf.pad(words, [[0, 1], [0, 0]])
        taps = zip(tf.split(self.filters.kernel, 3), (before, ids, after), strict=True)
        answers = tf.add_n([tf.gather(padded @ tap, neighbours) for tap, neighbours in taps])
        if not self.places:
            answers, words = (
                tf.math.segment_max(x, texts) for x in (answers, tf.gather(words, ids))
            )
            return tf.concat([tf.nn.relu(answers + self.filters.bias), words], axis=1)
        order = tf.range(tf.size(ids)) - tf.gather(tf.cumsum(counts, exclusive=True), texts)
        weights = tf.pad(self.place_weights(), [[0, 1]], constant_values=1)
        weights = tf.gather(weights, tf.minimum(order, self.places))[:, None]
        squares = tf.square(tf.nn.relu(answers + self.filters.bias)), tf.gather(words**2, ids)
        sums = [tf.math.segment_sum(part * weights, texts) for part in squares]
        return tf.sqrt(tf.concat(sums, axis=1) + POOLING_FLOOR)

    def compute_mask(self, signs: Any, previous_mask: Any = None) -> None:
        return None

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (input_shape[0], self.filters.units + self.narrow.units)

    def get_config(self) -> dict[str, Any]:
        sizes = {"width": self.narrow.units, "filters": self.filters.units, "places": self.places}
        return {**super().get_config(), **sizes, "noise": self.noise.stddev}


def _reorder_gates(weights: tf.Tensor) -> tf.Tensor:
    input_gate, forget, cell, output = tf.split(weights, 4, axis=-1)
    return tf.concat([input_gate, cell, forget, output], axis=-1)


@keras.saving.register_keras_serializable(package="ondevice")
class BiLSTM(keras.layers.Layer):
    """Reads `[batch, words, inputs]` both ways and gives `[batch, words, 2 * units]`.

    It computes what `Bidirectional(LSTM(units, return_sequences=True))` does for text padded at
    its end. That layer runs a loop of small operators, which is slow to train on a CPU, and in
    Keras 3.16 it drops the mask, so that later layers would read the padding.
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units = units
        self.supports_masking = True
        self.supports_jit = False
        self.forward_cell = keras.layers.LSTMCell(units, name="forward")
        self.backward_cell = keras.layers.LSTMCell(units, name="backward")

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        for cell in (self.forward_cell, self.backward_cell):
            cell.build((input_shape[0], input_shape[-1]))

    def _run(self, cell: Any, steps: tf.Tensor) -> tf.Tensor:
        state, no_peephole = tf.zeros([tf.shape(steps)[1], self.units]), tf.zeros([self.units])
        # BlockLSTMV2 has Keras's order of gates, but TensorFlow gives it this op's gradient.
        return tf.raw_ops.BlockLSTM(
            seq_len_max=tf.shape(steps, tf.int64)[0],
            x=steps,
            cs_prev=state,
            h_prev=state,
            w=_reorder_gates(tf.concat([cell.kernel, cell.recurrent_kernel], axis=0)),
            wci=no_peephole,
            wcf=no_peephole,
            wco=no_peephole,
            b=_reorder_gates(cell.bias),
            forget_bias=0,
            cell_clip=-1,
        ).h

    def call(self, words: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        real = tf.ones(tf.shape(words)[:2], tf.int32) if mask is None else tf.cast(mask, tf.int32)
        lengths = tf.reduce_sum(real, axis=1)

        def reverse(steps: tf.Tensor) -> tf.Tensor:
            return tf.reverse_sequence(steps, lengths, seq_axis=0, batch_axis=1)

        steps = tf.transpose(words, [1, 0, 2])
        forward = self._run(self.forward_cell, steps)
        backward = reverse(self._run(self.backward_cell, reverse(steps)))
        return tf.transpose(tf.concat([forward, backward], axis=-1), [1, 0, 2])

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape[:-1], 2 * self.units)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "units": self.units}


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
