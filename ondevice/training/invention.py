"""Texts that training makes up from the rows: variants of them, and negatives, of no class."""

import functools
import itertools
import random
import re
import string
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from importlib import resources
from typing import TypeVar

from ondevice.data.examples import Example
from ondevice.data.noise.augmentation import excerpt
from ondevice.data.word_edits import WORD

_Item = TypeVar("_Item")

VOCABULARY = 10_000  # words
_FUNCTION_WORDS = 100  # the commonest of a language
_LONGEST = 32  # words of a row that one invented text draws on
_PUNCTUATION = ".,?!:;\"'()"
_ENGLISH_SHARE = 0.5  # of the rows' words

# Of the negatives. The rest are rows whose content words have been replaced.
_GIBBERISH, _WORD_SALAD = 0.3, 0.35
_WORDLESS = 0.3  # of the gibberish
_EMOJI = range(0x1F300, 0x1F650)
# Cyrillic, Arabic, Devanagari, kana, Han and Hangul
_SCRIPTS = (
    range(0x430, 0x450),
    range(0x627, 0x64B),
    range(0x905, 0x93A),
    range(0x3041, 0x3097),
    range(0x4E00, 0x6000),
    range(0xAC00, 0xB800),
)
# Of the variants: those that join two rows, and those whose words are then changed.
_SPLICED, _REWORDED = 0.8, 0.25
# Of a reworded variant's words, and then of its content words.
_DROPPED, _SWAPPED = 0.12, 0.35

_CATCH_ALL = re.compile(
    r"(others?|none|unknown|misc|miscellaneous|neutral|oos|ood|out ?of ?(scope|domain)|off ?topic"
    r"|(default |nlu )?fallback( intent)?|irrelevant|unrelated|no intent|ham"
    r"|(very )?(positive|negative)|pos|neg)"
)
# Names are matched without their signs, so "-1.0" is "1 0".
_VERDICT = re.compile(r"true|false|yes|no|good|bad|(label )?[0-5]( 0)?( stars?)?")


def covers_all_text(classes: Collection[str]) -> bool:
    """Whether the names say that any text has a class: a catch-all, sentiment, or a rating."""
    names = {re.sub(r"[\W_]+", " ", name).strip().lower() for name in classes}
    opposed = any(f"{no} {name}" in names for name in names for no in ("not", "non"))
    return (
        any(map(_CATCH_ALL.fullmatch, names))
        or all(map(_VERDICT.fullmatch, names))
        or (opposed and len(names) == 2)
    )


@functools.cache
def english_words() -> tuple[str, ...]:
    """The `VOCABULARY` commonest words of everyday English, commonest first."""
    path = resources.files("ondevice") / "assets" / "english-words.txt"
    return tuple(path.read_text("utf-8").split())


def _bare(word: str) -> str:
    return word.strip(_PUNCTUATION)


def _strange_alphabets(texts: Sequence[str]) -> list[Sequence[str]]:
    """Characters that say nothing here, unless "?" is a row or an emoji tells a class."""
    used = set("".join(texts))
    alone = set("".join(text for text in texts if not any(map(str.isalpha, text))))
    signs = [sign for sign in string.punctuation + ".?!" * 8 if sign not in alone]
    emoji = [sign for sign in map(chr, _EMOJI) if sign not in used]
    scripts = [[*map(chr, script)] for script in _SCRIPTS]
    unused = [letters for letters in scripts if used.isdisjoint(letters)]
    return [alphabet or " " for alphabet in (*[signs] * 4, *[emoji] * 3, *unused)]


