"""The judge's training texts: lines as people might type them, with what each word was meant to be.

Beside the mistakes that it should mend, they hold what it should leave alone: names, acronyms and
rare words that the lexicon lacks, and lines that are in no language that it knows.
"""

import itertools
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import OSA

from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.words import Word, split
from ondevice.data.red_noise import synthetic_typo
from ondevice.distillation.corpus import Corpus
from ondevice.distillation.misspelling import any_typo, human_typo
from ondevice.distillation.strangers import Strangers
from ondevice.projection.spec import WORD_LENGTH

FIRST_HALF, SECOND_HALF = "<first>", "<second>"  # of a word that was typed with a space in it
_RECORDED_SHARE = 0.6  # of a person's misspellings, where real ones are on record
# A list has each misspelling once, but in running text the nearer ones recur far more often.
_FURTHER_EDIT = 0.3
_UNKNOWN_SHARE = 0.22  # of lines, which get a word that is right but unknown
_UNCAPITALISED = 0.15  # of those words
_FOREIGN_SHARE, _LONE_SHARE = 0.1, 0.15
_REAL_FOREIGN_SHARE = 0.75  # of those foreign lines, if there is real text for them
# A short word with a capital inside a line is a name, and one letter off is most often another.
_NAME_RATE, _SHORT_NAME = 0.15, 7
_POSSESSIVE_RATE = 4  # Possessives are too rare to learn from at the usual rate of typos.
_CASES: tuple[Callable[[str], str], ...] = (str.lower, str.upper, str.capitalize, str)


@dataclass(frozen=True)
class _Style:
    share: float
    typo_rates: tuple[float, ...]
    lower_case: float  # this and the rest: the share of lines
    no_punctuation: float
    no_apostrophes: float
    wrong_spaces: float
    is_human: bool = True


_STYLES = (
    _Style(0.44, (0, 0.04, 0.08, 0.15, 0.3), 0.05, 0.15, 0.1, 0.15),  # writing with care
    _Style(0.34, (0, 0, 0.04, 0.1, 0.2), 0.6, 0.7, 0.6, 0.7),  # on a phone
    _Style(0.22, (0.1, 0.2, 0.3, 0.5), 0.6, 0.5, 0.1, 0, is_human=False),  # RED's synthetic noise
)


@dataclass(frozen=True)
class Typed:
    """`meant` has None for a word that is right, a name, two names and a space, or a half."""

    words: list[Word]
    meant: list[str | None]
    has_unknown: bool = False


Token = tuple[str, str | None]


def _typed(tokens: Sequence[Token], has_unknown: bool = False) -> Typed:
    words = [(split(text.encode()) or split(b"."))[0] for text, _ in tokens]
    return Typed(words, [meant for _, meant in tokens], has_unknown)


