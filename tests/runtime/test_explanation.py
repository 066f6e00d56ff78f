import math
import unicodedata

import numpy as np
import pytest
from released_files import unpack

import ondevice
from ondevice import OndeviceError


@pytest.fixture(scope="module")
def model(trained):
    return ondevice.load(trained.tflite)


def test_the_telling_word_weighs_most(model):
    text = "please set an alarm"
    explanation = model.explain(text)
    assert (explanation.label, explanation.score) == ("alarm", model.predict(text).score)
    assert [word.text for word in explanation] == text.split()
    assert max(explanation, key=lambda word: word.weight).text == "alarm"
    assert model.explain(text, "weather")[-1].weight < 0


def test_a_weight_is_the_fall_in_log_odds(model):
    def log_odds(text):
        score = float(model.scores(text)[model.labels.index("music")])
        return math.log(score / (1 - score))

    weight = model.explain("play the weather", "music")[0].weight
    assert weight == pytest.approx(log_odds("play the weather") - log_odds("the weather"), abs=1e-3)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_offsets_are_those_of_the_text_as_given(model, form):
    words = [
        unicodedata.normalize(form, w) for w in ("👍🏽", "Café", "don't", "!", "오늘", "a\u200bb")
    ]
    text = "\0 {} {}\t{}{} {} {}\ud800".format(*words)
    found = model.explain(text)
    assert [word.text.rstrip("\ud800") for word in found] == words
    assert all(text[word.start : word.end] == word.text for word in found)
    assert "".join(piece for piece, _ in found.pieces()) == text


def test_only_what_the_model_reads_is_explained(model):
    assert len(model.explain("")) == 0
    assert len(model.explain("a " * 10**6)) == model.limits[1]
    assert len(model.explain("überschrift " * 1000)) == math.ceil(model.limits[0] / 13)


def test_other_runtimes_old_files_and_several_labels_are_explained(model, trained, tmp_path):
    engine, stock = (
        model.explain("rain"),
        ondevice.load(trained.onnx, "onnxruntime").explain("rain"),
    )
    assert engine[0].weight == pytest.approx(stock[0].weight, abs=1e-3)
    old = ondevice.load(unpack(tmp_path) / "multi-int8-builtin.onnx").explain("rain\u200btoday")
    assert [word.text for word in old] == ["rain", "today"]
    assert np.isfinite([word.weight for word in old]).all()


def test_text_stays_text_in_a_notebook(model):
    page = model.explain("<script>alarm</script> & rain")._repr_html_()
    assert "<script" not in page
    assert "&lt;" in page
    assert "rgba(" in page


def test_an_unknown_label_is_refused(model):
    with pytest.raises(OndeviceError, match=r"no label 'pizza'\. Use one of: .*weather"):
        model.explain("hi", "pizza")
