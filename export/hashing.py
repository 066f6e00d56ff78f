"""Hashing text in a graph: as custom ops, or bit for bit the same in stock operators."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.graph.quantization import Array
from ondevice.export.stock_words import Words, read_words
from ondevice.export.variants import Ops
from ondevice.ops import GRAMS_OP, PROJECTION_OP
from ondevice.projection import spec
from ondevice.projection.config import ProjectionSettings, TableSettings


class TextReader:
    """Gives every layer that reads a text its view, and splits it only once in stock operators."""

    def __init__(self, g: Graph, ops: Ops) -> None:
        self._g, self._ops = g, ops
        self._words: dict[tuple[Tensor, int, int, int, bool], Words] = {}
        self._bits: dict[tuple[Tensor, ProjectionSettings], Tensor] = {}

    def words(self, text: Tensor, settings: ProjectionSettings) -> Words:
        key = (text, settings.max_bytes, settings.max_words, settings.folding, settings.unmask)
        if key not in self._words:
            self._words[key] = read_words(self._g, text, settings)
        return self._words[key]

    def slots(self, text: Tensor, settings: TableSettings, keys: Array) -> Tensor:
        """A vector of the gram table's slots that the text has."""
        g, table = self._g, self._g.constant(keys, "uint8")
        if self._ops == "builtin":
            return _match_words(g, self.words(text, settings.limits()), table, settings)
        inputs = [text, g.constant(settings.op_input(), "int32"), table]
        slots, _ = g.custom(GRAMS_OP, inputs, ("int32", (1, None)), ("int32", (1, None)))
        return g.reshape(slots, None)

    def bits(self, text: Tensor, settings: ProjectionSettings) -> Tensor:
        """Bits of 0 and 1 for uint8 `[1, n]`: `[words, K]`, or `[1, K]` for the whole text."""
        key = text, dataclasses.replace(settings, bits=1)
        if key not in self._bits or (self._bits[key].shape[1] or 0) < settings.bits:
            self._bits[key] = self._project(text, settings)
        if (bits := self._bits[key]).shape[1] == settings.bits:
            return bits
        return self._g.slice(bits, 0, settings.bits, axis=1)  # Fewer bits are the first of more.

    def _project(self, text: Tensor, settings: ProjectionSettings) -> Tensor:
        g = self._g
        if self._ops == "builtin":
            return _project_words(g, self.words(text, settings), settings)
        rows = None if settings.per_word else 1
        inputs = [text, g.constant(settings.op_input(), "int32")]
        outputs = ("uint8", (1, rows, settings.bits)), ("int32", (1,))
        return g.reshape(g.custom(PROJECTION_OP, inputs, *outputs)[0], rows, settings.bits)


def _feature_weights(grams: Sequence[Sequence[int]]) -> tuple[Array, Array]:
    """`[16, features]`, and how many of these features, from the first on, each length has."""
    columns: dict[tuple[int, int], Array] = {}
    counts = [0]
    for length in range(1, spec.WORD_LENGTH + 1):
        for gram, weights in enumerate(grams):
            margin = len(weights) > 1
            for first in range(1 - margin, length + margin - len(weights) + 2):
                column = np.zeros(spec.WORD_LENGTH + 2)
                column[first : first + len(weights)] = weights
                columns.setdefault((gram, first), column[1:-1])
        counts.append(len(columns))
    return np.array(list(columns.values())).T, np.array(counts)


