"""The character tables as a trie, which is small enough for every exported file to carry one."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeVar

from ondevice.projection import spec

Value = TypeVar("Value", bound=Hashable)

LEAF, BRANCH = 16, 32  # keys in a leaf, and leaves in a branch
_FAR = 2000  # code points


class Entry(NamedTuple):
    """A character folds to `first`, plus its key if `is_relative`, and then to `tail`."""

    kind: spec.Kind
    is_relative: bool
    first: int
    tail: tuple[int, ...]


DROPPED = Entry(spec.Kind.DROPPED, True, 0, ())


def entries(folding: int, codes: range, offset: int = 0) -> list[Entry]:
    """For keys that are code points plus `offset`.

    The letters of an alphabet share a shift, and a letter's many styles share their result.
    """
    found = []
    for run, (kind, shift, tail) in spec.runs(folding, codes):
        if shift and (run.start + shift < 0x80 or abs(shift) > _FAR or tail):
            found += [Entry(kind, False, code + shift, tail) for code in run]
        else:
            found += [Entry(kind, True, shift - offset, tail)] * len(run)
    return found


def _numbered(values: Sequence[Value]) -> tuple[list[int], list[Value]]:
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return list(map(numbers.__getitem__, values)), list(numbers)


def trie(by_key: Sequence[Entry]) -> tuple[list[int], list[int], list[int], list[Entry]]:
    """`roots`, `branches`, `leaves` and `distinct`, from which a key's entry is found like this:

    leaf = branches[BRANCH * roots[key // LEAF // BRANCH] + key // LEAF % BRANCH]
    entry = distinct[leaves[LEAF * leaf + key % LEAF]]
    """
    numbers, distinct = _numbered([*by_key, *[DROPPED] * (-len(by_key) % (LEAF * BRANCH))])
    levels = []
    for size in (LEAF, BRANCH):
        nodes = [tuple(numbers[i : i + size]) for i in range(0, len(numbers), size)]
        numbers, kept = _numbered(nodes)
        levels.append([number for node in kept for number in node])
    return numbers, levels[1], levels[0], distinct
