import logging

import numpy as np
import pytest
from scipy.special import logit

from ondevice.confidence import Blend
from ondevice.data.examples import Example
from ondevice.data.store import ExampleStore
from ondevice.training.task import Task
from ondevice.training.threshold import Outcomes
from ondevice.training.validation import Kind, Predictions

SCORES = np.linspace(0.9, 0.999, 100)


@pytest.fixture
def outcomes():
    """Of two classes, from the first one's scores. Half of the rows are mirrored to the second."""

    def make(right, wrong=(), out_of_scope=(), negatives=()):
        scores = np.concatenate([right, wrong, out_of_scope, negatives])
        counts = len(right) + len(wrong), 0, len(out_of_scope), len(negatives)
        logits = np.column_stack([logit(scores), 0 * scores]).astype(np.float32)
        truths = np.zeros(logits.shape, bool)
        truths[: len(right), 0] = truths[len(right) : counts[0], 1] = True
        logits[::2], truths[::2] = logits[::2, ::-1].copy(), truths[::2, ::-1].copy()
        predictions = Predictions(logits[None], truths, np.array(list(Kind)).repeat(counts))
        return Outcomes(predictions, Blend((1.0,), 0.0, 0.0), Task(store, store.rows(), []))

    with ExampleStore([Example("a", "a"), Example("b", "b")]) as store:
        yield make


def test_negatives_raise_the_threshold_but_cost_few_rows(outcomes):
    assert outcomes(SCORES).threshold(None) == pytest.approx(0.9)
    assert outcomes(SCORES, negatives=[0.6] * 100).threshold(None) == pytest.approx(0.9)
    assert outcomes(SCORES, negatives=[0.905] * 100).threshold(None) == pytest.approx(0.905)
    assert np.mean(outcomes(SCORES, negatives=[0.9999]).threshold(None) <= SCORES) == 0.85


def test_a_sure_answer_to_an_out_of_scope_text_is_wrong(outcomes):
    assert outcomes(SCORES, out_of_scope=[0.93] * 20).threshold(None) > 0.93


def test_training_says_what_to_expect_and_warns_where_the_rows_are_too_few(outcomes, caplog):
    caplog.set_level(logging.INFO, "ondevice")
    outcomes(np.repeat(SCORES, 3)[:290], wrong=[0.95] * 10).report(0.5, None)
    assert "100% (99 to 100) of texts to be sure, and 97% (94 to 98) of those" in caplog.text
    assert "WARNING" not in caplog.text
    outcomes(SCORES[:10]).report(0.5, None)
    assert "cannot promise that 95% of sure answers are right: it may be only 72%" in caplog.text
    outcomes(SCORES).report(0.98, None)
    assert "Most answers will not be sure" in caplog.text
