"""The default path from rows to a file, with its folds and a tiny teacher."""

import json
import logging
import random

import numpy as np
import pytest

import ondevice
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.training.trainer import Folds

ROWS = list(read_examples(INTENTS))
GIBBERISH = ["xqzv bnmk", "asdkjh qwelkj", "aaaaaaaaaaaa", "8231 9981", "ploo wib tarnuk", "fjfjfj"]
QUICK = {"teacher": "none", "width": 24, "bits": 280, "ops": "custom", "progress": False}
COMMANDS = [
    (f"{start}{verb} the {thing}", label)
    for label, verbs, things in [
        ("lock", ["lock", "secure"], ["door", "gate", "garage"]),
        ("unlock", ["unlock", "open"], ["door", "gate", "garage"]),
        ("play", ["play", "start"], ["music", "song", "radio"]),
    ]
    for verb in verbs
    for thing in things
    for start in ("", "please ")
]


@pytest.fixture(scope="module")
def default(tiny_encoder, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ondevice.training.teacher.encoder.ENGLISH", str(tiny_encoder))
        return ondevice.load(ondevice.train(COMMANDS, tmp_path_factory.mktemp("commands")).tflite)


@pytest.mark.slow
def test_by_default_the_rows_are_right_and_sure_whatever_is_around_them(default):
    for form in ("{}", "{}.", "{}!!!", "{} 🙂", "hello, {}, thank you"):
        answers = [(default.predict(form.format(text)), label) for text, label in COMMANDS]
        assert np.mean([answer.sure and answer.label == label for answer, label in answers]) > 0.97


@pytest.mark.slow
def test_by_default_refusals_small_talk_and_gibberish_are_not_sure(default):
    refused = ["do not unlock the door", "don't play the song", "never open the gate"]
    others = ["hello", "ok", "who wrote Hamlet", "", *GIBBERISH]
    assert [text for text in [*refused, *others] if default.predict(text).sure] == []
    assert default.scores("hello").sum() == pytest.approx(1)


@pytest.mark.slow
def test_a_user_adds_the_wordings_of_their_language(tmp_path):
    (tmp_path / "finnish.toml").write_text('refusals = ["älä {}"]\nnegations = ["älä"]', "utf-8")
    verbs = {"avaa": "open", "sulje": "close"}
    things = ["ovi", "ikkuna", "portti", "autotalli", "verhot", "luukku"]
    rows = [(f"{verb} {thing}", label) for verb, label in verbs.items() for thing in things]
    options = {"wordings": tmp_path / "finnish.toml", "epochs": 200, "dev": rows, **QUICK}
    model = ondevice.load(ondevice.train(rows, tmp_path, **options).onnx)
    assert [model.predict(text).sure for text in ("avaa ovi", "älä avaa ovea")] == [True, False]


def test_a_chatbots_fallback_phrases_are_out_of_scope_and_a_not_sure_class_is_a_class(
    task_for, tmp_path
):
    intents = [{"intent": name, "examples": [{"text": name}]} for name in ("yes", "not sure")]
    export = {"intents": intents, "counterexamples": [{"text": "sing a song"}]}
    (tmp_path / "bot.json").write_text(json.dumps(export))
    task = task_for(tmp_path / "bot.json", out_of_scope=["who won"])
    assert (list(task.classes), task.out_of_scope) == (
        ["not sure", "yes"],
        ["sing a song", "who won"],
    )


@pytest.mark.slow
def test_wrong_labels_count_against_the_printed_accuracy(tmp_path, all_folds):
    rng = random.Random(0)
    rows = [(f"{text} {rng.randrange(999)}", label) for text, label in COMMANDS * 4]
    rows[::8] = [(text, "play" if label != "play" else "lock") for text, label in rows[::8]]
    assert 0.7 < ondevice.train(rows, tmp_path, epochs=20, **QUICK).dev_accuracy <= 0.875


@pytest.mark.slow
def test_a_small_set_predicts_every_row_and_a_killed_run_keeps_its_folds(
    tmp_path, monkeypatch, caplog, all_folds
):
    caplog.set_level(logging.INFO, "ondevice")
    options = {**QUICK, "epochs": 60, "threshold": 0.13}  # Six rows a class support no precision.
    unbroken = ondevice.train(ROWS[::4], tmp_path / "unbroken", **options)
    assert "By 50 held-out rows" in caplog.text
    assert "cannot promise" in caplog.text or "will not be sure" in caplog.text
    assert unbroken.dev_accuracy < 0.9  # It would be 1 if a fold had seen its rows.
    predict, begun = Folds.predict, []

    def killed(self, fold, advance):
        begun.append(fold)
        if begun == [0, 1, 2]:
            raise KeyboardInterrupt
        return predict(self, fold, advance)

    monkeypatch.setattr(Folds, "predict", killed)
    with pytest.raises(KeyboardInterrupt):
        ondevice.train(ROWS[::4], tmp_path / "out", **options)
    resumed = ondevice.train(ROWS[::4], tmp_path / "out", **options)
    assert begun == [0, 1, 2, 2, 3, 4]
    assert resumed.tflite.read_bytes() == unbroken.tflite.read_bytes()
    assert not list((tmp_path / "out").glob("checkpoint*"))
