"""Micro-F1, by which training chooses a model and the harness measures it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def micro_f1(
    y_true: NDArray[np.bool_],
    y_pred: NDArray[np.bool_],
    weights: NDArray[np.floating[Any]] | float = 1.0,
) -> float:
    """Of `[rows, classes]` matrices, or of their cells. With one label a row it is the accuracy."""
    total = (weights * y_pred).sum() + (weights * y_true).sum()
    return float(2 * (weights * (y_pred & y_true)).sum() / total) if total else 1.0
