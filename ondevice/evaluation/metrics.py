"""F1 and calibration. A label here is `Example.label`, and so may be a set of names."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ondevice.data.examples import split_labels

_CALIBRATION_BINS = 15  # as in Guo et al. 2017


def _counts(
    truths: Sequence[str], predicted: Sequence[str]
) -> tuple[Counter[str], Counter[str], Counter[str]]:
    """For each class: the rows that have it, those that were given it, and those with both."""
    true, guessed, hits = Counter[str](), Counter[str](), Counter[str]()
    for (truth, answer), rows in Counter(zip(truths, predicted, strict=True)).items():
        names = split_labels(truth)
        for name in names:
            true[name] += rows
        for name in split_labels(answer):
            guessed[name] += rows
            hits[name] += rows * (name in names)
    return true, guessed, hits


def macro_f1(truths: Sequence[str], predicted: Sequence[str]) -> float:
    """Over the labels in `truths`, so that every run and model averages the same classes."""
    true, guessed, hits = _counts(truths, predicted)
    return fmean(2 * hits[label] / (true[label] + guessed[label]) for label in true)


def label_cells(truths: Sequence[str], predicted: Sequence[str]) -> NDArray[np.bool_]:
    """`y_true` and `y_pred` for `micro_f1`, less the cells in which both are false."""
    pairs = zip(map(split_labels, truths), map(split_labels, predicted), strict=True)
    return np.array([(n in true, n in given) for true, given in pairs for n in {*true, *given}]).T


def class_precisions(truths: Sequence[str], predicted: Sequence[str]) -> dict[str, float]:
    _, guessed, hits = _counts(truths, predicted)
    return {label: hits[label] / count for label, count in guessed.items()}


def calibration_error(scores: ArrayLike, right: ArrayLike) -> float:
    """The mean gap between score and accuracy, over bins of equal width weighted by their rows."""
    confidence = np.asarray(scores, np.float64)
    bins = np.ceil(confidence * _CALIBRATION_BINS).clip(1, _CALIBRATION_BINS).astype(np.int64)
    gaps = np.bincount(bins, np.asarray(right, np.float64) - confidence)
    return float(np.abs(gaps).sum() / len(confidence))
