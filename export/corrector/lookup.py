"""`Lexicon.ids` in a graph: finding a word, its twin, its parts and its join by a perfect hash."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ondevice.corrector.lexicon import Lexicon
from ondevice.export.corrector.operators import affine, columns, flat, pick, shifted
from ondevice.export.corrector.spellings import Spellings
from ondevice.export.corrector.typed import Typed
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.graph.quantization import Array
from ondevice.projection.spec import WORD_LENGTH

_W = WORD_LENGTH
_BUCKET_SIZE, _LOAD, _STRIDES = 4, 0.97, 251
_MOST_MOVES = 2**15


def _primes_from(least: int) -> Iterator[int]:
    return (n for n in itertools.count(least) if all(n % d for d in range(2, int(n**0.5) + 1)))


def _place(hashes: Array, buckets: int, size: int) -> tuple[Array, Array] | None:
    """Each bucket's words move by whole strides, all as often, until they land in free slots."""
    bucket_of, starts, strides = hashes[:, 0] % buckets, hashes[:, 1], hashes[:, 2] % _STRIDES + 1
    moves, slots = np.zeros(buckets, int), np.full(size, -1)
    groups = np.split(np.argsort(bucket_of), np.cumsum(np.bincount(bucket_of))[:-1])
    for words in filter(len, sorted(groups, key=len, reverse=True)):
        for first in range(0, _MOST_MOVES, 256):
            tried = (starts[words] + np.arange(first, first + 256)[:, None] * strides[words]) % size
            free = np.flatnonzero((slots[tried] < 0).all(1))
            if (
                move := next((i for i in free if len({*tried[i]}) == len(words)), None)
            ) is not None:
                moves[bucket_of[words[0]]], slots[tried[move]] = first + move, words
                break
        else:
            return None
    return moves, np.maximum(slots, 0)


def perfect_hash(lexicon: Lexicon) -> tuple[Array, Array, Array]:
    """The weights [letters and apostrophe, 3] of three hashes, each bucket's moves, and the slots.

    This is "hash and displace" (Belazzougui, Botelho and Dietzfelbinger 2009).
    """
    names = np.column_stack([lexicon.letters, lexicon.marks == 2]).astype(np.int64)
    for size in _primes_from(max(int(len(names) / _LOAD), _STRIDES + 1)):
        weights = np.random.default_rng(size).integers(2**13, size=(_W + 1, 3))  # exact in float32
        if found := _place(names @ weights, len(names) // _BUCKET_SIZE + 1, size):
            return weights, *found
    raise AssertionError("There is always another prime.")


@dataclass(frozen=True)
class Found:
    """Word ids as float32, with the vocabulary's size where there is no such word."""

    lefts: Tensor  # [T, 16]: the first 0, 1, 2, ... letters of the key
    rights: Tensor  # [T, 16]: all but those
    with_apostrophe: Tensor  # [T, 1], like the rest: the key, with an apostrophe
    stem_with_apostrophe: Tensor  # all but its last letter, likewise
    joined: Tensor  # the key and the next word's, cut to 16 letters


def find_words(g: Graph, typed: Typed, lexicon: Lexicon, spellings: Spellings) -> Found:
    letters, blank = g.cast(typed.letters, "float32"), 2 * _W
    both = g.concat([letters, shifted(g, letters, 1), typed.length * 0], 1)
    places, cuts = np.arange(_W), np.arange(_W + 1)[:, None]
    lefts = np.where(places < cuts, places, blank)
    rights = np.where(places + cuts < _W, places + cuts, blank)
    fixed = g.gather(both, np.vstack([lefts[:_W], rights[:_W], places]).ravel(), axis=1)
    stems = lefts[np.maximum(cuts[:, 0] - 1, 0)]
    by_length = np.hstack([stems, np.where(places < cuts, places, _W + places - cuts)])
    at = g.lookup(by_length, g.cast(flat(g, typed.length), "int32"))
    varying = g.gather(flat(g, both), at + typed.rows * (blank + 1))
    apostrophes = np.array([0] * 2 * _W + [1, 1, 0])
    strings = g.reshape(g.concat([fixed, varying], 1), None, _W)

    def by_word(x: Tensor) -> Tensor:
        return g.reshape(x, None, len(apostrophes))

    weights, moves, slots = perfect_hash(lexicon)
    sums = (
        by_word(affine(g, strings, of_hash[:_W, None])) + apostrophes * of_hash[_W]
        for of_hash in weights.T
    )
    bucket, start, stride = (g.cast(flat(g, x), "int32") for x in sums)
    moved = g.lookup(moves, bucket % len(moves)) * (stride % _STRIDES + 1)
    size = len(lexicon.keys)  # Less half of it, ids up to 65,535 fit 16 bits.
    ids = g.lookup(slots - size // 2, (start + moved) % len(slots)) + size // 2

    spelled, _, marks = spellings.letters(ids)
    errors = columns(g, spelled, 2, _W) - strings
    misses = by_word(affine(g, errors * errors, np.ones((_W, 1))))
    wrong_mark = by_word(pick(g, [0, 0, 1], marks)) - apostrophes
    hit = 1 - g.unit(misses + wrong_mark * wrong_mark)
    found = hit * (by_word(g.cast(ids, "float32")) - size) + size
    rest = (columns(g, found, 2 * _W + place) for place in range(3))
    return Found(columns(g, found, 0, _W), columns(g, found, _W, _W), *rest)
