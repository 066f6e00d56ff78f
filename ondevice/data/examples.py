"""A labelled text, and what makes two texts the same."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from ondevice.projection import spec
from ondevice.projection.cutting import folded_words
from ondevice.text.casing import fold_case
from ondevice.text.nfc import nfc

NOT_SURE = "not sure"  # in a test set, the label of a text that belongs to no class
FALLBACK = "(fallback)"  # what readers label the phrases that a chatbot has no intent for
_JOINER = "\x1f"


class Span(NamedTuple):
    """A slot that is marked in a text."""

    name: str
    start: int  # in characters
    end: int
    value: str | None = None  # what it means, if the markup says


class Example(NamedTuple):
    text: str
    label: str  # in multi-label data, what `join_labels` makes of the names

    @property
    def labels(self) -> tuple[str, ...]:
        return split_labels(self.label)

    @property
    def spans(self) -> tuple[Span, ...]:
        """Its slots, in order. Only `with_spans` gives an example any."""
        return ()

    def with_spans(self, spans: Iterable[Span]) -> "Example":
        marked = _Marked(*self)
        marked.own_spans = tuple(spans)
        return marked


class _Marked(Example):
    """It unpacks and compares as its text and label, which is all that classifying asks of it."""

    own_spans: tuple[Span, ...] = ()

    @property
    def spans(self) -> tuple[Span, ...]:
        return self.own_spans


def join_labels(names: Iterable[str]) -> str:
    """One string for a set of labels, so that equal sets compare equal."""
    return _JOINER.join(sorted(set(names)))


def split_labels(label: str) -> tuple[str, ...]:
    return tuple(label.split(_JOINER)) if label else ()


def show_labels(label: str) -> str:
    return ", ".join(split_labels(label))


def is_not_sure(label: str) -> bool:
    """In any case, and with a blank or an underscore."""
    return label.lower().replace("_", " ") == NOT_SURE


def phrase_key(phrase: str) -> str:
    return " ".join(fold_case(phrase).split())


def seen_words(text: str) -> list[str]:
    """The words that a model with the default limits reads. Texts with equal words are one text."""
    text = text[: 4 * spec.DEFAULT_MAX_BYTES]
    if not text.isascii():
        text = nfc(text).encode(errors="ignore")[: spec.DEFAULT_MAX_BYTES].decode(errors="ignore")
    words = folded_words(text[: spec.DEFAULT_MAX_BYTES])
    return [word[: spec.WORD_LENGTH] for word in words[: spec.DEFAULT_MAX_WORDS]]


def text_key(text: str) -> int:
    """64 bits for a text as a model sees it. Splits and files keep them, so they never change."""
    digest = hashlib.blake2b(" ".join(seen_words(text)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")
