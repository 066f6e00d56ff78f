"""Choosing a student's words from a corpus and from word lists."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ondevice.corrector.lexicon import FILTER_BITS_PER_WORD, FREQUENCY_STEP, MAX_ALPHABET, Lexicon
from ondevice.corrector.words import Word, split
from ondevice.distillation.corpus import Corpus
from ondevice.distillation.names import ordinary_words
from ondevice.errors import OndeviceError
from ondevice.text.casing import fold_case

_MIN_WORDS = 20
_TYPO_RATIO, _LONG_TYPO_RATIO = 15, 3
_LIST_SHARE = 0.4  # of a word's frequency, against the corpus
_ADAPTED_SHARE = 0.4  # of a word's frequency, against the corrector that is adapted
_CONTRACTION_SHARE = 0.005  # of texts
_RAREST = 2e-8


@functools.cache
def _offensive() -> re.Pattern[str]:
    lines = Path(__file__).with_name("never_suggest.txt").read_text("utf-8").splitlines()
    entries = [entry for line in lines if not line.startswith("#") for entry in line.split()]
    endings = {"*": ".*", "!": ""}
    plain = "(?:s|es|ed|ing|er|ers|y)?"
    return re.compile("|".join(e.rstrip("*!") + endings.get(e[-1], plain) for e in entries))


def is_offensive(name: str) -> bool:
    return _offensive().fullmatch(name.removesuffix("'")) is not None


class _Tally:
    """The counts of names, and of each name's spellings, in a corpus and in word lists."""

    def __init__(
        self, corpus: Corpus, listed: Mapping[str, float], floor: int, apostrophes: bool = True
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.listed: dict[str, float] = defaultdict(float)
        self._spellings: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._entries, self._floor = set(map(fold_case, listed)), floor

        def name(word: Word) -> str:
            return word.key + "'" * (apostrophes and word.has_apostrophe)

        names = [*map(name, corpus.forms)]
        self._ordinary = ordinary_words(corpus.texts, floor)
        self._texts, self._total = corpus.text_counts(names), len(corpus.texts)
        self._numbers = {named: number for number, named in enumerate(dict.fromkeys(names))}
        numbers = np.array([self._numbers[named] for named in names], np.int64)[corpus.tokens]
        self._pairs = np.sort(numbers[:-1] * len(self._numbers) + numbers[1:])
        for form, named, count in zip(
            corpus.forms, names, corpus.form_counts().tolist(), strict=True
        ):
            if apostrophes and form.ends_like_possessive and not self._is_contraction(form.key):
                continue
            if self._note(form, named, count):
                self.counts[named] += count
        for entry, weight in listed.items():
            for word in split(entry.encode()):
                is_possessive = apostrophes and word.ends_like_possessive
                if not is_possessive and self._note(word, name(word), 0.5):
                    self.listed[name(word)] += weight

    def _is_contraction(self, key: str) -> bool:
        """ "It's" and "today's" are words in themselves, but "friend's" is a stem and an ending."""
        # "Its" is common in formal text, but no possessive is as common as "it's".
        rival = min(3 * self._texts.get(key, 0), _CONTRACTION_SHARE * self._total)
        return self._texts[f"{key}'"] >= max(4 * self._floor, rival)

    def _note(self, word: Word, name: str, weight: float) -> bool:
        spelling = fold_case(word.text)
        whole = len(spelling.replace("'", "")) == len(word.key)
        if usable := word.key.isalpha() and whole:
            self._spellings[name][spelling] += weight
        return usable

    def spelling(self, name: str) -> str:
        """A listed spelling if there is one, then the commonest."""
        counts = self._spellings[name]
        return max(counts, key=lambda spelling: (spelling in self._entries, counts[spelling]))

    def _runs_together(self, name: str) -> bool:
        """Whether the corpus far more often has it as two words, as with "thankyou"."""
        halves = (
            [self._numbers.get(half, -1) for half in (name[:at], name[at:])]
            for at in range(1, len(name))
        )
        codes = [
            first * len(self._numbers) + second
            for first, second in halves
            if min(first, second) >= 0
        ]
        counts = np.searchsorted(self._pairs, codes, "right") - np.searchsorted(self._pairs, codes)
        return bool((counts >= _LONG_TYPO_RATIO * self.counts[name]).any())

    def unlisted(self, trusted: Collection[str]) -> list[str]:
        """Corpus words on no list that reach the floor and look like no name and no mistake."""
        common = [name for name, count in self.counts.items() if count >= _TYPO_RATIO]
        has_list = bool(self.listed or trusted)

        def is_mistake(name: str, count: int) -> bool:
            if name.endswith("'"):
                return self.counts[name[:-1]] >= _TYPO_RATIO * count
            if (
                f"{name}'" in trusted
                or self.counts[f"{name}'"] > count
                or self._runs_together(name)
            ):
                return True
            if not has_list and len(name) <= 5:  # It is sure to be near some commoner word.
                return False
            # Some longer words are misspelled in two places, and nearly as often as not.
            ratio = _LONG_TYPO_RATIO if has_list and len(name) > 4 else _TYPO_RATIO
            edits = 2 if has_list and len(name) > 6 else 1
            near = process.extract(
                name, common, scorer=OSA.distance, score_cutoff=edits, limit=None
            )
            return any(self.counts[other] >= ratio * count for other, _, _ in near)

        return [
            name
            for name, count in self.counts.items()
            if self._texts[name] >= self._floor
            # "Where's" often has a capital after a quotation mark, but its stem is no secret.
            and (name.removesuffix("'") in self._ordinary or name.removesuffix("s'") in self.listed)
            and not (name in self.listed or name in trusted or is_mistake(name, count))
        ]

    def frequencies(self, names: list[str]) -> dict[str, float]:
        in_corpus, in_lists = max(self.counts.total(), 1), sum(self.listed.values())
        share = _LIST_SHARE if in_lists else 0
        return {
            name: (1 - share) * self.counts[name] / in_corpus
            + share * self.listed.get(name, 0) / (in_lists or 1)
            for name in names
        }


def _finish(lexicon: Lexicon, entries: Mapping[str, float], rare: list[str]) -> Lexicon:
    spellings = sorted(entries, key=lambda spelling: (-entries[spelling], spelling))
    frequencies = np.maximum([entries[spelling] for spelling in spellings], _RAREST)
    rarity = np.rint(-np.log(frequencies) / FREQUENCY_STEP).astype(np.uint8)
    return replace(lexicon, spellings=tuple(spellings), rarity=rarity).recognizing(rare)


def build(
    corpus: Corpus,
    listed: Mapping[str, float],
    size: int,
    floor: int,
    known: Collection[str] = (),
    room: int = 0,
) -> Lexicon:
    """The `size` commonest words can be suggested. The rest, and `known`, are recognized.

    The filter has `room` for so many more.
    """
    tally = _Tally(corpus, listed, floor)
    letters: Counter[str] = Counter()
    for name in tally.counts:
        letters.update(name.removesuffix("'"))
    common = letters.most_common(MAX_ALPHABET)
    alphabet = "".join(letter for letter, count in common if count >= 2e-4 * letters.total())
    allowed = set(f"{alphabet}'")
    names = [name for name in [*tally.listed, *tally.unlisted(())] if set(name) <= allowed]
    frequencies = tally.frequencies(names)
    ranked = sorted(names, key=lambda name: (-frequencies[name], len(name), name))
    chosen = [name for name in ranked if not is_offensive(name)][:size]
    if len(chosen) < _MIN_WORDS:
        raise OndeviceError(
            f"Only {len(chosen)} words occur in lower case in at least {floor} different lines, "
            f"and a corrector needs {_MIN_WORDS}. Give more text, a word list (--words) or a lower "
            "--min-count."
        )
    spelled = (word for word in known if set(word) <= allowed)
    rare = sorted({*names, *spelled, *filter(is_offensive, tally.counts)} - set(chosen))
    empty = np.zeros((len(rare) + room + 1000) * FILTER_BITS_PER_WORD // 8, np.uint8)
    entries = {tally.spelling(name): frequencies[name] for name in chosen}
    return _finish(Lexicon(alphabet, (), np.empty(0, np.uint8), empty), entries, rare)


def extend(old: Lexicon, corpus: Corpus, listed: Mapping[str, float], floor: int) -> Lexicon:
    """Adds every listed word and the corpus's own, and moves frequencies towards the corpus."""
    tally = _Tally(corpus, listed, floor, old.apostrophes)
    names = [*(name for name in tally.listed if name not in old.ids), *tally.unlisted(old.ids)]
    names = [name for name in names if set(name) <= set(f"{old.alphabet}'")]
    new = [name for name in names if not is_offensive(name)]
    total = max(tally.counts.total(), 1)
    # A small corpus says little about frequencies.
    share = _ADAPTED_SHARE * total / (total + 5000)
    entries = {
        spelling: (1 - share) * float(frequency) + share * tally.counts[name] / total
        for spelling, name, frequency in zip(
            old.spellings, old.ids, np.exp(old.log_frequency), strict=True
        )
    }
    entries |= {tally.spelling(n): max(share * tally.counts[n] / total, 2e-5) for n in new}
    return _finish(old, entries, [name for name in names if is_offensive(name)])
