"""A greedy search for the one or two typos that hurt a classifier most."""

import itertools
from collections.abc import Callable, Iterator

from ondevice.data.noise.everyday import neighbours
from ondevice.data.word_edits import WORD

Margin = Callable[[str], float]  # how far the true label leads; negative if another one wins

_WORDS_TRIED = 4
_WORDS_TRIED_BLIND = 32  # A model that gives only a label does not show which words it leans on.
_SHORTEST, _LONGEST = 3, 64
_WORDS_WEIGHED = 1000  # Each costs a call on the whole text.


def typos(word: str) -> Iterator[str]:
    """Every dropped, doubled or swapped letter, and every neighbouring key in a letter's place."""
    for i, letter in enumerate(word):
        head, tail = word[:i], word[i + 1 :]
        yield head + tail
        yield head + letter * 2 + tail
        yield head + tail[:1] + letter + tail[1:]
        yield from (head + key + tail for key in neighbours(letter))


def worst_texts(text: str, margin: Margin, most: int, graded: bool = True) -> list[str]:
    """The most harmful text found with up to 1, 2, ... `most` typos, each in another word.

    It stops at the first wrong answer, so a text that one typo flips gets no second one.
    """
    words = (word for word in WORD.finditer(text) if _SHORTEST <= len(word[0]) <= _LONGEST)
    spans = [word.span() for word in itertools.islice(words, _WORDS_WEIGHED)]
    lowest, found = margin(text), []
    if lowest >= 0:
        spans.sort(key=lambda s: (margin(text[: s[0]] + text[s[1] :]), s[0] - s[1]))
        del spans[_WORDS_TRIED if graded else _WORDS_TRIED_BLIND :]
    for _ in range(most):
        if lowest >= 0 and spans:
            lowest, worse, (start, end) = _worst_typo(text, spans, margin)
            grown = len(worse) - len(text)
            spans = [(a + grown, b + grown) if a >= end else (a, b) for a, b in spans if a != start]
            text = worse
        found.append(text)
    return found


def _worst_typo(
    text: str, spans: list[tuple[int, int]], margin: Margin
) -> tuple[float, str, tuple[int, int]]:
    tried = []
    for start, end in spans:
        word = text[start:end]
        for typo in dict.fromkeys(typo for typo in typos(word) if typo != word):
            candidate = text[:start] + typo + text[end:]
            tried.append((margin(candidate), candidate, (start, end)))
            if tried[-1][0] < 0:
                return tried[-1]
    return min(tried, key=lambda attempt: attempt[0])
