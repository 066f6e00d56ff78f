"""Texts that mean nothing: gibberish, and runs of words that say nothing of any class."""

import random
import string
from collections.abc import Sequence

from ondevice.training.invention.segments import joined

_WORDLESS = 0.3  # of the gibberish
_EMOJI = range(0x1F300, 0x1F650)
# Cyrillic, Arabic, Devanagari, kana, Han and Hangul
_SCRIPTS = (
    range(0x430, 0x450),
    range(0x627, 0x64B),
    range(0x905, 0x93A),
    range(0x3041, 0x3097),
    range(0x4E00, 0x6000),
    range(0xAC00, 0xB800),
)


def _strange_alphabets(texts: Sequence[str]) -> list[Sequence[str]]:
    """Characters that say nothing here, unless "?" is a row or an emoji tells a class."""
    used = set("".join(texts).lower())
    alone = set("".join(text for text in texts if not any(map(str.isalpha, text))))
    signs = [sign for sign in string.punctuation + ".?!" * 8 if sign not in alone]
    emoji = [sign for sign in map(chr, _EMOJI) if sign not in used]
    scripts = [[*map(chr, script)] for script in _SCRIPTS]
    unused = [letters for letters in scripts if used.isdisjoint(letters)]
    return [alphabet or " " for alphabet in (*[signs] * 4, *[emoji] * 3, *unused)]


def gibberish(count: int, rows: Sequence[str], letters: str, rng: random.Random) -> list[str]:
    """Random letters, digits or a held key; or signs alone, another script, or nothing at all."""
    strange, found = _strange_alphabets(rows), []
    for _ in range(count):
        if rng.random() < _WORDLESS:
            alphabet = rng.choice(strange)
            lengths = rng.choices(range(5), k=rng.choice([1, 1, 2, 4]))
        else:
            latin = string.ascii_lowercase
            held = rng.choice(rng.choice([letters, latin]))
            alphabet = rng.choice([letters, latin, "asdfghjkl", string.digits, held])
            lengths = rng.choices(range(3, 15), k=rng.choice([1, 1, 1, 2, 3, 4, 6]))
        found.append(" ".join("".join(rng.choices(alphabet, k=length)) for length in lengths))
    return found


def word_salad(
    count: int, lengths: range, glue: Sequence[str], words: Sequence[str], rng: random.Random
) -> list[str]:
    """About half of each is `glue`, the function words. Earlier `words` come up more often."""

    def word() -> str:
        if glue and (rng.random() < 0.45 or not words):
            return rng.choice(glue)
        return words[int(rng.random() ** 2.5 * len(words))] if words else ""

    return [joined(word() for _ in range(rng.choice(lengths))) for _ in range(count)]
