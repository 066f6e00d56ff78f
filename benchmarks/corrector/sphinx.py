"""What CMU Sphinx's language model of English knows of words: their frequency and their company.

It was counted on far more text than the recipe has. It needs Debian's `pocketsphinx-en-us`.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

MODEL = Path("/usr/share/pocketsphinx/model/en-us/en-us.lm.bin")
_HEADER = b"Trie Language Model\x03"
_LEVELS, _LOG_BASE = 1 << 16, 1.0001
_NEIGHBOURS, _AXES = 12_000, 64


class Bigrams:
    """From a trie of packed bits, in which a bigram is filed under its second word."""

    def __init__(self) -> None:
        data, at = MODEL.read_bytes(), len(_HEADER)
        if not data.startswith(_HEADER):
            raise ValueError(f"{MODEL} is not a trigram model. Install pocketsphinx-en-us again.")

        def take(dtype: str, count: int) -> NDArray[np.generic]:
            nonlocal at
            values = np.frombuffer(data, dtype, count, at)
            at += values.nbytes
            return values

        size, pairs, triples, _ = take("<u4", 4).tolist()
        levels = take("<f4", 3 * _LEVELS)[:_LEVELS]
        unigrams = take("<f4,<f4,<u4", size + 1)

        # A record is the first word, a back-off's level, a probability's level, and a pointer.
        second = np.repeat(np.arange(size), np.diff(unigrams["f2"]))
        width = size.bit_length()
        stride = width + 32 + triples.bit_length()
        packed = take("u1", ((pairs + 1) * stride + 7) // 8 + 8)
        take("u1", ((triples + 1) * (width + 16) + 7) // 8 + 8 + 4)  # trigrams, and the words' size
        self.words = data[at:].decode().split("\0")[:size]
        self.frequencies = _LOG_BASE ** unigrams["f0"][:size].astype(np.float64)
        self.frequencies[self.words.index("<s>")] = self.frequencies[self.words.index("</s>")]
        eights = np.ndarray(len(packed) - 7, "<i8", packed, strides=(1,))
        starts = np.arange(len(second)) * stride
        first, level = (
            eights[bits // 8] >> bits % 8 & (1 << count) - 1
            for bits, count in ((starts, width), (starts + width + 16, 16))
        )
        joint = self.frequencies[first] * _LOG_BASE ** levels[level].astype(np.float64)
        self._joint = sparse.csr_array((joint, (first, second)), (size, size))

    def embeddings(self, spellings: Sequence[str]) -> NDArray[np.float32]:
        """The main axes of what follows each word and of what precedes it, or zeros."""
        ids = {word: index for index, word in enumerate(self.words)}
        rows = np.array([ids.get(spelling, -1) for spelling in [*spellings, None]])
        common = np.argsort(-self.frequencies)[:_NEIGHBOURS]
        sides = []
        for joint in (self._joint, self._joint.T.tocsr()):
            # Roots keep the commonest neighbours from hiding the telling ones.
            company = (joint[rows[rows >= 0]][:, common] * self.frequencies[common] ** -0.5).sqrt()
            axes, sizes, _ = randomized_svd(normalize(company), _AXES, n_iter=3, random_state=0)
            sides.append((axes - axes.mean(0)) * np.sqrt(sizes))
        found = np.zeros((len(rows), 2 * _AXES), np.float32)
        found[rows >= 0] = np.hstack(sides)
        return found / np.sqrt(np.square(found).sum(1).mean())
