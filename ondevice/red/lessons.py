"""Batches for the reader: sentences with misspelled context, and the words to expect in them."""

import random
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.red.corpus import Corpus
from ondevice.red.labels import Labels
from ondevice.red.lexicon import Lexicon
from ondevice.red.student import MAX_WORDS, Student, surroundings
from ondevice.red.typos import any_typo
from ondevice.red.words import split

_COMMON = 3e-3  # Words commoner than this are skipped as targets now and then.
_NEGATIVES = 768
_DRAWS = 12  # from each of the teacher's distributions, each time it is used
_MOST_VARIANTS = 200_000


@dataclass(frozen=True)
class Answers:
    """The teacher's labels in the student's terms."""

    tokens: NDArray[np.int64]  # [n] places in the corpus
    words: NDArray[np.int32]  # [n, kept] vocabulary ids
    cumulative: NDArray[np.float32]  # [n, kept] running sums of their probabilities

    @classmethod
    def of(cls, labels: Labels, pieces: list[str], corpus: Corpus, lexicon: Lexicon) -> "Answers":
        line_of = {line: index for index, line in enumerate(corpus.lines)}
        tokens, sentence, places = np.full(len(labels.sentences), -1), None, {}
        for row, (text, offset) in enumerate(zip(labels.sentences, labels.offsets, strict=True)):
            if text != sentence:
                sentence, first = text, corpus.starts[line_of[text]]
                places = {
                    w.start: first + i for i, w in enumerate(split(text.encode())[:MAX_WORDS])
                }
            tokens[row] = places.get(len(text[:offset].encode()), -1)
        words = np.array([lexicon.ids.get(piece, -1) for piece in pieces], np.int32)[labels.pieces]
        chances = np.exp(labels.log_probabilities.astype(np.float32)) * (words >= 0)
        good = (tokens >= 0) & (chances.sum(1) > 0.05)
        cumulative = chances[good].cumsum(1)
        return cls(tokens[good], np.maximum(words[good], 0), cumulative / cumulative[:, -1:])