def _hashes(
    g: Graph, words: Words, weights: Array, counts: Array, *, pairs: bool
) -> tuple[Tensor, Tensor, Array]:
    """Each word's hashes, cut to the longest word's; that width; and which ones each length has."""
    symbols = words.symbols
    if pairs:  # The word pair comes first, as a feature that every word has.
        before = g.slice(g.concat([np.zeros((1, spec.WORD_LENGTH)), symbols]), 0, -1)
        symbols = g.concat([before, symbols], axis=1)
        pair = [*spec.PAIR_FIRST, *spec.PAIR_SECOND]
        weights = np.column_stack([pair, np.vstack([np.zeros_like(weights), weights])])
        counts = counts + 1
    width = g.lookup(np.maximum(counts, 1), g.reduce("max", words.lengths, 0))
    hashes = g.matmul(symbols, g.widen(weights.astype(np.int8)))
    hashes = g.cast(g.slice(hashes, 0, width, axis=1), "int32")
    return hashes, width, np.arange(counts[-1]) < counts[:, None]


def _scrambled(g: Graph, words: Words) -> Words:
    symbols = g.cast(words.symbols, "int32")
    mixed = symbols * (symbols % spec.SCRAMBLE_MODULUS + 1)
    return dataclasses.replace(words, symbols=g.cast(mixed % spec.SYMBOL_MODULUS, "float32"))


def _outline_hashes(g: Graph, words: Words) -> Tensor:
    # For each length, which of the word's symbols are its first two and its last two.
    places = [[0, 1, length - 2, length - 1] for length in range(spec.WORD_LENGTH + 1)]
    picks = np.array(places)[:, :, None] == np.arange(spec.WORD_LENGTH)
    symbols = g.reshape(words.symbols, None, 1, spec.WORD_LENGTH)
    picked = g.lookup(picks, words.lengths, "float32") * symbols
    recent = g.windows(g.reduce("sum", picked, 2, keep=False), reach=2, before=2)
    return g.cast(g.matmul(recent, g.constant(np.transpose(spec.OUTLINES), "float32")), "int32")


def _match_words(g: Graph, words: Words, keys: Tensor, settings: TableSettings) -> Tensor:
    words = _scrambled(g, words)
    weights, counts = _feature_weights(spec.TABLE_GRAMS)
    weights = np.column_stack([spec.PAIR_FIRST, weights])  # the whole word
    hashes, width, present = _hashes(g, words, weights, counts + 1, pairs=True)
    hashes = hashes * g.slice(g.lookup(present, words.lengths), 0, width, axis=1)
    hashes = g.concat([hashes, _outline_hashes(g, words)], axis=1)
    slots = hashes % (keys.shape[0] or 0)
    found = g.equal(g.cast(g.gather(keys, slots), "int32"), hashes % spec.KEY_MODULUS)
    by_word = slots * found

    def distinct(rows: Tensor) -> Tensor:
        return g.distinct(g.concat([[0], g.reshape(rows, None)]))

    if not settings.opening:
        return distinct(by_word)
    return g.concat([distinct(by_word), distinct(g.slice(by_word, 0, settings.opening))])


def _project_words(g: Graph, words: Words, settings: ProjectionSettings) -> Tensor:
    weights, counts = _feature_weights(spec.GRAMS)
    hashes, width, present = _hashes(g, words, weights, counts, pairs=not settings.per_word)
    absent = spec.A_ROWS * ~present  # A's last row is all zeros.
    floor = g.slice(g.lookup(absent, words.lengths), 0, width, axis=1)
    a_rows, b_rows = g.maximum(hashes % spec.A_ROWS, floor), hashes % spec.B_ROWS
    if not settings.per_word:
        a_rows, b_rows = g.reshape(a_rows, None), g.reshape(b_rows, None)

    columns = math.ceil(settings.bits / spec.A_COLUMNS)
    a = g.gather(g.widen(np.array([*spec.A, [0] * spec.A_COLUMNS], np.int8)), a_rows)
    b = g.gather(g.widen(np.array(spec.B, np.int8)[:, :columns]), b_rows)
    sums = g.matmul(b, a, transpose_a=True)
    sums = g.reshape(sums, None if settings.per_word else 1, columns * spec.A_COLUMNS)
    if settings.bits % spec.A_COLUMNS:
        sums = g.slice(sums, 0, settings.bits, axis=1)
    return g.step(sums)
