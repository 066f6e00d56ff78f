"""The whole corrector as a graph, with the judge of `corrector/scorers.py` at its centre."""

from typing import Any

import numpy as np

from ondevice.corrector import evidence, facts
from ondevice.corrector.first_format import FirstStudent
from ondevice.corrector.scorers import PAIR_WIDTH, RULED_OUT, SCALE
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
from ondevice.export.corrector.outputs import write_outputs
from ondevice.export.corrector.shortlist import by_word, find_candidates
from ondevice.export.corrector.spellings import Spellings
from ondevice.export.corrector.typed import read_typed
from ondevice.export.corrector.word_facts import WordFacts
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.hashing import TextReader
from ondevice.export.variants import Ops, Quantize


class CorrectorGraph:
    """Adds the input `text` and the outputs `spans`, `candidates`, `probabilities` and `change`.

    Unless a shape is given, a tensor is float32 [T, 1], with 1 for true and 0 for false.
    """

    def __init__(self, g: Graph, student: Student, quantize: Quantize, ops: Ops) -> None:
        self._g, self._student, self._judge = g, student, student.judge
        self._lexicon = lexicon = student.lexicon()
        settings = student.projection.settings
        text, reader = g.input("text", "uint8", (1, None)), TextReader(g, ops)
        g.part = "words"
        typed = read_typed(g, text, reader.words(text, settings), lexicon)
        g.part = "spellings"
        self.spellings = Spellings(g, lexicon)
        g.part = "known words"
        self._words = known = WordFacts(g, typed, lexicon, self.spellings)
        g.part = "search"
        self._shortlist = find_candidates(g, known.name, typed.rows, lexicon, self.spellings, ops)
        g.part = "reader"
        self._context = context = Context(g, student, typed, quantize)
        guesses, odd = known.guesses(self._shortlist), None
        if isinstance(student, FirstStudent):
            embeddings, odd = context.from_projections(reader.bits(text, settings), guesses)
        else:
            embeddings = context.from_guesses(guesses, known.name, known.possessive)
        write_outputs(g, known, self.spellings, self._shortlist.ids, *self._decide(embeddings, odd))

    def _by_candidate(self, x: Tensor) -> Tensor:
        return self._g.gather(x, self._shortlist.word_of)

    def _logits(self, word: Tensor, edits: list[Tensor], margins: Tensor, closed: Tensor) -> Tensor:
        """[T, SHORTLIST]"""
        g, judge, shortlist = self._g, self._judge, self._shortlist
        compared = shortlist.compared
        pairs = pick(g, judge.pairs.numpy(), compared.pairs)
        pairs = g.reshape(pairs, None, len(evidence.PAIRS) * PAIR_WIDTH)
        edit = g.concat([pairs, compared.counts, *edits], 1)
        hidden = dense(g, edit, judge.edit) + pick(g, judge.shapes.numpy(), flat(g, compared.shape))
        hidden = g.apply("relu", hidden + self._by_candidate(dense(g, word, judge.word)))
        prior = dense(g, dense(g, hidden, judge.weigh), judge.verdict)
        margins = by_word(g, affine(g, margins, judge.gains.numpy()[:, None]))

        found, marks = g.cast(shortlist.found, "float32"), by_word(g, shortlist.marks)
        loses_mark = (1 - g.unit(marks)) * self._words.typed.marked
        unfit = choose(g, self._words.possessive, g.unit(marks - 1), loses_mark)
        usable = self._words.is_word(found) * unequal(g, found, self._words.own)
        usable = g.unit(usable - unfit - closed)
        best = g.apply("relu", g.reduce("max", margins * usable, 1))
        behind = is_positive(g, best - margins - self._student.beam)
        return choose(g, usable * (1 - behind), by_word(g, prior) + margins, RULED_OUT)

    def _caution(self) -> Tensor:
        g = self._g
        long = g.unit(self._words.name.length + self._words.recognized - SHORT_WORD)
        kind = g.cast(self._words.recognized * 2 + long, "int32")
        return g.gather(g.constant(self._student.caution, "float32"), kind)

    def _logit(self, layer: Any, *inputs: Tensor) -> Tensor:
        g = self._g
        x = g.concat(inputs, 1)
        return dense(g, g.concat([dense(g, x, layer.hidden), x], 1), layer.out)

    def _decide(self, embeddings: Tensor, odd: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of each word's choices, that of its join with the next, and its halves."""
        g, judge, context, words = self._g, self._judge, self._context, self._words
        typed, name = words.typed, words.name
        halves, lengths, splits = words.halves(context)
        expected = context.expect(embeddings, halves)
        others = g.concat([halves, words.found.joined], 1)
        others = g.reshape(context.scores(others, g.slice(expected, 1, None, axis=1)), None, 6)
        expected = g.gather(expected, 0, axis=1)
        own = context.scores(words.own, expected)
        scores = context.scores(self._shortlist.ids, expected, SHORTLIST)

        g.part = "error model"
        errors = self._student.error_model()
        like, aligned = likeness(g, errors, name), align(g, errors, name, self._shortlist)
        g.part = "judge"
        explained = aligned + columns(g, scores, 1)
        best = g.reduce("max", by_word(g, explained), 1)
        has_twin = words.is_word(words.twin) * (1 - typed.marked)
        oddness = like * (SCALE / 2) if odd is None else odd * SCALE
        word = words.for_judge(own, like, oddness, best, has_twin)

        gains = [[gain] for gain in (1.0, *self._student.plain_gains)]
        plainness = affine(g, g.concat([own, words.name.length], 1), gains)
        fits = is_positive(g, plainness - self._student.plain_fit)
        plain = words.known * (1 - has_twin) * fits
        closed = plain + words.possessive * words.recognized + (1 - words.open)
        edits = [
            scores * SCALE,
            aligned * SCALE,
            (explained - self._by_candidate(best)) * SCALE,
            g.unit(self._shortlist.marks - 1),
        ]
        rival = words.strange * ((like - facts.UNKNOWN_LOG_FREQUENCY) * 0.5)
        margins = [scores - self._by_candidate(own), aligned - self._by_candidate(rival)]
        logits = self._logits(word, edits, g.concat(margins, 1), closed)

        letters = g.cast(name.letters, "float32")
        ending = in_row(g, typed.rows, letters, g.apply("relu", name.length - [2, 1]))
        pairs = np.kron(np.eye(2), [[self._lexicon.foreign + 1], [1]])
        affixes = affine(g, g.concat([columns(g, letters, 0, 2), ending], 1), pairs)
        affixes = g.reshape(pick(g, judge.affixes.numpy(), affixes), None, 2 * PAIR_WIDTH)
        keep = self._logit(judge.keep, word, affixes) + self._caution()

        of_halves = columns(g, others, 0, 4)
        lengths = g.unit(lengths * (1 / facts.SHORT_HALF))
        margin = affine(g, g.concat([of_halves, own], 1), [[0.5]] * 4 + [[-0.5]] * 2)
        split = self._logit(judge.split, word, of_halves * SCALE, lengths) + margin
        splits = splits * (1 - words.known) * words.open
        logits = g.concat([keep, logits, choose(g, splits, split, RULED_OUT)], 1)
        join = self._logit(judge.join, word, shifted(g, word, 1), columns(g, others, 4, 2) * SCALE)
        return logits, join, halves
