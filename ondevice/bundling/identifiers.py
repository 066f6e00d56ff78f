"""Names in source code for labels, which can be any text.

A name comes from its own label alone, unless another would get the same. So after retraining, a
name never passes in silence to another label because the order has changed.
"""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Sequence

Style = Callable[[list[str]], str]

_LONGEST = 60
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180d\ufe00-\ufe0f]")


def _is_portable(character: str) -> bool:
    """Letters, digits and marks that C, Java, JavaScript and Swift have all long allowed."""
    kind = unicodedata.ucd_3_2_0.category(character)
    is_stable = kind == unicodedata.category(character) and ord(character) < 0x10000
    is_wordlike = kind[0] == "L" or kind in ("Mc", "Mn", "Nd")
    is_allowed = f"a{character}".isidentifier() and not _INVISIBLE.match(character)
    return is_stable and is_wordlike and is_allowed


def _words(text: str, spell_signs: bool) -> list[str]:
    # Latin letters lose their accents, which makes them easier to type.
    plain = re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text))
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", plain))
    if spell_signs:
        spaced = "".join(
            c if _is_portable(c) or c in " _" else f" {unicodedata.name(c, f'U{ord(c):X}')} "
            for c in spaced
        )
    return "".join(c if _is_portable(c) else " " for c in spaced).split()


def constant_case(words: list[str]) -> str:
    return "_".join(words).upper()


def camel_case(words: list[str]) -> str:
    return "".join(word.capitalize() if i else word.lower() for i, word in enumerate(words))


def _name(text: str, style: Style, effort: int) -> str:
    """More effort spells out the signs, and then adds a checksum of the text."""
    words = _words(text, effort == 1) or _words(text, True) or ["blank"]
    cased = unicodedata.normalize("NFC", style(words))
    name = "".join(c if _is_portable(c) else "_" for c in cased)[:_LONGEST]
    if effort > 1:
        name += f"_{zlib.crc32(text.encode()):08X}"
    return name if name[0].isalpha() else f"_{name}"


def identifiers(texts: Sequence[str], style: Style, reserved: Sequence[str] = ()) -> list[str]:
    """A different name for each text."""
    names = [_name(text, style, 0) for text in texts]
    for effort in (1, 2, 3):
        uses = Counter([*names, *reserved])
        for place, text in enumerate(texts):
            if uses[names[place]] > 1:
                names[place] = _name(text, style, effort) + f"_{place}" * (effort == 3)
    return names
