"""The projection's constants, from which every implementation is derived.

All but the defaults are frozen: a change silently breaks every trained model. The build reads this
file to write the C tables, so it imports only the standard library.
"""

import bisect
import enum
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

WORD_LENGTH = 16  # code points kept of each word

SYMBOL_FACTOR = 2990
SYMBOL_MODULUS = 65521

# A feature's hash is a weighted sum of symbols. Each row is one kind of feature: its weights for
# consecutive symbols, with 0 for a skipped one. The positive weights of a row, like the negative
# ones, add up to at most 256, so every partial sum is below 2**24 and exact in float32.
GRAMS = ((99,), (81, -94), (126, -73, 89), (47, 0, -41), (59, -108, 111, -122))
PAIR_FIRST = (23, -27, 29, -31, 21, -25, 19, -17, 15, -13, 11, -8, 6, -4, 2, -1)
PAIR_SECOND = (-20, 24, -22, 28, -26, 30, -18, 16, -14, 12, -10, 9, -7, 5, -3, 2)

# The gram table reads runs of 2, 3, 4 and 5 symbols. A slot's key is the remainder of its feature's
# hash by this prime, so the larger byte marks an empty slot.
TABLE_GRAMS = (GRAMS[1], GRAMS[2], GRAMS[4], (67, -116, 97, -127, 83))
TABLE_VERSION = 2  # as its op is told
KEY_MODULUS = 251
NO_KEY = 255
MAX_SLOTS = 1 << 17
MAX_OWNERS = 256  # A sparse table names each weight's class in one byte.

# The table multiplies each symbol by 1 + its remainder by this, within int32. Without
# that, one alphabet's symbols are evenly spaced, and its longer n-grams share few hashes.
SCRAMBLE_MODULUS = 32749
# A word's outline is its first two and last two symbols, which most typos spare. Each row has the
# weights for the outlines of three words in a row, of which the last is the word at hand.
OUTLINES = (
    (0, 0, 0, 0, 0, 0, 0, 0, 73, 0, 0, -109),
    (0, 0, 0, 0, 0, 0, 0, 0, 61, -97, 0, 103),
    (0, 0, 0, 0, 0, 0, 0, 0, -83, 0, 107, 59),
    (0, 0, 0, 0, 53, 0, 0, -71, -89, 0, 0, 113),
    (37, 0, 0, -43, -67, 0, 0, 79, 101, 0, 0, -127),
)

A_ROWS, A_COLUMNS = 509, 32
B_ROWS, B_COLUMNS = 503, 40

DEFAULT_BITS = 1120
DEFAULT_MAX_BYTES = 4096
DEFAULT_MAX_WORDS = 1024
MAX_BITS = A_COLUMNS * B_COLUMNS
MAX_BYTES = 1 << 16
MAX_WORDS = 1 << 12


class Kind(enum.IntEnum):
    DROPPED = 0
    SPACE = 1
    LETTER = 2
    SINGLE = 3  # a word of its own
    OPENER = 4  # a letter that always begins a word
    CLOSER = 5  # a letter that always ends a word


CHARACTERS_END = 0x40000  # every code point from here on is dropped


def symbol(code: int) -> int:
    return code * SYMBOL_FACTOR % SYMBOL_MODULUS


def joins(left: Kind, right: Kind) -> bool:
    """Whether two neighbouring characters belong to one word."""
    return left in (Kind.LETTER, Kind.OPENER) and right in (Kind.LETTER, Kind.CLOSER)


class Folding(enum.IntEnum):
    """Which characters a model reads as the same, by the frozen tables `folding-N.txt`."""

    CASE = 1  # case and accents
    STYLES = 2  # also invisible characters, styled letters and look-alikes
    STYLES_WITH_MARKS = 3  # the same, but Latin letters keep their accents
    KANA = 4  # as STYLES, and each kana is a word, whether hiragana, katakana or half-width
    KANA_WITH_MARKS = 5


# Each folding's table, and the folding whose characters that table changes.
_TABLES = {1: (1, 0), 2: (2, 1), 3: (3, 2), 4: (4, 2), 5: (4, 3)}


class Character(NamedTuple):
    kind: Kind
    shift: int  # what folding adds to its code point
    tail: tuple[int, ...]  # the code points of letters that follow it, as the "i" of "ﬁ"


LONGEST_TAIL = 2


def kinds_of(kind: Kind, tail: int) -> list[Kind]:
    """Of a character and of the `tail` letters after it. A single stays one word with its mark."""
    if kind == Kind.SINGLE and tail:
        return [Kind.OPENER, Kind.CLOSER]
    return [kind, *[Kind.LETTER] * tail]


@functools.cache
def _runs(table: int) -> tuple[list[int], list[Character | None]]:
    """None stands for what the folding before has."""
    text = Path(__file__).with_name(f"folding-{table:d}.txt").read_text("ascii")
    rows = [line.split() for line in text.splitlines()[1:]]
    return [int(row[0], 16) for row in rows], [
        None
        if kind == "same"
        else Character(Kind[kind.upper()], int(shift), tuple(int(code, 16) for code in tail))
        for _, kind, shift, *tail in rows
    ]


def character(code: int, folding: int) -> Character:
    table, before = _TABLES[folding]
    starts, entries = _runs(table)
    return entries[bisect.bisect_right(starts, code) - 1] or character(code, before)


def folded(code: int, folding: int) -> tuple[Kind, str]:
    """A code point's kind, and the characters that a model reads for it."""
    kind, shift, tail = character(code, folding)
    return kind, "".join(map(chr, (code + shift, *tail)))


def runs(folding: int, codes: range = range(CHARACTERS_END)) -> Iterator[tuple[range, Character]]:
    """These code points, in runs that are read alike."""
    table, before = _TABLES[folding]
    starts, entries = _runs(table)
    for at in range(bisect.bisect_right(starts, codes.start) - 1, len(starts) - 1):
        if not (run := range(max(starts[at], codes.start), min(starts[at + 1], codes.stop))):
            return
        yield from [(run, entry)] if (entry := entries[at]) else runs(before, run)


def ranges(*kinds: Kind) -> list[tuple[int, int]]:
    """The first and last code point of each run of characters of these kinds, in folding 1."""
    return [(run[0], run[-1]) for run, found in runs(Folding.CASE) if found.kind in kinds]


def _signs(label: bytes, rows: int, columns: int) -> list[list[int]]:
    stream = hashlib.shake_128(label).digest(rows * columns)
    signs = [1 if byte & 1 else -1 for byte in stream]
    return [signs[row * columns : (row + 1) * columns] for row in range(rows)]


A = _signs(b"ondevice projection A", A_ROWS, A_COLUMNS)
B = _signs(b"ondevice projection B", B_ROWS, B_COLUMNS)