class Inventor:
    """Each call goes on in the random stream of `seed`."""

    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        self._rng = random.Random(f"invention {seed}")
        self._rows = [example.text.lower().split() or [""] for example in examples]
        labels_with: dict[str, set[str]] = defaultdict(set)
        for words, (_, label) in zip(self._rows, examples, strict=True):
            for word in words:
                labels_with[_bare(word)].add(label)
        every = [_bare(word) for words in self._rows for word in words]
        english = set(english_words())
        self.is_english = sum(word in english for word in every) >= _ENGLISH_SHARE * len(every)
        self._spellings = [word for word in labels_with if WORD.fullmatch(word)] or ["abc"]
        self.letters = "".join(self._spellings)
        if self.is_english:
            self._function_words = set(english_words()[:_FUNCTION_WORDS])
        else:  # In any language, a word that many classes use says little about each.
            many = max(2, len({label for _, label in examples}) // 4)
            self._function_words = {w for w, labels in labels_with.items() if len(labels) > many}
        self.content_words = [w for w in labels_with if w and w not in self._function_words]
        self._used = labels_with.keys()
        self._strange = _strange_alphabets([text.lower() for text, _ in examples])

    def _words(self, row: int) -> list[str]:
        return excerpt(self._rows[row], _LONGEST, 0, self._rng).split() or [""]

    def _gibberish(self) -> str:
        """Random letters or digits; or signs alone, another script, or nothing at all."""
        rng = self._rng
        if rng.random() < _WORDLESS:
            letters = rng.choice(self._strange)
            lengths = rng.choices(range(5), k=rng.choice([1, 1, 2, 4]))
        else:
            letters = rng.choice([self.letters, string.ascii_lowercase, "asdfghjkl", string.digits])
            lengths = rng.choices(range(2, 11), k=rng.choice([1, 1, 1, 2, 3, 4, 6]))
        return " ".join("".join(rng.choices(letters, k=length)) for length in lengths)

    def _unknown_word(self, vocabulary: Sequence[str]) -> str:
        """One that no row has. Without a vocabulary it is pieced together from the rows' words."""
        rng = self._rng
        for _ in range(3):
            if vocabulary:
                word = vocabulary[int(rng.random() ** 2 * len(vocabulary))]
            else:
                parts = rng.choices(self._spellings, k=3)
                word = parts[0][:2] + parts[1][1:4] + parts[2][-2:]
            if word not in self._used:
                break
        return word

    def negatives(self, count: int, vocabulary: Sequence[str], gibberish: bool = True) -> list[str]:
        """`vocabulary` has the words of the rows' language, commonest first, if they are known."""
        rng, found = self._rng, []
        common = vocabulary or english_words()
        zipf = list(itertools.accumulate(1 / (rank + 3) for rank in range(len(common))))
        rare = vocabulary[_FUNCTION_WORDS:]
        for _ in range(count):
            kind = rng.uniform(0 if gibberish else _GIBBERISH, 1)
            words = self._words(rng.randrange(len(self._rows)))
            kept = [_bare(word) in self._function_words for word in words]
            if kind < _GIBBERISH:
                found.append(self._gibberish())
            elif kind < _GIBBERISH + _WORD_SALAD or all(kept):
                found.append(" ".join(rng.choices(common, cum_weights=zipf, k=len(words) + 1)))
            else:
                pairs = zip(words, kept, strict=True)
                found.append(" ".join(w if keep else self._unknown_word(rare) for w, keep in pairs))
        return found

    def phrases(self, count: int, words: Sequence[str]) -> list[str]:
        """By turns, gibberish and runs of a few of `words`, whose first are the commonest."""
        rng = self._rng

        def phrase() -> str:
            places = (int(rng.random() ** 3 * len(words)) for _ in range(rng.randint(1, 5)))
            return " ".join(words[place] for place in places)

        return [self._gibberish() if i % 2 else phrase() for i in range(count)]

    def _spliced(self, start: list[str], end: list[str]) -> list[str]:
        """Two texts joined at a word that they share, or with a phrase of one in the other."""
        rng = self._rng
        shared = [
            (i, j) for i, a in enumerate(start) for j, b in enumerate(end) if a == b and i + j
        ]
        kind, i, j = rng.random(), rng.randrange(len(start)), rng.randrange(len(end))
        if shared and kind < 0.5:
            i, j = rng.choice(shared)
            return start[:i] + end[j:]
        if kind < 0.75:
            return start[:i] + end[j : j + rng.randint(1, 3)] + start[i + rng.randint(0, 3) :]
        return start[i : i + rng.randint(2, 5)] + end[j : j + rng.randint(1, 4)]

    def _reworded(self, words: list[str], like_words: Mapping[str, Sequence[str]]) -> list[str]:
        rng, found = self._rng, []
        for word in words:
            if rng.random() >= _DROPPED:
                like = like_words.get(_bare(word))
                found.append(self._early(like) if like and rng.random() < _SWAPPED else word)
        return found or words

    def _early(self, choices: Sequence[_Item]) -> _Item:
        """One of them, more often from near the start."""
        return choices[int(self._rng.random() ** 1.5 * len(choices))]

    def variants(
        self,
        count: int,
        like_rows: Sequence[Sequence[int]],
        like_words: Mapping[str, Sequence[str]],
    ) -> dict[str, tuple[int, int]]:
        """Up to `count` texts near the rows, with the two rows that each draws on.

        Rows that are alike are often of different classes, so their splices show where one class
        ends. `like_rows` is for each row and `like_words` for `content_words`, the likest first.
        """
        rng, found = self._rng, {}
        order = rng.sample(range(len(self._rows)), len(self._rows))
        for row in itertools.islice(itertools.cycle(order), count):
            words, other = self._words(row), row
            if like_rows[row] and rng.random() < _SPLICED:
                other = self._early(like_rows[row])
                words = self._spliced(words, self._words(other))
            if other == row or rng.random() < _REWORDED:
                words = self._reworded(words, like_words)
            found[" ".join(words)] = row, other
        return found
