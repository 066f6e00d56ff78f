"""The judge's inputs for the words of many texts at once, laid end to end."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ondevice.corrector import evidence
from ondevice.corrector.error_model import ErrorModel
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.scorers import (
    BYTE_ROWS,
    COMMON_WORDS,
    OFFSETS,
    RARE_ROW,
    SCALE,
    Reader,
)
from ondevice.corrector.words import Word, capitals
from ondevice.text.judge_facts import CLUES, NEIGHBOURS_CLUES, WORD_FACTS, in_order

UNKNOWN_LOG_FREQUENCY = -14.0
USUAL_LOG_FREQUENCY = -8.0
LENGTH_SCALE, SHORT_HALF = 1 / 8, 4
# Among the neighbours -3 to 4 of a word, then its left and its right half: what surrounds the
# left half, the right half, and the word joined to the next.
WIDE_OFFSETS = [*OFFSETS, OFFSETS[-1] + 1]
AROUND_LEFT, AROUND_RIGHT, AROUND_JOINED = (
    [0, 1, 2, 8, 3, 4],
    [1, 2, 7, 3, 4, 5],
    [0, 1, 2, 4, 5, 6],
)
Array = NDArray[Any]
Facts = dict[str, Array]


class Model(Protocol):
    """What is needed here of a `Student`."""

    plain_fit: float
    plain_gains: tuple[float, ...]
    reader: Reader
    vectors: Callable[[], NDArray[np.float32]]
    error_model: Callable[[], ErrorModel]
    reader_inputs: Callable[[Lexicon, Sequence[Word], Array], Array]


def surroundings(lengths: Array, offsets: Sequence[int] = OFFSETS) -> tuple[Array, Array, Array]:
    """For texts laid end to end: each word's neighbours, its text, and the topic's divisor.

    A neighbour past either end of its text has the index one past the last word.
    """
    text_of = np.repeat(np.arange(len(lengths)), lengths)
    around = np.arange(len(text_of))[:, None] + offsets
    ends = np.cumsum(lengths)[text_of, None]
    inside = (around < ends) & (around >= ends - lengths[text_of, None])
    others = (lengths[text_of] + 1).astype(np.float32)
    return np.where(inside, around, len(text_of)), text_of, others


def table_rows(ids: Array) -> Array:
    """The reader's rows for vocabulary words."""
    return np.where(ids < COMMON_WORDS, ids + BYTE_ROWS, RARE_ROW)


def _columns(*parts: Array) -> NDArray[np.float32]:
    return np.column_stack(parts).astype(np.float32)


