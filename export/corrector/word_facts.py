"""What is known of each typed word: the first half of `corrector/facts.py`, in a graph."""

from ondevice.corrector import evidence, facts
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.scorers import SCALE
from ondevice.export.corrector.context import Context
from ondevice.export.corrector.lookup import find_words
from ondevice.export.corrector.operators import (
    choose,
    columns,
    in_row,
    pick,
    shifted,
)
from ondevice.export.corrector.shortlist import Shortlist, by_word
from ondevice.export.corrector.spellings import Spellings
from ondevice.export.corrector.typed import Typed, read_name
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.text.judge_facts import CLUES, NEIGHBOURS_CLUES, WORD_FACTS, in_order

_NO_CUT = 1000  # more than any two words' rarities


class WordFacts:
    """Unless a shape is given, a tensor is float32 [T, 1], with 1 for true and 0 for false.

    `own` and `twin` are word ids. A word is `open` if it may be changed.
    """

    def __init__(self, g: Graph, typed: Typed, lexicon: Lexicon, spellings: Spellings) -> None:
        self._g, self.typed, self._size = g, typed, len(lexicon.keys)
        self.found = found = find_words(g, typed, lexicon, spellings)
        apostrophe = typed.has_apostrophe * lexicon.apostrophes
        is_contraction = self.is_word(found.with_apostrophe)
        self.possessive = apostrophe * typed.ends_like_possessive * (1 - is_contraction)
        self.name = read_name(g, typed, self.possessive, lexicon)
        last = g.apply("relu", typed.length - 1)
        own = choose(g, apostrophe, found.with_apostrophe, columns(g, found.rights, 0))
        self.own = choose(g, self.possessive, in_row(g, self.typed.rows, found.lefts, last), own)
        self.twin = choose(g, self.possessive, found.stem_with_apostrophe, found.with_apostrophe)
        self.known = self.is_word(self.own)
        self.recognized = g.unit(self.known + self.name.in_filter)
        self.strange = self.name.spellable * (1 - self.recognized)
        self.open = self.name.spellable * (1 - typed.guarded)
        self._count = g.reduce("sum", self.name.spellable, 0)

    def is_word(self, ids: Tensor) -> Tensor:
        return self._g.unit(-ids + self._size)

    def guesses(self, shortlist: Shortlist) -> Tensor:
        g, compared = self._g, shortlist.compared
        limits = pick(g, evidence.SLIP_LIMITS, compared.shape)
        slipped = g.unit(limits - columns(g, compared.counts, evidence.LOST))
        room = -g.cast(shortlist.found, "float32") + self._size
        most = g.apply("relu", g.reduce("max", by_word(g, slipped) * room, 1))
        nearest = -(most * self.strange) + self._size
        other = choose(g, self.is_word(self.twin), self.twin, nearest)
        return choose(g, self.known, self.own, other)

    def halves(self, context: Context) -> tuple[Tensor, Tensor, Tensor]:
        """Their ids and their lengths, [T, 2], and whether there are any."""
        g, parts = self._g, (self.found.lefts, self.found.rights)
        whole = self.is_word(parts[0]) * self.is_word(parts[1])
        costs = context.rarity(parts[0]) + context.rarity(parts[1])
        _, cut = g.top(-choose(g, whole, costs, _NO_CUT), 1)
        ids = g.concat([in_row(g, self.typed.rows, part, cut) for part in parts], 1)
        cut = g.cast(cut, "float32")
        lengths = g.concat([cut, self.typed.length - cut], 1)
        return (
            ids,
            lengths,
            in_row(g, self.typed.rows, whole, cut) * (1 - self.typed.marked),
        )

    def _of_others(self, x: Tensor) -> Tensor:
        return self._g.reduce("sum", x, 0) - x

    def for_judge(
        self, scores: Tensor, like: Tensor, oddness: Tensor, best: Tensor, has_twin: Tensor
    ) -> Tensor:
        g, typed, name, strange = self._g, self.typed, self.name, self.strange
        fit, frequency = (columns(g, scores, side) for side in (0, 1))
        first, last = (columns(g, typed.capitals, side) for side in (0, 1))
        each_clue = in_order(
            CLUES,
            strange=strange,
            unknown=1 - self.known,
            first_capital=first,
            last_capital=last,
            frequency=(frequency - facts.USUAL_LOG_FREQUENCY) * SCALE,
            fit=fit * SCALE * self.known,
            likeness=strange * (like / g.maximum(name.length, 1) + 2),
            explained=strange * ((best - like) * SCALE),
            accented=typed.marked * (1 - typed.has_apostrophe),
        )
        clues = g.concat(each_clue, 1) * name.spellable
        shorter = g.apply("relu", typed.length - evidence.SUFFIXES)
        stems = [
            g.gather(self.found.rights, evidence.PREFIXES, axis=1),
            in_row(g, typed.rows, self.found.lefts, shorter),
        ]
        share = g.constant(2, "float32") / (self._count + 1)
        told = columns(g, clues, 0, NEIGHBOURS_CLUES)
        each_fact = in_order(
            WORD_FACTS,
            known=self.known,
            recognized=self.recognized,
            first_capital=first,
            capital_after_word=first * shifted(g, name.spellable, -1),
            last_capital=last,
            length=name.length * facts.LENGTH_SCALE,
            other_typos=self._of_others(strange) * 4 / (self._count + 2),
            oddness=oddness,
            scores=scores * SCALE,
            inner_capital=typed.has_inner_capital,
            possessive=self.possessive,
            has_twin=has_twin,
            stems=self.is_word(g.concat(stems, 1)) * (1 - typed.marked),
            share=like * 0 + share,
            clues=clues,
            others_clues=self._of_others(clues) * share,
            clues_before=shifted(g, told, -1),
            clues_after=shifted(g, told, 1),
        )
        return g.concat(each_fact, 1)
