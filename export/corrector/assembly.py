"""The whole corrector as a graph: `Student.read`, from bytes to decisions."""

from typing import Any

import numpy as np

from ondevice.corrector import evidence
from ondevice.corrector.lexicon import FREQUENCY_STEP
from ondevice.corrector.scorers import (
    EMBEDDING,
    OFFSETS,
    PAIR_WIDTH,
    REACH,
    RULED_OUT,
    SCALE,
    SIGN_SIZE,
    VECTOR,
    Judge,
    Reader,
)
from ondevice.corrector.search import SHORTLIST
from ondevice.corrector.student import SCALE_STEP, SHORT_WORD, UNKNOWN_LOG_FREQUENCY, Student
from ondevice.export.corrector.operators import affine, column, flat, negation, pick
from ondevice.export.corrector.shortlist import find_candidates
from ondevice.export.corrector.spellings import Compared, Spellings
from ondevice.export.corrector.typed import Typed, read_typed
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.graph.quantization import quantize_matrix
from ondevice.export.options import Ops, Quantize
from ondevice.export.projection import project, project_words
from ondevice.export.stock_words import read_words

ALTERNATIVES = 5


def _dense(g: Graph, x: Tensor, layer: Any, quantize: Quantize = "none") -> Tensor:
    bias = layer.bias.numpy() if layer.use_bias else np.zeros(layer.units)
    y = g.dense(x, quantize_matrix(layer.kernel.numpy(), quantize), bias)
    return g.apply("relu", y) if layer.activation.__name__ == "relu" else y


def _read(
    g: Graph, reader: Reader, bits: Tensor, guessed: Tensor | None, typed: Typed, quantize: Quantize
) -> tuple[Tensor, Tensor]:
    """What each place expects [T, VECTOR], and how odd its word looks [T, 1]."""
    kernel = quantize_matrix(reader.spell.kernel.numpy(), quantize)
    sums = g.dense_bits(bits, kernel, reader.spell.bias.numpy() / SIGN_SIZE)
    hidden = g.apply("relu", g.multiply(sums, SIGN_SIZE))
    embeddings = _dense(g, hidden, reader.embed, quantize)
    if guessed is not None:
        embeddings = g.add(embeddings, _dense(g, guessed, reader.recall, quantize))
    edge = np.zeros((REACH, EMBEDDING))
    around = g.gather(g.concat([edge, embeddings, edge]), g.add(typed.rows, np.add(OFFSETS, REACH)))
    count = g.add(g.cast(g.length(flat(g, typed.rows)), "float32"), 1)
    topic = g.divide(g.subtract(g.reduce("sum", embeddings, 0), embeddings), count)
    x = g.concat([g.reshape(around, None, len(OFFSETS) * EMBEDDING), topic], 1)
    for layer in (reader.mix, reader.refine, reader.expect):
        x = _dense(g, x, layer, quantize)
    return x, _dense(g, hidden, reader.odd)


