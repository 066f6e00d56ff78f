import itertools
import random
import re

import keras
import numpy as np
import pytest
import tensorflow as tf
from rapidfuzz.distance import OSA
from samples import SENTENCES

import ondevice
from ondevice.data.examples import Example
from ondevice.data.noise.augmentation import excerpt, mixed
from ondevice.data.store import ExampleStore
from ondevice.models.convolution import POOLING_FLOOR, ConvEncoder
from ondevice.models.gram_table import GramTable
from ondevice.training.gram_fitting import fit_table
from ondevice.training.recipes import recipe_for
from ondevice.training.settings import TrainingSettings
from ondevice.training.sizing import share_out
from ondevice.training.task import Task


def test_the_encoder_equals_keras_layers_on_each_text_alone():
    keras.utils.set_random_seed(0)
    projection, encoder = ondevice.Projection(), ConvEncoder(6, 5, places=4)
    texts = ["the cat and the hat", "", "the", "and and cat"]
    signs, mask = projection(tf.constant(texts)), projection.compute_mask(tf.constant(texts))
    encoder.build(signs.shape)
    plain = keras.layers.Conv1D(5, 3, padding="same", activation="relu")
    plain.build((None, None, 6))
    plain.set_weights([np.reshape(encoder.filters.kernel, (3, 6, 5)), encoder.filters.bias])

    def alone(text):
        words = encoder.norm(encoder.narrow(projection(tf.constant([text]))[0]))
        answers = tf.concat([plain(words[None]), words[None]], axis=2)
        weights = np.float32([4, 3.25, 2.6875, 2.265625, 1])[: len(words), None]
        return tf.sqrt(tf.reduce_sum(weights * answers**2, axis=1) + POOLING_FLOOR)

    def results(run):
        with tf.GradientTape() as tape:
            output = run()
        return output, tape.gradient(output, encoder.narrow.kernel)

    expected = results(lambda: tf.concat(list(map(alone, texts)), axis=0))
    for training in (False, True):  # Training reads each distinct word once.
        found = results(lambda training=training: encoder(signs, mask=mask, training=training))
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_the_weights_fit_the_budget_for_any_shape_of_data():
    for classes, words, multi in itertools.product(
        (2, 5, 13, 150, 256, 1000), (6, 90), (False, True)
    ):
        sizes = share_out(
            width=None,
            bits=1120,
            classes=classes,
            multi_label=multi,
            label_bytes=15 * classes,
            rows=50_000,
            words_per_text=words,
            distinct_words=20_000 * multi,
        )
        network = sizes.width * (1120 + classes + 3 * sizes.filters) + sizes.filters * classes
        table = sizes.slots * (sizes.columns * (1 + sizes.sparse) + 1)
        assert 135_000 < network + table + 20 * classes <= 216_000


@pytest.mark.parametrize(
    ("rows", "distinct", "has_table"),
    [
        (200, 700, False),
        (1500, 1800, True),
        (15_000, 5000, False),
        (200_000, 11_000, False),
        (50_000, 18_000, True),
    ],
)
def test_a_vocabulary_that_is_large_for_its_data_gets_a_table(rows, distinct, has_table):
    shape = {"width": None, "bits": 1120, "classes": 80, "multi_label": False, "label_bytes": 900}
    sizes = share_out(**shape, rows=rows, words_per_text=8, distinct_words=distinct)
    assert bool(sizes.slots) == sizes.sparse == has_table


@pytest.mark.parametrize(
    "classes", [2, *(pytest.param(n, marks=pytest.mark.slow) for n in (3, 20))]
)
def test_long_texts_get_a_table_that_learns_their_many_words(classes, tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(1500)]

    def rows(count):
        for label in rng.choices(range(classes), k=count):
            text = rng.choices(words[label::classes], k=12) + rng.choices(words, k=18)
            yield " ".join(text), f"topic {label}"

    result = ondevice.train(list(rows(1600)), tmp_path, epochs=1, progress=False)
    assert ondevice.inspect(result.tflite)["bytes_by_part"]["table"] > 45_000
    assert (270_000 if classes == 20 else 230_000) < result.tflite.stat().st_size <= 300_000
    model, test = ondevice.load(result.tflite), list(rows(300))
    assert np.mean([model.predict(text).label == label for text, label in test]) > 0.9


def test_the_table_of_a_single_label_has_weights():
    rows = [Example("a red apple", "fruit"), Example("a blue van", "")] * 10
    table = GramTable(2003, 1, 1, 100, 10, version=2)
    with ExampleStore(rows) as store:
        fit_table(table, Task(store, store.rows(), [], multi_label=True), mixed, 0, float)
    apple, van = table(tf.constant(["apple", "van"])).numpy().ravel()
    assert apple > 0 > van


def test_a_table_that_names_a_missing_class_is_refused(trained_conv, tmp_path):
    model = ondevice.load_keras(trained_conv.keras)
    owners = model.get_layer("table").owners
    owners.assign(owners + 1)
    model.save(tmp_path / "damaged.keras")
    with pytest.raises(ondevice.OndeviceError, match="names a class that it lacks"):
        ondevice.load_keras(tmp_path / "damaged.keras")


def test_mixed_noise_makes_one_edit_a_word_of_every_kind():
    rng = random.Random(0)
    found = {mixed("planet", 1, rng) for _ in range(3000)} - {"planet"}
    assert {OSA.distance(word, "planet") for word in found} == {1}
    assert {"lanet", "plane", "plnet", "lpanet", "palnet", "plante", "pla net", "xlanet"} <= found
    assert "ato" in {mixed("a to", 1, rng) for _ in range(100)}
    assert all(re.fullmatch("[привет ]+", mixed("привет", 1, rng)) for _ in range(200))
    assert all(mixed(text, 0, rng) == " ".join(text.split()) for text in SENTENCES)


def test_excerpts_are_whole_runs_that_reach_both_ends():
    rng, words = random.Random(0), list(map(str, range(30)))
    found = {excerpt(words, 8, 0, rng) for _ in range(500)}
    assert found == {" ".join(map(str, range(i, i + 8))) for i in range(23)}
    assert excerpt(words, 30, 0, rng).split() == words
    assert 700 < len(excerpt(["a"] * 1000, 1000, 0.25, rng).split()) < 800


def test_training_sees_only_the_words_that_the_model_reads():
    rng, text = random.Random(0), " ".join(map(str, range(600)))
    with ExampleStore([Example(text, "a")]) as store:
        task = Task(store, store.rows(), [])
        for most in (16, 256):
            settings = TrainingSettings(max_words=most)
            seen = " ".join(recipe_for(settings, task).part(text, rng) for _ in range(50))
            assert set(map(int, seen.split())) == set(range(most))
            assert task.words_read(settings) == most
