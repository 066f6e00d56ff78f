"""Words that are right although the vocabulary lacks them, from which the judge learns restraint.

They are real names and rare words, and invented ones of the kinds that people coin.
"""

import random
from collections import Counter
from collections.abc import Callable, Sequence

from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.words import Word
from ondevice.distillation.corpus import Corpus
from ondevice.distillation.misspelling import VOWELS, human_typo

_FUNCTION_WORDS, _FAMILIAR_WORDS = 150, 4000  # the commonest of the vocabulary
_AFFIXES = 8


def _commonest_affixes(keys: Sequence[str]) -> tuple[list[str], list[str]]:
    """The beginnings and the endings that most often make one word of another."""
    stems = {key for key in keys if len(key) > 3}
    prefixes = Counter(key[:n] for key in keys for n in (2, 3, 4) if key[n:] in stems)
    suffixes = Counter(key[-n:] for key in keys for n in (1, 2, 3, 4) if key[:-n] in stems)
    first, last = ([affix for affix, _ in c.most_common(_AFFIXES)] for c in (prefixes, suffixes))
    return first or [""], last or [""]


class Strangers:
    """`key` draws a word of the vocabulary."""

    def __init__(
        self,
        lexicon: Lexicon,
        corpus: Corpus,
        listed: Sequence[str],
        key: Callable[[], str],
        rng: random.Random,
    ) -> None:
        self._lexicon, self._key, self._rng = lexicon, key, rng
        self._vowels = [c for c in lexicon.alphabet if c in VOWELS][:5] or [*lexicon.alphabet]
        self._consonants = [c for c in lexicon.alphabet if c not in VOWELS] or self._vowels
        self._prefixes, self._suffixes = _commonest_affixes(lexicon.keys)
        named = [corpus.forms[index].text for index in corpus.names()]
        self._is_name, ids = set(named).__contains__, lexicon.ids
        unknown = [word for word in (*listed, *named) if word.lower() not in ids]
        self._names = [word for word in unknown if word.istitle()]
        self._rare = [word for word in unknown if word.islower()]
        self._known_names = [w.lower() for w in named if ids.get(w.lower(), 0) > _FAMILIAR_WORDS]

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

    def foreign(self, line: list[Word]) -> list[str]:
        """The start of the line in a language that does not exist."""
        rng, texts = self._rng, []
        for word in line[: rng.choice([3, 5, 8, 64])]:
            text = word.text
            if word.key.isalpha():
                kind = rng.random()
                key = word.key if len(word.key) < 4 or kind < 0.5 else self._key()
                if kind < 0.7 and len(key) < 4:  # Most such short words are some known word too.
                    parts = [rng.choice(self._consonants[:14]), rng.choice(self._vowels)]
                    key = "".join(rng.choice([parts, parts, parts[::-1]]))
                    key += rng.choice(["", rng.choice(self._lexicon.alphabet[:10])])
                elif kind < 0.93:
                    key = self._alien(key)
                text = key.capitalize() if text.istitle() else key
            texts.append(text)
        return texts

    def _acronym(self) -> str:
        rng = self._rng
        letters = "".join(rng.choices(self._lexicon.alphabet, k=rng.choice([1, 2, 3, 3, 4, 4, 5])))
        return rng.choice([letters.upper(), letters.upper() + "s", letters])

    def _camel_case(self) -> str:
        case = self._rng.choice([str.lower, str.title])
        return case(self._key()[: self._rng.choice([1, 3, 8])]) + self._key()[:8].title()

    def _shortened(self) -> str:
        """Cut short, as in "convo" and "args", or without its vowels, as in "tmrw"."""
        rng, key = self._rng, max(self._key(), self._key(), key=len)
        if rng.random() < 0.25:
            return key[0] + "".join(c for c in key[1:] if c not in VOWELS)[:4]
        return key[: rng.choice([3, 4, 4, 5])] + rng.choice(
            ["", "", self._suffixes[0], *self._vowels[:4]]
        )

    def _derived(self) -> str:
        rng, stem = self._rng, self._key()
        if rng.random() < 0.6:
            return rng.choice(self._prefixes) + stem
        return rng.choice(self._rare or [stem]) + self._suffixes[0]

    def _compound(self) -> str:
        """As in "fitbit" and "filepath". A lost space is more often beside a function word."""
        keys = self._lexicon.keys[_FUNCTION_WORDS:_FAMILIAR_WORDS] or self._lexicon.keys
        return "".join(min(self._rng.choices(keys, k=2), key=len) for _ in range(2))

    def _respelled_name(self) -> str:
        """Eric and Erik are both right."""
        name = self._rng.choice(self._known_names or [self._key()])
        return human_typo(name, self._rng, self._lexicon.alphabet)

    def word(self, is_name: bool) -> str:
        rng, pool = self._rng, self._names if is_name else self._rare
        if rng.random() < 0.17:
            return rng.choice([self._acronym] * 3 + [self._camel_case])()
        kind = rng.random()
        if kind < 0.15 or not pool:
            word = self._alien(self._key())
        elif kind < 0.25:
            word = self._respelled_name() if is_name else self._derived()
        elif kind < 0.33:
            word = self._compound()
        elif kind < 0.5 and not is_name:
            word = self._shortened()
        else:
            word = rng.choice(pool)
        return word.title() if is_name else word

    def for_line(self, line: list[Word]) -> tuple[int, str]:
        """A place where a name or a rare word could well stand, and one to put there."""
        ids, name = self._lexicon.ids, self._lexicon.name
        weights = [
            0.05
            + (word.key.isalpha() and ids.get(name(word), len(ids)) > _FUNCTION_WORDS)
            + 4 * self._is_name(word.text)
            for word in line
        ]
        (at,) = self._rng.choices(range(len(line)), weights)
        return at, self.word(self._is_name(line[at].text) or self._rng.random() < 0.25)