def _look_up(g: Graph, student: Student, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The words' levels [n, VECTOR / 2, 2], their scales [n, 1] and their rarities [n, 1]."""

    def of_words(table: Any) -> Tensor:
        return g.gather(g.constant(table, "uint8"), ids)

    levels = (np.column_stack(np.divmod(np.arange(256), 16)) - 7.5) * SCALE_STEP
    rarity = np.append(student.rarity.numpy(), round(-UNKNOWN_LOG_FREQUENCY / FREQUENCY_STEP))
    facts = g.cast(of_words(np.column_stack([student.scales.numpy(), rarity])), "float32")
    scales, rarities = (g.slice(facts, side, side + 1, axis=1) for side in (0, 1))
    return pick(g, levels, of_words(student.codes.numpy())), scales, rarities


def _scores(g: Graph, student: Student, ids: Tensor, expected: Tensor, count: int) -> Tensor:
    """The fit and the log frequency [T * count, 2] of the words `ids` [T * count]."""
    levels, scales, rarities = _look_up(g, student, ids)
    vectors = g.reshape(levels, None, count, VECTOR)
    fits = column(g, g.matmul(vectors, g.reshape(expected, None, VECTOR, 1)))
    return g.concat([g.multiply(fits, scales), g.multiply(rarities, -FREQUENCY_STEP)], 1)


def _guessed(
    g: Graph, student: Student, compared: Compared, room: Tensor, own: Tensor, strange: Tensor
) -> Tensor:
    """The vectors [T, VECTOR] of `Comparison.guess`. `room` is the vocabulary's size less an id."""
    limits = pick(g, evidence.SLIP_LIMITS, compared.shape)
    lost = g.slice(compared.counts, evidence.LOST, evidence.LOST + 1, axis=1)
    slipped = g.reshape(g.unit(g.subtract(limits, lost)), None, SHORTLIST)
    # Fillers have no room, and no word is both strange and in the vocabulary.
    most = g.apply("relu", g.reduce("max", g.multiply(slipped, room), 1))
    guess = g.subtract(own, g.cast(g.multiply(most, strange), "int32"))
    levels, scales, _ = _look_up(g, student, flat(g, guess))
    return g.multiply(g.reshape(levels, None, VECTOR), scales)


def _flags(
    g: Graph, typed: Typed, in_vocabulary: Tensor, recognized: Tensor, strange: Tensor
) -> Tensor:
    total = g.add(g.reduce("sum", typed.spellable, 0), 2)
    others = g.divide(g.subtract(g.reduce("sum", strange, 0), strange), total)
    first, last = (g.slice(typed.capitals, side, side + 1, axis=1) for side in (0, 1))
    name = g.multiply(first, g.slice(g.concat([[[0]], typed.spellable]), 0, -1))
    columns = [in_vocabulary, recognized, first, name, last, typed.length, others]
    return g.multiply(g.concat(columns, 1), evidence.FLAG_SCALES)


def _judge(g: Graph, judge: Judge, edit: Tensor, shape: Tensor, word: Tensor) -> Tensor:
    hidden = g.add(_dense(g, edit, judge.edit), pick(g, judge.shapes.numpy(), flat(g, shape)))
    hidden = g.apply("relu", g.add(hidden, word))
    return _dense(g, _dense(g, hidden, judge.weigh), judge.verdict)


def build_corrector(g: Graph, student: Student, quantize: Quantize, ops: Ops) -> None:
    """Adds the input `text` and the outputs `spans`, `candidates`, `probabilities` and `change`."""
    lexicon, judge, settings = student.lexicon(), student.judge, student.projection.settings
    size = len(lexicon.keys)
    text = g.input("text", "uint8", (1, None))
    g.part = "projection"
    words = read_words(g, text, settings)
    bits = (
        project_words(g, words, settings) if ops == "builtin" else project(g, text, settings, ops)
    )
    g.part = "known words"
    typed = read_typed(g, text, words, lexicon)
    g.part = "spellings"
    spellings = Spellings(g, lexicon)
    g.part = "search"
    found, marked, compared = find_candidates(g, typed, lexicon, spellings, ops)
    ids = g.minimum(flat(g, found), size - 1)

    def by_word(x: Tensor) -> Tensor:
        return g.reshape(x, None, SHORTLIST)

    g.part = "judge"
    word_of = flat(g, g.add(typed.rows, [0] * SHORTLIST))
    room = g.subtract(g.constant(size, "float32"), g.cast(found, "float32"))
    different = g.multiply(g.unit(room), g.unit(by_word(compared.shape)))
    exact = g.subtract(g.unit(room), different)
    ones = np.ones((SHORTLIST, 1))
    own = g.cast(affine(g, g.multiply(exact, room), -ones, size), "int32")
    in_vocabulary = affine(g, exact, ones)
    recognized = g.unit(g.add(in_vocabulary, typed.in_filter))
    strange = g.multiply(typed.spellable, negation(g, recognized))

    g.part = "word vectors"
    recalls = student.reader.recall is not None
    guessed = _guessed(g, student, compared, room, own, strange) if recalls else None
    g.part = "reader"
    expected, odd = _read(g, student.reader, bits, guessed, typed, quantize)
    g.part = "word vectors"
    own_scores = _scores(g, student, flat(g, own), expected, 1)
    scores = _scores(g, student, ids, expected, SHORTLIST)

    g.part = "judge"
    flags = _flags(g, typed, in_vocabulary, recognized, strange)
    word = _dense(
        g, g.concat([flags, g.multiply(g.concat([odd, own_scores], 1), SCALE)], 1), judge.word
    )
    pairs = pick(g, judge.pairs.numpy(), compared.pairs)
    pairs = g.reshape(pairs, None, len(evidence.PAIRS) * PAIR_WIDTH)
    edit = g.concat([pairs, compared.counts, g.multiply(scores, SCALE)], 1)
    prior = _judge(g, judge, edit, compared.shape, g.gather(word, word_of))
    margins = g.subtract(scores, g.gather(own_scores, word_of))
    logits = by_word(g.add(prior, affine(g, margins, judge.gains.numpy()[:, None])))
    unfit = g.multiply(negation(g, by_word(marked)), typed.marked)
    closed = g.add(negation(g, typed.spellable), typed.guarded)
    usable = g.unit(g.subtract(g.subtract(different, unfit), closed))
    logits = g.add(g.multiply(logits, usable), g.multiply(negation(g, usable), RULED_OUT))
    long = g.unit(g.subtract(g.add(typed.length, recognized), SHORT_WORD))
    caution = pick(g, student.caution, g.add(g.multiply(recognized, 2), long))
    probabilities, best = g.top(g.apply("softmax", g.concat([caution, logits], 1)), ALTERNATIVES)

    g.part = "spellings"
    replaced = g.minimum(best, 1)
    slots = flat(g, g.add(g.subtract(best, replaced), g.multiply(typed.rows, SHORTLIST)))
    spans = g.gather(typed.spans, flat(g, g.add(typed.rows, [0] * ALTERNATIVES)))
    utf8 = spellings.utf8(g.gather(ids, slots), negation(g, flat(g, replaced)), spans, typed.data)
    g.outputs = {
        "spans": typed.spans,
        "candidates": g.reshape(utf8, None, ALTERNATIVES, spellings.width),
        "probabilities": probabilities,
        "change": g.cast(g.gather(replaced, 0, axis=1), "uint8"),
    }
