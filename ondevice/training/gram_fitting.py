"""Fills a gram table: picks the n-grams that say most about the labels, and weighs them by SVM."""

import math
import random
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import kl_div
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from ondevice.data.store import Rows
from ondevice.models.gram_table import GramTable
from ondevice.projection import spec
from ondevice.training.task import Floats, Task, Truths

# These keep training under 2 GB. N-grams are chosen from a sample of a large set. The solver gets
# as many copies of it, each with new typos, as match that many slots in all.
_MOST_BYTES, _MOST_ROWS = 20_000_000, 200_000
_MOST_HITS, _MOST_COPIES = 15_000_000, 5
_PROBED_ROWS = 2000
_BATCH = 256
_HASHES = 1 << 25  # Hashes lie within half of this on either side of 0.
_FEWEST_TEXTS = 3
_MOST_COUNTS = 1 << 22  # candidates x classes, or up to three times that to fill the slots
_TYPO_RATE = 0.8
_COSTS = (0.1, 0.3, 1.0, 3.0)
_FEW_CLASSES = 12  # With more, too few texts say how an n-gram leans.

Noise = Callable[[str, float, random.Random], str]


def _counted(ids: NDArray[np.int32], columns: int, dtype: type) -> Any:
    """How often, or with `bool` whether, each row of zero-padded `ids` names each column."""
    starts = np.concatenate([[0], np.cumsum(np.count_nonzero(ids, axis=1))])
    ones = np.ones(starts[-1], dtype)
    matrix = sparse.csr_matrix((ones, ids[ids != 0] % columns, starts), (len(ids), columns))
    matrix.sum_duplicates()
    return matrix


def _read(table: GramTable, texts: Sequence[str]) -> Iterator[tuple[Any, Any]]:
    for first in range(0, len(texts), _BATCH):
        slots, hashes = table.read(tf.constant(texts[first : first + _BATCH]))
        yield slots.numpy(), hashes.numpy()


