"""From a classifier's scores to its answers."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ondevice.errors import OndeviceError


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str
    score: float
    sure: bool  # whether the score reaches the model's threshold


class Answering(ABC):
    labels: tuple[str, ...]
    multi_label: bool
    threshold: float
    limits: tuple[int, int]  # the most bytes and words of a text that it reads

    @abstractmethod
    def scores(self, text: str) -> NDArray[np.float32]:
        """Every label's probability, in the order of `labels`."""

    def with_threshold(self, threshold: float) -> Self:
        """The same model, `sure` from another score on. This one keeps its own."""
        if not 0 <= threshold <= 1:
            raise OndeviceError(f"The threshold is {threshold}. Give a score from 0 to 1.")
        other = copy.copy(self)
        other.threshold = threshold
        return other

    def _top(self, text: str) -> tuple[int, float]:
        scores = self.scores(text)
        best = int(scores.argmax())
        return best, scores.item(best)

    def _prediction(self, index: int, score: float) -> Prediction:
        return Prediction(self.labels[index], score, score >= self.threshold)

    def predict(self, text: str) -> Prediction:
        """The top class, sure or not."""
        return self._prediction(*self._top(text))

    def rank(self, text: str, k: int | None = None) -> list[Prediction]:
        """The `k` likeliest classes, or all of them, best first."""
        if k is not None and k < 1:
            raise OndeviceError(f"k is {k}. Ask for 1 label or more.")
        scores = self.scores(text)
        best_first = np.argsort(-scores, kind="stable")[:k].tolist()
        return [self._prediction(index, scores.item(index)) for index in best_first]

    def predict_labels(self, text: str) -> list[Prediction]:
        """The sure labels, best first: maybe none, and at most one unless `multi_label`."""
        return [found for found in self.rank(text, None if self.multi_label else 1) if found.sure]
