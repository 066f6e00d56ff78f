"""Batches for the reader: sentences with misspelled context, and the words to expect in them."""

import math
import random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ondevice.corrector import evidence, search
from ondevice.corrector.facts import surroundings
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.scorers import RULED_OUT
from ondevice.corrector.student import MAX_WORDS, Student
from ondevice.corrector.words import Word
from ondevice.distillation.corpus import Corpus
from ondevice.distillation.misspelling import any_typo
from ondevice.distillation.teacher_targets import TeacherTargets
from ondevice.projection.spec import WORD_LENGTH

_COMMON = 3e-3  # Words commoner than this are skipped as targets now and then.
RIVALS = 256
_DRAWS = 6  # for each place: neighbours of its word, and words from the teacher's distribution
_TAUGHT_SHARE = 0.2  # of a batch's lines
_REWRITTEN_SHARE = 0.5  # of labelled words, which give way to one of the teacher's
_RENAMED_SHARE = 0.4  # of names, which give way to an unknown one
_MOST_VARIANTS = 120_000
_WORD_IDS = ("words", "rivals", "near")
Batch = dict[str, Any]


class Confusions:
    """Draws a word's neighbour by its nearness times the root of its frequency.

    RED uses the likelihood only to choose among words that can be mistyped into the same thing, so
    these make the reader's hardest and most useful rivals.

    Arrays have one more row than the vocabulary, for unknown words, which have no neighbours.
    `bias` is what the draws add to the log-odds of a word being a pair's rival, not its truth.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        keys = np.array([*lexicon.ids, ""], object)
        found = np.minimum(search.shortlist(lexicon, lexicon.letters), len(keys) - 1)
        pairs = np.repeat(keys[:-1], search.SHORTLIST), keys[found.ravel()]
        edits = process.cpdist(*pairs, scorer=OSA.distance).reshape(found.shape)
        lengths = np.array([len(key) for key in keys])
        # A typo in a long word seldom falls on the one letter that tells it from its neighbour.
        longer = np.maximum(lengths[:-1, None], lengths[found])
        nearness = np.select([edits == 1, edits == 2], [1 / longer, 0.5 / longer**2])
        pull = np.append(np.exp(lexicon.log_frequency / 2), 0)
        sums = np.pad(nearness * pull[found], ((0, 1), (0, 0))).cumsum(1)
        self.has_any = sums[:, -1] > 0
        # A word that never draws rivals says nothing as one: this makes its odds vanish.
        self.bias = np.log(np.where(self.has_any, pull * sums[:, -1], 1e30))
        self._found = np.pad(found, ((0, 1), (0, 0)))
        self._cumulative = sums / np.maximum(sums[:, -1:], 1e-15) + ~self.has_any[:, None]

    def draw(self, words: NDArray[np.int64], marks: NDArray[np.float64]) -> NDArray[np.int32]:
        """A neighbour for each of `marks` [n, k] in [0, 1); `words` is [n, 1] or [n, k]."""
        return np.asarray(self._found[words, (self._cumulative[words] <= marks[..., None]).sum(2)])


class _Source:
    """The text or the teacher, as a supply of rivals for the words that it has in some places.

    Offsets take out how common each word is in this source. So the reader learns only what the
    context adds, and text and teacher can share it although their frequencies differ and the
    teacher knows only words of one piece.
    """

    def __init__(self, counts: NDArray[Any], confusions: Confusions) -> None:
        shares = np.maximum(counts / counts.sum(), 1e-30)
        proposal = shares**0.6 / np.sum(shares**0.6)
        self._cumulative, self._confusions = np.cumsum(proposal), confusions
        self._offsets = np.log(shares / proposal).astype(np.float32)
        self._near_offsets = (np.log(shares) - confusions.bias).astype(np.float32)

    def task(self, at: NDArray[Any], words: NDArray[Any], rng: np.random.Generator) -> Batch:
        """`words` [n, 1] or [n, _DRAWS] against shared `rivals`, and against their own `near`."""
        rivals = np.searchsorted(self._cumulative, _marks(1, RIVALS, rng)[0], side="right")
        near = self._confusions.draw(words, rng.permuted(_marks(len(at), _DRAWS, rng), axis=1))
        odds = self._near_offsets[near] - self._near_offsets[words]
        return {
            "at": at,
            "words": words,
            "offsets": self._offsets[words],
            "rivals": rivals,
            "rival_offsets": self._offsets[rivals],
            "near": near,
            "near_offsets": np.where(self._confusions.has_any[words], odds, np.float32(RULED_OUT)),
        }


def _marks(rows: int, count: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Evenly spaced numbers below 1 from a random start: they sample with the least variance."""
    return (np.arange(count) + rng.random((rows, 1))) / (count + 1e-3)


