"""A classifier on texts' vectors, which is cheap enough to cross-validate on every row."""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import linear_kernel

from ondevice.training.task import Floats, Truths

_GAMMA, _RIDGE = 2.5, 0.2
_WRONG_LABELS = 0.03  # the share of rows that is taken to have a label at random
_SCALES = (1, 16)
_LONELY_ROWS = 0.1  # the share of the rows that may be less than near to all the others
_FAR = 0.25  # in cosine similarity, below near
# Self-training takes this share of each class's guesses, and trusts them less than the rows.
_ROUNDS, _SUREST_SHARE, _MOST_GUESSES, _GUESS_RIDGE = 2, 0.7, 3000, 1.0


def _batches(vectors: Floats) -> list[Floats]:
    return np.array_split(vectors, 1 + len(vectors) // 4096)


def letter_vectors(texts: list[str]) -> Any:
    """Unit vectors of character n-grams: what can be known of texts without a teacher."""
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
    return grams.fit_transform(f"{text} ." for text in texts).astype(np.float32)


class Head:
    """Kernel ridge regression from unit vectors to classes.

    `left_out` has each row's probabilities by a head that was fitted to all the other rows. Far
    from every row, the answer fades to no class.
    """

    def __init__(self, vectors: Any, truths: Truths, multi_label: bool) -> None:
        self._vectors, self._truths, self._multi_label = vectors, truths, multi_label
        self._support = vectors  # what `_weights` are for
        kernel = self._kernel(vectors)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        inverse = linalg.inv(kernel, overwrite_a=True)
        self._weights = inverse @ truths
        left_out = truths - self._weights / np.diag(inverse)[:, None]
        self._by_chance = _WRONG_LABELS / truths.shape[1]

        def loss(scale: float) -> float:
            return float(-np.log(softmax(scale * left_out, 1)[truths] + self._by_chance).sum())

        self._scale = float(minimize_scalar(loss, bounds=_SCALES).x)
        self.left_out = self._probabilities(left_out)

    def _kernel(self, vectors: Any) -> Floats:
        return np.asarray(np.exp(_GAMMA * (linear_kernel(vectors, self._support) - 1)))

    def _probabilities(self, values: Floats) -> Floats:
        found = np.clip(values, 0, 1) if self._multi_label else softmax(self._scale * values, 1)
        return np.asarray(found, np.float32)

    def __call__(self, vectors: Floats) -> Floats:
        values = [self._kernel(batch) @ self._weights for batch in _batches(vectors)]
        return self._probabilities(np.vstack(values))

    def self_train(self, unlabelled: Floats) -> None:
        """Also learns its own surest answers for these, which show how each class is spread."""
        near, rng = self.nearness(unlabelled), np.random.default_rng(0)
        classes = self._truths.shape[1]
        for _ in range(_ROUNDS):
            scores = self(unlabelled) * near[:, None]
            guesses, chosen = scores.argmax(axis=1), []
            for label in range(classes):
                own = np.flatnonzero((guesses == label) & (near > 0.5))
                surest = own[np.argsort(-scores[own, label])][: int(_SUREST_SHARE * len(own))]
                chosen += rng.permutation(surest)[: _MOST_GUESSES // classes].tolist()
            self._support = np.vstack([self._vectors, unlabelled[chosen]])
            truths = np.vstack([self._truths, guesses[chosen, None] == np.arange(classes)])
            kernel = self._kernel(self._support)
            ridges = np.repeat([_RIDGE, _GUESS_RIDGE], [len(self._vectors), len(chosen)])
            kernel[np.diag_indices_from(kernel)] += ridges
            targets = truths.astype(np.float32)
            self._weights = linalg.solve(kernel, targets, overwrite_a=True, assume_a="pos")

    def nearness(self, vectors: Floats) -> Floats:
        """1 for a text as like its nearest row as the rows are like theirs, and 0 for a far one."""
        among = self._vectors @ self._vectors.T
        np.fill_diagonal(among, -1)
        usual = np.quantile(among.max(axis=1), _LONELY_ROWS)
        nearest = np.hstack([(batch @ self._vectors.T).max(axis=1) for batch in _batches(vectors)])
        return np.asarray(np.clip(1 - (usual - nearest) / _FAR, 0, 1), np.float32)

    def is_right(self) -> Truths:
        """For each row, whether its top class is one of its own when it is left out."""
        return np.asarray(self._truths[np.arange(len(self._truths)), self.left_out.argmax(axis=1)])

    def is_doubtful(self) -> Truths:
        """For each row, whether its label is likelier a slip than an error of the head's."""
        if self._multi_label:
            return np.zeros(len(self._truths), bool)
        has_peers = self._truths.sum(axis=0) > 2
        return np.asarray(
            (self._truths & has_peers & (self.left_out < self._by_chance)).any(axis=1)
        )
