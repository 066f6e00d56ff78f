"""The slots that a model found, against those that are marked. Name, start and end must match."""

import functools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import Span
from ondevice.runtime.answers import Slot

Marks = frozenset[tuple[str, int, int]]  # of one text's slots


def marks_of(slots: Iterable[Span | Slot]) -> Marks:
    return frozenset((slot.name, slot.start, slot.end) for slot in slots)


@dataclass(frozen=True)
class SlotMatches:
    """Under one condition."""

    true: Sequence[Sequence[Marks]]  # [run][row]
    found: Sequence[Sequence[Marks]]

    def counts(self, names: Collection[str] | None = None) -> NDArray[np.int64]:
        """`[3, run, row]`: the slots that are true, that were found, and that are both."""

        def count(true: Marks, found: Marks) -> list[int]:
            groups = true, found, true & found
            if names is None:
                return list(map(len, groups))
            return [sum(name in names for name, _, _ in each) for each in groups]

        runs = [list(map(count, *run)) for run in zip(self.true, self.found, strict=True)]
        return np.array(runs).transpose(2, 0, 1)

    def all_right(self, names: Collection[str] | None = None) -> NDArray[np.bool_]:
        """`[run, row]`: whether no slot is missed and none is found in error."""
        true, found, hits = self.counts(names)
        return np.asarray(true + found == 2 * hits)

    @functools.cached_property
    def by_name(self) -> tuple[Counter[str], ...]:
        """The same three counts for each name, over all runs."""
        true, found = ([row for run in runs for row in run] for runs in (self.true, self.found))
        groups = true, found, map(frozenset.intersection, true, found)
        return tuple(Counter(name for row in rows for name, _, _ in row) for rows in groups)
