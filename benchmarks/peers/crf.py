"""A linear-chain CRF on words, letters and shapes, as Rasa and Snips fill slots with."""

import itertools
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pycrfsuite

from benchmarks.peers.letters import tuned_svm
from benchmarks.peers.tuning import Peer, tune
from ondevice.data.examples import Example, Span
from ondevice.data.noise import misspell
from ondevice.data.noise.alignment import moved_spans
from ondevice.projection.cutting import word_spans

Finder = Callable[[Sequence[str]], Sequence[Sequence[Span]]]
_CHOICES: dict[str, Sequence[Any]] = {
    "intent": (True, False),
    "swapped": (0, 0.5),
    "copies": (1, 3),
    "c2": (0.1, 0.01, 0.001),
    "c1": (0, 0.01, 0.1),
}
_MOST_ROWS = 10_000  # with their copies


def _features(words: Sequence[str], intent: str) -> list[list[str]]:
    lower = ["", "", *map(str.lower, words), "", ""]
    shapes = ["A" * w[0].isupper() + "U" * w.isupper() + "0" * w[0].isdigit() for w in words]
    shapes, rows = ["", *shapes, ""], []
    for i, word in enumerate(lower[2:-2]):
        row = [f"w{k}={lower[i + k]}" for k in range(5)]
        row += [f"p{k}={lower[i + k]} {lower[i + k + 1]}" for k in range(4)]
        row += [f"s{k}={shapes[i + k]}" for k in range(3)]
        for k, padded in enumerate(f"<{near}>" for near in lower[i + 1 : i + 4]):
            row += [f"t{k}={padded[at : at + 3]}" for at in range(len(padded) - 2)]
        rows.append([*row, f"i={intent}", f"iw={intent} {word}", f"d={re.sub('[0-9]', '0', word)}"])
    return rows


def _tags(words: Sequence[tuple[int, int]], spans: Sequence[Span]) -> list[str]:
    tags = ["O"] * len(words)
    for name, start, end, _ in spans:
        inside = [i for i, (first, last) in enumerate(words) if first < end and start < last]
        for i in inside:
            tags[i] = ("I" if i > inside[0] else "B") + name
    return tags


def _spans(words: Sequence[tuple[int, int]], tags: Sequence[str]) -> list[Span]:
    found: list[Span] = []
    for (start, end), before, tag in zip(words, ["O", *tags], tags, strict=False):
        if tag[0] == "I" and tag[1:] == before[1:]:
            found[-1] = found[-1]._replace(end=end)
        elif tag != "O":
            found.append(Span(tag[1:], start, end))
    return found


def _copy(row: Example, values: dict[str, list[str]], share: float, rng: random.Random) -> Example:
    """Misspelled, and with that share of its slots filled from other rows."""
    text, at, spans = "", 0, []
    for name, start, end, _ in row.spans:
        value = rng.choice(values[name]) if rng.random() < share else row.text[start:end]
        text, at = text + row.text[at:start] + value, end
        spans.append(Span(name, len(text) - len(value), len(text)))
    noisy = misspell(text := text + row.text[at:], 0.4, rng)
    return Example(noisy, row.label).with_spans(moved_spans(spans, text, noisy))


def tuned_crf(
    train: Sequence[Example], dev: Sequence[Example], work: Path, score: Callable[[Any], float]
) -> Peer:
    """Its `labels` is a `Finder`. It cuts words as we do, and may be told an SVM's class."""
    intents, tries = tuned_svm(train, dev, work).labels, itertools.count()
    values: dict[str, list[str]] = {}
    for row in train:
        for name, start, end, _ in row.spans:
            values.setdefault(name, []).append(row.text[start:end])

    def build(settings: dict[str, Any]) -> Peer:
        def read(text: str, intent: str) -> tuple[list[tuple[int, int]], list[list[str]]]:
            words = list(word_spans(text))
            return words, _features([text[a:b] for a, b in words], intent * settings["intent"])

        rng, trainer = random.Random(0), pycrfsuite.Trainer(verbose=False)
        sources = list(train) * min(settings["copies"], max(_MOST_ROWS // len(train) - 1, 1))
        for row in [*train, *(_copy(row, values, settings["swapped"], rng) for row in sources)]:
            words, features = read(*row)
            trainer.append(features, _tags(words, row.spans))
        trainer.set_params({"c1": settings["c1"], "c2": settings["c2"], "max_iterations": 80})
        trainer.train(str(path := work / f"{next(tries)}.crf"))
        (tagger := pycrfsuite.Tagger()).open(str(path))

        def find(texts: Sequence[str]) -> list[Any]:
            return [_spans(words, tagger.tag(x)) for words, x in map(read, texts, intents(texts))]

        return Peer(find, path.stat().st_size, settings)

    work.mkdir(parents=True, exist_ok=True)
    return tune(build, _CHOICES, lambda peer: score(peer.labels))