def _choose(table: GramTable, texts: Sequence[str], truths: Truths) -> Floats:
    """Sets the keys and any owners, and returns how strongly each slot's n-gram should count."""

    def batches() -> Iterator[Any]:
        """Hashing twice takes seconds, and keeping the hashes hundreds of megabytes."""
        return (_counted(hashes, _HASHES, bool) for _, hashes in _read(table, texts))

    texts_with = np.zeros(_HASHES, np.int32)
    for batch in batches():
        np.add.at(texts_with, batch.indices, np.int32(1))
    slots, classes = table.keys.shape[0], truths.shape[1]
    candidates = np.flatnonzero(texts_with >= _FEWEST_TEXTS)
    commonest = np.argsort(-texts_with[candidates], kind="stable")
    counted = np.clip(4 * slots * classes, _MOST_COUNTS, 3 * _MOST_COUNTS)
    candidates = candidates[commonest[: counted // classes]]
    rarity = 1 + np.log(len(texts) / texts_with[candidates])

    texts_with[:] = 0  # now each candidate's number, from 1
    texts_with[candidates] = 1 + np.arange(len(candidates))
    counts = np.zeros((1 + len(candidates)) * classes, np.float32)
    for i, batch in enumerate(batches()):
        for row, label in np.argwhere(truths[i * _BATCH : (i + 1) * _BATCH]):
            found = texts_with[batch.indices[batch.indptr[row] : batch.indptr[row + 1]]]
            counts[found * classes + label] += 1
    by_class = counts.reshape(-1, classes)[1:]
    prior = (by_class.sum(axis=0) + 1) / (by_class.sum() + classes)
    expected = by_class.sum(axis=1, keepdims=True) * prior
    evidence = kl_div(by_class, expected)
    if table.owners is not None:
        owners = np.argsort(-evidence, axis=1, kind="stable")[:, : table.owners.shape[1]]
        evidence = np.take_along_axis(evidence, owners, axis=1)
    strength = rarity  # IDF, and with few classes Wang and Manning's NB-SVM
    if 1 < classes <= _FEW_CLASSES:
        lean = np.log((by_class + 2 * classes * prior) / (expected + 2 * classes * prior))
        strength = rarity * np.sqrt(lean.std(axis=1))

    hashes = (candidates + _HASHES // 2) % _HASHES - _HASHES // 2
    best_first = np.argsort(-evidence.sum(axis=1) * rarity, kind="stable")
    taken, winners = np.unique(hashes[best_first] % slots, return_index=True)
    winners = best_first[winners]
    keys, strengths = np.full(slots, spec.NO_KEY), np.zeros(slots, np.float32)
    keys[taken] = hashes[winners] % spec.KEY_MODULUS
    strengths[taken] = strength[winners]
    keys[0] = spec.NO_KEY
    table.keys.assign(keys)
    if table.owners is not None:
        chosen = np.indices(table.owners.shape, np.int32)[1]
        chosen[taken] = owners[winners]
        table.owners.assign(chosen)
    return strengths


def _features(table: GramTable, texts: Sequence[str], strengths: Floats | None = None) -> Any:
    """What the table multiplies by its weights, times each slot's strength."""
    batches = [_counted(slots, table.keys.shape[0], np.uint8) for slots, _ in _read(table, texts)]
    counts = table.empty_slots + np.concatenate([np.ravel(batch.sum(axis=1)) for batch in batches])
    features = sparse.vstack(batches, "csr")
    del batches
    values = (counts**-0.5).repeat(np.diff(features.indptr))  # The solver would copy float32.
    values *= features.data
    if strengths is not None:
        values *= strengths[features.indices]
    features.data = values
    return features


def _solve(
    table: GramTable, features: Any, truths: Truths, importance: Floats, cost: float
) -> tuple[Floats, Floats]:
    """The kernel and the biases, from each class against the rest on the slots that weigh it."""
    kernel = np.zeros(table.kernel.shape, np.float32)
    owners = np.indices(kernel.shape)[1] if table.owners is None else table.owners.numpy()
    bias = np.where(truths.all(axis=0), 1, -1).astype(np.float32)
    svm = LinearSVC(C=cost, dual=True, tol=0.3, max_iter=30, random_state=0)
    for i in np.flatnonzero(truths.any(axis=0) & ~truths.all(axis=0)):
        slots, columns = np.nonzero(owners == i)
        if not len(slots):
            continue
        own = features if len(slots) == len(kernel) else features[:, slots]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm.fit(own, truths[:, i], importance[:, min(i, importance.shape[1] - 1)])
        kernel[slots, columns], bias[i] = svm.coef_[0], svm.intercept_[0]
    return kernel, bias


def fit_table(
    table: GramTable,
    task: Task,
    noise: Noise,
    dev_loss: Callable[[], float],
    cost: float | None = None,
) -> float:
    """Returns how hard the SVM fits: its cost.

    `dev_loss` judges the table as it stands, and so chooses that. With no dev rows it is `cost`.
    """
    costs = _COSTS if task.dev else [cost or _COSTS[1]]
    rng = random.Random(seed := task.settings.seed)

    def read(rows: Rows) -> tuple[list[str], Truths]:
        rows = rows[np.argsort(task.store.lengths[rows], kind="stable")]  # to pad less
        clean = (task.store.text(row)[: table.settings.max_bytes] for row in rows)
        texts = [noise(text, rng.random() * _TYPO_RATE, rng) for text in clean]
        return texts, task.targets(task.labels_of(rows))

    rows = np.random.default_rng(seed).permutation(task.rows)[:_MOST_ROWS]
    ends = np.cumsum(np.minimum(task.store.lengths[rows], table.settings.max_bytes))
    rows = rows[ends <= _MOST_BYTES]
    strengths = _choose(table, *read(rows))
    probe = _features(table, read(rows[:_PROBED_ROWS])[0])
    if not probe.nnz:
        return costs[0]
    strengths /= np.sqrt(np.square(strengths[probe.indices]).mean()) or 1
    count = min(_MOST_HITS * probe.shape[0] // probe.nnz, 2 * _MOST_ROWS, _MOST_COPIES * len(rows))
    copies = max(count / len(rows), 1)
    texts, truths = read(np.resize(rows, count))
    features = _features(table, texts, strengths)
    del texts

    importance = task.importance(truths)
    if len(table.signs) > 1:
        truths = truths[:, 1:]
    least, best, weights = math.inf, costs[0], table.get_weights()
    for tried in costs:
        kernel, bias = _solve(table, features, truths, importance, tried / copies)
        table.kernel.assign(kernel * strengths[:, None])
        table.bias.assign(bias * table.signs)
        loss = dev_loss() if task.dev else 0
        if loss >= least:
            table.set_weights(weights)
            break
        least, best, weights = loss, tried, table.get_weights()
    return best
