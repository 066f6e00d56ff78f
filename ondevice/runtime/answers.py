"""From a classifier's scores to its answers."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

from ondevice.errors import OndeviceError
from ondevice.runtime.metadata import Metadata

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ondevice.runtime.explanation import Explanation

Scores: TypeAlias = "NDArray[np.float32]"


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str
    score: float
    sure: bool  # whether the score reaches the model's threshold


class Slot(NamedTuple):
    name: str
    text: str  # as it was typed, which is `text[start:end]`
    start: int
    end: int
    score: float  # over 0.5, and higher where its name, start and end are likelier to be right
    value: str | None  # the listed value that it means


@dataclass(frozen=True, slots=True)
class Parse(Prediction):
    slots: tuple[Slot, ...]  # in the text's order


class _Unfrozen:
    """Filled in, and then made a `Prediction`, whose constructor takes three times as long."""

    __slots__ = Prediction.__slots__


class _UnfrozenParse(Prediction):
    """The same for a `Parse`, whose base it must share."""

    __slots__ = ("slots",)
    __init__, __setattr__, __delattr__ = object.__init__, object.__setattr__, object.__delattr__


def as_batch(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise OndeviceError("A batch is a list of texts. For one text, use predict or scores.")
    # Iterating over either of these gives its columns' names.
    if hasattr(texts, "columns") or isinstance(texts, Mapping):
        raise OndeviceError(
            'A batch is one column of a table, as in table["text"], or the values of a dict.'
        )
    if not isinstance(texts, Iterable):
        raise OndeviceError(f"The batch is a {type(texts).__name__}. Give a list of texts.")
    batch = list(texts.to_pylist() if hasattr(texts, "to_pylist") else texts)  # as Arrow has it
    for index, text in enumerate(batch):
        if not isinstance(text, str):
            raise OndeviceError(
                f"The text at index {index} is {text!r:.40}. Give only str, and fill or drop "
                "missing values."
            )
    return batch


class Answering(ABC):
    labels: tuple[str, ...]
    slot_names: tuple[str, ...] = ()
    multi_label: bool
    threshold: float
    runtime: str  # "engine", "litert" or "onnxruntime"
    metadata: Metadata
    limits: tuple[int, int]  # the most bytes and words of a text that it reads

    @abstractmethod
    def scores(self, text: str) -> Scores:
        """Every label's probability, in the order of `labels`."""

    def with_threshold(self, threshold: float) -> Self:
        """The same model, `sure` from another score on. This one keeps its own."""
        if not 0 <= threshold <= 1:
            raise OndeviceError(f"The threshold is {threshold}. Give a score from 0 to 1.")
        other = copy.copy(self)
        other.threshold = threshold
        return other

    def scores_batch(self, texts: Iterable[str]) -> Scores:
        """A row of `scores` for each text."""
        import numpy as np

        rows = list(map(self.scores, as_batch(texts)))
        return np.array(rows, np.float32).reshape(len(rows), len(self.labels))

    def _prediction(self, index: int, score: float) -> Prediction:
        made: Any = _Unfrozen()
        made.label, made.score, made.sure = self.labels[index], score, score >= self.threshold
        made.__class__ = Prediction
        prediction: Prediction = made
        return prediction

    def _parse(self, index: int, score: float, slots: tuple[Slot, ...]) -> Parse:
        made: Any = _UnfrozenParse()
        made.label, made.score, made.sure = self.labels[index], score, score >= self.threshold
        made.slots, made.__class__ = slots, Parse
        parse: Parse = made
        return parse

    def predict(self, text: str) -> Prediction:
        """The top class, sure or not."""
        return self.rank(text, 1)[0]

    @abstractmethod
    def parse(self, text: str) -> Parse:
        """The top class, with the slots in the text. A model without slots finds none."""

    def predict_batch(self, texts: Iterable[str]) -> list[Prediction]:
        return list(map(self.predict, as_batch(texts)))

    def rank(self, text: str, k: int | None = None) -> list[Prediction]:
        """The `k` likeliest classes, or all of them, best first."""
        if k is not None and k < 1:
            raise OndeviceError(f"k is {k}. Ask for 1 label or more.")
        scores = self.scores(text)
        best_first = (-scores).argsort(kind="stable")[:k].tolist()
        return [self._prediction(index, scores.item(index)) for index in best_first]

    def predict_labels(self, text: str) -> list[Prediction]:
        """The sure labels, best first: maybe none, and at most one unless `multi_label`."""
        return [found for found in self.rank(text, None if self.multi_label else 1) if found.sure]

    def explain(self, text: str, label: str | None = None) -> Explanation:
        """Each word with its weight for the top class, or for `label`."""
        from ondevice.runtime.explanation import explain

        return explain(self, text, label)
