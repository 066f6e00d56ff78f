"""The signs by which a corrector knows the words that it must leave alone.

They are patterns of bytes, so that the engine and an exported graph can share one table of them.
A *chunk* is a run between blanks.
"""

import enum
import re
import string
from collections.abc import Iterable

WINDOW, CENTRE = 5, 2  # A pattern sees so many bytes, and marks the one at this place.


class Role(enum.IntEnum):
    GUARD = 0  # of its chunk, or on a blank of the chunk before
    HYPHEN = 1  # guards the chunk before it and the word after it


def _other_than(*members: bytes) -> bytes:
    return bytes(byte for byte in range(256) if byte not in b"".join(members))


BLANK_BYTES = bytes(range(33))
CHUNK = re.compile(b"[^%s]+" % re.escape(BLANK_BYTES))
WORD_BYTES = (string.ascii_letters + string.digits).encode() + bytes(range(128, 256))
_ANY, _LETTER = _other_than(), string.ascii_letters.encode()
_NO_LETTER = _other_than(_LETTER)
_APOSTROPHE_END = b"'\x99"  # A curly one is E2 80 99.

# Each has the bytes that may stand at each place, and is filled up with any.
_PATTERNS: dict[Role, list[tuple[bytes, ...]]] = {
    Role.GUARD: [
        (_ANY, _ANY, b"@#/\\_=<>`&{}[]$%|*"),  # links, tags, paths, entities, placeholders, code
        (_ANY, _ANY, b".", _LETTER + string.digits.encode()),
        (_ANY, BLANK_BYTES, b":", _LETTER),  # :name
        (_ANY, _LETTER, b";(", _LETTER),  # didn;t and category(ies)
        (_ANY, b"\x80", b"\x8b\xb2"),  # a zero-width space, or a prime for an apostrophe
        (_ANY, b"\xc2", b"\xb4"),  # an acute accent for one
        (_ANY, b"\xed", bytes(range(0xA0, 0xC0))),  # what Python makes of a byte that is no UTF-8
        (_ANY, b"nloNLO", b"'", _NO_LETTER),  # goin' and ol'
        (b"nloNLO", b"\xe2", b"\x80", b"\x99", _NO_LETTER),
        (_APOSTROPHE_END, b"smtd", b"aI", _NO_LETTER),  # "it'sa" must not lose its last word.
        (_ANY, b"nN", b" ", b"tT", _NO_LETTER),  # "isn t" must not lose its negation.
        (b"nN" + _APOSTROPHE_END, b" ", b"tT", _NO_LETTER),
        (_ANY, b" ", b"v", b"e", _NO_LETTER),  # you ve
    ],
    Role.HYPHEN: [
        (_other_than(b"-", BLANK_BYTES), b"-", BLANK_BYTES),
        (b"\xc2", b"\xad", BLANK_BYTES),  # a soft one
        (b"\x80", b"\x90\x91", BLANK_BYTES),  # U+2010 and U+2011
    ],
}
PATTERNS = [
    (role, (*pattern, *[_ANY] * (WINDOW - len(pattern))))
    for role, patterns in _PATTERNS.items()
    for pattern in patterns
]
# What opens a placeholder and what closes it, each as a byte and those that may follow it.
BRACKETS = [
    ((b"{", _ANY), (b"}", _ANY)),
    ((b"[", b"["), (b"]", b"]")),
    ((b"<", _LETTER + b"<"), (b">", _ANY)),
]
LONGEST_PLACEHOLDER = 1024  # bytes. Brackets that are further apart are taken for two strays.
_BRACKET = re.compile(
    b"[%s]" % re.escape(b"".join(bracket for kind in BRACKETS for bracket, _ in kind))
)


def marks(text: bytes) -> list[tuple[int, Role]]:
    """Each place, up to the one past the end, that a pattern marks."""
    padded = b" " * CENTRE + text + b" " * WINDOW
    return [
        (at, role)
        for at in range(len(text) + 1)
        for role, pattern in PATTERNS
        if all(map(bytes.__contains__, pattern, padded[at : at + WINDOW]))
    ]


def in_placeholders(text: bytes) -> bytearray:
    """1 for each byte between an opener and the closer that pairs with it."""
    inside = bytearray(len(text))
    unpaired: list[list[int]] = [[] for _ in BRACKETS]
    for match in _BRACKET.finditer(text):
        end, after = match.end(), text[match.end() : match.end() + 1] or b" "
        for (opener, closer), starts in zip(BRACKETS, unpaired, strict=True):
            if match[0] == opener[0] and after in opener[1]:
                starts.append(match.start())
            elif match[0] == closer[0] and after in closer[1] and starts:
                size = end - starts.pop()
                if size <= LONGEST_PLACEHOLDER:
                    inside[end - size : end] = b"\1" * size
    return inside


def ends_in_hyphen(line: str) -> bool:
    """Whether the line's last word goes on in the next line."""
    end = line.rstrip()[-CENTRE:].encode(errors="ignore")
    return (len(end), Role.HYPHEN) in marks(end)


def _bits(flags: Iterable[bool]) -> int:
    return sum(flag << bit for bit, flag in enumerate(flags))


def tables() -> tuple[list[int], list[tuple[int, ...]], list[int]]:
    """Each byte's class; for each class and place, a bit for each pattern that allows it there;
    and each role's bits."""
    of_byte = [
        tuple(_bits(byte in pattern[place] for _, pattern in PATTERNS) for place in range(WINDOW))
        for byte in range(256)
    ]
    classes = list(dict.fromkeys(of_byte))
    roles = [_bits(own == role for own, _ in PATTERNS) for role in Role]
    return list(map(classes.index, of_byte)), classes, roles
