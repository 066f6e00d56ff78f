"""Whether a text is longer than a classifier reads."""

import re

from ondevice.projection import spec
from ondevice.projection.spec import Kind

_MARKS = {Kind.SPACE: " ", Kind.LETTER: "a", Kind.SINGLE: ".", Kind.OPENER: "<", Kind.CLOSER: ">"}
_WORD = re.compile("[<a]a*>?|[.>]")  # `spec.joins`, over those marks


class _MarkOfCode(dict[int, str | None]):
    def __missing__(self, code: int) -> str | None:
        self[code] = _MARKS.get(spec.character(code)[0])
        return self[code]


_marks = _MarkOfCode()


def is_cut(text: str, max_bytes: int, max_words: int) -> bool:
    """`text` is in NFC. Its words are counted as the projection counts them."""
    if len(text) > max_bytes:
        return True
    if 4 * len(text) > max_bytes and len(text.encode(errors="ignore")) > max_bytes:
        return True
    return len(text) > max_words and len(_WORD.findall(text.translate(_marks))) > max_words
