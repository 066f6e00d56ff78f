"""The judge's training texts: lines as people might type them, with what each word was meant to be.

Beside the mistakes that it should mend, they hold what it should leave alone: names, acronyms and
rare words that the lexicon lacks, and lines that are in no language that it knows.
"""

import itertools
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import OSA

from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.words import Word, capitals, split
from ondevice.data.red_noise import synthetic_typo
from ondevice.distillation.corpus import Corpus
from ondevice.distillation.misspelling import VOWELS, any_typo, human_typo
from ondevice.projection.spec import WORD_LENGTH

FIRST_HALF, SECOND_HALF = "<first>", "<second>"  # of a word that was typed with a space in it
_RECORDED_SHARE = 0.6  # of a person's misspellings, where real ones are on record
_UNKNOWN_SHARE = 0.25  # of lines, which get a word that is right but unknown
_FOREIGN_SHARE, _LONE_SHARE = 0.07, 0.1
_FUNCTION_WORDS = 150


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
    _Style(0.47, (0, 0.03, 0.06, 0.12), 0.05, 0.15, 0.1, 0.15),  # writing with care
    _Style(0.38, (0, 0, 0.04, 0.1), 0.6, 0.7, 0.6, 0.7),  # on a phone
    _Style(0.15, (0.1, 0.2, 0.3, 0.5), 0.6, 0.5, 0.1, 0, is_human=False),  # RED's synthetic noise
)


@dataclass(frozen=True)
class Typed:
    """`meant` has None for a word that is right, a name, two names and a space, or a half."""

    words: list[Word]
    meant: list[str | None]
    has_unknown: bool = False


Token = tuple[str, str | None]


