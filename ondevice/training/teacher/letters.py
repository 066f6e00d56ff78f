"""Vectors of a text's spelling: what can be known of it without a pretrained model."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from ondevice.projection.cutting import folded_words
from ondevice.training.task import Floats

WIDTH = 1024
_HASHES = 1 << 18
_HASHING: dict[str, Any] = {"n_features": _HASHES, "norm": None, "alternate_sign": False}
_GRAMS = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), lowercase=False, **_HASHING)
_PAIRS = HashingVectorizer(
    analyzer=lambda words: [*words, *map(" ".join, itertools.pairwise(words))], **_HASHING
)


def _counts(texts: Sequence[str], folding: int) -> list[Any]:
    """Of the letter n-grams, and of the words and their pairs. Each word is taken apart once."""
    words = [folded_words(text, folding) for text in texts]
    places: dict[str, int] = {"": 0}
    ids = [places.setdefault(word, len(places)) for row in words for word in row]
    starts = np.cumsum([0, *map(len, words)])
    bags = sparse.csr_matrix((np.ones(len(ids)), ids, starts), (len(texts), len(places)))
    return [bags @ _GRAMS.transform(places), _PAIRS.transform(words)]


class Letters:
    """TF-IDF, by the rarity in `rows`, hashed into unit vectors that are `WIDTH` wide."""

    def __init__(self, rows: Sequence[str], folding: int) -> None:
        self._folding = folding
        rng, found = np.random.default_rng(0), _counts(rows, folding)
        self._rarities = [
            np.log((1 + len(rows)) / (1 + np.bincount(x.indices, minlength=_HASHES))) + 1
            for x in found
        ]
        count = len(found) * _HASHES
        signs = rng.choice(np.array([-1, 1], np.float32), count)
        places = rng.integers(WIDTH, size=count)
        self._hashing = sparse.csr_matrix((signs, places, np.arange(count + 1)), (count, WIDTH))

    def __call__(self, texts: Sequence[str]) -> Floats:
        parts = _counts(texts, self._folding)
        for part, rarities in zip(parts, self._rarities, strict=True):
            part.data = (1 + np.log(part.data)) * rarities[part.indices]
        both = sparse.hstack(list(map(normalize, parts)), "csr", np.float32)
        return np.asarray(normalize((both @ self._hashing).toarray()))
