"""The correctors that ours is measured beside, and how all of them are scored."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from symspellpy import SymSpell, Verbosity

from ondevice.red.posterior import TOKEN
from ondevice.text.casing import restore_case

Correct = Callable[[str], str]
Pairs = Sequence[tuple[str, str]]  # noisy and clean text, with equal numbers of words
Counts = NDArray[np.int64]  # a row for each text: its wrong, fixed, right and broken words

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

    @classmethod
    def of(cls, counts: Counts) -> "Score":
        wrong, fixed, right, broken = counts.sum(0).tolist()
        return cls(wrong, 100 * fixed / max(wrong, 1), 100 * broken / max(right, 1))

    def __str__(self) -> str:
        return f"{self.fixed:.1f} / {self.broken:.2f}"


def count(correct: Correct, pairs: Pairs) -> Counts:
    """Words are the runs between spaces, compared in lower case."""
    rows = []
    for noisy, clean in pairs:
        typed, answer, meant = (text.lower().split() for text in (noisy, correct(noisy), clean))
        if len(answer) == len(meant):
            is_right = np.array(answer, object) == meant
        else:  # A word was split, or two were joined.
            is_right = np.zeros(len(meant), bool)
            for _, start, size in Levenshtein.opcodes(answer, meant).as_matching_blocks():
                is_right[start : start + size] = True
        wrong = np.array([a != b for a, b in zip(typed, meant, strict=True)], bool)
        rows.append([np.sum(x) for x in (wrong, wrong & is_right, ~wrong, ~wrong & ~is_right)])
    return np.array(rows, np.int64).reshape(-1, 4)


def score(correct: Correct, pairs: Pairs) -> Score:
    return Score.of(count(correct, pairs))


def fixed_lead(ours: Counts, theirs: Counts) -> str:
    """In points, with a 95% interval from drawing the same texts for both, 2,000 times."""
    table, rng = np.column_stack([ours[:, 1] - theirs[:, 1], ours[:, 0]]), np.random.default_rng(0)
    draws = (table[rng.integers(len(table), size=len(table))] for _ in range(2000))
    lead, *others = (100 * np.divide(*each.sum(0)) for each in (table, *draws))
    return "{:+.2f} ({:+.2f} to {:+.2f})".format(lead, *np.percentile(others, [2.5, 97.5]))
