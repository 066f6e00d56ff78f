"""Cross-validation, and what negatives and out-of-scope texts do to `sure`."""

import logging
from dataclasses import replace

import numpy as np
import pytest

import ondevice
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.data.store import ExampleStore
from ondevice.demonstration import INTENTS
from ondevice.training.settings import TrainingSettings
from ondevice.training.supplement import Supplement
from ondevice.training.task import Task
from ondevice.training.trainer import Trainer, held_out_folds

ROWS = list(read_examples(INTENTS))
GIBBERISH = ["xqzv bnmk", "asdkjh qwelkj", "zzzzzz", "8231 9981", "ploo wib tarnuk", "fjfjfj dkdk"]


def test_folds_share_no_text_and_stop_at_enough_predictions():
    rows = [*ROWS, *(Example(text.upper(), label) for text, label in ROWS), Example("hi", "alone")]
    with ExampleStore(rows) as store:
        task = Task(store, store.rows(), [])
        folds = held_out_folds(task, doubtful=np.array([3]), seed=0)
        twins = {3, 3 + len(ROWS), len(rows) - 1}
        assert sorted(np.concatenate(folds)) == sorted({*range(len(rows))} - twins)
        for fold in folds:
            assert {row % len(ROWS) for row in fold} == {row for row in fold if row < len(ROWS)}
            assert len({rows[row].label for row in fold}) == 8
        assert len(held_out_folds(replace(task, dev=ROWS[:170]), np.array([]), 0)) == 2
        assert held_out_folds(replace(task, dev=rows), np.array([]), 0) == []


@pytest.mark.parametrize(
    ("label", "flag", "invents"),
    [("music", None, True), ("music", False, False), ("other", None, False), ("other", True, True)],
)
def test_negatives_are_invented_unless_a_class_or_the_flag_says_not(label, flag, invents):
    with ExampleStore([Example("will it rain", "weather"), Example("play jazz", label)]) as store:
        settings = TrainingSettings(negatives=flag, epochs=1)
        supplement = Supplement(Task(store, store.rows(), []), settings)
        *negatives, given = reversed(supplement.pools(["who won"]))
    assert (given.texts, given.targets.tolist()) == (["who won"], [[0.5, 0.5]])
    assert bool(negatives) == bool(supplement.probes) == invents


def test_the_default_model_is_not_sure_of_gibberish(trained):
    model = ondevice.load(trained.onnx)
    gibberish, rows = map(model.predict_batch, (GIBBERISH, [text for text, _ in ROWS]))
    assert max(a.score for a in gibberish) < 0.5 < np.quantile([a.score for a in rows], 0.1)
    assert not any(answer.sure for answer in gibberish)


@pytest.mark.slow
def test_a_small_set_predicts_every_row_and_a_killed_run_keeps_its_folds(
    tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, "ondevice")
    options = {"teacher": "none", "width": 16, "bits": 280, "ops": "custom", "progress": False}
    options["precision"] = 0.6  # Six rows a class can support no more.
    unbroken = ondevice.train(ROWS[::4], tmp_path / "unbroken", **options)
    assert "By 50 held-out rows" in caplog.text
    assert "cannot promise" in caplog.text or "will not be sure" in caplog.text
    assert unbroken.dev_accuracy < 0.9  # It would be 1 if a fold had seen its rows.
    predict, begun = Trainer._predict_fold, []

    def killed(self, fold, progress):
        begun.append(fold)
        if begun == [0, 1, 2]:
            raise KeyboardInterrupt
        return predict(self, fold, progress)

    monkeypatch.setattr(Trainer, "_predict_fold", killed)
    with pytest.raises(KeyboardInterrupt):
        ondevice.train(ROWS[::4], tmp_path / "out", **options)
    resumed = ondevice.train(ROWS[::4], tmp_path / "out", **options)
    assert begun == [0, 1, 2, 2, 3, 4]
    assert resumed.tflite.read_bytes() == unbroken.tflite.read_bytes()
    assert not list((tmp_path / "out").glob("checkpoint*"))
