import logging

import numpy as np
import pytest
from scipy.special import logit

from ondevice.confidence import Blend
from ondevice.training.advice import confused_pairs, report
from ondevice.training.threshold import Outcomes
from ondevice.training.validation import Kind, Predictions

SCORES = np.linspace(0.9, 0.999, 100)
AS_IT_IS = Blend((1.0,), 0.0, 0.0)


@pytest.fixture
def outcomes(task_for):
    """Of two classes, from the first one's scores. Half of the rows are mirrored to the second."""

    def make(right, wrong=(), out_of_scope=(), learned=(), **options):
        scores = np.concatenate([right, wrong, out_of_scope, learned])
        counts = len(right) + len(wrong), 0, len(out_of_scope), len(learned)
        logits = np.column_stack([logit(scores), 0 * scores]).astype(np.float32)
        truths = np.zeros(logits.shape, bool)
        truths[: len(right), 0] = truths[len(right) : counts[0], 1] = True
        truths[len(scores) - len(learned) :, 0] = True
        logits[::2], truths[::2] = logits[::2, ::-1].copy(), truths[::2, ::-1].copy()
        kinds = np.array(list(Kind)).repeat(counts)
        predictions = Predictions(logits[None], np.ones(len(scores)), truths, kinds)
        return Outcomes(predictions, AS_IT_IS, task_for([("a", "a"), ("b", "b")], **options))

    return make


def test_the_threshold_is_wary_of_off_topic_texts_unless_there_are_none(outcomes):
    doubted = [*SCORES, *[0.7] * 3]
    assert outcomes(doubted).threshold() == pytest.approx(0.81)
    assert outcomes(doubted, negatives=False).threshold() == pytest.approx(0.7)


def test_a_model_that_is_nearly_always_right_withholds_few_answers(outcomes):
    scores = 1 - 0.45 * np.linspace(0.3, 1, 2000) ** 8
    threshold = outcomes(scores, wrong=scores[-200::5], learned=scores).threshold()
    assert np.mean(scores >= threshold) > 0.95


def test_learned_rows_stay_sure_unless_held_out_ones_show_that_to_be_wrong(outcomes):
    own = [0.92] * 50
    by_chance = outcomes(SCORES[::5], wrong=[0.97] * 2, learned=own)
    assert by_chance.threshold() < 0.92
    assert outcomes(SCORES[::5], wrong=[0.97] * 2, learned=own, precision=0.95).threshold() > 0.97
    assert outcomes(SCORES, wrong=[0.97] * 30, learned=own).threshold() > 0.97


def test_a_sure_answer_to_an_out_of_scope_text_is_wrong(outcomes):
    assert outcomes(SCORES, out_of_scope=[0.93] * 20).threshold() > 0.93


def test_training_says_what_to_expect_and_warns_where_the_rows_are_too_few(outcomes, caplog):
    caplog.set_level(logging.INFO, "ondevice")
    ample = outcomes(np.repeat(SCORES, 3)[:290], wrong=[0.95] * 10)
    caplog.clear()
    report(ample, 0.5)
    assert "100% (99 to 100) of texts to be sure, and 97% (94 to 98) of those" in caplog.text
    assert "WARNING" not in caplog.text
    report(outcomes(SCORES[:10]), 0.5)
    assert "cannot promise that 95% of sure answers are right: it may be only 72%" in caplog.text
    report(outcomes(SCORES), 0.98)
    assert "will not be sure" in caplog.text
    assert "merge the two" not in caplog.text


@pytest.fixture
def confused(task_for):
    """From counts of (true class, answer), for the held-out rows and for the learned ones."""

    def make(held, learned):
        pairs = [pair for each in (held, learned) for pair, n in each.items() for _ in range(n)]
        truths, said = (np.array(side)[:, None] == [*"abc"] for side in zip(*pairs, strict=True))
        kinds = np.repeat([Kind.CLEAN, Kind.LEARNED], [sum(held.values()), sum(learned.values())])
        predictions = Predictions(np.float32(5 * said[None]), np.ones(len(pairs)), truths, kinds)
        rows = [(f"row {i}", pair[0]) for i, pair in enumerate(pairs[sum(held.values()) :])]
        return Outcomes(predictions, AS_IT_IS, task_for(rows))

    return make


def test_a_small_class_that_fails_is_named_though_the_accuracy_is_high(confused, caplog):
    caplog.set_level(logging.INFO, "ondevice")
    report(confused({"aa": 189, "bb": 5, "ba": 5}, {"aa": 189, "bb": 10, "cc": 1}), 0.5)
    assert "The weakest classes, on held-out rows: 'b' (5 of 10 right)." in caplog.text
    assert "'b' has only 10 rows: add more, or give --class-weight balanced." in caplog.text
    assert "No held-out row tests these classes: 'c'." in caplog.text


def test_merging_is_advised_only_for_classes_that_cannot_be_learned_apart(confused):
    held = {"aa": 8, "ab": 4, "bb": 8, "ba": 4, "cc": 12}
    (opposite,) = confused_pairs(confused(held, {"aa": 12, "bb": 12, "cc": 12}))
    assert opposite.endswith("confused in 8 rows. Add rows that tell them apart in other words.")
    assert "merge" in next(confused_pairs(confused(held, held)))
