"""Unicode NFC, the one thing that is done to text outside an exported file."""

import unicodedata

_PIECE = 1024


def nfc(text: str) -> str:
    """Long text is composed in pieces, as `unicodedata` is quadratic in a run of accents."""
    if len(text) <= _PIECE:
        return unicodedata.normalize("NFC", text)
    pieces, start = [], 0
    while start < len(text):
        end = start + _PIECE
        while end < min(start + 2 * _PIECE, len(text)) and not _stands_alone(text[end]):
            end += 1
        pieces.append(unicodedata.normalize("NFC", text[start:end]))
        start = end
    return "".join(pieces)


def _stands_alone(character: str) -> bool:
    """Only marks, and Hangul's vowels and final consonants, join what comes before them."""
    return unicodedata.category(character)[0] != "M" and not "\u1160" <= character <= "\u11ff"
