"""How likely each row's label is to be wrong, by the answers of a judge that has not seen it.

Three labels in a hundred are taken to be given at random. A judge that often errs gets little
trust, so the rows that it merely finds hard are not doubted.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.floating[Any]]

WRONG_LABELS = 0.03
DOUBTFUL = 0.15  # the chance from which a row is worth a look
_POWERS = [2 ** (step / 4) for step in range(-8, 9)]
_FITTED_SCORES = 500_000


def doubts(scores: Values, truths: NDArray[np.bool_], multi_label: bool) -> Values:
    """From `[rows, classes]`. Scores need not be calibrated. A row that they bear out gets 0."""
    by_chance, scores = WRONG_LABELS / truths.shape[1], np.clip(scores, 1e-7, 1 - 1e-7)

    def chances(power: float, rows: slice) -> Values:
        """Of each row's label, or in multi-label data of each of its answers."""
        odds = scores[rows] ** power
        if multi_label:
            against = (1 - scores[rows]) ** power
            return np.asarray(np.where(truths[rows], odds, against) / (odds + against))
        return np.asarray((odds[truths[rows]] / odds.sum(axis=1))[:, None])

    some = slice(None, None, 1 + scores.size // _FITTED_SCORES)
    power = max(_POWERS, key=lambda power: np.log(chances(power, some) + by_chance).sum())
    found = by_chance / (by_chance + chances(power, slice(None)).min(axis=1))
    is_top = scores == scores.max(axis=1, keepdims=True)
    return np.asarray(found * (multi_label or ~(is_top & truths).any(axis=1)))
