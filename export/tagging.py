"""A tagger in stock operators: its network, and `decode` of ondevice/models/tagger.py."""

import numpy as np

from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.lowering import Bits, Lowering
from ondevice.export.stock_words import Words
from ondevice.models.tagger import BEGIN, CAPITALS, INSIDE, LOWEST_SCORE, OUTSIDE, TAGS, Tagger

_TINY = 1e-20  # keeps a logarithm finite


def _logits(lowering: Lowering, tagger: Tagger, text: Tensor, scores: Tensor) -> Tensor:
    g, words = lowering.g, lowering.reader.words(text, tagger.settings)
    is_capital = g.lookup(CAPITALS, g.minimum(words.initials, len(CAPITALS) - 1), "float32")
    is_attached = g.cast(g.minimum(g.maximum(words.bytes_before - ord(" "), 0), 1), "float32")
    cues = g.concat([is_capital, is_attached], axis=1)
    bits = Bits(lowering.reader.bits(text, tagger.settings))
    x = lowering.normalize(tagger.norm, lowering.dense(tagger.narrow, bits))
    x = g.windows(x + lowering.dense(tagger.word_cues, cues), reach=2, before=1)
    x = lowering.dense(tagger.filters, x) + lowering.dense(tagger.class_cues, scores)
    cells = tagger.bilstm.forward_cell, tagger.bilstm.backward_cell
    return lowering.dense(tagger.tags, lowering.lstm_cells(cells, g.apply("relu", x)))


def _decode(g: Graph, logits: Tensor, words: Words) -> dict[str, Tensor]:
    """One more word, which is a slot of its own, keeps every tensor from being empty."""

    def column(x: Tensor, tag: int) -> Tensor:
        return g.gather(x, tag, axis=1)

    def previous(x: Tensor, first: int) -> Tensor:
        return g.slice(g.concat([[first], x]), 0, -1)

    def following(x: Tensor) -> Tensor:
        return g.slice(g.concat([x, [0]]), 1, None)

    chances = g.apply("softmax", g.slice(logits, 0, len(TAGS), axis=1))
    is_real = g.cast(g.minimum(words.lengths, 1), "int32")
    tags = g.concat([g.reshape(g.top(chances, 1)[1], None) * is_real, [BEGIN]])
    chances = g.concat([chances, [np.eye(len(TAGS))[BEGIN]]])
    goes_on = [[tag == INSIDE and before != OUTSIDE for tag in TAGS] for before in TAGS]
    continues = g.lookup(np.ravel(goes_on), previous(tags, OUTSIDE) * len(TAGS) + tags)
    begins = g.minimum(tags, 1) - continues
    firsts = g.cast(g.reshape(g.nonzero(begins), None), "int32")
    numbers = g.running_sum(begins) * g.minimum(tags, 1)
    members = g.equal(g.reshape(g.gather(numbers, firsts), None, 1), g.reshape(numbers, 1, None))
    members = g.cast(members, "float32")  # [slots, words]
    counts = g.reduce("sum", members, 1)

    inside, joined = column(chances, INSIDE), g.cast(continues, "float32")
    starts = column(chances, BEGIN) + inside * previous(column(chances, OUTSIDE), 1)
    own = (inside * joined + starts * (1 - joined)) * (1 - following(inside * (1 - joined)))
    edges = g.matmul(members, g.reshape(g.apply("log", g.maximum(own, _TINY)), None, 1))
    by_name = g.slice(logits, len(TAGS), None, axis=1)
    by_name = g.concat([by_name, np.zeros((1, by_name.shape[1] or 0))])
    best, names = g.top(g.apply("softmax", g.matmul(members, by_name) / counts), 1)

    is_slot = g.gather(g.concat([is_real, [0]]), firsts)
    is_last = 1 - g.cast(is_slot, "float32")
    scores = g.reshape(best * g.apply("exp", edges), None) * (1 - is_last)
    kept = g.reshape(g.nonzero(g.apply("relu", scores - LOWEST_SCORE) + is_last), None)
    lasts = firsts + g.cast(g.reshape(counts, None), "int32") - 1
    spans = g.concat([words.whole_spans, [[0, 0]]])
    bounds = [
        g.gather(g.slice(spans, i, i + 1, axis=1), at) for i, at in enumerate([firsts, lasts])
    ]
    return {
        "slot_spans": g.gather(g.concat(bounds, axis=1), kept),
        "slot_names": g.gather(g.reshape(names, None), kept),
        "slot_scores": g.gather(scores, kept),
    }


def slot_outputs(
    lowering: Lowering, tagger: Tagger, text: Tensor, scores: Tensor
) -> dict[str, Tensor]:
    """Each has a row for each slot, and then one of zeros."""
    lowering.g.part = tagger.name
    logits = _logits(lowering, tagger, text, scores)
    return _decode(lowering.g, logits, lowering.reader.words(text, tagger.settings))