class Batches:
    """An endless, seeded supply of batches: the same step always gives the same batch."""

    def __init__(
        self,
        student: Student,
        corpus: Corpus,
        lines: NDArray[np.int64],
        targets: TeacherTargets | None,
        seed: int,
    ) -> None:
        lexicon = student.lexicon()
        self._corpus, self._lines, self._targets, self._seed = corpus, lines, targets, seed
        # A *type* is a word as the reader sees it. The vocabulary's come first, in its order.
        index = {(name, False): at for name, at in lexicon.ids.items()}
        types, type_of = list(lexicon.words), []
        for form in corpus.forms:
            type_of.append(
                index.setdefault((lexicon.name(form), lexicon.is_possessive(form)), len(index))
            )
            types += [form] * (len(index) - len(types))
        names, self._tokens = [name for name, _ in index], np.array(type_of)[corpus.tokens]
        self._size = len(lexicon.keys) + 1
        self._word_of = evidence.look_up(lexicon, names)
        self._is_word = (lexicon.encode(names) != lexicon.foreign).all(1)
        self._is_mark = np.array([not word.key.isalnum() for word in types])
        # An unknown word is most often a name, so it must fit wherever the known names stand.
        named = np.flatnonzero(np.isin(corpus.tokens, corpus.names()))
        strangers = self._tokens[named[self._word_of[self._tokens[named]] == self._size - 1]]
        if len(strangers):
            draws = np.random.default_rng(seed)
            named = named[draws.random(len(named)) < _RENAMED_SHARE]
            self._tokens[named] = draws.choice(strangers, len(named))
        counts = np.bincount(self._tokens, minlength=len(types)) * self._is_word

        # Guessing at fresh typos at every step would cost more than the step, so draw from a pool.
        weights = counts**0.6
        pool = min(_MOST_VARIANTS, 30 * counts.sum() ** 0.5)
        self._variants = (weights / weights.sum() * pool + 0.5).astype(int)
        self._first_variant = len(types) + np.cumsum(self._variants) - self._variants
        rng = random.Random(seed)
        sources = np.repeat(np.arange(len(types)), self._variants)
        typos = [any_typo(types[i].key, rng, lexicon.alphabet)[:WORD_LENGTH] for i in sources]
        self._guesses = evidence.guesses(lexicon, names + typos)
        types += [Word(typo, 0, 0, typo.encode()) for typo in typos]
        self._inputs = student.reader_inputs(lexicon, types, self._guesses)

        confusions = Confusions(lexicon)
        seen = np.bincount(self._word_of, counts, self._size)
        self._chance = np.minimum(1, np.sqrt(_COMMON * seen.sum() / np.maximum(seen, 1)))
        self._text = _Source(seen * self._chance + 0.3, confusions)
        if targets is not None:
            chances = np.diff(targets.cumulative, prepend=0).ravel()
            said = np.bincount(self._word_of[targets.words.ravel()], chances, self._size)
            self._teacher = _Source(said, confusions)
            self._taught_lines = np.unique(np.searchsorted(corpus.starts, targets.tokens, "right"))
            self._taught_lines -= 1
            self._target_at = np.full(len(self._tokens), -1, np.int32)
            self._target_at[targets.tokens] = np.arange(len(targets.tokens))

    def _places(self, count: int, rng: np.random.Generator) -> tuple[NDArray[Any], NDArray[Any]]:
        """The places in the corpus of the words of `count` lines, and the line of each."""
        lines = rng.choice(self._lines, count)
        if self._targets is not None:
            taught = math.ceil(_TAUGHT_SHARE * count)
            lines[:taught] = rng.choice(self._taught_lines, taught)
        starts = self._corpus.starts[lines]
        lengths = np.minimum(self._corpus.starts[lines + 1] - starts, MAX_WORDS)
        line_of = np.repeat(np.arange(count), lengths)
        places = np.arange(len(line_of)) + (starts - np.cumsum(lengths) + lengths)[line_of]
        bare = rng.random(count) < 0.4  # People often type without punctuation.
        kept = ~(self._is_mark[self._tokens[places]] & bare[line_of])
        return places[kept], line_of[kept]

    def batch(self, step: int, lines: int) -> Batch:
        """`tasks` holds the text's and maybe the teacher's. Words are places in `ids`."""
        rng = np.random.default_rng([self._seed, step])
        places, line_of = self._places(lines, rng)
        clean = self._tokens[places]
        words = self._word_of[clean]
        at = np.flatnonzero(self._is_word[clean] & (rng.random(len(clean)) < self._chance[words]))
        tasks = []
        if self._targets is not None:
            told = np.flatnonzero(self._target_at[places] >= 0)
            answer = self._target_at[places[told]]
            marks = _marks(len(told), _DRAWS, rng)[..., None]
            picks = (self._targets.cumulative[answer, None] <= marks).sum(2)
            drawn = self._targets.words[answer[:, None], picks]
            tasks.append(self._teacher.task(told, self._word_of[drawn], rng))
            # The teacher's words also stand as context, in sentences that the corpus lacks.
            swap = np.flatnonzero(rng.random(len(told)) < _REWRITTEN_SHARE)
            clean[told[swap]] = drawn[swap, rng.integers(_DRAWS, size=len(swap))]
            at = np.setdiff1d(at, told[swap])
        tasks.insert(0, self._text.task(at, words[at, None], rng))

        text_of = np.cumsum(rng.random(lines) < 0.9)[line_of]  # Some texts are several sentences.
        around, text_of, others = surroundings(np.unique(text_of, return_counts=True)[1])
        rates = rng.choice([0, 0.1, 0.25], lines)[line_of]
        hit = (rng.random(len(clean)) < rates) & (self._variants[clean] > 0)
        variant = (rng.random(len(clean)) * self._variants[clean]).astype(int)
        typed = np.where(hit, self._first_variant[clean] + variant, clean)
        distinct, rows = np.unique(typed, return_inverse=True)

        used = np.zeros(self._size, bool)
        for ids in (self._guesses[distinct], *(task[name] for task in tasks for name in _WORD_IDS)):
            used[ids] = True
        slots = np.cumsum(used) - 1
        return {
            "ids": np.flatnonzero(used),
            "inputs": self._inputs[distinct],
            "guesses": slots[self._guesses[distinct]],
            "rows": rows,
            "around": around,
            "text_of": text_of,
            "others": others,
            "tasks": [task | {name: slots[task[name]] for name in _WORD_IDS} for task in tasks],
        }