class Lessons:
    """An endless, seeded supply of batches: the same step always gives the same batch."""

    def __init__(
        self,
        student: Student,
        corpus: Corpus,
        lines: NDArray[np.int64],
        answers: Answers | None,
        seed: int,
    ) -> None:
        lexicon = student.lexicon()
        self._corpus, self._lines, self._answers, self._seed = corpus, lines, answers, seed
        index: dict[str, int] = {}
        key_of = np.array([index.setdefault(form.key, len(index)) for form in corpus.forms])
        keys, self._tokens = list(index), key_of[corpus.tokens]
        self._size = len(lexicon.keys) + 1
        self._word_of = np.array([lexicon.ids.get(key, self._size - 1) for key in keys])
        self._is_word = (lexicon.encode(keys) != lexicon.foreign).all(1)
        self._is_mark = np.array([not key.isalnum() for key in keys])
        counts = np.bincount(self._tokens, minlength=len(keys)) * self._is_word

        # Projecting fresh typos at every step would cost more than the step, so draw from a pool.
        weights = counts**0.6
        pool = min(_MOST_VARIANTS, 10 * counts.sum())
        self._variants = (weights / weights.sum() * pool + 0.5).astype(int)
        self._first_variant = len(keys) + np.cumsum(self._variants) - self._variants
        rng = random.Random(seed)
        sources = np.repeat(np.arange(len(keys)), self._variants)
        typos = [any_typo(keys[i], rng, lexicon.alphabet) for i in sources]
        self._signs = student.signs(keys + typos)
        strange = [typo not in lexicon.ids for typo in typos]
        self._odd = np.r_[np.zeros(len(keys)), strange].astype(np.float32)

        seen = np.bincount(self._word_of, counts, self._size)
        self._chance = np.minimum(1, np.sqrt(_COMMON * seen.sum() / np.maximum(seen, 1)))
        self._plain_base = _shares(seen * self._chance + 0.3)
        if answers is not None:
            chances = np.diff(answers.cumulative, prepend=0).ravel()
            self._taught_base = _shares(np.bincount(answers.words.ravel(), chances, self._size))
            self._taught_line = np.searchsorted(corpus.starts, answers.tokens, side="right") - 1
            self._taught_lines = np.unique(self._taught_line)
            self._answer_at = np.full(len(self._tokens), -1, np.int32)
            self._answer_at[answers.tokens] = np.arange(len(answers.tokens))

    def batch(self, step: int, plain_lines: int, taught_lines: int) -> dict[str, Any]:
        """`plain` and `taught` each hold places to predict, their words, and rival words."""
        rng = np.random.default_rng([self._seed, step])
        lines = rng.choice(self._lines, plain_lines)
        if self._answers is not None:
            lines = np.r_[lines, rng.choice(self._taught_lines, taught_lines)]
        starts = self._corpus.starts[lines]
        lengths = np.minimum(self._corpus.starts[lines + 1] - starts, MAX_WORDS)
        line_of = np.repeat(np.arange(len(lines)), lengths)
        places = np.arange(len(line_of)) + (starts - np.cumsum(lengths) + lengths)[line_of]
        # People often type without punctuation, and often several sentences at once.
        bare = rng.random(len(lines)) < 0.4
        kept = ~(self._is_mark[self._tokens[places]] & bare[line_of])
        places, line_of = places[kept], line_of[kept]
        clean = self._tokens[places]
        text_of = np.cumsum(rng.random(len(lines)) < 0.9)[line_of]
        around, text_of, others = surroundings(np.unique(text_of, return_counts=True)[1])

        rates = rng.choice([0, 0.1, 0.25], len(lines))[line_of]
        hit = (rng.random(len(clean)) < rates) & (self._variants[clean] > 0)
        variant = (rng.random(len(clean)) * self._variants[clean]).astype(int)
        typed = np.where(hit, self._first_variant[clean] + variant, clean)
        distinct, rows = np.unique(typed, return_inverse=True)
        words = self._word_of[clean]
        asked = self._is_word[clean] & (rng.random(len(clean)) < self._chance[words])
        at = np.flatnonzero(asked & (line_of < plain_lines))
        batch = {
            "signs": self._signs[distinct],
            "odd": self._odd[distinct],
            "rows": rows,
            "around": around,
            "text_of": text_of,
            "others": others,
            "plain": _task(at, words[at, None], self._plain_base, rng),
        }
        if self._answers is not None:
            at = np.flatnonzero((self._answer_at[places] >= 0) & (line_of >= plain_lines))
            answer = self._answer_at[places[at]]
            marks = (np.arange(_DRAWS) + rng.random((len(at), 1), np.float32)) / (_DRAWS + 1e-3)
            picks = (self._answers.cumulative[answer, None] <= marks[..., None]).sum(2)
            drawn = self._answers.words[answer[:, None], picks]
            batch["taught"] = _task(at, drawn, self._taught_base, rng)
        return batch


def _shares(counts: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(counts / counts.sum(), np.float64)


def _task(
    at: NDArray[np.int64], words: NDArray[Any], base: NDArray[np.float64], rng: np.random.Generator
) -> dict[str, Any]:
    """A sampled softmax, whose offsets take out how common each word is in this source.

    So the reader learns only what the context adds, and text and teacher can share it although
    their frequencies differ and the teacher knows only words of one piece.
    """
    proposal = _shares(base**0.6)
    marks = (np.arange(_NEGATIVES) + rng.random()) / (_NEGATIVES + 1e-3)
    rivals = np.searchsorted(np.cumsum(proposal), marks, side="right")
    return {
        "at": at,
        "words": words.astype(np.int64),
        "offsets": np.log(base[words] / proposal[words]).astype(np.float32),
        "rivals": rivals,
        "rival_offsets": np.log(base[rivals] / proposal[rivals]).astype(np.float32),
    }
