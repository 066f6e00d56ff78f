"""Finds the words of the rows' languages among the pieces that a multilingual encoder knows."""

import functools
import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ondevice.data.word_edits import WORD
from ondevice.training.invention.segments import is_unspaced

_START = "▁"  # of a word, in SentencePiece
_SMOOTHING = 0.3  # the weight of all languages' spelling, beside that of the rows
_RARITY = (
    0.05  # what a word's likeness must gain to outweigh its being e times as far down the list
)


@functools.cache
def _script(letter: str) -> str:
    return unicodedata.name(letter, " ").split(" ")[0].split("-")[0]


def _grams(word: str) -> list[str]:
    edged = f" {word} "
    return [edged[i : i + n] for n in (2, 3) for i in range(len(edged) - n + 1)] + [*word]


def _shares(words: Iterable[str]) -> dict[str, float]:
    counts = Counter(gram for word in words for gram in _grams(word))
    total = counts.total()
    return {gram: count / total for gram, count in counts.items()}


def whole_words(pieces: Mapping[str, int]) -> list[str]:
    """Of a tokenizer's pieces, those that can be words, in lower case and commonest first."""
    ordered = sorted(pieces, key=pieces.__getitem__)
    has_starts = any(piece.startswith(_START) for piece in ordered)
    found = []
    for piece in ordered:
        word = piece.removeprefix(_START).lower()
        if is_unspaced(word):
            found += [word] * (unicodedata.category(word[0])[0] == "L")
        elif WORD.fullmatch(word) and (piece.startswith(_START) or not has_starts):
            found.append(word)
    return list(dict.fromkeys(found))


def words_like(own: Sequence[str], words: Sequence[str], count: int) -> list[str]:
    """So many of `words`, which are commonest first, in the scripts and the spelling of `own`.

    Many languages share a script, and only their spelling tells their words apart.
    """
    own_by, others_by = defaultdict(list), defaultdict(list)
    for word in filter(lambda word: word[:1].isalpha(), own):
        own_by[_script(word[0])].append(word)
    for word in words:
        others_by[_script(word[0])].append(word)
    total, places = sum(map(len, own_by.values())), dict[str, float]()
    for script, used in own_by.items():
        ours, usual = _shares(set(used)), _shares(others := others_by[script])
        gains = {gram: math.log(_SMOOTHING + ours.get(gram, 0) / x) for gram, x in usual.items()}
        worth = [
            sum(map(gains.__getitem__, grams)) / len(grams) - _RARITY * math.log(100 + rank)
            for rank, grams in enumerate(map(_grams, others))
        ]
        best = sorted(range(len(others)), key=lambda i: -worth[i])[: count * len(used) // total]
        places |= {others[i]: rank / len(best) for rank, i in enumerate(sorted(best))}
    return sorted(places, key=places.__getitem__)
