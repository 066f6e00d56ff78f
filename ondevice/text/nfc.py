"""Unicode NFC, the one thing that is done to text outside an exported file."""

import bisect
import unicodedata
from collections.abc import Callable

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


def places_in(text: str, composed: bytes) -> Callable[[int], int]:
    """From an offset in `composed`, the start of `text` as NFC in UTF-8, to its place in `text`."""
    if text.startswith(composed.decode(errors="ignore")):
        return lambda offset: len(composed[:offset].decode(errors="ignore"))
    places, offsets = [0], [0]
    for place in range(1, len(text) + 1):
        if offsets[-1] >= len(composed):
            break
        if place == len(text) or _stands_alone(text[place]):
            offsets.append(offsets[-1] + len(nfc(text[places[-1] : place]).encode(errors="ignore")))
            places.append(place)
    return lambda offset: places[min(bisect.bisect_left(offsets, offset), len(places) - 1)]


def _stands_alone(character: str) -> bool:
    """Only marks, and Hangul's vowels and final consonants, join what comes before them."""
    return unicodedata.category(character)[0] != "M" and not "\u1160" <= character <= "\u11ff"
