"""The whole corrector as a graph, with the judge of `corrector/scorers.py` at its centre."""

from typing import Any

import numpy as np

from ondevice.corrector import evidence, facts
from ondevice.corrector.scorers import OFFSETS, PAIR_WIDTH, RULED_OUT, SCALE
from ondevice.corrector.search import SHORTLIST
from ondevice.corrector.student import SHORT_WORD, Student
from ondevice.export.corrector.alignment import align, likeness
from ondevice.export.corrector.context import Context
from ondevice.export.corrector.operators import (
    affine,
    choose,
    columns,
    dense,
    flat,
    in_row,
    is_positive,
    pick,
    shifted,
    unequal,
)
from ondevice.export.corrector.outputs import Choices, join_rows, write_outputs
from ondevice.export.corrector.shortlist import by_word, find_candidates
from ondevice.export.corrector.spellings import Spellings
from ondevice.export.corrector.typed import read_typed
from ondevice.export.corrector.word_facts import WordFacts
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.hashing import project, project_words
from ondevice.export.stock_words import read_words
from ondevice.export.variants import Ops, Quantize


class CorrectorGraph:
    """Adds the input `text` and the outputs `spans`, `candidates`, `probabilities` and `change`.

    Unless a shape is given, a tensor is float32 [T, 1], with 1 for true and 0 for false.
    """

    def __init__(self, g: Graph, student: Student, quantize: Quantize, ops: Ops) -> None:
        self._g, self._student, self._judge = g, student, student.judge
        self._lexicon = lexicon = student.lexicon()
        settings = student.projection.settings
        text = g.input("text", "uint8", (1, None))
        g.part = "words"
        words = read_words(g, text, settings)
        typed = read_typed(g, text, words, lexicon)
        g.part = "spellings"
        self.spellings = Spellings(g, lexicon)
        g.part = "known words"
        self._words = known = WordFacts(g, typed, lexicon, self.spellings)
        g.part = "search"
        self._shortlist = find_candidates(g, known.name, typed.rows, lexicon, self.spellings, ops)
        g.part = "reader"
        self._context = context = Context(g, student, typed, quantize)
        if student.version == 1:
            is_stock = ops == "builtin"
            bits = (
                project_words(g, words, settings) if is_stock else project(g, text, settings, ops)
            )
            embeddings, odd = context.from_projections(bits, known.guesses(self._shortlist))
            self._read(context.expect(embeddings, [[*range(len(OFFSETS))]], None))
            word = known.flags(odd * SCALE, self._own_scores)
            logits = self._logits(word, [], [], 1 - known.open)
            choices = Choices(g.concat([self._caution(), logits], 1), typed.spans)
        else:
            choices = self._decide(
                context.from_guesses(known.guesses(self._shortlist), known.name, known.possessive)
            )
        write_outputs(g, known, self.spellings, self._shortlist.ids, choices)

    def _by_candidate(self, x: Tensor) -> Tensor:
        return self._g.gather(x, self._shortlist.word_of)

    def _read(self, expected: Tensor) -> None:
        plain = self._g.gather(expected, 0, axis=1)
        self._own_scores = self._context.scores(self._words.own, plain)
        self._scores = self._context.scores(self._shortlist.ids, plain, SHORTLIST)
        self._g.part = "judge"

    def _logits(
        self, word: Tensor, more_edits: list[Tensor], more_margins: list[Tensor], closed: Tensor
    ) -> Tensor:
        """[T, SHORTLIST]"""
        g, judge, shortlist = self._g, self._judge, self._shortlist
        compared = shortlist.compared
        pairs = pick(g, judge.pairs.numpy(), compared.pairs)
        pairs = g.reshape(pairs, None, len(evidence.PAIRS) * PAIR_WIDTH)
        edit = g.concat([pairs, compared.counts, self._scores * SCALE, *more_edits], 1)
        hidden = dense(g, edit, judge.edit) + pick(g, judge.shapes.numpy(), flat(g, compared.shape))
        hidden = g.apply("relu", hidden + self._by_candidate(dense(g, word, judge.word)))
        margins = self._scores - self._by_candidate(self._own_scores)
        margins = g.concat([margins, *more_margins], 1) if more_margins else margins
        prior = dense(g, dense(g, hidden, judge.weigh), judge.verdict)
        logits = by_word(g, prior + affine(g, margins, judge.gains.numpy()[:, None]))

        found, marks = g.cast(shortlist.found, "float32"), by_word(g, shortlist.marks)
        loses_mark = (1 - g.unit(marks)) * self._words.typed.marked
        unfit = choose(g, self._words.possessive, g.unit(marks - 1), loses_mark)
        usable = self._words.is_word(found) * unequal(g, found, self._words.own)
        return choose(g, g.unit(usable - unfit - closed), logits, RULED_OUT)

    def _caution(self) -> Tensor:
        g = self._g
        long = g.unit(self._words.name.length + self._words.recognized - SHORT_WORD)
        kind = g.cast(self._words.recognized * 2 + long, "int32")
        return g.gather(g.constant(self._student.caution, "float32"), kind)

    def _logit(self, layer: Any, *inputs: Tensor) -> Tensor:
        g = self._g
        x = g.concat(inputs, 1)
        return dense(g, g.concat([dense(g, x, layer.hidden), x], 1), layer.out)

    def _decide(self, embeddings: Tensor) -> Choices:
        g, judge, context, words = self._g, self._judge, self._context, self._words
        typed, name = words.typed, words.name
        halves, lengths, splits = words.halves(context)
        arounds = [
            [*range(len(OFFSETS))],
            facts.AROUND_LEFT,
            facts.AROUND_RIGHT,
            facts.AROUND_JOINED,
        ]
        expected = context.expect(embeddings, arounds, halves)
        others = g.concat([halves, words.found.joined], 1)
        others = g.reshape(context.scores(others, g.slice(expected, 1, None, axis=1)), None, 6)
        self._read(expected)

        g.part = "error model"
        errors = self._student.error_model()
        like, aligned = likeness(g, errors, name), align(g, errors, name, self._shortlist)
        g.part = "judge"
        explained = aligned + columns(g, self._scores, 1)
        best = g.reduce("max", by_word(g, explained), 1)
        has_twin = words.is_word(words.twin) * (1 - typed.marked)
        word = words.for_judge(self._own_scores, like, best, has_twin)

        plainness = affine(g, self._own_scores, [[1.0], [facts.PLAIN_FREQUENCY_GAIN]])
        fits = is_positive(g, plainness - self._student.plain_fit)
        plain = words.known * (1 - has_twin) * fits
        closed = plain + words.possessive * words.recognized + (1 - words.open)
        edits = [
            aligned * SCALE,
            (explained - self._by_candidate(best)) * SCALE,
            g.unit(self._shortlist.marks - 1),
        ]
        rival = words.strange * ((like - facts.UNKNOWN_LOG_FREQUENCY) * 0.5)
        logits = self._logits(word, edits, [aligned - self._by_candidate(rival)], closed)

        letters = g.cast(name.letters, "float32")
        ending = in_row(g, typed.rows, letters, g.apply("relu", name.length - [2, 1]))
        pairs = np.kron(np.eye(2), [[self._lexicon.foreign + 1], [1]])
        affixes = affine(g, g.concat([columns(g, letters, 0, 2), ending], 1), pairs)
        affixes = g.reshape(pick(g, judge.affixes.numpy(), affixes), None, 2 * PAIR_WIDTH)
        keep = self._logit(judge.keep, word, affixes) + self._caution()

        of_halves = columns(g, others, 0, 4)
        lengths = g.unit(lengths * (1 / facts.SHORT_HALF))
        margin = affine(g, g.concat([of_halves, self._own_scores], 1), [[0.5]] * 4 + [[-0.5]] * 2)
        split = self._logit(judge.split, word, of_halves * SCALE, lengths) + margin
        splits = splits * (1 - words.known) * words.open
        logits = g.concat([keep, logits, choose(g, splits, split, RULED_OUT)], 1)
        join = self._logit(judge.join, word, shifted(g, word, 1), columns(g, others, 4, 2) * SCALE)
        return join_rows(g, words, logits, join, halves)
