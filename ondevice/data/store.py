"""Holds a stream of examples on disk, so that any number of them can be shuffled and split."""

import hashlib
import json
import mmap
from array import array
from collections.abc import Iterable
from types import TracebackType
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import Example, split_labels
from ondevice.data.survey import TINY_CLASS
from ondevice.errors import OndeviceError
from ondevice.files import no_room, scratch_errors, scratch_file

Rows = NDArray[np.int64]

_DEV_SHARE = 0.1
_MOST_DEV_ROWS = 5000


def _hashed(example: Example) -> bytes:
    return json.dumps(example).encode()


def data_sha256(examples: Iterable[Example]) -> str:
    """The `sha256` that a store of these examples would have, which a model's file records."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(_hashed(example))
    return digest.hexdigest()


class ExampleStore:
    """Random access to the examples, for a few dozen bytes of memory each.

    In multi-label data, each distinct set of labels is one of `labels`.
    """

    def __init__(self, examples: Iterable[Example]) -> None:
        digest = hashlib.sha256()
        offsets, classes = array("q", [0]), array("q")
        seen: dict[str, int] = {}
        with scratch_file() as file:
            for example in examples:
                digest.update(_hashed(example))
                try:
                    offsets.append(offsets[-1] + file.write(example.text.encode(errors="ignore")))
                except OSError as error:
                    raise no_room(error) from error
                classes.append(seen.setdefault(example.label, len(seen)))
            if not offsets[-1]:
                raise OndeviceError("There are no examples. Give at least one data file.")
            with scratch_errors():
                descriptor = file.fileno()
                file.flush()
                self._texts = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
        self._offsets = offsets
        self.sha256 = digest.hexdigest()
        self.labels = tuple(sorted(seen))
        rank = {label: i for i, label in enumerate(self.labels)}
        self.classes: Rows = np.array([rank[label] for label in seen])[np.asarray(classes)]
        self.lengths: Rows = np.diff(offsets)

    def __len__(self) -> int:
        return len(self.classes)

    def text(self, row: int) -> str:
        return self._texts[self._offsets[row] : self._offsets[row + 1]].decode()

    def example(self, row: int) -> Example:
        return Example(self.text(row), self.labels[self.classes[row]])

    def rows(self) -> Rows:
        return np.arange(len(self))

    def split(self, seed: int) -> tuple[Rows, Rows]:
        """Training rows and dev rows, with the same share of each class in dev.

        In multi-label data, sets too rare to spare a row are pooled, or dev would lack them all.
        """
        share = min(_DEV_SHARE, _MOST_DEV_ROWS / len(self))
        shuffled = np.random.default_rng(seed).permutation(len(self))
        is_set = np.array([len(split_labels(label)) > 1 for label in self.labels])
        pooled = is_set & (np.bincount(self.classes) * share < 1)
        classes = np.where(pooled[self.classes], len(self.labels), self.classes)
        by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
        is_dev = np.zeros(len(self), dtype=bool)
        for rows in np.split(by_class, np.cumsum(np.bincount(classes))[:-1]):
            if len(rows) >= TINY_CLASS:
                is_dev[rows[: max(1, round(share * len(rows)))]] = True
        return np.flatnonzero(~is_dev), np.flatnonzero(is_dev)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._texts.close()
