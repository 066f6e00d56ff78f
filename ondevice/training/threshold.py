"""Picks the threshold from which an answer is `sure`."""

import logging
from collections.abc import Sequence

import keras
import numpy as np
from numpy.typing import NDArray

from ondevice.training.task import Floats, Task, Truths, micro_f1
from ondevice.training.validation import DevSet, predicted, scorer

_Counts = NDArray[np.int64]

_log = logging.getLogger(__name__)
DEFAULT_PRECISION = 0.95
_TRUST = 20  # the rows' worth of trust that the scores get against the counted precision
_SLIGHT_GAIN = 0.1  # of the errors that always answering the largest class makes


def _best_first(scores: Floats, right: Truths) -> tuple[Floats, _Counts, _Counts]:
    """Each distinct score, how many answers reach it, and how many of those are right."""
    order = np.argsort(-scores, kind="stable")
    last = np.flatnonzero(np.diff(scores[order], append=-1))
    return scores[order][last], last + 1, np.cumsum(right[order], dtype=np.int64)[last]


def threshold_for(precision: float, scores: Floats, right: Truths) -> float:
    """The lowest score from which that share of the answers is right.

    Few answers say little, so their count is steadied by what their calibrated scores promise. If
    no score will do, the threshold is above them all, and at least the precision itself.
    """
    cuts, answers, hits = _best_first(scores, right)
    promised = np.cumsum(np.sort(scores)[::-1], dtype=np.float64)[answers - 1] / answers
    enough = (hits + _TRUST * promised) / (answers + _TRUST) >= precision
    return float(cuts[enough][-1]) if enough.any() else max(precision, (1 + float(cuts[0])) / 2)


def threshold_for_f1(scores: Floats, right: Truths) -> float:
    """The cut with the best micro F1, halfway to the next score below it."""
    cuts, answers, hits = _best_first(scores, right)
    best = int(np.argmax(hits / (answers + hits[-1])))
    return float(cuts[best : best + 2].mean())


def set_threshold(
    model: keras.Model,
    task: Task,
    dev: DevSet,
    precision: float | None,
    out_of_scope: Sequence[str],
    given: float | None = None,
) -> float | None:
    """Stores the threshold in the model, and returns the clean dev rows' accuracy or micro-F1."""
    labels = model.get_layer("labels")
    if not dev.rows:
        usual = precision or (0.5 if task.multi_label else 0.0)
        labels.threshold = usual if given is None else float(given)
        _log.warning(
            "No class can spare a dev row, so the scores are not calibrated and `sure` says "
            "little. Add examples, or give dev data."
        )
        return None
    scores = scorer(model, labels.name)([*dev.texts[: dev.rows], *out_of_scope])
    truths = np.pad(dev.truths[: dev.rows], ((0, len(out_of_scope)), (0, 0)))
    by_class = scores
    if task.multi_label:
        scores, right = scores.ravel(), truths.ravel()
    else:
        scores, right = scores.max(axis=1), truths[predicted(scores, None)]
    if given is not None:
        labels.threshold = float(given)
    elif task.multi_label and precision is None:
        labels.threshold = threshold_for_f1(scores, right)
    else:
        labels.threshold = threshold_for(precision or DEFAULT_PRECISION, scores, right)
    said = predicted(by_class[: dev.rows], labels.threshold if task.multi_label else None)
    accuracy = micro_f1(truths[: dev.rows], said)

    sure = scores >= labels.threshold
    if not right[sure].any():
        _log.warning("No dev answer is sure and right. Add examples, or ask for a lower precision.")
    elif task.multi_label:
        message = "From a score of %.3f, %.1f%% of the dev labels are found, and %.1f%% are right."
        _log.info(message, labels.threshold, 100 * sure[right].mean(), 100 * right[sure].mean())
    else:
        message = "From a score of %.3f, %.1f%% of the dev answers are sure, and %.1f%% are right."
        _log.info(
            message, labels.threshold, 100 * sure[: dev.rows].mean(), 100 * right[sure].mean()
        )
    if out_of_scope:
        answered = sure.reshape(len(truths), -1)[dev.rows :].any(axis=1)
        _log.info("%.1f%% of the out-of-scope texts are not sure.", 100 - 100 * answered.mean())
    _warn_of_guessing(task, dev, accuracy)
    return accuracy


def _warn_of_guessing(task: Task, dev: DevSet, accuracy: float) -> None:
    largest = int(task.sizes.argmax())
    truths = dev.truths[: dev.rows]
    always = np.broadcast_to(np.arange(len(task.classes)) == largest, truths.shape)
    guessed = micro_f1(truths, always)
    if accuracy - guessed < _SLIGHT_GAIN * (1 - guessed):
        _log.warning(
            "The model scores %.1f%% on the dev rows, and always answering %r would score "
            "%.1f%%. Unless training was cut short, check the text and label columns, and look "
            "for mislabelled rows.",
            100 * accuracy,
            list(task.classes)[largest],
            100 * guessed,
        )
