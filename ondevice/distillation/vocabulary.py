"""Choosing a student's words from a corpus and from word lists."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ondevice.corrector import search
from ondevice.corrector.lexicon import FILTER_BITS_PER_WORD, FREQUENCY_STEP, MAX_ALPHABET, Lexicon
from ondevice.corrector.words import Word, split
from ondevice.distillation.corpus import Corpus
from ondevice.errors import OndeviceError
from ondevice.text.casing import fold_case

_MIN_WORDS = 20
_TYPO_RATIO = 15
_LIST_SHARE = 0.4  # of a word's frequency, against the corpus
_ADAPTED_SHARE = 0.4  # of a word's frequency, against the corrector that is adapted
_RAREST = 2e-8


@functools.cache
def _offensive() -> re.Pattern[str]:
    lines = Path(__file__).with_name("never_suggest.txt").read_text("utf-8").splitlines()
    entries = [entry for line in lines if not line.startswith("#") for entry in line.split()]
    endings = {"*": ".*", "!": ""}
    plain = "(?:s|es|ed|ing|er|ers|y)?"
    return re.compile("|".join(e.rstrip("*!") + endings.get(e[-1], plain) for e in entries))


def is_offensive(key: str) -> bool:
    return _offensive().fullmatch(key) is not None


def _spelling(word: Word) -> str:
    return fold_case(word.typed.decode("utf-8", "ignore"))


class _Tally:
    """The counts of keys, and of each key's spellings, in a corpus and in word lists."""

    def __init__(self, corpus: Corpus, listed: Mapping[str, float]) -> None:
        self.counts: Counter[str] = Counter()
        self.listed: dict[str, float] = defaultdict(float)
        self._spellings: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for form, count in zip(corpus.forms, corpus.form_counts().tolist(), strict=True):
            if self._note(form, count):
                self.counts[form.key] += count
        for entry, weight in listed.items():
            for word in split(entry.encode()):
                if self._note(word, 0.5):
                    self.listed[word.key] += weight
        self._entries = set(map(fold_case, listed))
        self._texts = corpus.text_counts()

    def _note(self, word: Word, weight: float) -> bool:
        spelling = _spelling(word)
        whole = len(spelling.replace("'", "")) == len(word.key)
        if usable := word.key.isalpha() and whole:
            self._spellings[word.key][spelling] += weight
        return usable

    def spelling(self, key: str) -> str:
        """A listed spelling if there is one ("mothers", not "mother's"), then the commonest."""
        counts = self._spellings[key]
        return max(counts, key=lambda spelling: (spelling in self._entries, counts[spelling]))

    def unlisted(self, floor: int, trusted: Collection[str]) -> list[str]:
        """Corpus words on no list that reach the floor and do not look like a common typo."""
        common = [key for key, count in self.counts.most_common() if count >= _TYPO_RATIO]
        admitted = []
        for key, count in self.counts.items():
            if self._texts[key] < floor or key in self.listed or key in trusted:
                continue
            # With no list to say what is a word, a short one is always near a commoner one.
            doubtful = bool(self.listed or trusted) or len(key) > 5
            near = process.extract(key, common, scorer=OSA.distance, score_cutoff=1, limit=None)
            if not (doubtful and any(self.counts[w] >= _TYPO_RATIO * count for w, _, _ in near)):
                admitted.append(key)
        return admitted

    def frequencies(self, keys: list[str]) -> dict[str, float]:
        in_corpus, in_lists = max(self.counts.total(), 1), sum(self.listed.values())
        share = _LIST_SHARE if in_lists else 0
        return {
            key: (1 - share) * self.counts[key] / in_corpus
            + share * self.listed.get(key, 0) / (in_lists or 1)
            for key in keys
        }


def _finish(lexicon: Lexicon, entries: Mapping[str, float], rare: list[str]) -> Lexicon:
    spellings = sorted(entries, key=lambda spelling: (-entries[spelling], spelling))
    frequencies = np.maximum([entries[spelling] for spelling in spellings], _RAREST)
    rarity = np.rint(-np.log(frequencies) / FREQUENCY_STEP).astype(np.uint8)
    lexicon = Lexicon(lexicon.alphabet, tuple(spellings), rarity, lexicon.filter)
    # A rare word can be crowded out of its own shortlist. It must still count as a word.
    found = search.shortlist(lexicon, lexicon.letters) == np.arange(len(spellings))[:, None]
    return lexicon.recognizing([*rare, *(lexicon.keys[i] for i in np.flatnonzero(~found.any(1)))])


def build(
    corpus: Corpus, listed: Mapping[str, float], size: int, floor: int, known: Collection[str] = ()
) -> Lexicon:
    """The `size` commonest words can be suggested. The rest, and `known`, are recognized."""
    tally = _Tally(corpus, listed)
    letters: Counter[str] = Counter()
    for key in tally.counts:
        letters.update(key)
    common = letters.most_common(MAX_ALPHABET)
    alphabet = "".join(letter for letter, count in common if count >= 2e-4 * letters.total())
    keys = [key for key in [*tally.listed, *tally.unlisted(floor, ())] if set(key) <= set(alphabet)]
    frequencies = tally.frequencies(keys)
    ranked = sorted(keys, key=lambda key: (-frequencies[key], len(key), key))
    chosen = [key for key in ranked if not is_offensive(key)][:size]
    if len(chosen) < _MIN_WORDS:
        raise OndeviceError(
            f"Only {len(chosen)} words occur in at least {floor} different lines, and a corrector "
            f"needs {_MIN_WORDS}. Give more text, a word list (--words) or a lower --min-count."
        )
    spelled = (word for word in known if set(word) <= set(alphabet))
    rare = sorted({*keys, *spelled, *filter(is_offensive, tally.counts)} - set(chosen))
    empty = np.zeros((len(rare) + 1000) * FILTER_BITS_PER_WORD // 8, np.uint8)
    entries = {tally.spelling(key): frequencies[key] for key in chosen}
    return _finish(Lexicon(alphabet, (), np.empty(0, np.uint8), empty), entries, rare)


def extend(old: Lexicon, corpus: Corpus, listed: Mapping[str, float], floor: int) -> Lexicon:
    """Adds every listed word and the corpus's own, and moves frequencies towards the corpus."""
    tally = _Tally(corpus, listed)
    keys = [*(k for k in tally.listed if k not in old.ids), *tally.unlisted(floor, old.ids)]
    keys = [key for key in keys if set(key) <= set(old.alphabet)]
    new = [key for key in keys if not is_offensive(key)]
    total = max(tally.counts.total(), 1)
    # A small corpus says little about frequencies.
    share = _ADAPTED_SHARE * total / (total + 5000)
    entries = {
        spelling: (1 - share) * float(frequency) + share * tally.counts[key] / total
        for spelling, key, frequency in zip(
            old.spellings, old.keys, np.exp(old.log_frequency), strict=True
        )
    }
    entries |= {tally.spelling(key): max(share * tally.counts[key] / total, 2e-5) for key in new}
    return _finish(old, entries, [key for key in keys if is_offensive(key)])
