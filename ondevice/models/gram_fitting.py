"""Fills a gram table: picks the n-grams that say most about the labels, and weighs them by SVM."""

import random
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from ondevice.models.gram_table import GramTable
from ondevice.models.task import Floats, Task, Truths
from ondevice.projection import spec

# The solver holds its rows in memory, so it gets a sample of a larger set, or copies of a smaller.
_MOST_BYTES, _MOST_ROWS, _MOST_COPIES = 20_000_000, 200_000, 3
_BATCH = 256
_HASHES = 1 << 25  # Hashes lie within half of this on either side of 0.
_FEWEST_TEXTS = 3
_MOST_COUNTS = 1 << 22  # candidates x classes
_TYPO_RATE = 0.6
_COSTS = (0.1, 0.3, 1.0)

Noise = Callable[[str, float, random.Random], str]


def _present(ids: NDArray[np.int32], columns: int) -> Any:
    """Which columns each row of zero-padded `ids` names."""
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(ids, axis=1))])
    ones = np.ones(starts[-1], bool)
    matrix = sparse.csr_matrix((ones, ids[ids != 0] % columns, starts), (len(ids), columns))
    matrix.sum_duplicates()
    return matrix


def _read(table: GramTable, texts: Sequence[str], output: int, columns: int) -> list[Any]:
    batches = (tf.constant(texts[i : i + _BATCH]) for i in range(0, len(texts), _BATCH))
    return [_present(table.read(batch)[output].numpy(), columns) for batch in batches]


def _choose(table: GramTable, texts: Sequence[str], truths: Truths) -> Floats:
    """Sets the keys, and returns how strongly each slot's n-gram should count."""
    batches = _read(table, texts, 1, _HASHES)
    texts_with = np.zeros(_HASHES, np.int32)
    for batch in batches:
        np.add.at(texts_with, batch.indices, np.int32(1))
    slots, classes = table.keys.shape[0], truths.shape[1]
    candidates = np.flatnonzero(texts_with >= _FEWEST_TEXTS)
    commonest = np.argsort(-texts_with[candidates], kind="stable")
    candidates = candidates[commonest[: max(_MOST_COUNTS // classes, 4 * slots)]]
    rarity = 1 + np.log(len(texts) / texts_with[candidates])

    texts_with[:] = 0  # now each candidate's number, from 1
    texts_with[candidates] = 1 + np.arange(len(candidates))
    counts = np.zeros((1 + len(candidates)) * classes, np.float32)
    for i, batch in enumerate(batches):
        for row, label in np.argwhere(truths[i * _BATCH : (i + 1) * _BATCH]):
            found = texts_with[batch.indices[batch.indptr[row] : batch.indptr[row + 1]]]
            counts[found * classes + label] += 1
    by_class = counts.reshape(-1, classes)[1:]
    prior = (by_class.sum(axis=0) + 1) / (by_class.sum() + classes)
    expected = by_class.sum(axis=1, keepdims=True) * prior
    evidence = (by_class * np.log((by_class + 1e-9) / (expected + 1e-9))).sum(axis=1)
    lean = np.log((by_class + 2 * classes * prior) / (expected + 2 * classes * prior)).std(axis=1)

    hashes = (candidates + _HASHES // 2) % _HASHES - _HASHES // 2
    best_first = np.argsort(-evidence * rarity, kind="stable")
    taken, winners = np.unique(hashes[best_first] % slots, return_index=True)
    winners = best_first[winners]
    keys, strengths = np.full(slots, spec.NO_KEY), np.zeros(slots, np.float32)
    keys[taken] = hashes[winners] % spec.KEY_MODULUS
    strengths[taken] = (rarity * np.sqrt(lean))[winners]  # IDF, and Wang and Manning's NB-SVM
    keys[0] = spec.NO_KEY
    table.keys.assign(keys)
    return strengths


def _solve(features: Any, truths: Truths, importance: Floats, cost: float) -> tuple[Floats, Floats]:
    """Weights `[slots, classes]` and biases, for each class against the rest."""
    kernel = np.zeros((features.shape[1], truths.shape[1]), np.float32)
    bias = np.where(truths.all(axis=0), 1, -1).astype(np.float32)
    svm = LinearSVC(C=cost, dual=True, tol=0.3, max_iter=30, random_state=0)
    for i in np.flatnonzero(truths.any(axis=0) & ~truths.all(axis=0)):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(features, truths[:, i], importance[:, min(i, importance.shape[1] - 1)])
        kernel[:, i], bias[i] = svm.coef_[0], svm.intercept_[0]
    return kernel, bias


def fit_table(
    table: GramTable, task: Task, noise: Noise, seed: int, dev_loss: Callable[[], float]
) -> None:
    """`dev_loss` judges the table as it stands, and so chooses how hard the SVM fits."""
    rows = np.random.default_rng(seed).permutation(task.rows)[:_MOST_ROWS]
    ends = np.cumsum(np.minimum(task.store.lengths[rows], table.settings.max_bytes))
    rows = rows[ends <= _MOST_BYTES]
    rows = rows[np.argsort(task.store.lengths[rows], kind="stable")]
    copies = int(np.clip(min(_MOST_BYTES // ends[-1], _MOST_ROWS // len(rows)), 1, _MOST_COPIES))
    rng = random.Random(seed)
    clean = [task.store.text(row)[: table.settings.max_bytes] for row in rows]
    texts = [noise(text, rng.random() * _TYPO_RATE, rng) for text in clean * copies]
    truths = np.tile(task.targets(task.labels_of(rows)), (copies, 1))

    strengths = _choose(table, texts[: len(rows)], truths[: len(rows)])
    features = sparse.vstack(_read(table, texts, 0, len(strengths)), "csr")
    if not features.nnz:
        return
    strengths /= np.sqrt(np.square(strengths[features.indices]).mean()) or 1
    hits = np.diff(features.indptr)
    features.data = strengths[features.indices] / np.sqrt(1 + hits).repeat(hits)

    importance, columns = task.importance(truths), table.kernel.shape[1]
    best: tuple[float, list[Floats]] | None = None
    for cost in _COSTS if task.dev else _COSTS[1:2]:
        kernel, bias = _solve(features, truths[:, -columns:], importance, cost / copies)
        table.kernel.assign(kernel * strengths[:, None])
        table.bias.assign(bias * table.signs)
        loss = dev_loss() if task.dev else 0
        if best is not None and loss >= best[0]:
            table.set_weights(best[1])
            return
        best = loss, table.get_weights()
