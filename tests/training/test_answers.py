"""Default models with the real teacher, on the ways in which people type."""

import json
from pathlib import Path

import numpy as np
import pytest

import ondevice
from benchmarks.classifiers.sure import holds
from ondevice.data.reading import read_examples
from ondevice.training.teacher.encoder import MULTILINGUAL

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.mark.parametrize("name", ["shop", "home"])
def test_the_own_rows_are_sure_and_most_cases_hold(name, tmp_path, monkeypatch, all_folds):
    teacher, folder = "sentence-transformers/all-MiniLM-L6-v2", Path(__file__).parent / "answers"
    monkeypatch.setattr("ondevice.training.teacher.encoder.ENGLISH", teacher)
    model = ondevice.load(ondevice.train(folder / name / "train.csv", tmp_path).tflite)
    own = [(model.predict(text), x) for text, x in read_examples(folder / name / "train.csv")]
    assert np.mean([answer.sure and answer.label == label for answer, label in own]) >= 0.97
    cases = (folder / name / "expected.jsonl").read_text("utf-8").splitlines()
    assert np.mean([holds(json.loads(case), model) for case in cases]) >= 0.75


def test_a_word_has_one_label_in_all_three_kinds_of_kana(tmp_path, monkeypatch):
    monkeypatch.setattr("ondevice.training.teacher.encoder.MULTILINGUAL", MULTILINGUAL)
    folder = Path(__file__).parent / "answers" / "kana"
    model = ondevice.load(ondevice.train(folder / "train.csv", tmp_path, epochs=50).tflite)
    assert model.metadata["training"]["teacher"]["name"] == MULTILINGUAL
    cases = [*map(json.loads, (folder / "expected.jsonl").read_text("utf-8").splitlines())]
    assert [model.predict(case["text"]).label for case in cases] == [x["label"] for x in cases]
