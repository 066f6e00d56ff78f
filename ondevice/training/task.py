"""What a classifier is to learn: its classes, each one's weight, its rows and its other texts."""

import contextlib
import itertools
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ondevice.data.discretion import named, quoted, quoting
from ondevice.data.examples import Example, split_labels
from ondevice.data.f1 import label_matrix
from ondevice.data.options import Data, source_name
from ondevice.data.reading import stream_examples, stream_texts
from ondevice.data.store import MOST_SIDE_ROWS, ExampleStore, Rows, sample
from ondevice.data.survey import Survey
from ondevice.data.values import SlotValues, read_values
from ondevice.errors import OndeviceError
from ondevice.projection.cutting import folded_words
from ondevice.projection.marks import choose_folding
from ondevice.projection.spec import Folding
from ondevice.runtime.slot_values import LONGEST_PHRASE
from ondevice.text.nfc import nfc
from ondevice.text.printing import is_watched
from ondevice.training.settings import TrainingSettings

Floats = NDArray[np.float32]
Truths = NDArray[np.bool_]

_LABEL_SMOOTHING = 0.1
_SAMPLED_ROWS = 2000
_SAMPLED_BYTES, _FOLDED_BYTES = 2_000_000, 500_000
_MOST_WEIGHT = 50  # for `balanced`: a class of three rows must not drown the others


@dataclass(frozen=True)
class Task:
    store: ExampleStore
    settings: TrainingSettings
    rows: Rows  # of the store, to train on
    dev: Sequence[Example] = ()
    out_of_scope: Sequence[str] = ()
    unlabelled: Sequence[str] = ()
    place: Callable[[int], str] = str  # a row's file and line
    values: SlotValues = field(default_factory=dict)  # from the data and the settings
    given_values: SlotValues = field(default_factory=dict)  # from the settings alone

    @property
    def multi_label(self) -> bool:
        return self.settings.multi_label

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
        names = {name for label in self.store.labels for name in split_labels(label)}
        return {name: i for i, name in enumerate(sorted(names))}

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
        """Chosen by a sample of all the rows."""
        rows = self.store.rows()[:: math.ceil(self.store.lengths.sum() / _FOLDED_BYTES) or 1]
        texts = list(map(self.store.text, rows))
        if all(map(str.isascii, texts)):
            return Folding.STYLES
        return choose_folding(zip(texts, self.labels_of(rows), strict=True))

    @cached_property
    def weights(self) -> Floats:
        """What a row of each class counts for."""
        given = self.settings.class_weights or {}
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

    @cached_property
    def words_read(self) -> float:
        """Of an average text, roughly. Text without spaces has a word for every dozen bytes."""
        rows = self.rows[:: math.ceil(len(self.rows) / _SAMPLED_ROWS)]
        texts = (self.store.text(row).encode()[: self.settings.max_bytes] for row in rows)
        words = [max(len(text.split()), len(text) / 12) for text in texts]
        return float(np.minimum(words, self.settings.max_words).mean())

    @cached_property
    def word_counts(self) -> Rows:
        """How often each distinct word comes, commonest first. Large data is sampled."""
        size = np.minimum(self.store.lengths[self.rows], self.settings.max_bytes).sum()
        rows = self.rows[:: math.ceil(size / _SAMPLED_BYTES) or 1]
        counts = Counter(word for row in rows for word in folded_words(self.text(row)))
        return np.array(sorted(counts.values(), reverse=True) or [1])

    @cached_property
    def marked_sample(self) -> list[Example]:
        """Rows with their spans. Large data is sampled."""
        rows = self.store.rows()[:: math.ceil(self.store.lengths.sum() / _SAMPLED_BYTES)]
        return list(map(self.store.example, rows))

    def text(self, row: int) -> str:
        """No less of it than the model reads."""
        return self.store.text(row)[: self.settings.max_bytes]

    def examples(self, rows: Rows) -> list[Example]:
        return list(map(Example, map(self.text, rows), self.labels_of(rows)))

    def labels_of(self, rows: Rows) -> list[str]:
        return [self.store.labels[i] for i in self.store.classes[rows]]

    def targets(self, labels: Sequence[str]) -> Truths:
        """`[rows, classes]`. A label that training lacks has no column."""
        return label_matrix(labels, self.classes)

    def smoothed(self, truths: Truths) -> Floats:
        """The targets that rows with these labels are trained on."""
        share = 0 if self.multi_label else _LABEL_SMOOTHING
        return np.asarray(truths * (1 - share) + share / len(self.classes), np.float32)

    def importance(self, targets: Truths | Floats) -> Floats:
        """Each row's weight `[rows, 1]`; in multi-label data, each answer's `[rows, classes]`."""
        if self.multi_label:
            return np.asarray(1 + targets * (self.weights - 1), np.float32)
        totals = np.maximum(targets.sum(axis=1, keepdims=True), 1e-9)
        return np.asarray(targets @ self.weights[:, None] / totals, np.float32)


