"""TF-IDF over character n-grams and a linear SVM, cut to a size and rounded to int8."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import chi2
from sklearn.svm import LinearSVC

_BUCKETS = 1 << 24
_CANDIDATES = 300_000
_CHUNK = 2000


def count_grams(texts: Sequence[str], longest: int) -> Any:
    """Counts of 1- to `longest`-grams, across words too. Column % 8 is the n-gram's length.

    scikit-learn's analyzer takes minutes on the long sets, so n-grams are hashed in NumPy.
    """
    chunks = []
    for first in range(0, len(texts), _CHUNK):
        padded = [f" {text.lower()} " for text in texts[first : first + _CHUNK]]
        codes = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32).astype(np.uint64)
        owners = np.repeat(np.arange(len(padded)), [len(text) for text in padded])
        hashes, rows, columns = np.zeros_like(codes), [], []
        for n in range(1, longest + 1):
            hashes = (hashes[: len(codes) - n + 1] + codes[n - 1 :]) * np.uint64(0x9E3779B97F4A7C15)
            hashes ^= hashes >> np.uint64(29)
            whole = owners[: len(hashes)] == owners[n - 1 :]
            rows.append(owners[n - 1 :][whole])
            columns.append((hashes[whole] % np.uint64(_BUCKETS // 8) * 8 + n).astype(np.int32))
        at = np.concatenate(rows), np.concatenate(columns)
        ones = np.ones(len(at[0]), np.float32)
        chunks.append(sparse.csr_matrix((ones, at), shape=(len(padded), _BUCKETS)))
    return sparse.vstack(chunks, format="csr")


@dataclass(frozen=True)
class LinearPeer:
    columns: Any
    weigh: Any
    svm: Any
    size: int

    def labels(self, texts: Sequence[str]) -> list[str]:
        counts = count_grams(texts, int((self.columns % 8).max()))
        return list(self.svm.predict(self.weigh.transform(counts[:, self.columns])))


def train_linear(
    counts: Any, labels: Sequence[str], size: int, *, longest: int, telling: bool, cost: float
) -> LinearPeer:
    """Keeps the commonest n-grams that fit in `size` bytes, or the most `telling` by chi-squared.

    The size is counted in the peer's favour: a byte for each letter, in any script, one for the
    IDF and one for each weight, with no index and no code.
    """
    texts_with = np.bincount(counts.indices, minlength=_BUCKETS)
    columns = np.flatnonzero(texts_with > 1)
    columns = columns[columns % 8 <= longest]
    columns = columns[np.argsort(-texts_with[columns], kind="stable")[:_CANDIDATES]]
    if telling:
        weighted = TfidfTransformer(sublinear_tf=True).fit_transform(counts[:, columns])
        columns = columns[np.argsort(-chi2(weighted, labels)[0], kind="stable")]
    classes = len(set(labels))
    sizes = np.cumsum(columns % 8 + 1 + (classes if classes > 2 else 1))
    columns = columns[sizes <= size]
    weigh = TfidfTransformer(sublinear_tf=True)
    svm = LinearSVC(C=cost, dual=True, tol=0.1, random_state=0)
    svm.fit(weigh.fit_transform(counts[:, columns]), labels)
    step = np.abs(svm.coef_).max(axis=1, keepdims=True) / 127
    svm.coef_ = np.round(svm.coef_ / step) * step
    return LinearPeer(columns, weigh, svm, int(sizes[len(columns) - 1]))
