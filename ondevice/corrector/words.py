"""The words of a text as the student sees them: the plain form of what an exported file does."""

import re
from dataclasses import dataclass

from ondevice.projection import spec
from ondevice.projection.spec import Kind

# A chunk is a run between blanks. Its words are left alone if it holds one of these bytes, a dot
# before a letter or digit, or a zero-width space: it is a link, an address, a @name, a #tag, a
# path, an &entity;, a {placeholder} or code.
GUARD_BYTES = b"@#/\\_=<>`&{}[]$%|*"
BLANK_BYTES = bytes(range(33))
# The last two bytes of U+200B and of U+2019, which are all that an exported graph looks at.
ZERO_WIDTH_SPACE, CURLY_APOSTROPHE = b"\x80\x8b", b"\x80\x99"
_CHUNK = re.compile(b"[^%s]+" % re.escape(BLANK_BYTES))
_GUARD = re.compile(b"[%s]|\\.[0-9A-Za-z]|%s" % (re.escape(GUARD_BYTES), ZERO_WIDTH_SPACE))
# A chunk that ends in a hyphen holds half a word, and one that ends in a brace opens a placeholder.
_CONTINUED = re.compile(rb"([^-]-|\{)\Z")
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
    chunks, continues = [], False
    for match in _CHUNK.finditer(text):
        continued, continues = continues, _CONTINUED.search(match[0]) is not None
        if continued or continues or _GUARD.search(match[0]):
            chunks.append(match.span())
    return [any(start <= word.start < end for start, end in chunks) for word in words]


def capitals(word: Word) -> tuple[bool, bool]:
    """Whether the first, and the last, letter is not simply the key's: upper case, as a rule."""
    first, last = word.key[0].encode(), word.key[-1].encode()
    # A letter's final byte is enough to tell, and is all that the exported graph looks at.
    return word.typed[: len(first)][-1] != first[-1], word.typed[-1] != last[-1]
