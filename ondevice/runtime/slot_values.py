"""Which listed value a slot's words mean, through typos. ondevice/engine/values.c does the same.

A wrong value is worse than none, so each word of a phrase allows only what its length makes safe:
"dining room" is not "living room", "Iran" is not "Iraq", and "gate 12" is not "gate 13".
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ondevice.projection import spec
from ondevice.projection.cutting import folded_words

LONGEST_PHRASE = 200  # folded characters, without blanks
_SLIP, _REPLACEMENT = 2, 3  # the cost of a letter that is added, dropped or swapped; and of another


def _allowance(word: str) -> int:
    if len(word) < 4 or not {*"0123456789"}.isdisjoint(word):
        return 0
    return _SLIP if len(word) < 6 else _REPLACEMENT if len(word) < 10 else _SLIP + _REPLACEMENT


class _Phrase(NamedTuple):
    value: int
    words: list[str]
    letters: frozenset[str]
    allowance: int


def _costs(word: str, typed: str, is_firm: Sequence[bool]) -> list[float]:
    """Of typing the word as each start of `typed`, by optimal string alignment."""
    added = [math.inf if firm else _SLIP for firm in is_firm]
    rows = [[sum(added[:j]) for j in range(len(typed) + 1)]]
    for i, letter in enumerate(word):
        above, row = rows[-1], [rows[-1][0] + _SLIP]
        for j, other in enumerate(typed):
            replaced = 0 if letter == other else math.inf if is_firm[j] else _REPLACEMENT
            row.append(min(above[j] + replaced, above[j + 1] + _SLIP, row[j] + added[j]))
            if i and j and (word[i - 1], letter) == (other, typed[j - 1]):
                row[-1] = min(row[-1], rows[-2][j - 1] + _SLIP)
        rows.append(row)
    return rows[-1]


def _cost(words: Sequence[str], typed: str, is_firm: Sequence[bool]) -> float:
    reached = {0: 0.0}  # the cheapest way to each length of `typed`
    for word in words:
        before, reached, allowance = reached, {}, _allowance(word)
        for start, spent in before.items():
            part = slice(start, start + len(word) + allowance // _SLIP)
            for end, cost in enumerate(_costs(word, typed[part], is_firm[part]), start):
                if cost <= allowance:
                    reached[end] = min(reached.get(end, math.inf), spent + cost)
    return reached.get(len(typed), math.inf)


class ValueFinder:
    """Each of `rows` is a slot's name, a value and its synonyms."""

    def __init__(self, rows: Iterable[Sequence[str]], folding: int) -> None:
        self._folding, self._phrases = folding, dict[str, list[_Phrase]]()
        for value, (slot, *phrases) in enumerate(rows):
            for words in (folded_words(phrase, folding) for phrase in phrases):
                phrase = value, words, frozenset("".join(words)), sum(map(_allowance, words))
                self._phrases.setdefault(slot, []).append(_Phrase(*phrase))

    def __call__(self, slot: str, text: str) -> int:
        """The nearest value's row, or -1 if none is near or two are as near. Blanks are ignored."""
        words = folded_words(text, self._folding)
        if not 0 < len(typed := "".join(words)) <= LONGEST_PHRASE:
            return -1
        # No digit is a typo, and nor is a letter that stands alone, as in "gate B".
        is_firm = [
            "0" <= x <= "9"
            or (x == word and spec.folded(ord(x), self._folding)[0] == spec.Kind.LETTER)
            for word in words
            for x in word
        ]
        nearest: dict[float, set[int]] = {}
        for phrase in self._phrases.get(slot, ()):
            if len(phrase.letters.symmetric_difference(typed)) <= phrase.allowance:
                nearest.setdefault(_cost(phrase.words, typed, is_firm), set()).add(phrase.value)
        least = min(nearest, default=math.inf)
        return nearest[least].pop() if least < math.inf and len(nearest[least]) == 1 else -1
