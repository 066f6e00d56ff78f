import keras
import numpy as np
import pytest
import tensorflow as tf

import ondevice
from ondevice.models.encoders import POOLING_FLOOR, BiLSTM, ConvEncoder


@pytest.mark.parametrize("places", [0, 4])
def test_the_encoder_equals_keras_layers_on_each_text_alone(places):
    keras.utils.set_random_seed(0)
    projection, encoder = ondevice.Projection(), ConvEncoder(6, 5, places=places)
    texts = ["the cat and the hat", "", "the", "and and cat"]
    signs, mask = projection(tf.constant(texts)), projection.compute_mask(tf.constant(texts))
    encoder.build(signs.shape)
    plain = keras.layers.Conv1D(5, 3, padding="same", activation="relu")
    plain.build((None, None, 6))
    plain.set_weights([np.reshape(encoder.filters.kernel, (3, 6, 5)), encoder.filters.bias])

    def alone(text):
        words = encoder.norm(encoder.narrow(projection(tf.constant([text]))[0]))
        answers = tf.concat([plain(words[None]), words[None]], axis=2)
        if not places:
            return tf.reduce_max(answers, axis=1)
        weights = np.float32([4, 3.25, 2.6875, 2.265625, 1])[: len(words), None]
        return tf.sqrt(tf.reduce_sum(weights * answers**2, axis=1) + POOLING_FLOOR)

    def results(run):
        with tf.GradientTape() as tape:
            output = run()
        return output, tape.gradient(output, encoder.narrow.kernel)

    expected = results(lambda: tf.concat(list(map(alone, texts)), axis=0))
    distinct = projection.distinct_words(tf.constant(texts))  # Training reads each word once.
    for found in map(
        results, [lambda: encoder(signs, mask=mask), lambda: encoder.pool(*distinct, True)]
    ):
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize("name", ["trained_conv", "trained_proseqo"])
def test_keras_scores_do_not_depend_on_batch_mates(name, request):
    model = ondevice.load_keras(request.getfixturevalue(name).keras)
    alone = model(tf.constant(["play jazz"]))[0]
    np.testing.assert_allclose(model(tf.constant(["play jazz", "a b " * 9]))[0], alone, atol=1e-6)


@pytest.mark.filterwarnings("ignore:Layer .* does not support masking")
def test_the_fused_lstm_has_the_outputs_and_gradients_of_keras():
    keras.utils.set_random_seed(0)
    words, mask = tf.random.normal([3, 5, 7]), tf.sequence_mask([5, 2, 3])
    weighting = tf.random.normal([3, 5, 8]) * tf.cast(mask, tf.float32)[..., None]
    fused = BiLSTM(4)
    plain = keras.layers.Bidirectional(keras.layers.LSTM(4, return_sequences=True))
    fused.build(words.shape)
    plain.build(words.shape)
    plain.set_weights(fused.get_weights())

    def results(layer):
        with tf.GradientTape() as tape:
            tape.watch(words)
            output = layer(words, mask=mask) * weighting
        return [output, *tape.gradient(output, [words, *layer.trainable_variables])]

    for ours, theirs in zip(results(fused), results(plain), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