class Typist:
    def __init__(
        self,
        lexicon: Lexicon,
        corpus: Corpus,
        listed: Mapping[str, float],
        misspellings: Mapping[str, Sequence[str]],
        foreign: Sequence[str],
        seed: int,
    ) -> None:
        self.lexicon, self.has_dictionary, self._rng = lexicon, bool(listed), random.Random(seed)
        self._foreign = [words for line in foreign if (words := split(line.encode()))]
        letters = set(lexicon.alphabet)

        def is_plain(word: str) -> bool:
            return set(word.lower()) <= letters and len(word) <= WORD_LENGTH

        self._recorded: dict[str, dict[str, float]] = {}
        for word, typos in misspellings.items():
            for typo in typos if word in lexicon.ids and is_plain(word) else ():
                # A guess at a word that is further off than this would as often wreck a name.
                edits = OSA.distance(typo, word)
                if is_plain(typo) and 0 < edits <= min(3, (len(word) + 1) // 3):
                    weights = self._recorded.setdefault(word, {})
                    weights[typo] = weights.get(typo, 0) + _FURTHER_EDIT ** (edits - 1)
        self._keys = [key for key in lexicon.ids if is_plain(key)]
        shares = np.exp(lexicon.log_frequency[[lexicon.ids[key] for key in self._keys]] / 2)
        self._key_weights = list(itertools.accumulate(shares.tolist()))
        self._strangers = Strangers(
            lexicon, corpus, [*filter(is_plain, listed)], self._key, self._rng
        )

    def _key(self) -> str:
        return self._rng.choices(self._keys, cum_weights=self._key_weights)[0]

    def pairs(self, invented: int) -> list[tuple[str, str]]:
        """Misspellings with their words: a sample of those on record, and so many more."""
        keys = (self._key() for _ in range(invented))
        made = ((any_typo(key, self._rng, self.lexicon.alphabet), key) for key in keys)
        recorded = (
            (typo, word)
            for word, typos in self._recorded.items()
            for typo, weight in typos.items()
            if self._rng.random() < weight
        )
        return [(typo[:WORD_LENGTH], word) for typo, word in (*made, *recorded)]

    def _typo(self, key: str, is_human: bool) -> str:
        rng = self._rng
        typos = self._recorded.get(key, {}) if is_human else {}
        # A word with few misspellings on record has others too.
        if rng.random() < _RECORDED_SHARE * min(sum(typos.values()) / 3, 1):
            return rng.choices([*typos], [*typos.values()])[0]
        return (human_typo if is_human else synthetic_typo)(key, rng, self.lexicon.alphabet)

    def _misspelled(
        self, word: Word, is_first: bool, style: _Style, rate: float, apostrophes: bool
    ) -> Token:
        rng, name, text = self._rng, self.lexicon.name(word), word.text
        if name not in self.lexicon.ids:
            return text, None
        # People misspell long words more often than short ones.
        if self.lexicon.is_possessive(word):
            rate *= _POSSESSIVE_RATE
        if not is_first and text.istitle() and len(name) <= _SHORT_NAME:
            rate *= _NAME_RATE
        if rng.random() < (rate * min(len(name), 9) ** 1.5 / 9 if style.is_human else rate):
            typo = self._typo(name.removesuffix("'"), style.is_human)
            if self.lexicon.is_possessive(word):
                typo += "'s"
            elif word.has_apostrophe and apostrophes:
                at = len(text.replace("’", "'").rpartition("'")[2])
                typo = f"{typo[:-at]}'{typo[-at:]}"
            return typo.capitalize() if text[0].isupper() else typo, name
        if name.endswith("'") and not apostrophes:
            return text.replace("'", "").replace("’", ""), name
        return text, None

    def _respaced(self, tokens: list[Token]) -> list[Token]:
        """With one space lost or added, at the likeliest kinds of place."""
        rng, ids = self._rng, self.lexicon.ids
        keys = [text.lower() if not meant and text.lower() in ids else "" for text, meant in tokens]
        if rng.random() < 0.55:
            pairs = list(itertools.pairwise(keys))
            weights = [bool(a and b) / max(len(a + b), 5) ** 2 for a, b in pairs]
            if not any(weights):
                return tokens
            (at,) = rng.choices(range(len(pairs)), weights)
            run = tokens[at][0] + tokens[at + 1][0].lower()
            changed = [(run, " ".join(pairs[at]))]
            return tokens if run.lower() in ids else [*tokens[:at], *changed, *tokens[at + 2 :]]
        cuts = [
            (at, cut) for at, key in enumerate(keys) if len(key) > 3 for cut in range(1, len(key))
        ]
        if not cuts:
            return tokens

        def weight(at: int, cut: int) -> float:
            parts = keys[at][:cut], keys[at][cut:]
            is_compound = all(len(p) > 2 and ids.get(p, len(ids)) < len(ids) // 8 for p in parts)
            return 40 if is_compound else min(map(len, parts)) ** 0.5

        ((at, cut),) = rng.choices(cuts, [weight(*cut) for cut in cuts])
        halves = [(tokens[at][0][:cut], FIRST_HALF), (tokens[at][0][cut:], SECOND_HALF)]
        return [*tokens[:at], *halves, *tokens[at + 1 :]]

    def _real_foreign(self) -> list[str]:
        """Part of a line, as it is or as a hurried typist has it: no capitals, and no accents."""
        words, most = self._rng.choice(self._foreign), self._rng.choice([3, 5, 8, 30])
        first = self._rng.randint(0, max(len(words) - most, 0))
        is_hurried = self._rng.random() < 0.4
        return [word.key if is_hurried else word.text for word in words[first : first + most]]

    def type(self, line: list[Word]) -> Typed:
        rng, kind = self._rng, self._rng.random()
        if kind < _FOREIGN_SHARE * _REAL_FOREIGN_SHARE and self._foreign:
            return _typed([(text, None) for text in self._real_foreign()])
        if kind < _FOREIGN_SHARE and self.has_dictionary:
            return _typed([(text, None) for text in self._strangers.foreign(line)])
        if kind > 1 - _LONE_SHARE:
            if rng.random() < 0.1:
                return _typed([(self._strangers.word(rng.random() < 0.6), None)], has_unknown=True)
            key = self._key()
            return _typed([(self._typo(key, True), key) if rng.random() < 0.75 else (key, None)])
        (style,) = rng.choices(_STYLES, [style.share for style in _STYLES])
        if rng.random() < style.no_punctuation:
            line = [word for word in line if word.key.isalnum()] or line
        rate, apostrophes = rng.choice(style.typo_rates), rng.random() > style.no_apostrophes
        tokens = [
            self._misspelled(word, not at, style, rate, apostrophes) for at, word in enumerate(line)
        ]
        if has_unknown := style.is_human and rng.random() < _UNKNOWN_SHARE:
            at, unknown = self._strangers.for_line(line)
            # A phone's keyboard gives a capital to a sentence, but not to a name that it lacks.
            unknown = unknown.lower() if rng.random() < _UNCAPITALISED else unknown
            tokens[at] = (unknown + "'s" * (rng.random() < 0.012), None)
        if rng.random() < 0.35 * style.wrong_spaces:
            tokens = self._respaced(tokens)
        (case,) = rng.choices(_CASES, [style.lower_case, 0.02, 0.01, 1 - style.lower_case])
        # Now and then one word is shouted.
        cased = [(text.upper() if rng.random() < 0.004 else case(text), m) for text, m in tokens]
        return _typed(cased, has_unknown)
