"""Typos as Sankar, Ravi and Kozareva define them: a word's first and last letters stay put."""

import random
import string
from typing import Literal

from ondevice.data.word_edits import change_words

TypoKind = Literal["drop", "add", "swap", "all"]

_SHORTEST = 3


def typo(word: str, rng: random.Random, kind: TypoKind = "all") -> str:
    """`word` with one typo, or unchanged if it has no room for one of this kind."""
    if len(word) < _SHORTEST:
        return word
    swaps = [i for i in range(1, len(word) - 2) if word[i] != word[i + 1]]
    kinds = ("drop", "add", "swap") if swaps else ("drop", "add")
    chosen = rng.choice(kinds) if kind == "all" else kind
    if chosen == "drop":
        i = rng.randrange(1, len(word) - 1)
        return word[:i] + word[i + 1 :]
    if chosen == "add":
        i = rng.randrange(1, len(word))
        return word[:i] + rng.choice(string.ascii_lowercase if word.isascii() else word) + word[i:]
    if not swaps:
        return word
    i = rng.choice(swaps)
    return word[:i] + word[i + 1] + word[i] + word[i + 2 :]


def misspell(text: str, rate: float, rng: random.Random, kind: TypoKind = "all") -> str:
    """Gives each word of three or more letters one typo, with probability `rate`."""
    return change_words(text, rate, rng, lambda word: typo(word, rng, kind))
