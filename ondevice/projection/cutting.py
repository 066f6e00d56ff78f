"""Where a text's words lie, and whether it is longer than a classifier reads."""

import functools
import re
from collections.abc import Iterator

from ondevice.projection import spec
from ondevice.projection.spec import Folding, Kind

_MARKS = dict(zip(Kind, "_ a.<>", strict=True))
_WORD = re.compile("[<a][a_]*(?:>_*)?|[.>]_*")  # `spec.joins`, with what is dropped after a letter


@functools.cache
class _MarkOfCode(dict[int, str]):
    def __init__(self, folding: int) -> None:
        self._folding = folding

    def __missing__(self, code: int) -> str:
        self[code] = _MARKS[spec.character(code, self._folding).kind]
        return self[code]


def word_spans(text: str, folding: int = Folding.STYLES) -> Iterator[tuple[int, int]]:
    """Where each of the projection's words starts and ends, in characters."""
    return (word.span() for word in _WORD.finditer(text.translate(_MarkOfCode(folding))))


@functools.cache
class _Folded(dict[int, str]):
    def __init__(self, folding: int) -> None:
        self._folding = folding

    def __missing__(self, code: int) -> str:
        kind, letters = spec.folded(code, self._folding)
        self[code] = "" if kind == Kind.DROPPED else letters
        return self[code]


def folded_words(text: str, folding: int = Folding.STYLES) -> list[str]:
    """The words as a model reads them, but with no limit on their number or length."""
    table = _Folded(folding)
    return [text[start:end].translate(table) for start, end in word_spans(text, folding)]


def is_cut(text: str, max_bytes: int, max_words: int, folding: int = Folding.STYLES) -> bool:
    """`text` is in NFC."""
    if len(text) > max_bytes:
        return True
    if 4 * len(text) > max_bytes and len(text.encode(errors="ignore")) > max_bytes:
        return True
    return len(text) > max_words and sum(1 for _ in word_spans(text, folding)) > max_words
