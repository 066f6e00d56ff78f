"""fastText and the linear model, each trained on our noise and tuned on dev to our size."""

import functools
import itertools
import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers.classifiers import load_fasttext, train_fasttext
from benchmarks.peers.linear import count_grams, train_linear
from ondevice.data.examples import Example
from ondevice.data.noise import misspell
from ondevice.data.noise.augmentation import MIXED_TYPOS, Augmentation

SIZE = 300_000
_PUNCTUATION = re.compile(r"([.,!?;:()\"/])")
_DEV_ROWS = 3000


@dataclass(frozen=True)
class Peer:
    labels: Callable[[Sequence[str]], Sequence[str]]
    size: int
    settings: dict[str, Any]


def spaced(text: str) -> str:
    """fastText splits only at spaces, so its tutorial parts punctuation from words."""
    return _PUNCTUATION.sub(r" \1 ", text)


def _words(examples: Sequence[Example]) -> int:
    return sum(len(example.text.split()) for example in examples)


def _copies(examples: Sequence[Example], full: bool) -> int:
    """Fixed misspelled copies stand in for fresh typos.

    The search runs on few of them. Its last step tries the `full` data: more, and the clean rows.
    """
    return int(np.clip((4_000_000 if full else 1_000_000) // _words(examples), 1 + full, 5))


def misspelled_copies(examples: Sequence[Example], full: bool = False) -> list[Example]:
    rng, rows = random.Random(0), list(examples) * _copies(examples, full)
    return [Example(MIXED_TYPOS(text, rng), label) for text, label in rows]


def tune(
    build: Callable[[dict[str, Any]], Peer],
    choices: dict[str, Sequence[Any]],
    score: Callable[[Peer], float],
) -> Peer:
    """Tries each setting's other values in turn, for as long as they do better."""
    best = build({name: values[0] for name, values in choices.items()})
    best_score = score(best)
    for name, values in choices.items():
        for value in values[1:]:
            other = build(best.settings | {name: value})
            if (found := score(other)) <= best_score:
                break
            best, best_score = other, found
    return best


def dev_accuracy(dev: Sequence[Example], rate: float = 0.6) -> Callable[[Peer], float]:
    """The mean of clean text and typos at that rate. Nobody tunes on the unseen noise."""
    rng = random.Random(0)
    dev = rng.sample(dev, min(len(dev), _DEV_ROWS))
    texts = [text for text, _ in dev] + [misspell(text, rate, rng) for text, _ in dev if rate]
    truths = np.array([label for _, label in dev] * (1 + bool(rate)))
    return lambda peer: float(np.mean(np.array(peer.labels(texts)) == truths))


def sized_fasttext(
    train: Sequence[Example], path: Path, dim: int, full: bool = False, **options: Any
) -> Path:
    """As many rows as fit beside the codebooks and the output layer."""
    classes = len({name for example in train for name in example.labels})
    cutoff = (SIZE - 1100 * dim - classes * (4 * dim + 40) - 2000) // (dim // 2 + 11)
    options |= {"copies": _copies(train, full), "clean": full, "dim": dim}
    options.setdefault("noise", lambda text, rng: spaced(MIXED_TYPOS(text, rng)))
    while (size := train_fasttext(train, path, cutoff=cutoff, **options).stat().st_size) > SIZE:
        cutoff = int(cutoff * 0.97 * SIZE / size)
    return path


def fasttext_choices(train: Sequence[Example]) -> dict[str, Sequence[Any]]:
    epochs = int(np.clip(50 * (125_000 / _words(train)) ** 0.6, 7, 100))
    many_classes = len({name for example in train for name in example.labels}) > 20
    return {
        "epochs": [epochs],
        "lr": (1.0, 0.3, 0.1),
        "dim": (32, 64) if many_classes else (10, 24),
        "minn": (2, 3) if _words(train) < 20 * len(train) else (4, 3),
        "full": (False, True),
    }


def tuned_fasttext(
    train: Sequence[Example],
    dev: Sequence[Example],
    work: Path,
    noise: Augmentation = MIXED_TYPOS,
    score: Callable[[Peer], float] | None = None,
    choices: dict[str, Sequence[Any]] | None = None,
) -> Peer:
    """The setting `splits` says whether punctuation is parted from words."""
    tries = itertools.count()

    def build(settings: dict[str, Any]) -> Peer:
        options = dict(settings)
        prepare = spaced if options.pop("splits", True) else str
        options["noise"] = lambda text, rng: prepare(noise(text, rng))
        path = sized_fasttext(train, work / f"{next(tries)}.ftz", **options)
        predict = load_fasttext(path)
        return Peer(
            lambda texts: [predict(prepare(t)) for t in texts], path.stat().st_size, settings
        )

    work.mkdir(parents=True, exist_ok=True)
    return tune(build, choices or fasttext_choices(train), score or dev_accuracy(dev))


def tuned_linear(train: Sequence[Example], dev: Sequence[Example]) -> Peer:
    @functools.lru_cache(1)
    def counted(full: bool) -> tuple[Any, list[str]]:
        rows = [*misspelled_copies(train, full), *(train if full else ())]
        return count_grams([text for text, _ in rows], longest=5), [label for _, label in rows]

    def build(settings: dict[str, Any]) -> Peer:
        options = dict(settings)
        counts, labels = counted(options.pop("full", False))
        options["cost"] *= len(train) * _copies(train, False) / len(labels)  # More rows add to it.
        model = train_linear(counts, labels, SIZE, **options)
        return Peer(model.labels, model.size, settings)

    score = dev_accuracy(dev)
    best = tune(build, {"telling": (False, True), "longest": (5, 4), "cost": (0.3, 0.1)}, score)
    if best.settings["cost"] == 0.3:
        best = max(best, build(best.settings | {"cost": 1.0}), key=score)
    return max(best, build(best.settings | {"full": True}), key=score)
