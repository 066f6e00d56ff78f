"""The words and letters that noise acts on."""

import itertools
import random
import re
import unicodedata
from collections.abc import Callable

from ondevice.projection import spec
from ondevice.projection.spec import Kind

# The projection's frozen table, not `\w`: that changes with Python, and splits Hindi words.
_LETTERS = "".join(
    f"{chr(first)}-{chr(last)}"
    for first, last in spec.ranges(Kind.LETTER, Kind.OPENER, Kind.CLOSER)
    if chr(first) != "0"
)
WORD = re.compile(f"[{_LETTERS}]+")


def letters_of(word: str) -> list[str]:
    """Each letter with the marks that belong to it."""
    starts = [i for i, char in enumerate(word) if not i or unicodedata.category(char)[0] != "M"]
    return [word[i:j] for i, j in itertools.pairwise([*starts, len(word)])]


def change_words(text: str, rate: float, rng: random.Random, change: Callable[[str], str]) -> str:
    """Changes each word with probability `rate`."""
    return WORD.sub(lambda word: change(word[0]) if rng.random() < rate else word[0], text)
