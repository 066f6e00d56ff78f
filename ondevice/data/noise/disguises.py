"""How people hide a word from a filter while a reader can still make it out.

The keyword arguments let a benchmark use disguises that training never saw.
"""

import random
import string
from collections.abc import Mapping, Sequence

from ondevice.data.noise.everyday import is_vowel
from ondevice.data.word_edits import change_words, letters_of

Substitutes = Mapping[str, Sequence[str]]  # for each letter, what may stand in its place


def _twins(groups: str) -> Substitutes:
    return {letter: group.replace(letter, "") for group in groups.split() for letter in group}


# Each group has a Latin letter, and the Cyrillic and Greek ones that are drawn alike.
LOOKALIKES = _twins(
    "aа cс eе iі jј oоο pр sѕ xх yу vν "
    "AАΑ BВΒ CС EЕΕ HНΗ IІΙ JЈ KКΚ MМΜ NΝ OОΟ PРΡ SЅ TТΤ XХΧ YΥ ZΖ"
)
_LEET = "a4@ b8 e3 g9 i1! l1 o0 s5$ t7 z2 а@ б6 в8 з3 о0 т7 ч4"
LEET = {letter: group[1:] for group in _LEET.split() for letter in (group[0], group[0].upper())}
SEPARATORS = (".", "-", " ")

_INVISIBLE = "\u200b\u2060\ufeff\u00ad"
_JOINERS = "\u200c\u200d"  # In Persian and Indic words these change the spelling.
_MATHEMATICAL = (0x1D400, 0x1D468, 0x1D4D0, 0x1D56C, 0x1D5A0, 0x1D5D4, 0x1D608, 0x1D63C, 0x1D670)
_STYLES = [  # by each alphabet's "A" and "a": full-width, circled, then the mathematical ones
    str.maketrans(
        string.ascii_uppercase + string.ascii_lowercase,
        "".join(chr(first + i) for first in firsts for i in range(26)),
    )
    for firsts in ((0xFF21, 0xFF41), (0x24B6, 0x24D0), *((a, a + 26) for a in _MATHEMATICAL))
]


def _some(places: list[int], rng: random.Random) -> list[int]:
    """From one of the places to all of them."""
    return rng.sample(places, rng.randint(1, len(places))) if places else []


def _substitute(text: str, rate: float, rng: random.Random, table: Substitutes) -> str:
    def disguise(word: str) -> str:
        letters = letters_of(word)
        for i in _some([i for i, letter in enumerate(letters) if letter in table], rng):
            letters[i] = rng.choice(table[letters[i]])
        return "".join(letters)

    return change_words(text, rate, rng, disguise)


def lookalike(text: str, rate: float, rng: random.Random, table: Substitutes = LOOKALIKES) -> str:
    return _substitute(text, rate, rng, table)


def leet(text: str, rate: float, rng: random.Random, table: Substitutes = LEET) -> str:
    return _substitute(text, rate, rng, table)


def spaced(
    text: str, rate: float, rng: random.Random, separators: Sequence[str] = SEPARATORS
) -> str:
    return change_words(text, rate, rng, lambda word: rng.choice(separators).join(letters_of(word)))


def invisible(text: str, rate: float, rng: random.Random) -> str:
    def disguise(word: str) -> str:
        letters, mark = letters_of(word), rng.choice(_INVISIBLE + _JOINERS * word.isascii())
        for i in _some(list(range(len(letters) - 1)), rng):
            letters[i] += mark
        return "".join(letters)

    return change_words(text, rate, rng, disguise)


def styled(text: str, rate: float, rng: random.Random) -> str:
    return change_words(text, rate, rng, lambda word: word.translate(rng.choice(_STYLES)))


def stretched(text: str, rate: float, rng: random.Random) -> str:
    def disguise(word: str) -> str:
        letters = letters_of(word)
        places = [i for i, letter in enumerate(letters[:-1]) if is_vowel(letter)]
        for i in _some([*places, len(letters) - 1], rng)[:2]:
            letters[i] *= rng.randint(3, 6)
        return "".join(letters)

    return change_words(text, rate, rng, disguise)
