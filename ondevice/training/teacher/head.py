"""A classifier on texts' vectors, which is cheap enough to cross-validate on every row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax

from ondevice.training.task import Floats, Truths

Vectors = NDArray[np.floating[Any]]

_GAMMA, _RIDGE = 1.0, 0.1
_WRONG_LABELS = 0.03  # the share of rows that is taken to have a label at random
_SCALES = (1, 16)
_LONELY_ROWS = 0.1  # the share of the rows that would seem out of scope, were they new texts
_STEEPNESS = 12
# Self-training takes this share of each class's guesses, and trusts them less than the rows.
_ROUNDS, _SUREST_SHARE, _MOST_GUESSES, _GUESS_RIDGE = 2, 0.7, 3000, 1.0
_BATCH = 2048


def _kernel(a: Floats, b: Floats) -> Floats:
    kernel = (2 * _GAMMA * a) @ b.T
    kernel -= _GAMMA * np.square(a).sum(axis=1)[:, None]
    kernel -= _GAMMA * np.square(b).sum(axis=1)
    return np.asarray(np.exp(kernel, out=kernel))


class Head:
    """Kernel ridge regression from vectors to classes. Far from every row, its values fade to 0.

    It ignores any columns beyond those that it was fitted to. `left_out` has each row's values
    by a head that was fitted to all the other rows.
    """

    def __init__(self, vectors: Vectors, truths: Truths, multi_label: bool) -> None:
        self._truths, self._multi_label = truths, multi_label
        self._support = vectors.astype(np.float32)  # what `_weights` are for
        kernel = _kernel(self._support, self._support)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        inverse = linalg.inv(kernel.T, overwrite_a=True, assume_a="pos")
        self._weights = inverse @ truths.astype(np.float32)
        self.left_out = truths - self._weights / np.diag(inverse)[:, None]
        by_chance = _WRONG_LABELS / truths.shape[1]
        self._cut = np.quantile(self.left_out.max(axis=1), _LONELY_ROWS)

        def loss(scale: float) -> float:
            return float(-np.log(softmax(scale * self.left_out, 1)[truths] + by_chance).sum())

        best = minimize_scalar(loss, bounds=_SCALES)
        self._scale, self.loss = float(best.x), float(best.fun)

    def __call__(self, vectors: Vectors) -> Floats:
        batches = np.array_split(vectors[:, : self._support.shape[1]], 1 + len(vectors) // _BATCH)
        return np.vstack(
            [_kernel(batch.astype(np.float32), self._support) @ self._weights for batch in batches]
        )

    def probabilities(self, values: Floats) -> Floats:
        """Of each class, for a text that is in scope."""
        found = np.clip(values, 0, 1) if self._multi_label else softmax(self._scale * values, 1)
        return np.asarray(found, np.float32)

    def scopes(self, values: Floats) -> Floats:
        """The chance that each text has a class, by how new texts that do have one are answered.

        So where a class takes in any text, as "ham" does, hardly a text is out of scope.
        """
        return np.asarray(expit(_STEEPNESS * (values.max(axis=1) - self._cut)), np.float32)

    def self_train(self, unlabelled: Vectors) -> None:
        """Also learns its own surest answers for these, which show how each class is spread."""
        rng, rows, classes = np.random.default_rng(0), self._support, self._truths.shape[1]
        values = self(unlabelled)
        is_near = self.scopes(values) > 0.5
        for i in range(_ROUNDS):
            scores = self.probabilities(self(unlabelled) if i else values)
            guesses, chosen = scores.argmax(axis=1), []
            for label in range(classes):
                own = np.flatnonzero((guesses == label) & is_near)
                surest = own[np.argsort(-scores[own, label])][: int(_SUREST_SHARE * len(own))]
                chosen += rng.permutation(surest)[: _MOST_GUESSES // classes].tolist()
            self._support = np.vstack([rows, unlabelled[chosen, : rows.shape[1]]])
            truths = np.vstack([self._truths, guesses[chosen, None] == np.arange(classes)])
            kernel = _kernel(self._support, self._support)
            ridges = np.repeat([_RIDGE, _GUESS_RIDGE], [len(rows), len(chosen)])
            kernel[np.diag_indices_from(kernel)] += ridges
            targets = truths.astype(np.float32)
            self._weights = linalg.solve(kernel, targets, overwrite_a=True, assume_a="pos")

    def is_right(self) -> Truths:
        """For each row, whether its top class is one of its own when it is left out."""
        return np.asarray(self._truths[np.arange(len(self._truths)), self.left_out.argmax(axis=1)])
