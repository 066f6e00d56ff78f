"""A linear SVM on TF-IDF of letter n-grams, with no limit on its size."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.peers.tuning import Peer, dev_accuracy, misspelled_copies
from ondevice.data.examples import Example

_CHOICES = {"typos": (False, True), "lengths": ((1, 3), (2, 5)), "cost": (1, 10)}


def tuned_svm(train: Sequence[Example], dev: Sequence[Example], _work: Path) -> Peer:
    """The setting that is best on clean text. Its size is a byte a weight."""

    def build(settings: dict[str, Any]) -> Peer:
        rows = [*train, *misspelled_copies(train)] if settings["typos"] else train
        grams = TfidfVectorizer(
            analyzer="char_wb", ngram_range=settings["lengths"], sublinear_tf=True
        )
        model = make_pipeline(grams, svm := LinearSVC(C=settings["cost"], random_state=0))
        model.fit([text for text, _ in rows], [label for _, label in rows])
        return Peer(model.predict, svm.coef_.size, settings)

    every = (dict(zip(_CHOICES, x, strict=True)) for x in itertools.product(*_CHOICES.values()))
    return max(map(build, every), key=dev_accuracy(dev, rate=0))
