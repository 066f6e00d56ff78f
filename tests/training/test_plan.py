import random

import numpy as np
import pytest

from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.training.invention.padding import ENDINGS
from ondevice.training.teacher import encoder
from ondevice.training.teacher.encoder import MULTILINGUAL

ROWS = list(read_examples(INTENTS))


def test_folds_share_no_text_and_stop_at_enough_predictions(plan_for, all_folds):
    rows = [*ROWS, *(Example(text.upper(), label) for text, label in ROWS), Example("hi", "alone")]
    folds = plan_for(rows).folds
    assert sorted(np.concatenate(folds)) == [*range(len(rows) - 1)]
    for fold in folds:
        assert {row % len(ROWS) for row in fold} == {row for row in fold if row < len(ROWS)}
        assert len({rows[row].label for row in fold}) == 8
    assert len(plan_for(rows, dev=ROWS[:170]).folds) == 2
    assert plan_for(rows, dev=rows).folds == ()


def test_opposites_are_held_out_together(plan_for, all_folds):
    things = ["lamp in the hall", "big fan", "old radio now", "heating", "tv upstairs please"]
    rows = [(f"turn {state} the {thing}", state) for thing in things for state in ("on", "off")]
    folds = plan_for(rows).folds
    assert sorted(fold.tolist() for fold in folds) == [[i, i + 1] for i in range(0, 10, 2)]


def test_epochs_change_only_the_epochs(plan_for):
    usual, short = plan_for(ROWS), plan_for(ROWS, epochs=7)
    assert (short.epochs, short.fold_epochs) == (7, 7)
    assert usual.epochs > usual.fold_epochs > 7
    assert [*map(list, short.folds)] == [*map(list, usual.folds)] != []
    for name in ("teacher", "shares", "architecture", "batch_size", "endings"):
        assert getattr(short, name) == getattr(usual, name)


@pytest.mark.parametrize("names", ["0123", "0123456", ["positive", "negative"], ["other", "a"]])
def test_the_classes_names_decide_nothing(names, plan_for):
    def plan(labels):
        return plan_for([(text, labels[i % len(labels)]) for i, (text, _) in enumerate(ROWS)])

    assert plan(names).shares == plan([f"topic {name}" for name in names]).shares
    assert plan(names).shares["small talk"] > 0


def test_a_mark_goes_on_counting_where_it_tells_classes_apart(plan_for):
    rng = random.Random(0)
    asked = [(text + mark, mark) for text, _ in ROWS for mark in rng.choice("?.")]
    endings = plan_for(asked).endings
    assert {"!", " 🙏"} <= set(endings)
    assert {"?", "?!", ".", "..."}.isdisjoint(endings)
    questions = [
        (text + "?" * text.startswith(("wh", "is ", "how")), label) for text, label in ROWS
    ]
    assert plan_for(questions).endings == ENDINGS


@pytest.mark.parametrize("ends", [(" :)", " :("), ("! 😀", "! 😡")])
def test_a_face_goes_on_counting_where_it_tells_classes_apart(ends, plan_for):
    rng = random.Random(0)
    texts = [text for text, _ in read_examples(INTENTS)]
    rows = [(text + (end := rng.choice(ends)), f"class {ends.index(end)}") for text in texts]
    assert {end[-1] for end in ends}.isdisjoint("".join(plan_for(rows).endings))


def test_the_teacher_gets_a_row_of_every_class_before_a_second_of_any(plan_for, monkeypatch):
    monkeypatch.setattr("ondevice.training.plan._TAUGHT_ROWS", 60)
    plan = plan_for([(f"text {i}", f"class {i % 50}") for i in range(300)])
    assert len({label for _, label in plan.task.examples(plan.taught_rows)}) == 50


def test_auto_takes_the_multilingual_teacher_unless_the_rows_are_english(plan_for, monkeypatch):
    monkeypatch.setattr(encoder, "MULTILINGUAL", MULTILINGUAL)
    spanish = [Example(f"pon una alarma para las {i}", "alarm") for i in range(40)]
    assert plan_for(ROWS).teacher == plan_for([*ROWS, *spanish[:3]]).teacher == encoder.ENGLISH
    assert f"{MULTILINGUAL} (480 MB), if it helps" in str(plan_for([*ROWS, *spanish]))


def test_a_row_more_changes_the_plan_only_a_little(plan_for, monkeypatch):
    monkeypatch.setattr("ondevice.training.plan._FEW_ROWS", 10**6)
    rows = [(f"{text} {i}", label) for i in range(25) for text, label in ROWS]
    plans = [plan_for(rows[:count]) for count in (1990, 2010, 2990, 3010, 3990, 4010)]
    for before, after in zip(plans[::2], plans[1::2], strict=True):
        assert len(after.taught_rows) == len(after.task.rows)
        assert after.epochs == pytest.approx(before.epochs, abs=1)
        for kind in {*before.shares, *after.shares}:
            assert after.shares.get(kind, 0) == pytest.approx(before.shares.get(kind, 0), abs=0.05)


def test_texts_that_are_not_commands_get_no_refusals(plan_for):
    assert "refusals" in plan_for(ROWS).shares
    reviews = [(f"the film was {word}", word) for word in ("good", "not good") for _ in range(5)]
    assert "refusals" not in plan_for(reviews).shares


def test_a_dry_run_prints_the_summary_and_the_plan_and_writes_nothing(cli, tmp_path):
    result = cli("train", INTENTS, "--dry-run", "--out", tmp_path, "--label-map", "weather=sky")
    for part in ("200 rows of 8 classes", "sky", "conv with 1120 bits", "120 epochs", "english"):
        assert part in result.stdout
    assert not list(tmp_path.iterdir())
