"""A classifier on texts' vectors, which is cheap enough to cross-validate on every row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax

from ondevice.data.doubt import WRONG_LABELS
from ondevice.training.task import Floats, Truths

Vectors = NDArray[np.floating[Any]]

_GAMMA, _RIDGE = 1.0, 0.1
_CENTRES, _JITTER = 3000, 1e-3
_SCALES = (1, 16)
_SHRINKAGE = 0.15  # Ridge regression shrinks a class's values by about this power of its size.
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


def _centres(vectors: Vectors) -> Floats:
    """The vectors, or if they are too many, the means of groups of near ones."""
    if len(vectors) <= _CENTRES:
        return vectors.astype(np.float32)
    seeds = np.random.default_rng(0).choice(vectors, _CENTRES, replace=False).astype(np.float32)
    sums, counts = np.zeros_like(seeds), np.zeros(_CENTRES, np.float32)
    for batch in np.array_split(vectors, 1 + len(vectors) // _BATCH):
        nearest = _kernel(batch := batch.astype(np.float32), seeds).argmax(axis=1)
        np.add.at(sums, nearest, batch)
        np.add.at(counts, nearest, 1)
    return np.asarray(sums[counts > 0] / counts[counts > 0, None])


def _fit(vectors: Vectors, truths: Truths, ridges: Floats) -> tuple[Floats, Floats, Floats]:
    """The centres, their weights, and each row's values were it left out, by Nyström's method."""
    centres = _centres(vectors)
    among = _kernel(centres, centres)
    among[np.diag_indices_from(among)] += _JITTER
    root = linalg.cholesky(among.T, lower=True, overwrite_a=True)
    whitening = linalg.inv(root, overwrite_a=True, assume_a="lower triangular").T
    features = np.empty((len(vectors), len(centres)), np.float32)
    for first in range(0, len(vectors), _BATCH):
        batch = vectors[first : first + _BATCH].astype(np.float32)
        features[first : first + _BATCH] = _kernel(batch, centres) @ whitening
    noise = np.sqrt(ridges + _JITTER)[:, None]
    features /= noise
    gram = features.T @ features
    gram[np.diag_indices_from(gram)] += 1
    root = linalg.cholesky(gram.T, lower=True, overwrite_a=True)
    features = linalg.solve_triangular(root, features.T, lower=True, overwrite_b=True).T
    weights = features.T @ (truths / noise)
    leverages = np.einsum("ij,ij->i", features, features)[:, None]
    left_out = truths - (truths - noise * (features @ weights)) / (1 - leverages)
    weights = whitening @ linalg.solve_triangular(root, weights, lower=True, trans="T")
    return centres, weights, left_out


class Head:
    """Kernel ridge regression from vectors to classes. Far from every row, its values fade to 0.

    It ignores any columns beyond those that it was fitted to. `left_out` has each row's values
    by a head that was fitted to all the other rows.
    """

    def __init__(self, vectors: Vectors, truths: Truths, multi_label: bool) -> None:
        self._vectors, self.truths, self._multi_label = vectors, truths, multi_label
        self._ridges = np.full(len(vectors), _RIDGE, np.float32)
        self._centres, self._weights, self.left_out = _fit(vectors, truths, self._ridges)
        sizes = truths.sum(axis=0, dtype=np.float32) + 1
        growth = (sizes.mean() / sizes) ** _SHRINKAGE
        by_chance = WRONG_LABELS / truths.shape[1]
        self._cut = np.quantile(self.left_out.max(axis=1), _LONELY_ROWS)

        def loss(scale: float) -> float:
            return float(-np.log(softmax(scale * self.left_out, 1)[truths] + by_chance).sum())

        best = minimize_scalar(loss, bounds=_SCALES)
        self._scales, self.loss = float(best.x) * growth, float(best.fun)

    def __call__(self, vectors: Vectors) -> Floats:
        batches = np.array_split(vectors[:, : self._centres.shape[1]], 1 + len(vectors) // _BATCH)
        return np.vstack(
            [_kernel(batch.astype(np.float32), self._centres) @ self._weights for batch in batches]
        )

    def probabilities(self, values: Floats) -> Floats:
        """Of each class, for a text that is in scope."""
        found = np.clip(values, 0, 1) if self._multi_label else softmax(self._scales * values, 1)
        return np.asarray(found, np.float32)

    def leanings(self, values: Floats) -> Floats:
        """For words. Or a class of short rows, such as "thanks", would get most of them."""
        found = self.probabilities(values)
        if not self._multi_label:
            found /= np.maximum(found.mean(axis=0), 1 / found.shape[1])
            found /= found.sum(axis=1, keepdims=True)
        return found

    def on_topic(self, values: Floats) -> Truths:
        """The nearest texts, as many as seem to be of the rows' kind and half as many again.

        Half of the texts of that kind are nearer than the median row is, and hardly any other.
        Rows that are made from a template are nearer to each other than any new text will be.
        """
        nearness = values.max(axis=1)
        count = 3 * (nearness > min(np.median(self.left_out.max(axis=1)), 0.5)).sum()
        return np.asarray(np.argsort(np.argsort(-nearness, kind="stable")) < count)

    def scopes(self, values: Floats) -> Floats:
        """The chance that each text has a class, by how new texts that do have one are answered.

        So where a class takes in any text, as "ham" does, hardly a text is out of scope.
        """
        return np.asarray(expit(_STEEPNESS * (values.max(axis=1) - self._cut)), np.float32)

    def self_train(self, unlabelled: Vectors) -> None:
        """Also learns its own surest answers for these, which show how each class is spread."""
        rng, rows, classes = np.random.default_rng(0), self._vectors, self.truths.shape[1]
        values = self(unlabelled)
        is_near = self.scopes(values) > 0.5
        for i in range(_ROUNDS):
            scores = self.probabilities(self(unlabelled) if i else values)
            guesses, chosen = scores.argmax(axis=1), []
            for label in range(classes):
                own = np.flatnonzero((guesses == label) & is_near)
                surest = own[np.argsort(-scores[own, label])][: int(_SUREST_SHARE * len(own))]
                chosen += rng.permutation(surest)[: _MOST_GUESSES // classes].tolist()
            vectors = np.vstack([rows, unlabelled[chosen, : rows.shape[1]]])
            truths = np.vstack([self.truths, guesses[chosen, None] == np.arange(classes)])
            ridges = np.pad(self._ridges, (0, len(chosen)), constant_values=_GUESS_RIDGE)
            self._centres, self._weights, _ = _fit(vectors, truths, ridges)

    def is_right(self) -> Truths:
        """For each row, whether its top class is one of its own when it is left out."""
        return np.asarray(self.truths[np.arange(len(self.truths)), self.left_out.argmax(axis=1)])
