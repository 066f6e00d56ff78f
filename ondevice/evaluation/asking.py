"""Turns a classifier's scores into what the harness marks, under the user's options."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import join_labels, split_labels
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.ensembling import CorrectedClassifier


class Said(NamedTuple):
    label: str  # the answer: the top class, or in a multi-label model all the sure ones
    top: str
    score: float  # the top class's
    sure: bool


@dataclass(frozen=True)
class Asking:
    threshold: float | None = None  # in place of each file's own
    renames: Mapping[str, str] = field(default_factory=dict)
    multi_label: bool = False  # whether a function may return several labels

    def renames_for(self, labels: Collection[str] | None) -> Mapping[str, str]:
        """A model trained with the map has the new names, and must not be renamed twice."""
        reused = set(self.renames.values())
        retired = {old: new for old, new in self.renames.items() if old not in reused}
        if labels is None:
            return retired
        return self.renames if retired.keys() & set(labels) else {}


class Asked:
    """A classifier under its labels' new names. Merged classes have the highest of their scores."""

    def __init__(self, model: Classifier | CorrectedClassifier, asking: Asking) -> None:
        self.model = model if asking.threshold is None else model.with_threshold(asking.threshold)
        self.renames = asking.renames_for(model.labels)
        names = [self.renames.get(label, label) for label in model.labels]
        self.labels = tuple(filter(None, dict.fromkeys(names)))
        self._known = frozenset(self.labels)
        self._names = np.array(names, dtype=object)

    def _name(self, label: str) -> str:
        return self.renames.get(label) or label

    def say(self, text: str) -> Said:
        scores = self.model.scores(text)
        best = int(scores.argmax())
        top, score = self._name(self.model.labels[best]), scores.item(best)
        if not self.model.multi_label:
            return Said(top, top, score, score >= self.model.threshold)
        sure = self._names[scores.astype(np.float64) >= self.model.threshold]
        label = join_labels(filter(None, sure))
        return Said(label, top, score, bool(label))

    def say_all(self, texts: Sequence[str]) -> list[Said]:
        if self.model.multi_label:
            return list(map(self.say, texts))
        named = ((self._name(found.label), found) for found in self.model.predict_batch(texts))
        return [Said(name, name, found.score, found.sure) for name, found in named]

    def margin(self, text: str, label: str) -> float:
        """How far the answer is from turning wrong, or if negative from turning right."""
        truths = split_labels(label)
        if not self._known.issuperset(truths) or (len(truths) != 1 and not self.model.multi_label):
            return -1.0
        scores: NDArray[np.float32] = self.model.scores(text)
        own = [self._names == name for name in truths]
        others = ~np.any(own, axis=0) if own else np.ones(len(scores), bool)
        weakest = min((float(scores[mask].max()) for mask in own), default=1.0)
        if not self.model.multi_label:
            return weakest - float(scores[others].max(initial=0))
        strongest = float(scores[others & (self._names != "")].max(initial=0))
        return min(weakest - self.model.threshold, self.model.threshold - strongest)
