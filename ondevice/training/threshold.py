"""Picks the threshold from which an answer is `sure`."""

import numpy as np

from ondevice.confidence import (
    DEFAULT_PRECISION,
    Blend,
    lowest_plausible,
    threshold_for,
    threshold_for_f1,
)
from ondevice.data.f1 import micro_f1
from ondevice.training.task import Floats, Task, Truths
from ondevice.training.validation import Kind, Predictions, predicted

# Of the way from even scores to certainty. Under it, the gate leans too far towards off-topic.
_WARY = 0.62
_UNSURE_ROWS = 0.01  # the share of the learned rows that may fall under the threshold


class Outcomes:
    """Calibrated scores of held-out rows and out-of-scope texts, and of rows that were learned."""

    def __init__(self, predictions: Predictions, blend: Blend, task: Task) -> None:
        self.task, scores = task, predictions.scores(blend, task.multi_label)
        is_held, is_own = (predictions.kinds == kind for kind in (Kind.CLEAN, Kind.LEARNED))
        self.scores, self.truths = scores[is_held], predictions.truths[is_held]
        self.own_scores, self.own_truths = scores[is_own], predictions.truths[is_own]
        self.out_of_scope = scores[predictions.kinds == Kind.OUT_OF_SCOPE]

    def answers(self) -> tuple[Floats, Truths]:
        """Each answer's score, and whether it is right. No answer to an out-of-scope text is."""
        scores = np.vstack([self.scores, self.out_of_scope])
        truths = np.pad(self.truths, ((0, len(self.out_of_scope)), (0, 0)))
        if self.task.multi_label:
            return scores.ravel(), truths.ravel()
        return scores.max(axis=1), truths[predicted(scores, None)]

    def threshold(self) -> float:
        """The lowest that gives the precision and is wary of off-topic texts.

        It comes down for the user's own rows, unless the held-out ones show that to be too low.
        """
        task, asked = self.task, self.task.settings.precision
        if task.multi_label:
            if not len(self.scores):
                return asked or 0.5
            answers = self.answers()
            return threshold_for(asked, *answers) if asked else threshold_for_f1(*answers)
        even, precision = 1 / len(task.classes), asked or DEFAULT_PRECISION
        wanted = 0.0 if task.settings.negatives is False else even + (1 - even) * _WARY
        least = asked or 0.0
        if len(self.scores):
            precise = threshold_for(precision, *self.answers())
            wanted = max(wanted, precise)
            least = precise if asked else min(lowest_plausible(precision, *self.answers()), precise)
        learned = self.own_scores[self.own_truths & predicted(self.own_scores, None)]
        if len(learned):  # Rounding the weights moves a score a little.
            wanted = min(wanted, float(np.quantile(learned, _UNSURE_ROWS)) - 0.01)
        return max(wanted, least)

    def accuracy(self, threshold: float) -> float | None:
        """Of the held-out rows, or their micro-F1."""
        if not len(self.scores):
            return None
        said = predicted(self.scores, threshold if self.task.multi_label else None)
        return micro_f1(self.truths, said)
