"""Finding the vocabulary words that a typed word may stand for.

Every word is summed up in eight 6-bit traits: which letters it has (four traits), which of them
repeat, its first and its last letter, and how common it is. The distance between two words is a
sum of one table entry a trait. That is coarse, but it is exact in any runtime, and cheap enough in
stock operators to rank the whole vocabulary. The judge then looks closely at the nearest few.
"""

import numpy as np
from numpy.typing import NDArray

from ondevice.corrector.lexicon import Lexicon

SHORTLIST = 24
TRAITS = 8
TRAIT_VALUES = 64
# The vocabulary is cut into this many parts, and only the nearest of the words at one place in
# their parts goes on to be ranked. That makes ranking cheap, and two good words seldom meet.
PARTS = 8
LETTER_CLASSES = 24
_SPELLING_COSTS, _TIER_COST = (6, 6, 6, 6, 5, 5, 3), 2


def letter_classes(lexicon: Lexicon) -> NDArray[np.float32]:
    """One-hot [letter, class]. The rarest letters share classes, and padding has none."""
    ranks = np.arange(lexicon.foreign)
    classes = np.where(ranks < LETTER_CLASSES, ranks, LETTER_CLASSES - 1 - ranks % 8)
    return np.pad(np.eye(LETTER_CLASSES, dtype=np.float32)[classes], ((1, 0), (0, 0)))


PRESENCE_BITS = np.kron(np.eye(4), 2.0 ** np.arange(6)[:, None]).astype(np.float32)  # [class, 4]
REPEAT_GROUPS = np.eye(6, dtype=np.float32)[np.r_[0:6, 5:-1:-1, 0:6, 5:-1:-1]]  # [class, 6]


def traits(lexicon: Lexicon, letters: NDArray[np.uint8]) -> NDArray[np.int32]:
    """[words, TRAITS], with the last trait, which only vocabulary words have, at 0."""
    counts = letter_classes(lexicon)[letters].sum(1)
    present = np.minimum(counts, 1)
    repeats = np.minimum((counts - present) @ REPEAT_GROUPS, 1) @ PRESENCE_BITS[:6, 0]
    last = letters[np.arange(len(letters)), np.maximum(np.count_nonzero(letters, axis=1) - 1, 0)]
    columns = [present @ PRESENCE_BITS, repeats, letters[:, 0], last, 0 * last]
    return np.column_stack(columns).astype(np.int32)


def _cost_rows() -> NDArray[np.int8]:
    values = np.arange(TRAIT_VALUES)
    bits = np.unpackbits((values[:, None] ^ values).astype(np.uint8)[..., None], axis=2).sum(2)
    rarity = _TIER_COST * PARTS * (values // PARTS) + values % PARTS
    return np.vstack([bits, values[:, None] != values, rarity]).astype(np.int8)


# Trait t costs COST_WEIGHTS[t] * COST_ROWS[FIRST_ROWS[t] + typed word's value, other word's value].
# Only the last is no multiple of PARTS, so a distance modulo PARTS is the word's part.
COST_ROWS = _cost_rows()
FIRST_ROWS = TRAIT_VALUES * np.array([0, 0, 0, 0, 0, 1, 1, 2])
COST_WEIGHTS = np.array([*(PARTS * cost for cost in _SPELLING_COSTS), 1], np.int16)


def vocabulary_codes(lexicon: Lexicon) -> NDArray[np.int16]:
    """[4, words]: the traits two by two. The last word is repeated to fill whole parts."""
    size = max(-(-len(lexicon.keys) // PARTS), SHORTLIST)
    ranks = np.arange(size * PARTS)
    values = traits(lexicon, lexicon.letters)[np.minimum(ranks, len(lexicon.keys) - 1)]
    tiers = np.searchsorted([100, 250, 600, 1500, 3500, 8000, 16000], ranks, side="right")
    values[:, -1] = tiers * PARTS + ranks // size
    return np.ascontiguousarray((values[:, ::2] * TRAIT_VALUES + values[:, 1::2]).T, np.int16)


def shortlist(lexicon: Lexicon, letters: NDArray[np.uint8]) -> NDArray[np.int32]:
    """Word ids [words, SHORTLIST], nearest first. Ids past the vocabulary are fillers."""
    codes = vocabulary_codes(lexicon).astype(np.intp)
    size = codes.shape[1] // PARTS
    costs = COST_ROWS[FIRST_ROWS + traits(lexicon, letters)] * COST_WEIGHTS[:, None]
    found = [np.empty((0, SHORTLIST), np.int32)]
    for start in range(0, len(letters), 32):
        rows = costs[start : start + 32].transpose(1, 2, 0)
        tables = (rows[::2, :, None] + rows[1::2, None]).reshape(4, TRAIT_VALUES**2, -1)
        distances = sum(table.take(code, 0) for table, code in zip(tables, codes, strict=True))
        nearest = np.reshape(distances, (PARTS, size, -1)).min(0).T.astype(np.int32, order="C")
        ranked = np.partition(nearest * size + np.arange(size, dtype=np.int32), SHORTLIST - 1)
        found.append(np.sort(ranked[:, :SHORTLIST]) % (PARTS * size))
    return np.concatenate(found)
