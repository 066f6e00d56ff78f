"""From the judge's logits to a corrector's four outputs, as in `Student.read`."""

import numpy as np

from ondevice.corrector.scorers import RULED_OUT
from ondevice.corrector.search import SHORTLIST
from ondevice.corrector.student import MAX_WORDS
from ondevice.export.corrector.operators import (
    affine,
    choose,
    columns,
    flat,
    in_row,
    is_positive,
    shifted,
)
from ondevice.export.corrector.shortlist import by_word
from ondevice.export.corrector.spellings import Spellings
from ondevice.export.corrector.word_facts import WordFacts
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.projection.spec import WORD_LENGTH

ALTERNATIVES = 5


def _join_rows(g: Graph, words: WordFacts, logits: Tensor, join: Tensor) -> tuple[Tensor, ...]:
    """Whether each word is joined to the next, and the logits and spans that it then has."""
    typed = words.typed
    whole = words.open * (1 - typed.marked)
    letters = typed.length + shifted(g, typed.length, 1)
    rows = g.cast(g.length(flat(g, typed.rows)), "float32")
    possible = (
        whole
        * shifted(g, whole, 1)
        * typed.spaced
        * words.is_word(words.found.joined)
        * (1 - g.unit(letters - WORD_LENGTH))
        * g.unit(-rows + MAX_WORDS)
    )
    join = choose(g, possible, join, RULED_OUT)
    leads = is_positive(g, join - g.apply("relu", shifted(g, join, -1)))
    joined = leads * (1 - is_positive(g, shifted(g, join, 1) - join))
    two = affine(g, join, np.eye(1, SHORTLIST + 2, 1), [0, 0, *[RULED_OUT] * SHORTLIST])
    spans = g.cast(typed.spans, "float32")
    spans = choose(g, joined * [0, 1], shifted(g, spans, 1), spans)
    return joined, choose(g, joined, two, logits), g.cast(spans, "int32")


def write_outputs(
    g: Graph,
    words: WordFacts,
    spellings: Spellings,
    candidates: Tensor,
    logits: Tensor,
    join: Tensor,
    halves: Tensor,
) -> None:
    """`candidates` is the shortlists' ids."""
    rows, (joined, logits, spans) = words.typed.rows, _join_rows(g, words, logits, join)
    g.part = "spellings"
    probabilities, best = g.top(g.apply("softmax", logits), ALTERNATIVES)
    ids = by_word(g, g.cast(candidates, "float32"))
    ids = choose(g, joined * np.eye(1, SHORTLIST), words.found.joined, ids)
    kept = g.cast(flat(g, g.nonzero(flat(g, 1 - shifted(g, joined, -1)))), "int32")
    left, right = columns(g, halves, 0), columns(g, halves, 1)
    # As `Spellings.utf8` numbers them: -1 for the word as typed, 1 for "'s" and 2 for a space.
    endings = affine(g, words.possessive, [[0, *[1] * SHORTLIST, 0]], [-1, *[0] * SHORTLIST, 2])

    def chosen(x: Tensor) -> Tensor:
        return g.minimum(g.cast(flat(g, g.gather(x, kept)), "int32"), spellings.count - 1)

    spans = g.gather(spans, kept)
    utf8 = spellings.utf8(
        chosen(in_row(g, rows, g.concat([left, ids, left], 1), best)),
        chosen(right + [0] * ALTERNATIVES),
        chosen(in_row(g, rows, endings, best)),
        g.reshape(g.concat([spans] * ALTERNATIVES, 1), None, 2),
        words.typed.data,
    )
    change = g.minimum(g.gather(g.gather(best, 0, axis=1), kept), 1)
    g.outputs = {
        "spans": spans,
        "candidates": g.reshape(utf8, None, ALTERNATIVES, spellings.width),
        "probabilities": g.gather(probabilities, kept),
        "change": g.cast(change, "uint8"),
    }
