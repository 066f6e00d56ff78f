import numpy as np
import pytest
from sklearn.metrics import f1_score

from ondevice.data.f1 import micro_f1


def test_micro_f1_equals_scikit_learns_with_and_without_weights():
    rng = np.random.default_rng(0)
    (y_true, y_pred), weights = rng.random((2, 50, 4)) < 0.3, rng.random(50)
    assert micro_f1(y_true, y_pred) == pytest.approx(f1_score(y_true, y_pred, average="micro"))
    expected = f1_score(y_true, y_pred, average="micro", sample_weight=weights)
    assert micro_f1(y_true, y_pred, weights[:, None]) == pytest.approx(expected)
