"""Micro-F1, by which training chooses a model and the harness measures it."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import split_labels


def label_matrix(labels: Sequence[str], classes: Iterable[str]) -> NDArray[np.bool_]:
    """`[rows, classes]`: whether the row has the class. Any other label has no column."""
    columns = {name: column for column, name in enumerate(classes)}
    found = np.zeros((len(labels), len(columns)), bool)
    for row, label in zip(found, labels, strict=True):
        row[[columns[name] for name in split_labels(label) if name in columns]] = True
    return found


def micro_f1(
    y_true: NDArray[np.bool_],
    y_pred: NDArray[np.bool_],
    weights: NDArray[np.floating[Any]] | float = 1.0,
) -> float:
    """Of `[rows, classes]` matrices, or of their cells. With one label a row it is the accuracy."""
    total = (weights * y_pred).sum() + (weights * y_true).sum()
    return float(2 * (weights * (y_pred & y_true)).sum() / total) if total else 1.0