def _texts_of(source: Data | None, settings: TrainingSettings) -> list[str]:
    if source is None:
        return []
    texts = stream_texts(source, settings.text_column, borrowed=True, encoding=settings.encoding)
    whole = (text.encode(errors="ignore").decode() for text in texts)  # no half emoji
    if found := sample((text[: settings.max_bytes] for text in whole), MOST_SIDE_ROWS):
        return found
    raise OndeviceError(f"{source_name(source)} has no text. Add some, or leave it out.")


def _known(dev: Sequence[Example], labels: Mapping[str, int]) -> list[Example]:
    """The summary warns of the others."""
    known = [row for row in dev if labels.keys() >= set(row.labels)]
    if not any(row.labels for row in known):
        raise OndeviceError(
            f"No label of the dev data is in the training data (its first is {dev[0].label!r}). "
            "Give dev data with the same labels, or leave it out."
        )
    return known


def _require_slots(task: Task) -> None:
    if not task.store.slot_names:
        raise OndeviceError(
            "No example has a slot. Mark them as in `dim the [kitchen](room) lights`, or leave "
            f"out {'--from, whose model has slots' if task.settings.start else '--slots'}."
        )
    for name, listed in task.values.items():
        for phrase in itertools.chain(listed, *listed.values()):
            if sum(map(len, folded_words(phrase))) > LONGEST_PHRASE:
                raise OndeviceError(
                    f"The slot {named(name)} lists {quoted(phrase)}, which has over "
                    f"{LONGEST_PHRASE} letters. Shorten it, or leave it out."
                )


@contextlib.contextmanager
def open_task(data: Data, settings: TrainingSettings, is_quiet: bool = False) -> Iterator[Task]:
    """Reads all of a training's files. The task has every row to train on."""
    reading, values = settings.reading(), read_values(settings.values, settings.encoding)
    survey = Survey(settings.max_bytes, settings.max_words, values)
    with ExampleStore(stream_examples(data, reading, survey)) as store:
        task = Task(store, settings, store.rows(), place=survey.places())
        task = replace(task, values=survey.values, given_values=values)
        if settings.slots:
            _require_slots(task)
        if not task.classes:
            raise OndeviceError("No example has a label. Check the label column.")
        if len(task.classes) < 2 and not settings.multi_label:
            raise OndeviceError(
                f"Every example has the label {store.labels[0]!r}. A classifier needs at least two "
                "classes: add examples of another."
            )
        dev = None
        if settings.dev is not None:
            dev = sample(stream_examples(settings.dev, reading), MOST_SIDE_ROWS)
        if not is_quiet:
            with quoting(is_watched(sys.stderr)):
                survey.summary(dev=dev).log()
        fallbacks = sample(survey.out_of_scope, MOST_SIDE_ROWS)
        del survey  # It holds a key for every row.
        yield replace(
            task,
            dev=_known(dev, task.classes) if dev else (),
            out_of_scope=fallbacks + _texts_of(settings.out_of_scope, settings),
            unlabelled=_texts_of(settings.unlabelled, settings),
        )
