"""Calibration, and the threshold behind `sure`."""

import pickle
import random

import numpy as np
import pytest
from scipy.special import expit, softmax

import ondevice
from ondevice import OndeviceError
from ondevice.confidence import fit_blend, threshold_for, threshold_for_f1
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS

QUICK = {"width": 24, "bits": 280, "ops": "custom", "progress": False}


@pytest.mark.parametrize("multi_label", [False, True])
def test_calibration_finds_the_temperatures_that_made_the_data(multi_label):
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(2, 20_000, 4)).astype(np.float32)
    logits = 2.5 * parts[0] + 0.4 * parts[1] - 1
    if multi_label:
        truths = rng.random(logits.shape) < expit(logits)
    else:
        truths = rng.multinomial(1, softmax(logits.astype(float), axis=1)) > 0
    found = fit_blend(parts, truths, np.ones((len(truths), 1)), multi_label)
    np.testing.assert_allclose([*found.scales, found.shift], [2.5, 0.4, -multi_label], atol=0.06)


def test_a_few_right_dev_rows_do_not_make_a_model_certain():
    truths = np.eye(2, dtype=bool).repeat(4, axis=0)
    (scale,) = fit_blend([truths * np.float32(3)], truths, np.ones((8, 1)), False).scales
    assert 0.8 < expit(3 * scale) < 0.95


def test_the_threshold_gives_the_precision_asked_for():
    rng = np.random.default_rng(0)
    scores = rng.random(50_000).round(3)
    right = rng.random(len(scores)) < scores
    for precision in (0.6, 0.9):  # From t on, the mean of these scores is (1 + t) / 2.
        assert threshold_for(precision, scores, right) == pytest.approx(2 * precision - 1, abs=0.02)
    assert threshold_for(0.9, scores / 2, right & (scores < 0.5)) == 0.9
    assert threshold_for(0.9, np.full(40, 0.99), np.zeros(40, bool)) > 0.99
    assert threshold_for_f1(np.array([0.9, 0.8, 0.6, 0.2]), np.array([1, 0, 1, 0]) > 0) == 0.4


@pytest.mark.slow
def test_precision_and_out_of_scope_texts_make_a_model_wary(tmp_path):
    rows = [row for row in read_examples(INTENTS) if row.label != "weather"]
    off_topic = [row.text for row in read_examples(INTENTS) if row.label == "weather"]

    def trained(name, **options):
        result = ondevice.train(rows, tmp_path / name, dev=rows[::2], epochs=20, **QUICK, **options)
        return ondevice.load(result.onnx)

    loose, wary = trained("a", precision=0.9), trained("b", precision=0.9, out_of_scope=off_topic)
    before, after = (model.scores_batch(off_topic).max(1).mean() for model in (loose, wary))
    assert after < before
    answers = [(wary.predict(text), label) for text, label in rows[::2]]
    answers += [(wary.predict(text), None) for text in off_topic]
    assert np.mean([found.label == label for found, label in answers if found.sure]) > 0.88
    again = ondevice.export_model(tmp_path / "b" / "model.keras", tmp_path / "again.tflite")
    assert ondevice.load(again).threshold == wary.threshold


def test_a_caller_can_rank_labels_and_set_the_threshold(trained):
    model, text = ondevice.load(trained.onnx), "will it rain tomorrow"
    ranked, own = model.rank(text), model.threshold
    assert [found.score for found in ranked] == sorted(model.scores(text), reverse=True)
    assert model.rank(text, 1) == [model.predict(text)] == ranked[:1]
    lax, strict = model.with_threshold(0), model.with_threshold(1)
    assert [found.label for found in lax.predict_labels(text)] == ["weather"]
    assert strict.predict_labels(text) == []
    assert (model.threshold, pickle.loads(pickle.dumps(strict)).threshold) == (own, 1)
    with pytest.raises(OndeviceError, match="from 0 to 1"):
        model.with_threshold(float("nan"))


@pytest.mark.slow
def test_a_model_that_only_guesses_is_called_out(cli, tmp_path):
    rng = random.Random(0)
    rows = [f"{rng.random():.3f},{'a' if rng.random() < 0.8 else 'b'}\n" for _ in range(500)]
    (tmp_path / "noise.csv").write_text("text,label\n" + "".join(rows))
    options = ["--out", tmp_path, "--width", 16, "--epochs", 3, "--ops", "custom"]
    assert "always answering 'a'" in cli("train", tmp_path / "noise.csv", *options).stderr
    assert "always answering" not in cli("train", INTENTS, *options[:-4], "--epochs", 8).stderr
