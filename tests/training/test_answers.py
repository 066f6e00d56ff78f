"""Default models with the real teacher, on the ways in which people type."""

import json
from pathlib import Path

import numpy as np
import pytest

import ondevice
from benchmarks.classifiers.sure import holds
from ondevice.data.reading import read_examples


@pytest.mark.slow
@pytest.mark.parametrize("name", ["shop", "home"])
def test_the_own_rows_are_sure_and_most_cases_hold(name, tmp_path, monkeypatch, all_folds):
    teacher, folder = "sentence-transformers/all-MiniLM-L6-v2", Path(__file__).parent / "answers"
    monkeypatch.setattr("ondevice.training.teacher.encoder.ENGLISH", teacher)
    model = ondevice.load(ondevice.train(folder / name / "train.csv", tmp_path).tflite)
    own = [(model.predict(text), x) for text, x in read_examples(folder / name / "train.csv")]
    assert np.mean([answer.sure and answer.label == label for answer, label in own]) >= 0.97
    cases = (folder / name / "expected.jsonl").read_text("utf-8").splitlines()
    assert np.mean([holds(json.loads(case), model) for case in cases]) >= 0.75
