"""Which words of a text speak for a label, and which against it."""

import html
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ondevice.errors import OndeviceError
from ondevice.projection.cutting import folding_of, word_spans
from ondevice.runtime.metadata import Metadata
from ondevice.text.nfc import nfc

_TINY = 1e-30
_FOR, _AGAINST = "26, 152, 80", "215, 48, 39"  # green and red, as in CSS


class Scorer(Protocol):
    labels: tuple[str, ...]
    multi_label: bool
    threshold: float
    limits: tuple[int, int]
    metadata: Metadata

    def scores(self, text: str) -> NDArray[np.float32]: ...
    def scores_batch(self, texts: Iterable[str]) -> NDArray[np.float32]: ...


@dataclass(frozen=True, slots=True)
class WordWeight:
    text: str
    start: int  # in characters of the text as it was given
    end: int
    weight: float  # how much the label's log-odds fall when the word is taken out


@dataclass(frozen=True)
class Explanation(Sequence[WordWeight]):
    """The words that the model read, in order, with their weights for `label`."""

    text: str
    label: str
    score: float
    sure: bool
    words: tuple[WordWeight, ...]

    def __len__(self) -> int:
        return len(self.words)

    def __getitem__(self, index: Any) -> Any:
        return self.words[index]

    def pieces(self) -> Iterator[tuple[str, float]]:
        """The whole text in pieces, each with a strength from -1 to 1 by which to colour it."""
        full, done = max([1.0, *(abs(word.weight) for word in self.words)]), 0
        for word in self.words:
            yield self.text[done : word.start], 0
            yield word.text, word.weight / full
            done = word.end
        yield self.text[done:], 0

    def html(self) -> str:
        """The text, escaped, on green where it speaks for the label and on red where against."""

        def coloured(piece: str, strength: float) -> str:
            colour = f"rgba({_FOR if strength > 0 else _AGAINST}, {abs(strength) * 0.6:.2f})"
            escaped = html.escape(piece)
            return f'<span style="background: {colour}">{escaped}</span>' if strength else escaped

        return "".join(itertools.starmap(coloured, self.pieces()))

    def _repr_html_(self) -> str:
        answer = f"{html.escape(self.label)} {self.score:.2f}{'' if self.sure else ', not sure'}"
        return f'<p class="tex2jax_ignore mathjax_ignore">{self.html()} &rarr; <b>{answer}</b></p>'


def _read(model: Scorer, text: str) -> tuple[str, list[tuple[int, int]]]:
    """What the model reads, so that nothing else can move up into a gap, and its words' spans."""
    max_bytes, max_words = model.limits
    folding, unmask = folding_of(model.metadata)
    spans, done, size, room = [], 0, 0, 0
    for start, end in itertools.islice(
        word_spans(text[: 2 * max_bytes], folding, unmask), max_words
    ):
        size += len(nfc(text[done:start]).encode(errors="ignore"))
        if size >= max_bytes:
            break
        spans.append((start, end))
        done, room = start, max_bytes - size
    last = nfc(text[done : spans[-1][1]] if spans else "").encode(errors="ignore")
    return text[:done] + last[:room].decode(errors="ignore"), spans


def _log_odds(scores: NDArray[np.float32], index: int, multi_label: bool) -> list[float]:
    """Adding up the other classes keeps the digits that `1 - score` would lose."""
    own = scores[:, index].astype(float)
    rest = np.maximum(1 - own, 2**-25) if multi_label else np.delete(scores, index, 1).sum(1, float)
    return [math.log(max(a, _TINY) / max(b, _TINY)) for a, b in zip(own, rest, strict=True)]


def _weights(model: Scorer, read: str, spans: list[tuple[int, int]], index: int) -> list[float]:
    without = [f"{read[:start]} {read[end:]}" for start, end in spans[:-1]]
    without += [read[:start] for start, _ in spans[-1:]]
    whole, *others = _log_odds(model.scores_batch([read, *without]), index, model.multi_label)
    return [whole - other for other in others]


def explain(
    model: Scorer,
    text: str,
    label: str | None,
    weigh: Callable[[str, int], list[float]] | None = None,
) -> Explanation:
    """`weigh` is the engine's faster way from a text and a class to its words' weights."""
    scores = model.scores(text)
    if label is not None and label not in model.labels:
        raise OndeviceError(
            f"The model has no label {label!r}. Use one of: {', '.join(model.labels)[:500]}."
        )
    index = int(scores.argmax()) if label is None else model.labels.index(label)
    read, spans = _read(model, text)
    weights = weigh(read, index) if weigh else []
    if len(weights) != len(spans):  # as when the limit falls inside the last word's first letter
        weights = _weights(model, read, spans, index)
    words = tuple(
        WordWeight(text[start:end], start, end, weight)
        for (start, end), weight in zip(spans, weights, strict=True)
    )
    score = scores.item(index)
    return Explanation(text, model.labels[index], score, score >= model.threshold, words)
