"""The teacher's sentence encoder, frozen, under a logistic regression."""

import functools
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.peers.classifiers import download_minilm
from benchmarks.peers.tuning import Peer, dev_accuracy, tune
from ondevice.data.examples import Example
from ondevice.data.noise.augmentation import MIXED_TYPOS
from ondevice.training.teacher.encoder import ENGLISH, SentenceEncoder


def tuned_frozen(
    train: Sequence[Example], dev: Sequence[Example], _work: Path, rate: float = 0.6
) -> Peer:
    """Tuned for clean text and typos at that `rate`. Its size is that of the int8 ONNX file."""
    encoder, rng = SentenceEncoder(ENGLISH), random.Random(0)
    encode = functools.lru_cache(1)(encoder)  # Each setting is tried on the same dev texts.
    texts, labels = [text for text, _ in train], [label for _, label in train]
    copies = [encoder(texts), rate and encoder([MIXED_TYPOS(text, rng) for text in texts])]
    size = download_minilm()[0].stat().st_size

    def build(settings: dict[str, Any]) -> Peer:
        used = copies[: 1 + settings["typos"]]
        head = LogisticRegression(C=settings["cost"], max_iter=200)
        head.fit(np.vstack(used), labels * len(used))
        return Peer(lambda texts: head.predict(encode(tuple(texts))), size, settings)

    choices = {"typos": (True, False) if rate else (False,), "cost": (100, 10, 1)}
    return tune(build, choices, dev_accuracy(dev, rate))
