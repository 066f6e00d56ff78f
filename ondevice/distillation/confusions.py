"""Which vocabulary words can be mistyped into the same thing.

RED uses the likelihood only to choose among such words, so they make the reader's hardest and most
useful rivals.
"""

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ondevice.corrector import search
from ondevice.corrector.lexicon import Lexicon


class Confusions:
    """Draws a word's neighbour by its nearness times the root of its frequency.

    Arrays have one more row than the vocabulary, for unknown words, which have no neighbours.
    `bias` is what the draws add to the log-odds of a word being a pair's rival, not its truth.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        keys = np.array([*lexicon.keys, ""], object)
        found = np.minimum(search.shortlist(lexicon, lexicon.letters), len(keys) - 1)
        pairs = np.repeat(keys[:-1], search.SHORTLIST), keys[found.ravel()]
        edits = process.cpdist(*pairs, scorer=OSA.distance).reshape(found.shape)
        lengths = np.array([len(key) for key in keys])
        # A typo in a long word seldom falls on the one letter that tells it from its neighbour.
        longer = np.maximum(lengths[:-1, None], lengths[found])
        nearness = np.select([edits == 1, edits == 2], [1 / longer, 0.5 / longer**2])
        pull = np.append(np.exp(lexicon.log_frequency / 2), 0)
        sums = np.pad(nearness * pull[found], ((0, 1), (0, 0))).cumsum(1)
        self.has_any = sums[:, -1] > 0
        # A word that never draws rivals says nothing as one: this makes its odds vanish.
        self.bias = np.log(np.where(self.has_any, pull * sums[:, -1], 1e30))
        self._found = np.pad(found, ((0, 1), (0, 0)))
        self._cumulative = sums / np.maximum(sums[:, -1:], 1e-15) + ~self.has_any[:, None]

    def draw(self, words: NDArray[np.int64], marks: NDArray[np.float64]) -> NDArray[np.int32]:
        """A neighbour for each of `marks` [n, k] in [0, 1); `words` is [n, 1] or [n, k]."""
        return np.asarray(self._found[words, (self._cumulative[words] <= marks[..., None]).sum(2)])
