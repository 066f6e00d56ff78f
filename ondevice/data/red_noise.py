"""The two kinds of noise in Selby et al., "Robust Embeddings via Distributions".

Both keep the white space, the punctuation and the number of words, so that the noisy text lines
up with the clean one. Numbers, such as "14th", are not words here.
"""

import random
import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from ondevice.data.reading import read_examples
from ondevice.data.word_edits import WORD
from ondevice.errors import OndeviceError
from ondevice.text.nfc import nfc

_EDGE = f"{WORD.pattern[:-1]}|[0-9]"
_WORD = re.compile(f"(?<!{_EDGE}){WORD.pattern}(?:['’]{WORD.pattern})*(?!{_EDGE})")


def synthetic_typo(word: str, rng: random.Random, alphabet: str = string.ascii_lowercase) -> str:
    """Deletes, inserts or replaces one character, or swaps any two. Never the word, never empty."""
    while True:
        kind, at = rng.randrange(4), rng.randrange(len(word))
        letters = list(word)
        if kind == 0:
            del letters[at]
        elif kind == 1:
            letters.insert(rng.randint(0, len(word)), rng.choice(alphabet))
        elif kind == 2:
            letters[at] = rng.choice(alphabet)
        else:
            other = rng.randrange(len(word))
            letters[at], letters[other] = letters[other], letters[at]
        if (typo := "".join(letters)) and typo.lower() != word.lower():
            return typo


def synthetic(text: str, rate: float, rng: random.Random) -> str:
    """Gives each word a `synthetic_typo` with probability `rate`, in the word's own script."""

    # Other scripts draw on the text's own letters.
    own = "".join(sorted({c for c in text.lower() if c.isalpha() and not c.isascii()})) or "a"

    def misspell(word: str) -> str:
        return synthetic_typo(word, rng, string.ascii_lowercase if word.isascii() else own)

    return _hit_words(text, rate, rng, misspell)


def natural(
    text: str, rate: float, rng: random.Random, misspellings: Mapping[str, Sequence[str]]
) -> str:
    """Replaces each word by a recorded misspelling, if it has any, with probability `rate`."""
    return _hit_words(text, rate, rng, lambda w: rng.choice(misspellings.get(w.lower()) or [w]))


def _hit_words(text: str, rate: float, rng: random.Random, change: Callable[[str], str]) -> str:
    if not 0 <= rate <= 1:
        raise OndeviceError(f"The noise rate is {rate}. Give a share between 0 and 1.")
    return _WORD.sub(lambda match: change(match[0]) if rng.random() < rate else match[0], text)


def read_misspellings(
    paths: Iterable[str | Path], encoding: str | None = None
) -> dict[str, list[str]]:
    """Maps each word to its one-word misspellings, from tables of `misspelling` and `correct`."""
    found: dict[str, set[str]] = defaultdict(set)
    for path in paths:
        for row in read_examples(path, ("misspelling", "correct"), encoding=encoding):
            wrong, right = (nfc(word.lower()) for word in row)
            if wrong != right and _WORD.fullmatch(wrong) and _WORD.fullmatch(right):
                found[right].add(wrong)
    return {word: sorted(wrongs) for word, wrongs in found.items()}
