"""A labelled text, and what makes two texts the same."""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

_JOINER = "\x1f"
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


class Example(NamedTuple):
    text: str
    label: str  # in multi-label data, what `join_labels` makes of the names

    @property
    def labels(self) -> tuple[str, ...]:
        return split_labels(self.label)


def join_labels(names: Iterable[str]) -> str:
    """One string for a set of labels, so that equal sets compare equal."""
    return _JOINER.join(sorted(set(names)))


def split_labels(label: str) -> tuple[str, ...]:
    return tuple(label.split(_JOINER)) if label else ()


def show_labels(label: str) -> str:
    return ", ".join(split_labels(label))


def printable(text: str) -> str:
    """One line that XML can hold and that cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def folded(text: str) -> str:
    """Without the case and spacing, which no model can see."""
    return " ".join(text.casefold().split())


def text_key(text: str) -> int:
    """64 bits that stand for a text. Splits depend on it, so it must never change."""
    digest = hashlib.blake2b(folded(text).encode(errors="ignore"), digest_size=8).digest()
    return int.from_bytes(digest, "little")
