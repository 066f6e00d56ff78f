"""Takes texts apart into words and puts them together, also in scripts that have no spaces."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from ondevice.projection.cutting import word_spans
from ondevice.projection.spec import Folding

# Thai, Lao, Burmese, Khmer, kana and Han, with their punctuation
_UNSPACED = (
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff01-\uff0f"
    "\uff1a-\uff1f\uff61-\uff9f\U00020000-\U0003ffff]"
)
_RUN = re.compile(f"({_UNSPACED}+)")
_GAP = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")
_LONGEST = 12  # characters of a word in such a run


def is_unspaced(word: str) -> bool:
    return bool(_RUN.fullmatch(word))


def joined(words: Iterable[str]) -> str:
    return _GAP.sub("", " ".join(words))


class Segmenter:
    """In a run without spaces it takes the longest `known` word, or else one as models read it."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = set(filter(is_unspaced, known))

    def _cut(self, run: str) -> Iterator[str]:
        start = 0
        while rest := run[start : start + _LONGEST + 1]:
            ends = [i for i, letter in enumerate(rest) if unicodedata.category(letter)[0] != "M"]
            known = [end for end in [*ends, len(rest)] if rest[:end] in self._known]
            length = max(known) if known else next(word_spans(rest, Folding.KANA), (0, 1))[1]
            yield rest[:length]
            start += length

    def __call__(self, text: str) -> list[str]:
        parts = enumerate(_RUN.split(text))
        return [word for i, part in parts for word in (self._cut(part) if i % 2 else part.split())]
