"""Hardened models, and models that keep accents."""

import random

import numpy as np
import pytest

import ondevice
from ondevice.data.noise import DISGUISES, KINDS
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.training import sizing


def accuracy(model, kind):
    noise, rng = KINDS[kind].function(), random.Random(0)
    rows = read_examples(INTENTS)
    return np.mean([model.predict(noise(text, 0.6, rng)).label == label for text, label in rows])


@pytest.mark.slow
def test_a_hardened_model_withstands_every_disguise(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(sizing, "_RARE_SHARE", 0)  # for a gram table
    result = ondevice.train(INTENTS, tmp_path, harden=True, epochs=20, progress=False)
    model = ondevice.load(result.tflite)
    assert min(accuracy(model, kind) for kind in DISGUISES) > 0.85
    assert accuracy(ondevice.load(trained.tflite), "spaced") < 0.75
    assert set(DISGUISES) < set(model.metadata["training"]["noise"])
    plain, disguised = "play some music", "p.l.a.y s o m e muuuusic"
    for each in (model, ondevice.load(result.onnx, runtime="onnxruntime")):
        np.testing.assert_array_equal(each.scores(disguised), each.scores(plain))
    assert [word.text for word in model.explain(disguised)] == ["p.l.a.y", "s o m e", "muuuusic"]


@pytest.mark.slow
def test_vietnamese_keeps_its_tones_and_is_read_without_them(tmp_path):
    nouns = {"dưa": "melon", "dừa": "coconut", "dứa": "pineapple", "xoài": "mango"}
    frames = ["tôi muốn mua {}", "{} bao nhiêu tiền", "cho tôi hai quả {}", "hôm nay có {} không"]
    rows = [
        (f"{frame.format(noun)}{end}", label)
        for noun, label in nouns.items()
        for frame in frames
        for end in ("", " ạ", " nhé", " vậy", " bạn ơi")
    ]
    options = {"epochs": 30, "width": 32, "ops": "custom", "progress": False}
    model = ondevice.load(ondevice.train(rows, tmp_path, **options).onnx)
    assert [model.predict(f"tôi muốn mua {noun}").label for noun in nouns] == [*nouns.values()]
    assert model.predict("xoai bao nhieu tien").label == "mango"
    assert "accents" in model.metadata["training"]["noise"]
