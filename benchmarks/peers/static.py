"""model2vec's method: MiniLM's word pieces as static vectors, under a logistic regression."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from benchmarks.peers.classifiers import download_minilm, open_minilm
from benchmarks.peers.tuning import Peer, dev_accuracy, misspelled_copies, tune
from ondevice.data.examples import Example

_DIMENSIONS = 256
_SMOOTHING = 1e-4  # of the weights that quieten common pieces


@functools.cache
def _static_model(work: Path) -> tuple[Any, Callable[[str], list[int]]]:
    embed, pieces, size = open_minilm(*download_minilm())
    if not (path := work / "static-vectors.npy").exists():
        first, last = pieces("")
        alone = np.column_stack([[first] * size, range(size), [last] * size])
        vectors = np.concatenate([embed(ids) for ids in np.array_split(alone, size // 256)])
        zipf = 1 / np.arange(2, size + 2)  # The vocabulary is roughly in order of frequency.
        weights = _SMOOTHING / (_SMOOTHING + zipf / zipf.sum())
        np.save(path, PCA(_DIMENSIONS).fit_transform(vectors) * weights[:, None].astype("f"))
    return np.load(path), pieces


def tuned_static(train: Sequence[Example], dev: Sequence[Example], work: Path) -> Peer:
    vectors, pieces = _static_model(work)

    def encode(texts: Sequence[str]) -> Any:
        return normalize([vectors[pieces(text)[1:-1]].sum(axis=0) for text in texts])

    def build(settings: dict[str, Any]) -> Peer:
        rows = [*train, *misspelled_copies(train)] if settings["typos"] else train
        head = LogisticRegression(C=settings["cost"], max_iter=200)
        head.fit(encode([text for text, _ in rows]), [label for _, label in rows])
        return Peer(lambda texts: head.predict(encode(texts)), vectors.size, settings)

    return tune(build, {"typos": (True, False), "cost": (10, 100)}, dev_accuracy(dev))
