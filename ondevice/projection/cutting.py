"""Where a text's words lie, and whether it is longer than a classifier reads."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ondevice.projection import spec
from ondevice.projection.spec import Folding, Kind
from ondevice.projection.unmasking import unmasked_words

_MARKS = dict(zip(Kind, "_ a.<>", strict=True))
_WORD = re.compile("[<a][a_]*(?:>_*)?|[.>]_*")  # `spec.joins`, with what is dropped after a letter
_SPACED = dict(zip(Kind, ("", " ", "{}", " {} ", " {}", "{} "), strict=True))


class _Translation(dict[int, str]):
    """Writes each character by its kind's pattern, in which `{}` is what it folds to."""

    def __init__(self, patterns: dict[Kind, str], folding: int) -> None:
        self._patterns, self._folding = patterns, folding

    def __missing__(self, code: int) -> str:
        kind, letters = spec.folded(code, self._folding)
        self[code] = self._patterns[kind].format(letters)
        return self[code]


_to_marks = {folding.value: _Translation(_MARKS, folding) for folding in Folding}
_to_spaced = {folding.value: _Translation(_SPACED, folding) for folding in Folding}


def folding_of(metadata: Mapping[str, Any]) -> tuple[int, bool]:
    """The folding of the model that has this metadata, and whether it unmasks."""
    match metadata.get("projections"):
        case [{"folding": int(folding), **rest}, *_] if folding in tuple(Folding):
            return folding, rest.get("unmask") is True
    return Folding.CASE, False


def word_spans(
    text: str, folding: int = Folding.STYLES, unmask: bool = False
) -> Iterator[tuple[int, int]]:
    """Where each of the projection's words starts and ends, in characters."""
    if unmask:
        return ((word.start, word.end) for word in unmasked_words(text, folding))
    return (word.span() for word in _WORD.finditer(text.translate(_to_marks[folding])))


def folded_words(text: str, folding: int = Folding.STYLES) -> list[str]:
    """The words as a model reads them, but with no limit on their number or length."""
    return text.translate(_to_spaced[folding]).split()


def is_cut(text: str, max_bytes: int, max_words: int, folding: int = Folding.KANA) -> bool:
    """`text` is in NFC. By default it is for a new model, which reads each kana as a word."""
    if len(text) > max_bytes:
        return True
    if 4 * len(text) > max_bytes and len(text.encode(errors="ignore")) > max_bytes:
        return True
    return len(text) > max_words and sum(1 for _ in word_spans(text, folding)) > max_words
