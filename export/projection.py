"""The projection in a graph: as the custom op, or bit for bit the same in stock operators."""

import dataclasses
import math

import numpy as np

from ondevice.export.graph import Graph, Tensor
from ondevice.export.options import Ops
from ondevice.export.quantization import Array
from ondevice.export.stock_words import Words, read_words
from ondevice.ops import PROJECTION_OP
from ondevice.projection import spec
from ondevice.projection.settings import ProjectionSettings


def project(g: Graph, text: Tensor, settings: ProjectionSettings, ops: Ops) -> Tensor:
    """Bits of 0 and 1 for uint8 `[1, n]`: `[words, K]`, or `[1, K]` for the whole text."""
    if ops == "builtin":
        return project_words(g, read_words(g, text, settings), settings)
    rows = None if settings.per_word else 1
    inputs = [text, g.constant(dataclasses.astuple(settings), "int32")]
    bits, _ = g.custom(PROJECTION_OP, inputs, ("uint8", (1, rows, settings.bits)), ("int32", (1,)))
    return g.reshape(bits, rows, settings.bits)


def _feature_weights() -> Array:
    """`[16, features]`. A word of n letters has the first `5 n` of these features."""
    columns: dict[tuple[int, int], Array] = {}
    for length in range(1, spec.WORD_LENGTH + 1):
        for gram, weights in enumerate(spec.GRAMS):
            margin = len(weights) > 1
            for first in range(1 - margin, length + margin - len(weights) + 2):
                column = np.zeros(spec.WORD_LENGTH + 2)
                column[first : first + len(weights)] = weights
                columns.setdefault((gram, first), column[1:-1])
    return np.array(list(columns.values())).T


def project_words(g: Graph, words: Words, settings: ProjectionSettings) -> Tensor:
    symbols, weights = words.symbols, _feature_weights()
    counts = len(spec.GRAMS) * np.arange(spec.WORD_LENGTH + 1)
    if not settings.per_word:  # The word pair comes first, as a feature that every word has.
        before = g.slice(g.concat([np.zeros((1, spec.WORD_LENGTH)), symbols]), 0, -1)
        symbols = g.concat([before, symbols], axis=1)
        pair = [*spec.PAIR_FIRST, *spec.PAIR_SECOND]
        weights = np.column_stack([pair, np.vstack([np.zeros_like(weights), weights])])
        counts += 1

    # Features beyond the longest word's are cut; the other absent ones get A's row of zeros.
    width = g.lookup(np.maximum(counts, 1), g.reduce("max", words.lengths, 0))
    hashes = g.matmul(symbols, g.widen(weights.astype(np.int8)))
    hashes = g.cast(g.slice(hashes, 0, width, axis=1), "int32")
    absent = spec.A_ROWS * (np.arange(counts[-1]) >= counts[:, None])
    floor = g.slice(g.lookup(absent, words.lengths), 0, width, axis=1)
    a_rows, b_rows = g.maximum(g.mod(hashes, spec.A_ROWS), floor), g.mod(hashes, spec.B_ROWS)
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
