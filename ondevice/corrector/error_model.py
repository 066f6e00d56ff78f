"""How likely a word is to be mistyped in a given way, and how much a string looks like a word.

The first is the noisy channel of Kernighan, Church and Gale (1990), summed over all alignments.
Its rates are counted from misspellings, so it knows which letters sound alike or lie side by side.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.projection.spec import WORD_LENGTH

COST_STEP = 1 / 20  # A cost stands for the probability exp(-cost * COST_STEP).
LEAST_CHANCE = 1e-15
CONTEXT_LETTERS = 32  # In a trigram, the letters rarer than these count as one.
DROPPED, ADDED, FOLLOWS = range(3)
Letters = NDArray[np.uint8]


def trigram_rows(letters: Letters, kinds: int) -> NDArray[np.int32]:
    """For each letter, the row of it and its two neighbours. There are `kinds` of letter."""
    base = min(kinds, CONTEXT_LETTERS)
    wide = np.pad(np.minimum(letters, base - 1), ((0, 0), (1, 1))).astype(np.int32)
    return (wide[:, :-2] * base + wide[:, 1:-1]) * base + wide[:, 2:]


@dataclass(frozen=True)
class ErrorModel:
    """Costs, in which letter 0 is a word's edge.

    `replacements[meant, typed]` includes typing a letter rightly, and at [0, 0] swapping two.
    `trigrams[row]` has the costs that the middle letter was DROPPED from the word that was meant,
    that it was ADDED to the typed word, and that the third letter FOLLOWS the other two in a word.
    """

    replacements: NDArray[np.uint8]
    trigrams: NDArray[np.uint8]

    def _costs(self, letters: Letters, column: int) -> NDArray[np.float32]:
        costs = self.trigrams[trigram_rows(letters, len(self.replacements)), column]
        return np.asarray(costs * np.float32(COST_STEP))

    def likeness(self, letters: Letters) -> NDArray[np.float32]:
        """The log-probability of each string as a new word."""
        return np.asarray(-(self._costs(letters, FOLLOWS) * (letters > 0)).sum(1))

    def align(self, typed: Letters, meant: Letters) -> NDArray[np.float32]:
        """The log-probability of each row of `typed`, given that row of `meant`."""
        lengths = [np.count_nonzero(letters, axis=1) for letters in (typed, meant)]
        found = np.empty(len(typed), np.float32)
        # Words of like length go together, since the work is the product of the longest two.
        order = np.argsort(lengths[0] * WORD_LENGTH + lengths[1])
        for start in range(0, len(order), 8192):
            rows = order[start : start + 8192]
            a, b = (length[rows] for length in lengths)
            table = self._table(typed[rows, : a.max()], meant[rows, : b.max()])
            found[rows] = table[b, a, np.arange(len(rows))]
        return np.asarray(np.log(found + np.float32(LEAST_CHANCE)))

    def _table(self, typed: Letters, meant: Letters) -> NDArray[np.float64]:
        """[i, j, word]: the probability that its first i letters were typed as the first j."""
        replaced = np.exp(self.replacements * -COST_STEP)
        added, dropped = (
            np.exp(-self._costs(typed, ADDED).T),
            np.exp(-self._costs(meant, DROPPED).T),
        )
        a, b = typed.T, meant.T
        table = np.zeros((len(b) + 1, len(a) + 1, len(typed)))
        table[0, 0] = 1
        for i, row in enumerate(table):
            if i > 0:
                row += table[i - 1] * dropped[i - 1]
                row[1:] += table[i - 1, :-1] * replaced[b[i - 1], a]
            if i > 1:
                swapped = (a[:-1] == b[i - 1]) & (a[1:] == b[i - 2])
                row[2:] += table[i - 2, :-2] * swapped * replaced[0, 0]
            for j, chance in enumerate(added):
                row[j + 1] += row[j] * chance
        return table