def _text(word: Word) -> str:
    return word.typed.decode("utf-8", "ignore")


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
        seed: int,
    ) -> None:
        self.lexicon, self.has_dictionary, self._rng = lexicon, bool(listed), random.Random(seed)
        letters = set(lexicon.alphabet)

        def is_plain(word: str) -> bool:
            return set(word.lower()) <= letters and len(word) <= WORD_LENGTH

        # A guess at a word that is further off than this would as often wreck a name.
        near = {
            word: [
                typo
                for typo in typos
                if is_plain(typo) and OSA.distance(typo, word) <= min(3, (len(word) + 1) // 3)
            ]
            for word, typos in misspellings.items()
            if word in lexicon.ids and is_plain(word)
        }
        self._recorded = {word: typos for word, typos in near.items() if typos}
        self._keys = [key for key in lexicon.ids if is_plain(key)]
        shares = np.exp(lexicon.log_frequency[[lexicon.ids[key] for key in self._keys]] / 3)
        self._key_weights = list(itertools.accumulate(shares.tolist()))
        self._vowels = [c for c in lexicon.alphabet if c in VOWELS][:5] or [*lexicon.alphabet]
        self._consonants = [c for c in lexicon.alphabet if c not in VOWELS] or self._vowels
        capitalised = (_text(form) for form in corpus.forms if _text(form).istitle())
        unknown = [
            w for w in (*listed, *capitalised) if is_plain(w) and w.lower() not in lexicon.ids
        ]
        self._names = [word for word in unknown if word.istitle()]
        self._rare = [word for word in unknown if word.islower()]

    def _key(self) -> str:
        return self._rng.choices(self._keys, cum_weights=self._key_weights)[0]

    def pairs(self, invented: int) -> list[tuple[str, str]]:
        """Misspellings with their words: all those on record, and so many more."""
        keys = (self._key() for _ in range(invented))
        made = ((any_typo(key, self._rng, self.lexicon.alphabet), key) for key in keys)
        recorded = ((typo, word) for word, typos in self._recorded.items() for typo in typos)
        return [(typo[:WORD_LENGTH], word) for typo, word in (*made, *recorded)]

    def _typo(self, key: str, is_human: bool) -> str:
        rng = self._rng
        if is_human and key in self._recorded and rng.random() < _RECORDED_SHARE:
            return rng.choice(self._recorded[key])
        return (human_typo if is_human else synthetic_typo)(key, rng, self.lexicon.alphabet)

    def _alien(self, key: str) -> str:
        """The word as another language might have it: a cognate, or nothing like it."""
        rng, change = self._rng, self._rng.choice([0.1, 0.3, 0.6, 0.9])
        letters = (
            rng.choice(self._vowels if c in VOWELS else self._consonants[:15])
            if rng.random() < change * (1 if c in VOWELS else 0.5)
            else c
            for c in key
        )
        ending = rng.choice(self._vowels) + rng.choice(["", *self._consonants[:4]])
        return "".join(letters) + ending[: rng.choice([0, 0, 1, 2]) * (len(key) > 3)]

    def _foreign(self, line: list[Word]) -> Typed:
        rng, tokens = self._rng, []
        for word in line[: rng.choice([3, 5, 8, 64])]:
            text = _text(word)
            if word.key.isalpha():
                kind = rng.random()
                key = word.key if len(word.key) < 4 or kind < 0.5 else self._key()
                if kind < 0.7 and len(key) < 4:  # Most such short words are some English word too.
                    parts = [rng.choice(self._consonants[:14]), rng.choice(self._vowels)]
                    key = "".join(rng.choice([parts, parts, parts[::-1]]))
                    key += rng.choice(["", rng.choice(self.lexicon.alphabet[:10])])
                elif kind < 0.93:
                    key = self._alien(key)
                text = key.capitalize() if text.istitle() else key
            tokens.append((text, None))
        return _typed(tokens)

    def _unknown(self, is_name: bool) -> str:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.12:
            acronym = "".join(rng.choices(self.lexicon.alphabet, k=rng.choice([2, 3, 3, 4, 4, 5])))
            return rng.choice([acronym.upper(), acronym.upper() + "s", acronym])
        if kind < 0.17:
            first = rng.choice([str.lower, str.title])(self._key()[: rng.choice([1, 3, 8])])
            return first + self._key()[:8].title()
        pool = self._names if is_name else self._rare
        word = rng.choice(pool) if pool and kind < 0.85 else self._alien(self._key())
        return word.title() if is_name else word

    def _add_unknown(self, line: list[Word]) -> tuple[int, str]:
        """A place where a name or a rare word could well stand, and one to put there."""
        ids = self.lexicon.ids
        open_class = [
            w.key.isalpha() and ids.get(self.lexicon.name(w), len(ids)) > _FUNCTION_WORDS
            for w in line
        ]
        named = [is_open and capitals(w)[0] for w, is_open in zip(line, open_class, strict=True)]
        weights = [
            0.05 + is_open + 4 * name for is_open, name in zip(open_class, named, strict=True)
        ]
        (at,) = self._rng.choices(range(len(line)), weights)
        return at, self._unknown(named[at] or self._rng.random() < 0.25)

    def _misspelled(self, word: Word, style: _Style, rate: float, apostrophes: bool) -> Token:
        rng, name, text = self._rng, self.lexicon.name(word), _text(word)
        if name not in self.lexicon.ids:
            return text, None
        # People misspell long words more often than short ones.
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

    def type(self, line: list[Word]) -> Typed:
        rng, kind = self._rng, self._rng.random()
        if kind < _FOREIGN_SHARE and self.has_dictionary:
            return self._foreign(line)
        if kind > 1 - _LONE_SHARE:
            if rng.random() < 0.1:
                return _typed([(self._unknown(rng.random() < 0.6), None)], has_unknown=True)
            key = self._key()
            return _typed([(self._typo(key, True), key) if rng.random() < 0.75 else (key, None)])
        (style,) = rng.choices(_STYLES, [style.share for style in _STYLES])
        if rng.random() < style.no_punctuation:
            line = [word for word in line if word.key.isalnum()] or line
        rate, apostrophes = rng.choice(style.typo_rates), rng.random() > style.no_apostrophes
        tokens = [self._misspelled(word, style, rate, apostrophes) for word in line]
        if has_unknown := style.is_human and rng.random() < _UNKNOWN_SHARE:
            at, unknown = self._add_unknown(line)
            tokens[at] = (unknown + "'s" * (rng.random() < 0.04), None)
        if rng.random() < 0.35 * style.wrong_spaces:
            tokens = self._respaced(tokens)
        case = rng.choices(
            [str.lower, str.upper, str.capitalize, str],
            [style.lower_case, 0.02, 0.01, 1 - style.lower_case],
        )[0]
        # Now and then one word is shouted.
        cased = [(text.upper() if rng.random() < 0.004 else case(text), m) for text, m in tokens]
        return _typed(cased, has_unknown)
