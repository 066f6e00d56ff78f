import random

import numpy as np
import pytest
import tensorflow as tf

import ondevice
from ondevice.data.noise.augmentation import mixed
from ondevice.models.gram_table import GramTable
from ondevice.training.gram_fitting import fit_table


@pytest.mark.slow
@pytest.mark.parametrize("classes", [2, 3, 20])
def test_long_texts_get_a_table_that_learns_their_many_words(classes, tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(2000)]

    def rows(count):
        for label in rng.choices(range(classes), k=count):
            text = rng.choices(words[label::classes], k=12) + rng.choices(words, k=18)
            yield " ".join(text), f"topic {label}"

    result = ondevice.train(list(rows(1600)), tmp_path, epochs=1, progress=False)
    assert ondevice.inspect(result.tflite)["bytes_by_part"]["table"] > 45_000
    assert (270_000 if classes == 20 else 230_000) < result.tflite.stat().st_size <= 300_000
    model, test = ondevice.load(result.tflite), list(rows(300))
    assert np.mean([model.predict(text).label == label for text, label in test]) > 0.9


def test_the_table_of_a_single_label_has_weights(task_for):
    rows = [("a red apple", ["fruit"]), ("a blue van", [])] * 10
    table = GramTable(2003, 1, 1, 100, 10)
    fit_table(table, task_for(rows, multi_label=True), mixed, float)
    apple, van = table(tf.constant(["apple", "van"])).numpy().ravel()
    assert apple > 0 > van


def test_a_table_that_names_a_missing_class_is_refused(trained_conv, tmp_path):
    model = ondevice.load_keras(trained_conv.keras)
    owners = model.get_layer("table").owners
    owners.assign(owners + 1)
    model.save(tmp_path / "damaged.keras")
    with pytest.raises(ondevice.OndeviceError, match="names a class that it lacks"):
        ondevice.load_keras(tmp_path / "damaged.keras")
