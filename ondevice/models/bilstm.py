"""A bidirectional LSTM on TensorFlow's fused kernel."""

from typing import Any

import keras
import tensorflow as tf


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
