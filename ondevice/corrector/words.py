"""The words of a text as the student sees them: the plain form of what an exported file does."""

import bisect
import re
from dataclasses import dataclass

from ondevice.projection import spec
from ondevice.projection.spec import Kind
from ondevice.text import guards
from ondevice.text.guards import WORD_BYTES, Role

CURLY_APOSTROPHE = b"\x80\x99"  # The last two bytes of U+2019 are all that a graph looks at.
_APOSTROPHE = re.compile(b"'|%s" % CURLY_APOSTROPHE)
_POSSESSIVE = re.compile(b"('|%s)[sS]\\Z" % CURLY_APOSTROPHE)
_CAPITAL = re.compile(b"[A-Z]")


@dataclass(frozen=True)
class Word:
    key: str  # folded, without apostrophes, and cut as the projection cuts it
    start: int  # byte offsets
    end: int
    typed: bytes

    @property
    def text(self) -> str:
        return self.typed.decode("utf-8", "ignore")

    @property
    def marked(self) -> bool:
        """Whether the key lost something: an apostrophe, an accent or a long word's end."""
        return len(self.typed) != len(self.key.encode())

    @property
    def has_apostrophe(self) -> bool:
        return _APOSTROPHE.search(self.typed) is not None

    @property
    def ends_like_possessive(self) -> bool:
        return len(self.key) < spec.WORD_LENGTH and _POSSESSIVE.search(self.typed) is not None

    @property
    def has_inner_capital(self) -> bool:
        return _CAPITAL.search(self.typed, 1) is not None


def split(text: bytes) -> list[Word]:
    """The projection's words, with their places."""
    found: list[tuple[str, int, int]] = []
    previous, end = Kind.SPACE, 0
    for character in text.decode("utf-8", "surrogateescape"):
        start, end = end, end + len(character.encode("utf-8", "surrogateescape"))
        kind, letter = spec.folded(ord(character), spec.Folding.CASE)
        if kind == Kind.DROPPED or 0xDC80 <= ord(character) <= 0xDCFF:
            continue
        if spec.joins(previous, kind):
            found[-1] = (found[-1][0] + letter, found[-1][1], end)
        elif kind != Kind.SPACE:
            found.append((letter, start, end))
        previous = kind
    return [Word(key[: spec.WORD_LENGTH], start, end, text[start:end]) for key, start, end in found]


def guarded(text: bytes, words: list[Word]) -> list[bool]:
    """Whether the signs of `text/guards.py` protect each word."""
    marks, inside = guards.marks(text), guards.in_placeholders(text)
    chunks = [match.start() for match in guards.CHUNK.finditer(text)]
    closed = {bisect.bisect(chunks, at) for at, _ in marks}

    def is_guarded(start: int) -> bool:
        gaps = (text[at:start] for at, role in marks if at < start and role == Role.HYPHEN)
        return (
            bisect.bisect(chunks, start) in closed
            or inside[start] == 1
            or any(set(gap).isdisjoint(WORD_BYTES) for gap in gaps)
        )

    return [is_guarded(word.start) for word in words]


def are_apart(text: bytes, first: Word, second: Word) -> bool:
    """Whether one space parts them, and no hyphen ties either to another word."""
    beside = text[: first.start][-1:], text[second.end :][:1]
    return text[first.end : second.start] == b" " and b"-" not in beside


def capitals(word: Word) -> tuple[bool, bool]:
    """Whether the first, and the last, letter is not simply the key's: upper case, as a rule."""
    first, last = word.key[0].encode(), word.key[-1].encode()
    # A letter's final byte is enough to tell, and is all that the exported graph looks at.
    return word.typed[: len(first)][-1] != first[-1], word.typed[-1] != last[-1]
