import random

import keras
import numpy as np
import pytest

import ondevice

LABELS = ["agree", "refuse"]


def overconfident(ending):
    """It is all but certain that "yes" agrees and that "no" refuses."""
    layers = keras.layers
    dense = layers.Dense(2, activation="softmax" if ending == "dense" else None)
    last = [dense] if ending == "dense" else [dense, layers.Softmax()]
    projection = ondevice.Projection(bits=160, per_word=False)
    model = keras.Sequential([keras.Input((), dtype="string"), projection, *last])
    signs = np.array(projection(np.array(["yes", "no"], object).astype(bytes)))
    dense.set_weights([signs.T / 10, np.zeros(2)])
    return model


@pytest.mark.parametrize("ending", ["dense", pytest.param("softmax", marks=pytest.mark.slow)])
def test_an_own_model_is_sure_only_as_far_as_its_dev_rows_say(ending, tmp_path, cli):
    model, rng = overconfident(ending), random.Random(0)
    dev = [(text, LABELS[i ^ (rng.random() < 0.2)]) for i, text in [(0, "yes"), (1, "no")] * 500]

    def answer(**options):
        path = ondevice.export_model(model, tmp_path / "a.onnx", labels=LABELS, **options)
        return ondevice.load(path).predict("yes")

    wary = answer(dev=dev)
    assert (wary.label, wary.sure) == ("agree", False)
    assert wary.score == pytest.approx(0.8, abs=0.04)
    assert answer(dev=dev, precision=0.7).sure
    plain = answer()  # The user's model has not changed.
    assert plain.score > 0.999
    assert not plain.sure
    with pytest.raises(ondevice.OndeviceError, match="No label of the dev data"):
        answer(dev=[("yes", "maybe"), ("no", "never")])


def test_an_own_model_says_what_to_expect_of_the_threshold_that_it_gets(tmp_path, caplog):
    caplog.set_level("INFO", "ondevice")
    model, dev = overconfident("dense"), [("yes", "agree"), ("no", "refuse")] * 10
    ondevice.export_model(model, tmp_path / "a.onnx", labels=LABELS, dev=dev, threshold=0.3)
    assert "From a score of 0.300" in caplog.text
    assert "100% (84 to 100) of those to be right" in caplog.text
    assert "cannot promise that 95%" in caplog.text


def test_export_takes_a_threshold(trained, tmp_path, cli):
    command = ["export", trained.keras, "--out", tmp_path / "a.onnx"]
    assert cli(*command, "--threshold", 0.125).exit_code == 0
    assert ondevice.load(tmp_path / "a.onnx").threshold == 0.125
    assert "from 0 to 1" in cli(*command, "--threshold", 2).stderr
    assert "Give dev data too" in cli(*command, "--precision", 0.9).stderr
    assert "has calibrated this model" in cli(*command, "--dev", "dev.csv").stderr
