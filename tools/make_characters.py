"""Writes `ondevice/projection/characters.txt`, the frozen character table, from Unicode 14.

The table is committed because a model must read text the same way under every Python, and each
Python has its own Unicode version. This script is the record of the rules behind it.
"""

import itertools
import sys
import unicodedata

UNICODE_VERSION = "14.0.0"  # Python 3.11
END = 0x40000  # Higher planes hold only tags, variation selectors and private use.

DROPPED = [
    (0x0300, 0x036F),  # combining accents
    (0x0483, 0x0489),
    (0x1AB0, 0x1AFF),
    (0x1DC0, 0x1DFF),
    (0x20D0, 0x20FF),
    (0xFE20, 0xFE2F),
    (0x0640, 0x0640),  # Arabic tatweel
    (0xD800, 0xDFFF),  # surrogates, which are not valid in UTF-8
    (0xFE00, 0xFE0F),  # variation selectors
    (0xFFFD, 0xFFFD),  # what decoders put in place of invalid bytes
    (0x1F3FB, 0x1F3FF),  # skin tones
]
OPTIONAL_VOWELS = (0x0591, 0x06FF)  # Hebrew and Arabic points, which most writers leave out
IDEOGRAPHS = [(0x3005, 0x3007), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, END - 1)]
SYMBOLS = [(0x2150, 0x2BFF), (0x2E00, 0x2FFF), (0x3200, 0x33FF), (0xE000, 0xF8FF)]
EMOJI = (0x1F000, 0x1FFFF)
RARE_SCRIPTS = [(0x0700, 0x08FF), (0x1380, 0x177F), (0x1800, 0x1C7F), (0x1CC0, 0x1DBF)]
RARE_SCRIPTS += [(0x2C00, 0x2DFF), (0xA000, 0xABFF), (0x10000, 0x1EFFF)]
APOSTROPHES = "'`\u00b4\u2018\u2019\u02bb\u02bc\uff07"
# Thai and Lao vowels that begin a syllable, and Thai, Lao, Khmer and Burmese signs that come at
# or near its end. These scripts have no spaces, so the signs cut a run into word-sized pieces.
OPENERS = [*range(0x0E40, 0x0E45), *range(0x0EC0, 0x0EC5)]
CLOSERS = [0x0E30, 0x0E32, 0x0E33, 0x0E46, 0x0EB0, 0x0EB2, 0x0EB3, 0x17B6, 0x17C6, 0x1038, 0x103A]
SAME_LETTER = dict(zip("\u0131øłđħŧςёѐѝ", "ioldht\u03c3\u0435\u0435и", strict=True))


def within(code: int, *ranges: tuple[int, int]) -> bool:
    return any(first <= code <= last for first, last in ranges)


def fold(code: int) -> int:
    character = chr(code)
    if within(code, (0xFF01, 0xFF5E), (0x2126, 0x2126), (0x212A, 0x212B)):
        character = unicodedata.normalize("NFKC", character)  # full width; ohm, kelvin, angstrom
    elif within(code, *SYMBOLS, *RARE_SCRIPTS):
        return code
    character = character.lower()[0]
    if unicodedata.name(character, "").startswith(("LATIN", "GREEK")):
        base = unicodedata.normalize("NFD", character)[0]
        character = base if base.isalpha() else character
    return ord(SAME_LETTER.get(character, character))


def kind(code: int) -> str:
    category = unicodedata.category(chr(code))
    if within(code, *RARE_SCRIPTS):
        return "letter"
    if category[0] == "Z" or category == "Cc" or code == 0x200B:
        return "space"
    if category == "Cf" or chr(code) in APOSTROPHES or within(code, *DROPPED):
        return "dropped"
    if category == "Mn" and within(code, OPTIONAL_VOWELS):
        return "dropped"
    if code in OPENERS or code in CLOSERS:
        return "opener" if code in OPENERS else "closer"
    if category[0] in "PS" or within(code, *IDEOGRAPHS, *SYMBOLS, EMOJI):
        return "single"
    return "letter"


def table() -> str:
    def entry(code: int) -> tuple[str, int]:
        name = kind(code)
        return name, 0 if name in ("space", "dropped") else fold(code) - code

    lines = ["# Frozen. First code point of a run, its kind, and what folding adds to it."]
    for (name, shift), run in itertools.groupby(range(END), entry):
        lines.append(f"{next(run):05X} {name} {shift}")
    lines.append(f"{END:05X} dropped 0")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if unicodedata.unidata_version != UNICODE_VERSION:
        sys.exit(f"This needs Unicode {UNICODE_VERSION}: run it with Python 3.11.")
    sys.stdout.write(table())
