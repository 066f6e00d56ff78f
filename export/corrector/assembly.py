"""The whole corrector as a graph: `corrector/facts.py`, the judge, and `Student.read`."""

from typing import Any

import numpy as np

from ondevice.corrector import evidence, facts
from ondevice.corrector.scorers import OFFSETS, PAIR_WIDTH, RULED_OUT, SCALE
from ondevice.corrector.search import SHORTLIST
from ondevice.corrector.student import MAX_WORDS, SHORT_WORD, Student
from ondevice.export.corrector.alignment import align, likeness
from ondevice.export.corrector.context import Context
from ondevice.export.corrector.lookup import find_words
from ondevice.export.corrector.operators import (
    affine,
    choose,
    columns,
    dense,
    flat,
    is_positive,
    negation,
    pick,
    product,
    shifted,
    unequal,
)
from ondevice.export.corrector.shortlist import find_candidates
from ondevice.export.corrector.spellings import Spellings
from ondevice.export.corrector.typed import read_name, read_typed
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.options import Ops, Quantize
from ondevice.export.projection import project, project_words
from ondevice.export.stock_words import read_words
from ondevice.projection.spec import WORD_LENGTH

ALTERNATIVES = 5
_NO_CUT = 1000  # more than any two words' rarities


class CorrectorGraph:
    """Adds the input `text` and the outputs `spans`, `candidates`, `probabilities` and `change`.

    Unless a shape is given, a tensor is float32 [T, 1], with 1 for true and 0 for false.
    """

    def __init__(self, g: Graph, student: Student, quantize: Quantize, ops: Ops) -> None:
        self._g, self._student, self._judge = g, student, student.judge
        self._lexicon = lexicon = student.lexicon()
        self._size, settings = len(lexicon.keys), student.projection.settings
        text = g.input("text", "uint8", (1, None))
        g.part = "words"
        words = read_words(g, text, settings)
        self._typed = typed = read_typed(g, text, words, lexicon)
        g.part = "spellings"
        self.spellings = Spellings(g, lexicon)
        g.part = "known words"
        self._look_up()
        g.part = "search"
        self._shortlist = find_candidates(g, self._name, typed.rows, lexicon, self.spellings, ops)
        g.part = "reader"
        self._context = context = Context(g, student, typed, quantize)
        if student.version == 1:
            is_stock = ops == "builtin"
            bits = (
                project_words(g, words, settings) if is_stock else project(g, text, settings, ops)
            )
            embeddings, odd = context.from_projections(bits, self._guesses())
            self._read(context.expect(embeddings, [[*range(len(OFFSETS))]], None))
            word = self._flags(g.multiply(odd, SCALE))
            logits = self._logits(word, [], [], negation(g, self._open))
            self._write(g.concat([self._caution(), logits], 1), self._typed.spans, None)
        else:
            self._decide(context.from_guesses(self._guesses(), self._name, self._possessive))

    def _is_word(self, ids: Tensor) -> Tensor:
        return self._g.unit(self._g.add(self._g.multiply(ids, -1), self._size))

    def _by_word(self, x: Tensor) -> Tensor:
        return self._g.reshape(x, None, SHORTLIST)

    def _by_candidate(self, x: Tensor) -> Tensor:
        return self._g.gather(x, self._shortlist.word_of)

    def _in_row(self, table: Tensor, places: Tensor) -> Tensor:
        """`table[i, places[i]]`."""
        g, width = self._g, table.shape[1] or 0
        at = g.add(g.cast(places, "int32"), g.multiply(self._typed.rows, width))
        return g.gather(flat(g, table), at)

    def _look_up(self) -> None:
        g, typed = self._g, self._typed
        self._found = found = find_words(g, typed, self._lexicon, self.spellings)
        apostrophe = g.multiply(typed.has_apostrophe, self._lexicon.apostrophes)
        is_contraction = self._is_word(found.with_apostrophe)
        self._possessive = product(
            g, apostrophe, typed.ends_like_possessive, negation(g, is_contraction)
        )
        self._name = read_name(g, typed, self._possessive, self._lexicon)
        last = g.apply("relu", g.subtract(typed.length, 1))
        own = choose(g, apostrophe, found.with_apostrophe, columns(g, found.rights, 0))
        self._own = choose(g, self._possessive, self._in_row(found.lefts, last), own)
        self._twin = choose(g, self._possessive, found.stem_with_apostrophe, found.with_apostrophe)
        self._known = self._is_word(self._own)
        self._recognized = g.unit(g.add(self._known, self._name.in_filter))
        self._strange = g.multiply(self._name.spellable, negation(g, self._recognized))
        self._open = g.multiply(self._name.spellable, negation(g, typed.guarded))
        self._count = g.reduce("sum", self._name.spellable, 0)

    def _guesses(self) -> Tensor:
        g, compared = self._g, self._shortlist.compared
        limits = pick(g, evidence.SLIP_LIMITS, compared.shape)
        slipped = g.unit(g.subtract(limits, columns(g, compared.counts, evidence.LOST)))
        room = g.add(g.multiply(g.cast(self._shortlist.found, "float32"), -1), self._size)
        most = g.apply("relu", g.reduce("max", g.multiply(self._by_word(slipped), room), 1))
        nearest = g.add(g.multiply(g.multiply(most, self._strange), -1), self._size)
        other = choose(g, self._is_word(self._twin), self._twin, nearest)
        return choose(g, self._known, self._own, other)

    def _read(self, expected: Tensor) -> None:
        plain = self._g.gather(expected, 0, axis=1)
        self._own_scores = self._context.scores(self._own, plain)
        self._scores = self._context.scores(self._shortlist.ids, plain, SHORTLIST)
        self._g.part = "judge"

    def _of_others(self, x: Tensor) -> Tensor:
        return self._g.subtract(self._g.reduce("sum", x, 0), x)

    def _flags(self, oddness: Tensor) -> Tensor:
        g, name = self._g, self._name
        first, last = (columns(g, self._typed.capitals, side) for side in (0, 1))
        flags = [
            self._known,
            self._recognized,
            first,
            g.multiply(first, shifted(g, name.spellable, -1)),
            last,
            g.multiply(name.length, facts.LENGTH_SCALE),
            g.divide(g.multiply(self._of_others(self._strange), 4), g.add(self._count, 2)),
        ]
        return g.concat([*flags, oddness, g.multiply(self._own_scores, SCALE)], 1)

    def _logits(
        self, word: Tensor, more_edits: list[Tensor], more_margins: list[Tensor], closed: Tensor
    ) -> Tensor:
        """[T, SHORTLIST]"""
        g, judge, shortlist = self._g, self._judge, self._shortlist
        compared = shortlist.compared
        pairs = pick(g, judge.pairs.numpy(), compared.pairs)
        pairs = g.reshape(pairs, None, len(evidence.PAIRS) * PAIR_WIDTH)
        edit = g.concat([pairs, compared.counts, g.multiply(self._scores, SCALE), *more_edits], 1)
        hidden = g.add(
            dense(g, edit, judge.edit), pick(g, judge.shapes.numpy(), flat(g, compared.shape))
        )
        hidden = g.apply("relu", g.add(hidden, self._by_candidate(dense(g, word, judge.word))))
        margins = g.subtract(self._scores, self._by_candidate(self._own_scores))
        margins = g.concat([margins, *more_margins], 1) if more_margins else margins
        prior = dense(g, dense(g, hidden, judge.weigh), judge.verdict)
        logits = self._by_word(g.add(prior, affine(g, margins, judge.gains.numpy()[:, None])))

        found, marks = g.cast(shortlist.found, "float32"), self._by_word(shortlist.marks)
        loses_mark = g.multiply(negation(g, g.unit(marks)), self._typed.marked)
        unfit = choose(g, self._possessive, g.unit(g.subtract(marks, 1)), loses_mark)
        usable = g.multiply(self._is_word(found), unequal(g, found, self._own))
        return choose(g, g.unit(g.subtract(g.subtract(usable, unfit), closed)), logits, RULED_OUT)

    def _caution(self) -> Tensor:
        g = self._g
        long = g.unit(g.subtract(g.add(self._name.length, self._recognized), SHORT_WORD))
        kind = g.cast(g.add(g.multiply(self._recognized, 2), long), "int32")
        return g.gather(g.constant(self._student.caution, "float32"), kind)

    def _logit(self, layer: Any, *inputs: Tensor) -> Tensor:
        g = self._g
        x = g.concat(inputs, 1)
        return dense(g, g.concat([dense(g, x, layer.hidden), x], 1), layer.out)

    def _halves(self) -> tuple[Tensor, Tensor, Tensor]:
        """Their ids and their lengths, [T, 2], and whether there are any."""
        g, parts = self._g, (self._found.lefts, self._found.rights)
        whole = g.multiply(self._is_word(parts[0]), self._is_word(parts[1]))
        costs = g.add(self._context.rarity(parts[0]), self._context.rarity(parts[1]))
        _, cut = g.top(g.multiply(choose(g, whole, costs, _NO_CUT), -1), 1)
        ids = g.concat([self._in_row(part, cut) for part in parts], 1)
        cut = g.cast(cut, "float32")
        lengths = g.concat([cut, g.subtract(self._typed.length, cut)], 1)
        return ids, lengths, g.multiply(self._in_row(whole, cut), negation(g, self._typed.marked))

    def _word_facts(self, like: Tensor, best: Tensor, has_twin: Tensor) -> Tensor:
        g, typed, name, strange = self._g, self._typed, self._name, self._strange
        fit, frequency = (columns(g, self._own_scores, side) for side in (0, 1))
        clues = [
            strange,
            negation(g, self._known),
            typed.capitals,
            g.multiply(g.subtract(frequency, facts.USUAL_LOG_FREQUENCY), SCALE),
            g.multiply(g.multiply(fit, SCALE), self._known),
            g.multiply(strange, g.add(g.divide(like, g.maximum(name.length, 1)), 2)),
            g.multiply(strange, g.multiply(g.subtract(best, like), SCALE)),
            g.multiply(typed.marked, negation(g, typed.has_apostrophe)),
        ]
        own = g.multiply(g.concat(clues, 1), name.spellable)
        shorter = g.apply("relu", g.subtract(typed.length, evidence.SUFFIXES))
        stems = [
            g.gather(self._found.rights, evidence.PREFIXES, axis=1),
            self._in_row(self._found.lefts, shorter),
        ]
        share = g.divide(g.constant(2, "float32"), g.add(self._count, 1))
        parts = [
            self._flags(g.multiply(like, SCALE / 2)),
            typed.has_inner_capital,
            self._possessive,
            has_twin,
            g.multiply(self._is_word(g.concat(stems, 1)), negation(g, typed.marked)),
            g.add(g.multiply(like, 0), share),
            own,
            g.multiply(self._of_others(own), share),
            *(shifted(g, columns(g, own, 0, facts.NEIGHBOURS_CLUES), side) for side in (-1, 1)),
        ]
        return g.concat(parts, 1)

    def _decide(self, embeddings: Tensor) -> None:
        g, judge, typed, name, context = (
            self._g,
            self._judge,
            self._typed,
            self._name,
            self._context,
        )
        halves, lengths, splits = self._halves()
        arounds = [
            [*range(len(OFFSETS))],
            facts.AROUND_LEFT,
            facts.AROUND_RIGHT,
            facts.AROUND_JOINED,
        ]
        expected = context.expect(embeddings, arounds, halves)
        others = g.concat([halves, self._found.joined], 1)
        others = g.reshape(context.scores(others, g.slice(expected, 1, None, axis=1)), None, 6)
        self._read(expected)

        g.part = "error model"
        errors = self._student.error_model()
        like, aligned = likeness(g, errors, name), align(g, errors, name, self._shortlist)
        g.part = "judge"
        explained = g.add(aligned, columns(g, self._scores, 1))
        best = g.reduce("max", self._by_word(explained), 1)
        has_twin = g.multiply(self._is_word(self._twin), negation(g, typed.marked))
        word = self._word_facts(like, best, has_twin)

        plainness = affine(g, self._own_scores, [[1], [facts.PLAIN_FREQUENCY_GAIN]])
        fits = is_positive(g, g.subtract(plainness, self._student.plain_fit))
        plain = product(g, self._known, negation(g, has_twin), fits)
        closed = g.add(
            g.add(plain, g.multiply(self._possessive, self._recognized)), negation(g, self._open)
        )
        edits = [
            g.multiply(aligned, SCALE),
            g.multiply(g.subtract(explained, self._by_candidate(best)), SCALE),
            g.unit(g.subtract(self._shortlist.marks, 1)),
        ]
        rival = g.multiply(
            self._strange, g.multiply(g.subtract(like, facts.UNKNOWN_LOG_FREQUENCY), 0.5)
        )
        logits = self._logits(word, edits, [g.subtract(aligned, self._by_candidate(rival))], closed)

        letters = g.cast(name.letters, "float32")
        ending = self._in_row(letters, g.apply("relu", g.subtract(name.length, [2, 1])))
        pairs = np.kron(np.eye(2), [[self._lexicon.foreign + 1], [1]])
        affixes = affine(g, g.concat([columns(g, letters, 0, 2), ending], 1), pairs)
        affixes = g.reshape(pick(g, judge.affixes.numpy(), affixes), None, 2 * PAIR_WIDTH)
        keep = g.add(self._logit(judge.keep, word, affixes), self._caution())

        of_halves = columns(g, others, 0, 4)
        lengths = g.unit(g.multiply(lengths, 1 / facts.SHORT_HALF))
        margin = affine(g, g.concat([of_halves, self._own_scores], 1), [[0.5]] * 4 + [[-0.5]] * 2)
        split = g.add(self._logit(judge.split, word, g.multiply(of_halves, SCALE), lengths), margin)
        splits = product(g, splits, negation(g, self._known), self._open)
        logits = g.concat([keep, logits, choose(g, splits, split, RULED_OUT)], 1)
        join = self._logit(
            judge.join, word, shifted(g, word, 1), g.multiply(columns(g, others, 4, 2), SCALE)
        )
        self._join(logits, join, halves)

    def _join(self, logits: Tensor, join: Tensor, halves: Tensor) -> None:
        """The first of two joined words gets their span and two readings; the second goes."""
        g, typed = self._g, self._typed
        whole = g.multiply(self._open, negation(g, typed.marked))
        letters = g.add(typed.length, shifted(g, typed.length, 1))
        rows = g.cast(g.length(flat(g, typed.rows)), "float32")
        possible = product(
            g,
            whole,
            shifted(g, whole, 1),
            typed.spaced,
            self._is_word(self._found.joined),
            negation(g, g.unit(g.subtract(letters, WORD_LENGTH))),
            g.unit(g.add(g.multiply(rows, -1), MAX_WORDS)),
        )
        join = choose(g, possible, join, RULED_OUT)
        leads = is_positive(g, g.subtract(join, g.apply("relu", shifted(g, join, -1))))
        joined = g.multiply(
            leads, negation(g, is_positive(g, g.subtract(shifted(g, join, 1), join)))
        )
        two = affine(g, join, np.eye(1, SHORTLIST + 2, 1), [0, 0, *[RULED_OUT] * SHORTLIST])
        spans = g.cast(typed.spans, "float32")
        spans = choose(g, g.multiply(joined, [0, 1]), shifted(g, spans, 1), spans)
        self._write(choose(g, joined, two, logits), g.cast(spans, "int32"), (joined, halves))

    def _write(self, logits: Tensor, spans: Tensor, gaps: tuple[Tensor, Tensor] | None) -> None:
        g, rows = self._g, self._typed.rows
        g.part = "spellings"
        probabilities, best = g.top(g.apply("softmax", logits), ALTERNATIVES)
        ids = self._by_word(g.cast(self._shortlist.ids, "float32"))
        kept, halves = flat(g, rows), columns(g, ids, 0, 2)
        if gaps is not None:
            joined, halves = gaps
            ids = choose(g, g.multiply(joined, np.eye(1, SHORTLIST)), self._found.joined, ids)
            kept = g.cast(flat(g, g.nonzero(flat(g, negation(g, shifted(g, joined, -1))))), "int32")
        left, right = columns(g, halves, 0), columns(g, halves, 1)
        # As `Spellings.utf8` numbers them: -1 for the word as typed, 1 for "'s" and 2 for a space.
        endings = affine(g, self._possessive, [[0, *[1] * SHORTLIST, 0]], [-1, *[0] * SHORTLIST, 2])

        def chosen(x: Tensor) -> Tensor:
            return g.minimum(g.cast(flat(g, g.gather(x, kept)), "int32"), self._size - 1)

        spans = g.gather(spans, kept)
        utf8 = self.spellings.utf8(
            chosen(self._in_row(g.concat([left, ids, left], 1), best)),
            chosen(g.add(right, [0] * ALTERNATIVES)),
            chosen(self._in_row(endings, best)),
            g.reshape(g.concat([spans] * ALTERNATIVES, 1), None, 2),
            self._typed.data,
        )
        change = g.minimum(g.gather(g.gather(best, 0, axis=1), kept), 1)
        g.outputs = {
            "spans": spans,
            "candidates": g.reshape(utf8, None, ALTERNATIVES, self.spellings.width),
            "probabilities": g.gather(probabilities, kept),
            "change": g.cast(change, "uint8"),
        }
