"""Writes the frozen character tables, `ondevice/projection/folding-*.txt`, from Unicode 14.

The tables are committed because a model must read text the same way under every Python, and each
Python has its own Unicode version. This script is the record of the rules behind them.
"""

import itertools
import re
import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path

Entry = tuple[str, str]  # a kind, and the folded characters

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

# Unicode's default ignorable code points that folding 1 reads as a space or a letter.
INVISIBLE = [(0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F), (0x200B, 0x200B)]
INVISIBLE += [(0x2065, 0x2065), (0x3164, 0x3164), (0xFFA0, 0xFFA0), (0xFFF0, 0xFFF8)]
INVISIBLE += [(0x1BCA0, 0x1BCA3), (0x1D173, 0x1D17A)]
BLANK_BRAILLE = 0x2800
# Koreans type compatibility jamo as letters in their own right. The others are ideographs, whole
# words in a square, and Arabic's ornamental and mathematical forms, which would double the table.
UNSTYLED = [(0x2E80, 0x2FDF), (0x3131, 0x33FF), (0xF900, 0xFAFF), (0xFC00, 0xFDFF)]
UNSTYLED += [(0xFFA1, 0xFFDC), (0x1EE00, 0x1EEFF), (0x1F200, 0x1F2FF), (0x2F800, END)]
# Styled letters to which Unicode gives no decomposition, or one with brackets.
STYLED_NAME = re.compile(
    "(?:(?:NEGATIVE (?:CIRCLED|SQUARED)|PARENTHESIZED) LATIN (?:CAPITAL|SMALL) LETTER"
    "|LATIN LETTER SMALL CAPITAL) ([A-Z])"
)
# For each script, lower-case letters and the Latin ones that they or their capitals look like.
# No Latin letter stands twice in a script, so its own words stay apart.
LOOKALIKES = {
    "Cyrillic": ("авсԁенјікӏморԛѕтѵԝху", "abcdehjiklmopqstvwxy"),
    "Greek": ("αβεϳικμηορτυνωχγζ", "abejikmnoptuvwxyz"),
    "Armenian": ("ցհոօզս", "ghnoqu"),
}
TO_LATIN = str.maketrans(*map("".join, zip(*LOOKALIKES.values(), strict=True)))
# Accents that join Latin letters in Vietnamese and in Europe's languages, and the stroke.
KEPT_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u0309\u030a\u030b\u030c"
KEPT_MARKS += "\u031b\u0323\u0326\u0327\u0328"
STROKED = {letter: f"{base}\u0335" for letter, base in zip("øłđħŧ", "oldht", strict=True)}
LONGEST_FOLDED = 3
KANA = [(0x3041, 0x3096), (0x309D, 0x309E), (0x30A1, 0x30FA), (0x30FC, 0x30FE), (0x31F0, 0x31FF)]
HALF_WIDTH_KANA = (0xFF66, 0xFF9D)
KATAKANA = [(0x30A1, 0x30F6), (0x30FD, 0x30FE)]  # those that lie 0x60 above their hiragana
VOICING_MARKS = [(0x3099, 0x309A), (0xFF9E, 0xFF9F)]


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


def first(code: int) -> Entry:
    """Folding 1 removes case and accents."""
    name = kind(code)
    return name, chr(code if name in ("space", "dropped") else fold(code))


def unstyled(code: int) -> str:
    """The plain characters of which this one is only a style."""
    character = chr(code)
    if named := STYLED_NAME.fullmatch(unicodedata.name(character, "")):
        return named[1]
    plain = unicodedata.normalize("NFKC", character)
    is_several = character.isalnum() and plain.isalnum() and len(plain) <= LONGEST_FOLDED
    is_kept = within(code, *UNSTYLED) or not (len(plain) == 1 or is_several)
    is_syllable = within(code, (0x0E00, 0x0FFF))  # whose vowel signs cut words
    return character if is_kept or is_syllable or kind(code) == "dropped" else plain


def second(code: int) -> Entry:
    """Folding 2 also drops what is invisible, and removes styles and look-alikes."""
    if within(code, *INVISIBLE):
        return "dropped", chr(code)
    if code == BLANK_BRAILLE:
        return "space", chr(code)
    entries = [first(ord(character)) for character in unstyled(code)]
    name = entries[0][0]
    if name in ("space", "dropped"):
        return name, chr(code)
    if len(entries) > 1 and {name for name, _ in entries} != {"letter"}:
        return first(code)
    return name, "".join(folded for _, folded in entries).translate(TO_LATIN)


def third(code: int) -> Entry:
    """Folding 3 is folding 2 with the accents of Latin letters kept, as letters that follow."""
    character = chr(code)
    if character in KEPT_MARKS:
        return "letter", character
    name, folded = second(code)
    if name != "letter" or len(folded) > 1 or not folded.isascii() or character == "İ":
        return name, folded
    base, *marks = unicodedata.normalize("NFD", unstyled(code)[0].lower())
    marks = [*STROKED.get(base, base)[1:], *(mark for mark in marks if mark in KEPT_MARKS)]
    is_latin = unicodedata.name(base, "").startswith("LATIN")
    return name, folded + "".join(marks) * is_latin


def fourth(code: int) -> Entry:
    """Folding 4 is folding 2 with each kana a word, in hiragana and with its voicing mark apart.

    Half-width kana are followed by their mark even in NFC, so the two must join.
    """
    if not within(code, *KANA, HALF_WIDTH_KANA, *VOICING_MARKS):
        return second(code)
    base, *mark = unicodedata.normalize("NFKD", chr(code))
    folded = chr(ord(base) - 0x60 * within(ord(base), *KATAKANA)) + "".join(mark)
    if within(code, *VOICING_MARKS):
        return "closer", folded
    return "opener" if within(code, HALF_WIDTH_KANA) else "single", folded


def table(entry: Callable[[int], Entry], before: Callable[[int], Entry] | None) -> str:
    def row(code: int) -> str:
        name, folded = entry(code)
        if before is not None and before(code) == (name, folded):
            return "same 0"
        return " ".join([name, str(ord(folded[0]) - code), *(f"{ord(c):04X}" for c in folded[1:])])

    lines = ["# Frozen. First code point of a run, its kind, and what folding adds to it."]
    if before is not None:
        lines[0] += " Then any letters that follow. `same` is as in the folding before."
    lines += [f"{next(run):05X} {text}" for text, run in itertools.groupby(range(END), row)]
    lines.append(f"{END:05X} dropped 0")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if unicodedata.unidata_version != UNICODE_VERSION:
        sys.exit(f"This needs Unicode {UNICODE_VERSION}: run it with Python 3.11.")
    folder = Path(__file__).parents[1] / "ondevice" / "projection"
    tables = [(first, None), (second, first), (third, second), (fourth, second)]
    for number, rules in enumerate(tables, 1):
        (folder / f"folding-{number}.txt").write_text(table(*rules), "ascii")
