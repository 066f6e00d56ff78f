"""Comparing words whatever their case, and writing a correction the way its word was typed."""

import re

_QUOTE = b"(?:['`]|\xe2\x80[\x98\x99])"
_APOSTROPHE = re.compile(b"(?:'|\xe2\x80\x99)(?!%s)" % _QUOTE)
_QUOTATION_MARK = re.compile(b"(?<![A-Za-z])%s(?=([A-Za-z]))|%s(?![A-Za-z])" % (_QUOTE, _QUOTE))
_LONGEST_QUOTATION = 1024  # bytes


def fold_case(word: str) -> str:
    """As a vocabulary spells it: in lower case, with straight apostrophes."""
    return word.lower().replace("’", "'")


def prefers_curly(text: bytes) -> bool:
    return text.count("’".encode()) > text.count(b"'")


def stray_apostrophe(text: bytes, start: int, end: int) -> int:
    """The size of an apostrophe after this word that ends no quotation, as in "dont'", or 0."""
    found = _APOSTROPHE.match(text, end)
    if not found or any(mark in text[start:end] for mark in (b"'", "’".encode())):
        return 0
    openings = _QUOTATION_MARK.findall(text, max(start - _LONGEST_QUOTATION, 0), start + 1)
    return 0 if openings and openings[-1] else len(found[0])


def restore_case(spelling: str, typed: str) -> str:
    """`spelling` is in lower case: "Teh" gets "The", "TEH" "THE", and "iPhnoe" "iPhone"."""
    if "’" in typed:
        spelling = spelling.replace("'", "’")
    if len(typed) > 1 and typed.isupper():
        return spelling.upper()
    if (gap := spelling.find(" ")) >= 0:  # A split keeps each letter's case, as in "can I".
        whole = restore_case(spelling.replace(" ", "", 1), typed)
        return f"{whole[:gap]} {whole[gap:]}"
    shared = 0
    while shared < min(len(spelling), len(typed)) and typed[shared].lower() == spelling[shared]:
        shared += 1
    if not shared and typed[:1].isupper():
        return spelling[:1].upper() + spelling[1:]
    return typed[:shared] + spelling[shared:]
