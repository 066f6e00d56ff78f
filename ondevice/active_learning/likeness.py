"""Which texts are alike: their groups, and the few that stand for the most others."""

import heapq
import itertools
import math
import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ondevice.projection.cutting import folded_words
from ondevice.projection.spec import Folding

Floats = NDArray[np.float32]

_WIDTH = 2048
_WORDS = 100  # of a text
_SCORES_SHARE = 0.3  # of two texts' likeness, beside their spelling
_GROUPED = 0.2


def _features(text: str) -> set[str]:
    """Each word's 4-grams, which outlast a typo, and its pair with the next if it is short."""
    words = [f" {word} " for word in folded_words(text, Folding.KANA)[:_WORDS]]
    found = {word[i : i + 4] for word in words for i in range(max(len(word) - 3, 1))}
    return found | {a + b for a, b in itertools.pairwise(words) if len(a + b) < 9}


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9))


def likeness(texts: Sequence[str], scores: Floats) -> Floats:
    """Of every two texts, from 0 to 1, by their spelling and by the classes that they lean to."""
    texts_with = Counter(gram for text in texts for gram in _features(text[: 10 * _WORDS]))
    spelling = np.zeros((len(texts), _WIDTH), np.float32)
    for vector, text in zip(spelling, texts, strict=True):
        for gram in sorted(_features(text[: 10 * _WORDS])):
            place, sign = divmod(zlib.crc32(gram.encode(errors="ignore")) % (2 * _WIDTH), 2)
            vector[place] += (1 - 2 * sign) * math.log(1 + len(texts) / texts_with[gram])
    leanings = _unit(np.sqrt(scores - scores.min(axis=1, keepdims=True)))
    both = np.hstack([_unit(spelling) * (1 - _SCORES_SHARE) ** 0.5, leanings * _SCORES_SHARE**0.5])
    found = both @ both.T
    np.fill_diagonal(found, 1)
    return np.asarray(np.clip(found, 0, 1, out=found))


def groups(alike: Floats) -> list[list[int]]:
    """Groups merge for as long as their texts are alike enough on average (average linkage).

    It follows a chain of nearest neighbours until two are each other's nearest.
    """
    between, members = alike.copy(), {i: [i] for i in range(len(alike))}
    np.fill_diagonal(between, -np.inf)
    found, chain = [], list[int]()
    while members:
        chain = chain or [next(iter(members))]
        last, nearest = chain[-1], int(between[chain[-1]].argmax())
        if between[last, nearest] < _GROUPED:
            found.append(members.pop(chain.pop()))
        elif len(chain) > 1 and between[last, chain[-2]] >= between[last, nearest]:
            (kept, _), chain = chain[-2:], chain[:-2]
            share = len(members[last]) / (len(members[last]) + len(members[kept]))
            between[kept] = between[:, kept] = share * between[last] + (1 - share) * between[kept]
            members[kept] += members.pop(last)
        else:
            chain.append(nearest)
            continue
        between[:, last] = -np.inf
    return found


def representatives(alike: Floats, weights: Floats, count: int) -> list[int]:
    """Each in turn is the text that is most like the weight of those that no earlier one is like.

    That is greedy facility location. A text's gain only falls, so few need working out again.
    """
    covered, chosen = np.zeros(len(alike), np.float32), list[int]()
    queue = [(-math.inf, i) for i in range(len(alike))]
    while queue and len(chosen) < count:
        _, i = heapq.heappop(queue)
        cover = alike[i] ** 2
        gain = float(np.maximum(cover - covered, 0) @ weights)
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, i))
        else:
            chosen.append(i)
            covered = np.maximum(covered, cover)
    return chosen
