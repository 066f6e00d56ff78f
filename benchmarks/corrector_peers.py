"""The correctors that ours is measured beside, and how all of them are scored."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from symspellpy import SymSpell, Verbosity

from ondevice.red.posterior import TOKEN
from ondevice.runtime.casing import restore_case

Correct = Callable[[str], str]
Pairs = Sequence[tuple[str, str]]  # noisy and clean text, with equal numbers of words

SYMSPELL_WORDS = Path(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"))


def symspell() -> Correct:
    """Word by word, as its lookup_compound breaks many more. Numbers and names are spared."""
    speller = SymSpell(max_dictionary_edit_distance=2, prefix_length=7)
    speller.load_dictionary(SYMSPELL_WORDS, 0, 1, encoding="utf-8-sig")

    def word(match: re.Match[str]) -> str:
        typed, before = match[0], match.string[: match.start()].rstrip()
        if not typed.isalpha() or (typed[0].isupper() and before[-1:].isalpha()):
            return typed
        found = speller.lookup(typed.lower(), Verbosity.TOP, include_unknown=True)
        return restore_case(found[0].term, typed)

    return lambda text: TOKEN.sub(word, text)


@dataclass(frozen=True)
class Score:
    wrong: int
    fixed: float  # percent of wrong words made right
    broken: float  # percent of right words changed

    def __str__(self) -> str:
        return f"{self.fixed:.1f} / {self.broken:.2f}"


def score(correct: Correct, pairs: Pairs) -> Score:
    """Words are the runs between spaces, compared in lower case."""
    wrong = fixed = right = broken = 0
    for noisy, clean in pairs:
        columns = (text.lower().split() for text in (noisy, correct(noisy), clean))
        for typed, answer, meant in zip(*columns, strict=True):
            if typed == meant:
                right, broken = right + 1, broken + (answer != meant)
            else:
                wrong, fixed = wrong + 1, fixed + (answer == meant)
    return Score(wrong, 100 * fixed / max(wrong, 1), 100 * broken / max(right, 1))
