"""What thumbs and phone keyboards do to text."""

import random
import re
import unicodedata

from ondevice.data.word_edits import WORD, change_words, letters_of
from ondevice.text.keyboards import NEIGHBOURS

# Only after Latin and Greek letters: elsewhere a mark makes another letter, or is a vowel.
_ACCENTS = re.compile("(?<=[A-Za-z\u0391-\u03c9])[\u0300-\u036f]+")
_BARE = str.maketrans("øØłŁđĐıёЁ", "oOlLdDiеЕ")
_GAP = re.compile(f"({WORD.pattern})( +(?={WORD.pattern}))?")
_SHORTEST_SPLIT = 4
_SHORTEST_CLIPPED, _LEAST_KEPT = 5, 3
_VOWELS = frozenset("aeiouаеиоуыэюяіїєαεηιουω")


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare).translate(_BARE)


def is_vowel(letter: str) -> bool:
    return without_accents(letter.lower()) in _VOWELS


def neighbours(letter: str) -> str:
    """The keys around a letter's own, in its case. Empty if it is on no known keyboard."""
    keys = NEIGHBOURS.get(without_accents(letter.lower()), "")
    return keys.upper() if letter.isupper() else keys


def keyboard(text: str, rate: float, rng: random.Random) -> str:
    """Replaces one letter of a word, the first and last included, by a neighbouring key."""

    def slip(word: str) -> str:
        places = [(i, keys) for i, letter in enumerate(word) if (keys := neighbours(letter))]
        if not places:
            return word
        i, keys = rng.choice(places)
        return word[:i] + rng.choice(keys) + word[i + 1 :]

    return change_words(text, rate, rng, slip)


def accents(text: str, rate: float, rng: random.Random) -> str:
    """Types a word without its accents."""
    return change_words(text, rate, rng, without_accents)


def case(text: str, rate: float, rng: random.Random) -> str:
    """Types a word in lower case, in capitals or with one capital, whichever it was not."""

    def recase(word: str) -> str:
        forms = [form for form in (word.lower(), word.upper(), word.capitalize()) if form != word]
        return rng.choice(forms or [word])

    return change_words(text, rate, rng, recase)


def split(text: str, rate: float, rng: random.Random) -> str:
    """Puts a space inside a word of four or more letters, never between a letter and its mark."""

    def cut(word: str) -> str:
        starts = [i for i, letter in enumerate(word) if unicodedata.category(letter)[0] != "M"]
        if len(starts) < _SHORTEST_SPLIT:
            return word
        i = rng.choice(starts[1:])
        return f"{word[:i]} {word[i:]}"

    return change_words(text, rate, rng, cut)


def join(text: str, rate: float, rng: random.Random) -> str:
    """Leaves out the space between two words."""
    return _GAP.sub(lambda gap: gap[1] if gap[2] and rng.random() < rate else gap[0], text)


def stretch(text: str, rate: float, rng: random.Random) -> str:
    """Repeats one letter of a word two to four more times, as in "sooo"."""

    def hold(word: str) -> str:
        letters = letters_of(word)
        letters[rng.randrange(len(letters))] *= rng.randint(3, 5)
        return "".join(letters)

    return change_words(text, rate, rng, hold)


def clip(text: str, rate: float, rng: random.Random) -> str:
    """Cuts a word of five or more letters short, keeping at least three, as in "appoin"."""

    def cut(word: str) -> str:
        letters = letters_of(word)
        if len(letters) < _SHORTEST_CLIPPED:
            return word
        return "".join(letters[: rng.randrange(_LEAST_KEPT, len(letters))])

    return change_words(text, rate, rng, cut)


def vowels(text: str, rate: float, rng: random.Random) -> str:
    """Leaves out a word's inner vowels, as in "tmrrw", in Latin, Cyrillic and Greek."""

    def shorten(word: str) -> str:
        letters = letters_of(word)
        inner = [each for each in letters[1:-1] if not is_vowel(each)]
        return "".join([letters[0], *inner, *letters[1:][-1:]])

    return change_words(text, rate, rng, shorten)