class Passage:
    """Texts, none of them empty. Each array has a row for each word."""

    def __init__(self, model: Model, lexicon: Lexicon, texts: Sequence[list[Word]]) -> None:
        self._model, self._lexicon, self._size = model, lexicon, len(lexicon.keys)
        self._words = [word for words in texts for word in words]
        self._lengths = np.array([len(words) for words in texts])
        self._around, self._text_of, others = surroundings(self._lengths, WIDE_OFFSETS)
        self._vectors = model.vectors()
        self._frequency = np.append(lexicon.log_frequency, np.float32(UNKNOWN_LOG_FREQUENCY))

        # Each way of typing a word, and each name, is worked on once.
        self._forms = list({word.typed: word for word in self._words}.values())
        form_of = {word.typed: index for index, word in enumerate(self._forms)}
        self._form = np.array([form_of[word.typed] for word in self._words])
        names: dict[str, int] = {}
        name_of = [names.setdefault(lexicon.name(word), len(names)) for word in self._forms]
        self._name, self._letters = np.take(name_of, self._form), lexicon.encode(list(names))
        self._compared = compared = evidence.compare(lexicon, list(names))
        self._own, self._candidates = compared.own[self._name], compared.candidates[self._name]
        self._spellable = compared.spellable[self._name]
        self._recognized = compared.recognized[self._name]
        self._marked = self._each(lambda word: word.marked)

        guess = compared.guess[name_of]
        self._inputs = model.reader_inputs(lexicon, self._forms, guess)
        embeddings = model.reader.words(self._inputs, self._vectors[guess]).numpy()[self._form]
        self._embeddings = np.pad(embeddings, ((0, 1), (0, 0)))
        self._topic = self._of_others(embeddings) / others[:, None]

    def _each(self, of_word: Callable[[Word], Any]) -> Array:
        return np.asarray(np.array([of_word(word) for word in self._forms])[self._form])

    def _of_others(self, values: Array) -> Array:
        """The sum over the other words of each word's text."""
        sums = np.add.reduceat(values, np.cumsum(self._lengths) - self._lengths)
        return np.asarray(sums[self._text_of] - values)

    def _beside(self, values: Array, offset: int) -> Array:
        padded = np.concatenate([values, np.zeros_like(values[:1])])
        return np.asarray(padded[self._around[:, WIDE_OFFSETS.index(offset)]])

    def _scores(
        self, ids: Array, around: Sequence[int], wanted: Array, halves: Array | None = None
    ) -> Array:
        """[words, k, 2]: the fit and the log frequency of `ids`. Only `wanted` rows get a fit."""
        reader, fits, places = self._model.reader, np.zeros(ids.shape), np.flatnonzero(wanted)
        for start in range(0, len(places), 8192):
            rows = places[start : start + 8192]
            near = self._embeddings[self._around[rows]]
            if halves is not None:
                parts = halves[rows].ravel()
                embedded = reader.from_table(table_rows(parts), self._vectors[parts]).numpy()
                near = np.concatenate([near, embedded.reshape(len(rows), 2, -1)], 1)
            expected = reader(near[:, around], self._topic[rows]).numpy()
            fits[rows] = np.einsum("nkd,nd->nk", self._vectors[ids[rows]], expected)
        return np.stack([fits, self._frequency[ids]], 2).astype(np.float32)

    def facts(self) -> Facts:
        lexicon, compared, name = self._lexicon, self._compared, self._name
        slots = np.column_stack([self._own, self._candidates])
        scores = self._scores(slots, range(len(OFFSETS)), np.ones(len(slots)))
        own, scores = scores[:, 0], scores[:, 1:]
        possessive = self._each(lexicon.is_possessive)
        # A word typed with an apostrophe or an accent must not lose it.
        marks = lexicon.marks[self._candidates]
        allowed = np.where(possessive[:, None], marks < 2, (marks > 0) | ~self._marked[:, None])
        errors, known = self._model.error_model(), self._own < self._size
        strange = 1.0 * (self._spellable & ~self._recognized)
        length = np.count_nonzero(self._letters, axis=1)[name]
        likeness = errors.likeness(self._letters)[name]
        meant = lexicon.letters[compared.candidates.ravel()]
        aligned = errors.align(self._letters.repeat(marks.shape[1], 0), meant)
        aligned = aligned.reshape(compared.candidates.shape)[name]
        explained = aligned + scores[..., 1]
        best = explained.max(1)
        edits = [SCALE * scores, SCALE * aligned, SCALE * (explained - best[:, None]), marks == 2]
        # An unknown word competes with its likeness to a word, where a known one has its frequency.
        spelled = aligned - (strange * (likeness - UNKNOWN_LOG_FREQUENCY) / 2)[:, None]

        first, last = self._each(capitals).T
        count = self._of_others(1.0 * self._spellable) + self._spellable
        each_clue = in_order(
            CLUES,
            strange=strange,
            unknown=~known,
            first_capital=first,
            last_capital=last,
            frequency=SCALE * (own[:, 1] - USUAL_LOG_FREQUENCY),
            fit=SCALE * own[:, 0] * known,
            likeness=strange * (likeness / np.maximum(length, 1) + 2),
            explained=strange * SCALE * (best - likeness),
            accented=self._marked & ~self._each(lambda word: word.has_apostrophe),
        )
        clues = self._spellable[:, None] * _columns(*each_clue)
        has_twin = (compared.twin[name] < self._size) & ~self._marked
        each_fact = in_order(
            WORD_FACTS,
            known=known,
            recognized=self._recognized,
            first_capital=first,
            capital_after_word=first & self._beside(self._spellable, -1),
            last_capital=last,
            length=length * LENGTH_SCALE,
            other_typos=4 * self._of_others(strange) / (count + 2),
            oddness=self._model.reader.oddness(self._inputs[self._form], likeness),
            scores=SCALE * own,
            inner_capital=self._each(lambda word: word.has_inner_capital),
            possessive=possessive,
            has_twin=has_twin,
            stems=self._each(lambda word: evidence.stems(lexicon, word)),
            share=2 / (count + 1),
            clues=clues,
            others_clues=2 * self._of_others(clues) / (count[:, None] + 1),
            clues_before=self._beside(clues[:, :NEIGHBOURS_CLUES], -1),
            clues_after=self._beside(clues[:, :NEIGHBOURS_CLUES], 1),
        )
        ends, letters = (
            np.maximum(length[:, None] - [2, 1], 0),
            self._letters[name].astype(np.int32),
        )
        affixes = np.stack([letters[:, :2], np.take_along_axis(letters, ends, 1)], 1)
        plainness = _columns(own, length) @ np.array([1, *self._model.plain_gains], np.float32)
        plain = known & ~has_twin & (plainness > self._model.plain_fit)
        is_open = self._spellable & ~plain & ~(possessive & self._recognized)
        facts = {
            "candidates": self._candidates,
            "possessive": possessive,
            "known": known,
            "recognized": self._recognized,
            "length": length,
            "plainness": plainness,
            "usable": compared.usable[name] & allowed & is_open[:, None],
            "shape": compared.shape[name],
            "pairs": compared.pairs[name],
            "counts": compared.counts[name],
            "edits": np.dstack(edits).astype(np.float32),
            "margins": np.dstack([scores - own[:, None], spelled]).astype(np.float32),
            "word": _columns(*each_fact),
            "affixes": affixes @ [lexicon.foreign + 1, 1],
        }
        return facts | self._splits(own) | self._joins(facts["word"])

    def _splits(self, own: Array) -> Facts:
        halves = self._each(lambda word: evidence.halves(self._lexicon, word))
        splits = (halves[:, 0] < self._size) & (self._own == self._size)
        left = self._scores(halves[:, :1], AROUND_LEFT, splits, halves)[:, 0]
        right = self._scores(halves[:, 1:], AROUND_RIGHT, splits, halves)[:, 0]
        lengths = np.array([*map(len, self._lexicon.keys), 0])[halves]
        return {
            "halves": halves,
            "splits": splits,
            "split": _columns(
                SCALE * left, SCALE * right, np.minimum(lengths, SHORT_HALF) / SHORT_HALF
            ),
            "split_margin": _columns((left + right - own).sum(1) / 2),
        }

    def _joins(self, word: Array) -> Facts:
        whole = self._spellable & ~self._marked
        keys = [word.key for word in self._words]
        together = (a + b for a, b in zip(keys, [*keys[1:], ""], strict=True))
        joined = evidence.look_up(self._lexicon, together)
        joins = whole & self._beside(whole, 1) & (joined < self._size)
        scores = self._scores(joined[:, None], AROUND_JOINED, joins)[:, 0]
        facts = _columns(word, self._beside(word, 1), SCALE * scores)
        return {"joined": joined, "joins": joins, "join": facts}
