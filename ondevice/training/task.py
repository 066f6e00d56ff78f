"""What a classifier is to learn: its classes, each one's weight, and its rows."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import Example, split_labels
from ondevice.data.store import ExampleStore, Rows
from ondevice.errors import OndeviceError
from ondevice.projection.marks import choose_folding
from ondevice.projection.spec import Folding
from ondevice.text.nfc import nfc
from ondevice.training.settings import TrainingSettings

Floats = NDArray[np.float32]
Truths = NDArray[np.bool_]
ClassWeights = Mapping[str, float] | Literal["balanced"] | None

_FEW_ROWS, _FEW_WORDS = 3000, 60_000
_LABEL_SMOOTHING = 0.1
_SAMPLED_ROWS = 2000
_SAMPLED_BYTES, _FOLDED_BYTES = 2_000_000, 500_000
_MOST_WEIGHT = 50  # for `balanced`: a class of three rows must not drown the others


def micro_f1(y_true: Truths, y_pred: Truths, weights: Floats | float = 1.0) -> float:
    """Of `[rows, classes]` matrices. With one label a row it is the accuracy."""
    total = (weights * y_pred).sum() + (weights * y_true).sum()
    return float(2 * (weights * (y_pred & y_true)).sum() / total) if total else 1.0


def class_names(store: ExampleStore) -> tuple[str, ...]:
    return tuple(sorted({name for label in store.labels for name in split_labels(label)}))


@dataclass(frozen=True)
class Task:
    store: ExampleStore
    rows: Rows  # of the store, to train on
    dev: Sequence[Example]
    multi_label: bool = False
    class_weights: ClassWeights = None

    @property
    def holds_rows_back(self) -> bool:
        """Whether `dev` was taken from the store, and so may be learned from in the end."""
        return len(self.rows) < len(self.store)

    def whole(self) -> "Task":
        """The same with every row to train on, and no dev rows."""
        return replace(self, rows=self.store.rows(), dev=())

    @cached_property
    def classes(self) -> dict[str, int]:
        """Each label's place among the scores."""
        return {name: i for i, name in enumerate(class_names(self.store))}

    @cached_property
    def sizes(self) -> Floats:
        """Each class's training rows."""
        sizes: Counter[str] = Counter()
        for label, rows in zip(
            self.store.labels, np.bincount(self.store.classes[self.rows]), strict=False
        ):
            sizes.update(dict.fromkeys(split_labels(label), rows))
        return np.array([sizes[name] for name in self.classes], np.float32)

    @cached_property
    def folding(self) -> Folding:
        """Whether accents tell words apart, by a sample of all the rows."""
        rows = self.store.rows()[:: math.ceil(self.store.lengths.sum() / _FOLDED_BYTES) or 1]
        texts = list(map(self.store.text, rows))
        if all(map(str.isascii, texts)):
            return Folding.STYLES
        return choose_folding(zip(texts, self.labels_of(rows), strict=True))

    @cached_property
    def weights(self) -> Floats:
        """What a row of each class counts for."""
        given = self.class_weights or {}
        if given == "balanced":
            balanced = self.sizes.mean() / np.maximum(self.sizes, 1)
            return np.asarray(np.minimum(balanced, _MOST_WEIGHT * balanced.min()), np.float32)
        if not isinstance(given, Mapping):
            raise OndeviceError(f"class_weights is {given!r}. Give 'balanced', or labels' weights.")
        weights = np.ones(len(self.classes), np.float32)
        for label, weight in given.items():
            if (place := self.classes.get(nfc(str(label)))) is None:
                raise OndeviceError(
                    f"{label!r} has a weight, but no example has that label. Check its spelling."
                )
            if not isinstance(weight, int | float | np.number) or not 1e-3 <= weight <= 1e3:
                raise OndeviceError(f"The weight of {label!r} is {weight!r}. Use 0.001 to 1000.")
            weights[place] = weight
        return weights

    @property
    def no_class(self) -> float:
        """Every class's target for a text that belongs to none."""
        return 0.0 if self.multi_label else 1 / len(self.classes)

    def is_cross_validated(self, settings: TrainingSettings) -> bool:
        """A given number of epochs asks for one plain run."""
        return settings.epochs is None and self.is_small(settings)

    def is_small(self, settings: TrainingSettings) -> bool:
        """Whether a tenth of the rows would be too few to choose anything by."""
        rows = len(self.store)
        return rows <= _FEW_ROWS and rows * self.words_read(settings) <= _FEW_WORDS

    def words_read(self, settings: TrainingSettings) -> float:
        """Of an average text, roughly. Text without spaces has a word for every dozen bytes."""
        rows = self.rows[:: math.ceil(len(self.rows) / _SAMPLED_ROWS)]
        texts = (self.store.text(row).encode()[: settings.max_bytes] for row in rows)
        words = [max(len(text.split()), len(text) / 12) for text in texts]
        return float(np.minimum(words, settings.max_words).mean())

    def distinct_words(self, settings: TrainingSettings) -> int:
        """In a sample, if the data is large."""
        size = np.minimum(self.store.lengths[self.rows], settings.max_bytes).sum()
        rows = self.rows[:: math.ceil(size / _SAMPLED_BYTES) or 1]
        texts = (self.store.text(row)[: settings.max_bytes].lower() for row in rows)
        return len({word for text in texts for word in re.findall(r"[^\W\d]+", text)})

    def labels_of(self, rows: Rows) -> list[str]:
        return [self.store.labels[i] for i in self.store.classes[rows]]

    def targets(self, labels: Sequence[str]) -> Truths:
        """`[rows, classes]`. A label that training lacks has no column."""
        targets = np.zeros((len(labels), len(self.classes)), bool)
        for row, label in zip(targets, labels, strict=True):
            row[[self.classes[name] for name in split_labels(label) if name in self.classes]] = True
        return targets

    def smoothed(self, truths: Truths) -> Floats:
        """The targets that rows with these labels are trained on."""
        share = 0 if self.multi_label else _LABEL_SMOOTHING
        return np.asarray(truths * (1 - share) + share * self.no_class, np.float32)

    def importance(self, targets: Truths | Floats) -> Floats:
        """Each row's weight `[rows, 1]`; in multi-label data, each answer's `[rows, classes]`."""
        if self.multi_label:
            return np.asarray(1 + targets * (self.weights - 1), np.float32)
        return np.asarray(targets @ self.weights[:, None], np.float32)
