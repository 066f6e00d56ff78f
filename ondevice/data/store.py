"""Holds a stream of examples on disk, so that any number of them can be shuffled and split."""

import hashlib
import json
import mmap
import random
from array import array
from collections.abc import Iterable
from functools import cached_property
from types import TracebackType
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import Example, Span, split_labels, text_key
from ondevice.data.survey import TINY_CLASS
from ondevice.errors import OndeviceError
from ondevice.files import no_room, scratch_errors, scratch_file

Rows = NDArray[np.int64]
_Item = TypeVar("_Item")

_DEV_SHARE = 0.1
_MOST_DEV_ROWS = 5000  # that are held out
MOST_SIDE_ROWS = 20_000  # of a dev, out-of-scope or unlabelled file; more would only slow training


def _hashed(example: Example) -> bytes:
    return json.dumps((*example, *example.spans)).encode()


def data_sha256(examples: Iterable[Example]) -> str:
    """The `sha256` that a store of these examples would have, which a Keras file records."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(_hashed(example))
    return digest.hexdigest()


def sample(items: Iterable[_Item], most: int) -> list[_Item]:
    """All of the items, or so many drawn at random, in their order and the same on every run."""
    rng, kept = random.Random(0), []
    for i, item in enumerate(items):
        if i < most:
            kept.append((i, item))
        elif (place := rng.randrange(i + 1)) < most:
            kept[place] = i, item
    return [item for _, item in sorted(kept, key=lambda pair: pair[0])]


class ExampleStore:
    """Random access to the examples, for a few dozen bytes of memory each.

    In multi-label data, each distinct set of labels is one of `labels`.
    """

    def __init__(self, examples: Iterable[Example]) -> None:
        digest = hashlib.sha256()
        offsets, lengths, classes = array("q", [0]), array("q"), array("q")
        names: set[str] = set()
        seen: dict[str, int] = {}
        with scratch_file() as file:
            for example in examples:
                digest.update(_hashed(example))
                text, spans = example.text.encode(errors="ignore"), example.spans
                lengths.append(len(text))
                if spans:  # They lie behind their text.
                    names.update(span.name for span in spans)
                    text += json.dumps(spans).encode()
                try:
                    offsets.append(offsets[-1] + file.write(text))
                except OSError as error:
                    raise no_room(error) from error
                classes.append(seen.setdefault(example.label, len(seen)))
            if not offsets[-1]:
                raise OndeviceError("There are no examples. Give at least one data file.")
            with scratch_errors():
                descriptor = file.fileno()
                file.flush()
                self._texts = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
        self._offsets, self._lengths = offsets, lengths
        self.slot_names = tuple(sorted(names))
        self.sha256 = digest.hexdigest()
        self.labels = tuple(sorted(seen))
        rank = {label: i for i, label in enumerate(self.labels)}
        self.classes: Rows = np.array([rank[label] for label in seen])[np.asarray(classes)]
        self.lengths: Rows = np.asarray(lengths)

    def __len__(self) -> int:
        return len(self.classes)

    def text(self, row: int) -> str:
        start = self._offsets[row]
        return self._texts[start : start + self._lengths[row]].decode()

    def spans(self, row: int) -> tuple[Span, ...]:
        held = self._texts[self._offsets[row] + self._lengths[row] : self._offsets[row + 1]]
        return tuple(Span(*span) for span in json.loads(held)) if held else ()

    def example(self, row: int) -> Example:
        example = Example(self.text(row), self.labels[self.classes[row]])
        return example.with_spans(self.spans(row)) if self.slot_names else example

    def rows(self) -> Rows:
        return np.arange(len(self))

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        return np.fromiter(map(text_key, map(self.text, range(len(self)))), np.uint64, len(self))

    def groups(self) -> Rows:
        """For each row, the first row that has the same text as a model sees it."""
        _, first, inverse = np.unique(self.keys, return_index=True, return_inverse=True)
        return first[inverse]

    def split(self, seed: int) -> tuple[Rows, Rows]:
        """Training rows and dev rows that share no text, with about one share of each class in dev.

        In multi-label data, sets too rare to spare a row are pooled, or dev would lack them all.
        """
        share = min(_DEV_SHARE, _MOST_DEV_ROWS / len(self))
        is_set = np.array([len(split_labels(label)) > 1 for label in self.labels])
        pooled = is_set & (np.bincount(self.classes) * share < 1)
        firsts, text_of, copies = np.unique(self.groups(), return_inverse=True, return_counts=True)
        classes = np.where(pooled[self.classes], len(self.labels), self.classes)
        shuffled = np.random.default_rng(seed).permutation(len(firsts))
        by_class = shuffled[np.argsort(classes[firsts][shuffled], kind="stable")]
        is_dev = np.zeros(len(firsts), dtype=bool)
        for texts in np.split(by_class, np.cumsum(np.bincount(classes[firsts]))[:-1]):
            if len(texts) >= TINY_CLASS:
                wanted = max(1, round(share * copies[texts].sum()))
                # A text as common as "yeah" would be all of its class's dev rows.
                texts = texts[copies[texts] <= max(wanted / 4, copies[texts].min())]
                is_dev[texts[np.cumsum(copies[texts]) - copies[texts] < wanted]] = True
        # A text with several labels may have taken the only rows of another class with it.
        is_dev[text_of[~np.isin(classes, classes[~is_dev[text_of]])]] = False
        return np.flatnonzero(~is_dev[text_of]), np.flatnonzero(is_dev[text_of])

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._texts.close()
