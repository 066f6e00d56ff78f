"""Picks the threshold from which an answer is `sure`."""

import logging

import numpy as np

from ondevice.confidence import (
    DEFAULT_PRECISION,
    Blend,
    report_sure,
    threshold_for,
    threshold_for_f1,
    with_interval,
)
from ondevice.data.f1 import micro_f1
from ondevice.training.task import Floats, Task, Truths
from ondevice.training.validation import Kind, Predictions, predicted

_log = logging.getLogger(__name__)
# The threshold lets this share of the negatives pass, if that costs at most this of sure answers.
_NEGATIVES_ACCEPTED, _SURE_GIVEN_UP = 0.01, 0.15
_SLIGHT_GAIN = 0.1  # of the errors that always answering the largest class makes


class Outcomes:
    """Calibrated scores of texts that the model has not learned from."""

    def __init__(self, predictions: Predictions, blend: Blend, task: Task) -> None:
        self._task = task
        scores = predictions.scores(blend, task.multi_label)
        is_row = predictions.kinds == Kind.CLEAN
        self._scores, self._truths = scores[is_row], predictions.truths[is_row]
        self._out_of_scope = scores[predictions.kinds == Kind.OUT_OF_SCOPE]
        self._negatives = scores[predictions.kinds == Kind.NEGATIVE].max(axis=1)

    def _answers(self) -> tuple[Floats, Truths]:
        """Each answer's score, and whether it is right. No answer to an out-of-scope text is."""
        scores = np.vstack([self._scores, self._out_of_scope])
        truths = np.pad(self._truths, ((0, len(self._out_of_scope)), (0, 0)))
        if self._task.multi_label:
            return scores.ravel(), truths.ravel()
        return scores.max(axis=1), truths[predicted(scores, None)]

    def threshold(self, precision: float | None) -> float:
        """The lowest that gives the precision, and also turns away nearly all of the negatives."""
        if self._task.multi_label:
            if not len(self._scores):
                return precision or 0.5
            answers = self._answers()
            return threshold_for(precision, *answers) if precision else threshold_for_f1(*answers)
        lowest = precision or 0.0
        if len(self._scores):
            lowest = threshold_for(precision or DEFAULT_PRECISION, *self._answers())
        if not len(self._negatives):
            return lowest
        wary = np.quantile(self._negatives, 1 - _NEGATIVES_ACCEPTED)
        tops = self._scores.max(axis=1)
        if len(sure := tops[tops >= lowest]):  # Some negatives belong to a class by chance.
            wary = min(wary, np.quantile(sure, _SURE_GIVEN_UP))
        return max(lowest, float(wary))

    def accuracy(self, threshold: float) -> float | None:
        """Of the clean rows, or their micro-F1."""
        if not len(self._scores):
            return None
        said = predicted(self._scores, threshold if self._task.multi_label else None)
        return micro_f1(self._truths, said)

    def report(self, threshold: float, precision: float | None) -> None:
        """Logs what to expect of `sure`, and warns where the rows cannot support the precision."""
        if (accuracy := self.accuracy(threshold)) is None:
            _log.warning(
                "No class can spare a dev row, so the scores are not calibrated and `sure` says "
                "little. Add examples, or give dev data."
            )
            return
        scores, right = self._answers()
        sure = scores >= threshold
        if self._task.multi_label and right[sure].any():
            message = "From a score of %.3f, expect %s of labels to be found, and %s to be right."
            _log.info(message, threshold, with_interval(sure[right]), with_interval(right[sure]))
        else:
            report_sure(threshold, precision, sure[: len(self._scores)], right[sure])
        if len(self._out_of_scope):
            refused = self._out_of_scope.max(axis=1) < threshold
            _log.info("Expect %s of out-of-scope texts not to be sure.", with_interval(refused))
        self._warn_of_guessing(accuracy)

    def _warn_of_guessing(self, accuracy: float) -> None:
        task, largest = self._task, int(self._task.sizes.argmax())
        always = np.broadcast_to(np.arange(len(task.classes)) == largest, self._truths.shape)
        guessed = micro_f1(self._truths, always)
        if accuracy - guessed < _SLIGHT_GAIN * (1 - guessed):
            _log.warning(
                "The model scores %.1f%% on the dev rows, and always answering %r would score "
                "%.1f%%. Unless training was cut short, check the text and label columns, and "
                "look for mislabelled rows.",
                100 * accuracy,
                list(task.classes)[largest],
                100 * guessed,
            )
