"""What the judge is told about a typed word and about each of its candidates.

Cutting off the common prefix and suffix leaves a short middle. Its two lengths, the letters at its
edges and how well it matches when shifted by one say which edits were made.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.corrector import search
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.words import Word
from ondevice.projection.spec import WORD_LENGTH

PREFIXES, SUFFIXES = (2, 3), (1, 2, 3)
LONGEST_MIDDLE = 4
SHAPES = (LONGEST_MIDDLE + 1) ** 2
ONE_EDIT = [a * (LONGEST_MIDDLE + 1) + b for a, b in ((0, 1), (1, 0), (1, 1), (2, 2))]  # shapes
MAX_COUNT = 3
COUNTS = 8
LOST = 4  # the count of the middle's letters that the typed word has nowhere near their place
# By shape: a candidate is one slip away if fewer letters than this are lost.
SLIP_LIMITS = np.bincount(ONE_EDIT, [2, 2, 2, 1], SHAPES)
# Letters are taken from five places: before the middle, its first, its second, its last, and after
# it; 0 to 4 in the typed word and 5 to 9 in the candidate. These pairs of them are looked up.
PAIRS = np.array([(1, 6), (3, 8), (1, 8), (3, 6), (0, 1), (3, 4), (5, 6), (8, 9), (2, 6), (1, 7)])


@dataclass(frozen=True)
class Comparison:
    """Typed words [n] against their shortlists [n, k]."""

    candidates: NDArray[np.int32]  # [n, k] word ids
    usable: NDArray[np.bool_]  # [n, k] neither a filler nor the typed word
    shape: NDArray[np.uint8]  # [n, k] the two middles' lengths
    pairs: NDArray[np.int16]  # [n, k, len(PAIRS)]
    counts: NDArray[np.uint8]  # [n, k, COUNTS]
    own: NDArray[np.int32]  # [n] the typed word's id, or the vocabulary's size
    twin: NDArray[np.int32]  # [n] likewise, of the word that it is with an apostrophe added
    guess: NDArray[np.int32]  # [n] `own`, or `twin`, or the commonest word one slip away
    recognized: NDArray[np.bool_]  # [n] in the vocabulary or the filter
    spellable: NDArray[np.bool_]  # [n] made of the alphabet's letters alone


def compare(lexicon: Lexicon, names: list[str]) -> Comparison:
    letters = lexicon.encode(names)
    size = len(lexicon.keys)
    found = search.shortlist(lexicon, letters)
    candidates = np.minimum(found, size - 1)
    # Place i is column i + 2, so neighbours are never off the edge.
    wide = ((0, 0), (0, 0), (2, 2))
    b = np.pad(lexicon.letters[candidates], wide)
    a = np.broadcast_to(np.pad(letters[:, None], wide), b.shape)
    length_a, length_b = (np.count_nonzero(x, axis=2)[..., None].astype(np.int8) for x in (a, b))
    places = np.arange(WORD_LENGTH, dtype=np.int8)

    def at(word: NDArray[np.uint8], index: NDArray[np.int8]) -> NDArray[np.uint8]:
        return np.take_along_axis(word, np.clip(index + 2, 0, WORD_LENGTH + 3), 2)

    def run(same: NDArray[np.bool_]) -> NDArray[np.int8]:
        return np.asarray(np.logical_and.accumulate(same, 2).sum(2, keepdims=True, dtype=np.int8))

    shorter = np.minimum(length_a, length_b)
    differ = [a[..., 2 + shift : 2 + shift + WORD_LENGTH] != b[..., 2:-2] for shift in (-1, 0, 1)]
    prefix = np.minimum(run(~differ[1]), shorter)
    suffix = run(at(a, length_a - 1 - places) == at(b, length_b - 1 - places))
    suffix = np.minimum(suffix, shorter - prefix)
    end_a, end_b = length_a - suffix, length_b - suffix
    middle = (places >= prefix) & (places < end_b)
    misses = [(d & middle).sum(2, keepdims=True, dtype=np.int8) for d in differ]
    lost = (differ[0] & differ[1] & differ[2] & middle).sum(2, keepdims=True, dtype=np.int8)
    least = np.minimum.reduce(misses)
    counts = [*misses, least, lost, prefix, suffix, np.abs(length_a - length_b)]
    edges = [
        at(word, np.concatenate([prefix - 1, prefix, prefix + 1, end - 1, end], 2))
        for word, end in ((a, end_a), (b, end_b))
    ]
    edge = np.concatenate(edges, 2).astype(np.int16)
    sizes = [np.minimum(end - prefix, LONGEST_MIDDLE)[..., 0] for end in (end_a, end_b)]
    shape = (sizes[0] * (LONGEST_MIDDLE + 1) + sizes[1]).astype(np.uint8)
    own, twin = (look_up(lexicon, [name + end for name in names]) for end in ("", "'"))
    recognized = (own < size) | lexicon.recognizes(letters)
    spellable = (letters != lexicon.foreign).all(1) & (letters[:, 0] != 0)
    slipped = (lost[..., 0] < SLIP_LIMITS[shape]) & (spellable & ~recognized)[:, None]
    return Comparison(
        candidates,
        (found != own[:, None]) & (found < size),
        shape,
        (edge[..., PAIRS[:, 0]] * (lexicon.foreign + 1) + edge[..., PAIRS[:, 1]]).astype(np.int16),
        np.minimum(np.concatenate(counts, 2), MAX_COUNT).astype(np.uint8),
        own,
        twin,
        np.select(
            [own < size, twin < size],
            [own, twin],
            np.where(slipped, found, size).min(1, initial=size),
        ),
        recognized,
        spellable,
    )


def look_up(lexicon: Lexicon, names: Iterable[str]) -> NDArray[np.int32]:
    """Word ids, with the vocabulary's size for a name that it lacks."""
    ids = lexicon.ids
    return np.array([ids.get(name, len(ids)) for name in names], np.int32)


def guesses(lexicon: Lexicon, names: list[str]) -> NDArray[np.int32]:
    """`Comparison.guess` for very many names, with those of the vocabulary simply looked up."""
    ids = dict(lexicon.ids)
    others = sorted(set(names) - ids.keys())
    for start in range(0, len(others), 4096):
        some = others[start : start + 4096]
        ids.update(zip(some, compare(lexicon, some).guess.tolist(), strict=True))
    return np.array([ids[name] for name in names], np.int32)


def halves(lexicon: Lexicon, word: Word) -> tuple[int, int]:
    """The commonest two words that this one runs together, or the vocabulary's size twice."""
    ids, key = lexicon.ids, "" if word.marked else word.key
    cuts = [
        (ids[key[:at]], ids[key[at:]])
        for at in range(1, len(key))
        if key[:at] in ids and key[at:] in ids
    ]
    return min(cuts, key=lambda cut: lexicon.rarity[[*cut]].sum(), default=(len(ids), len(ids)))


def stems(lexicon: Lexicon, word: Word) -> list[bool]:
    """Whether a word is left when each of `PREFIXES` and `SUFFIXES` letters is taken off."""
    key = "" if word.marked else word.key
    parts = [*(key[size:] for size in PREFIXES), *(key[:-size] for size in SUFFIXES)]
    return [part in lexicon.ids for part in parts]
