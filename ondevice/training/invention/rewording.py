"""Texts made of the rows' own words: variants of their classes, and near misses."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from ondevice.data.english import english_words
from ondevice.data.noise.augmentation import excerpt
from ondevice.data.word_edits import WORD
from ondevice.training.invention.segments import joined
from ondevice.training.invention.wordings import expand

_Item = TypeVar("_Item")
Sourced = dict[str, tuple[int, int]]  # texts, each with the two examples that it draws on

FUNCTION_WORDS = 100  # the commonest of a language
_IDEOGRAPHS = range(0x4E00, 0x9FA6)
_LONGEST = 32  # words of a row that one invented text draws on
_PUNCTUATION = ".,?!:;\"'()。、，？！"
# Of the variants: those in a frame, those that join two rows, and those whose words then change.
_FRAMED, _SPLICED, _REWORDED = 0.3, 0.5, 0.8
# Of a reworded variant's words, and then of its content words.
_DROPPED, _SWAPPED = 0.08, 0.4


def _bare(word: str) -> str:
    return word.strip(_PUNCTUATION)


class Rewording:
    """`rows` are in words, and come up by their `weights`. Each call goes on in `rng`."""

    def __init__(
        self,
        rows: Sequence[list[str]],
        labels: Sequence[str],
        weights: Iterable[float],
        are_english: Sequence[bool],
        rng: random.Random,
    ) -> None:
        self._rng, self._weights = rng, list(weights)
        self._rows = [words or [""] for words in rows]
        labels_with: dict[str, set[str]] = defaultdict(set)
        for words, label in zip(self._rows, labels, strict=True):
            for word in words:
                labels_with[_bare(word)].add(label)
        self._used = labels_with.keys()
        self._spellings = [word for word in labels_with if WORD.fullmatch(word)]
        self.letters = "".join(self._spellings) or "abc"
        self.function_words = list(english_words()[:FUNCTION_WORDS]) * any(are_english)
        if not all(are_english):  # In any language, a word that many classes use says little.
            many = max(2, len(set(labels)) // 4)
            self.function_words += [w for w, labels in labels_with.items() if len(labels) > many]
        self._is_idle = set(self.function_words).__contains__
        self.content_words = [word for word in labels_with if word and not self._is_idle(word)]

    def _words(self, row: int) -> list[str]:
        return excerpt(self._rows[row], _LONGEST, self._rng).split() or [""]

    def _turns(self, count: int) -> list[int]:
        rows = range(len(self._rows))
        return self._rng.choices(rows, self._weights, k=count)

    def _early(self, choices: Sequence[_Item]) -> _Item:
        """One of them, more often from near the start."""
        return choices[int(self._rng.random() ** 1.5 * len(choices))]

    def made_up_words(self, count: int) -> list[str]:
        """For a language whose words are not known. They are pieced together from the rows'."""
        parts = (self._rng.choices(self._spellings, k=3) for _ in range(count) if self._spellings)
        words = dict.fromkeys(a[:2] + b[1:4] + c[-2:] for a, b, c in parts)
        if any(ord(word[0]) in _IDEOGRAPHS for word in self._used if word):
            words |= dict.fromkeys(map(chr, self._rng.sample(_IDEOGRAPHS, count)))
        return [word for word in words if word not in self._used]

    def near_misses(self, count: int, vocabulary: Sequence[str]) -> Sourced:
        """Rows in which one, two or all of the content words give way to words that no row has."""
        rng, found = self._rng, {}
        unknown = [word for word in vocabulary if word not in self._used]
        for row in self._turns(count if unknown else 0):
            words = self._words(row)
            places = [i for i, word in enumerate(words) if not self._is_idle(_bare(word))] or [-1]
            for i in rng.sample(places, min(rng.choice([1, 1, 2, _LONGEST]), len(places))):
                words[i] = self._early(unknown)
            found[joined(words)] = row, row
        return found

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

    def _phrase(self, words: list[str]) -> list[str]:
        """A few words that start with a content word."""
        starts = [i for i, word in enumerate(words) if not self._is_idle(_bare(word))]
        start = self._rng.choice(starts or [0])
        return words[start : start + self._rng.choice([1, 2, 2, 3, 4])]

    def variants(
        self,
        count: int,
        like_rows: Sequence[Sequence[int]],
        like_words: Mapping[str, Sequence[str]],
        frames: Sequence[Sequence[str]],
    ) -> Sourced:
        """Up to `count` texts near the rows.

        Rows that are alike are often of different classes, so their splices show where one class
        ends. `like_rows` is for each row and `like_words` for `content_words`, the likest first.
        `frames` has the usual kinds of sentence in each row's language, which few rows lack.
        """
        rng, found = self._rng, {}
        for row in self._turns(count):
            words, other, frame = self._words(row), row, "{}"
            if frames[row] and rng.random() < _FRAMED:
                words, frame = self._phrase(words), expand(rng.choice(frames[row]), rng, ())
            elif like_rows[row] and rng.random() < _SPLICED:
                other = self._early(like_rows[row])
                words = self._spliced(words, self._words(other))
            if rng.random() < _REWORDED or (other, frame) == (row, "{}"):
                words = self._reworded(words, like_words)
            found[frame.replace("{thing}", "{}").replace("{}", joined(words))] = row, other
        return found
