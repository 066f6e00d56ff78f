"""The reader and the word vectors in a graph."""

import functools

import numpy as np

from ondevice.corrector.facts import (
    AROUND_JOINED,
    AROUND_LEFT,
    AROUND_RIGHT,
    UNKNOWN_LOG_FREQUENCY,
    WIDE_OFFSETS,
    table_rows,
)
from ondevice.corrector.first_format import SIGN_SIZE
from ondevice.corrector.lexicon import FREQUENCY_STEP
from ondevice.corrector.scorers import (
    BYTE_ROWS,
    COMMON_WORDS,
    EMBEDDING,
    OFFSETS,
    POSSESSIVE_ROW,
    REACH,
    UNKNOWN_ROW,
    VECTOR,
)
from ondevice.corrector.student import SCALE_STEP, Student
from ondevice.export.corrector.operators import (
    choose,
    column,
    columns,
    dense,
    flat,
    pick,
    stored,
)
from ondevice.export.corrector.typed import Name, Typed
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.graph.quantization import Array, quantize_matrix
from ondevice.export.variants import Quantize


def rarities(student: Student) -> Array:
    """Of each word, and then of an unknown one."""
    return np.append(
        student.rarity.numpy(), np.uint8(round(-UNKNOWN_LOG_FREQUENCY / FREQUENCY_STEP))
    )


def lenders(student: Student) -> Array:
    """How far before the unknown word's row each rarer word's is, with a 0 at either end."""
    return np.pad(student.vector_count - student.lenders, 1).astype("<i2")


class Context:
    """Word ids are float32 here, and the vocabulary's size stands for an unknown word."""

    def __init__(self, g: Graph, student: Student, typed: Typed, quantize: Quantize) -> None:
        self._g, self._student, self._typed, self._quantize = g, student, typed, quantize
        self._reader, self._size = student.reader, student.rarity.shape[0]

    def rarity(self, ids: Tensor) -> Tensor:
        return stored(self._g, rarities(self._student), ids)

    def _vectors(self, ids: Tensor) -> Tensor:
        """[n, VECTOR], for `ids` of any shape."""
        g, student = self._g, self._student
        part, g.part = g.part, "word vectors"
        ids = g.cast(flat(g, ids), "float32")
        beyond = g.apply("relu", ids - student.vector_count)
        places = g.cast(g.apply("relu", ids - (student.vector_count - 1)), "int32")
        back = g.cast(g.gather(g.constant(lenders(student), "int16"), places), "float32")
        rows = g.cast(ids - beyond - back, "int32")
        levels = (np.column_stack(np.divmod(np.arange(256), 16)) - 7.5) * SCALE_STEP
        found = pick(g, levels, g.gather(g.constant(student.codes.numpy(), "uint8"), rows))
        scales = column(g, stored(g, student.scales.numpy(), rows))
        g.part = part
        return g.reshape(found, None, VECTOR) * scales

    def _recalled(self, ids: Tensor) -> Tensor:
        return dense(self._g, self._vectors(ids), self._reader.recall, self._quantize)

    def from_projections(self, bits: Tensor, guesses: Tensor) -> tuple[Tensor, Tensor]:
        """A `FirstStudent`'s embeddings [T, EMBEDDING], and how odd each word looks [T, 1]."""
        g, reader = self._g, self._reader
        kernel = quantize_matrix(reader.spell.kernel.numpy(), self._quantize)
        sums = g.dense_bits(bits, kernel, reader.spell.bias.numpy() / SIGN_SIZE)
        hidden = g.apply("relu", sums * SIGN_SIZE)
        embeddings = dense(g, hidden, reader.embed, self._quantize)
        return (embeddings + self._recalled(guesses)), dense(g, hidden, reader.odd)

    def _rows(self, ids: Tensor) -> Tensor:
        g = self._g
        rows = g.constant(table_rows(np.arange(COMMON_WORDS + 1)), "int16")
        found = g.gather(rows, g.minimum(g.cast(ids, "int32"), COMMON_WORDS))
        return g.cast(found, "float32")

    @functools.cached_property
    def _table(self) -> Tensor:
        return self._g.weights(quantize_matrix(self._reader.table.kernel.numpy(), self._quantize))

    def _from_table(self, rows: Tensor, ids: Tensor) -> Tensor:
        g = self._g
        return g.gather(self._table, g.cast(flat(g, rows), "int32")) + self._recalled(ids)

    def from_guesses(self, guesses: Tensor, name: Name, possessive: Tensor) -> Tensor:
        """The typed words' embeddings [T, EMBEDDING], as `Student.reader_inputs` chooses them."""
        g, typed = self._g, self._typed
        guessed = g.unit(-guesses + self._size)
        rows = choose(g, guessed, self._rows(guesses), UNKNOWN_ROW)
        rows = choose(g, possessive, g.constant(POSSESSIVE_ROW, "float32"), rows)
        first = g.minimum(g.gather(typed.data, columns(g, typed.spans, 0)), BYTE_ROWS - 1)
        return self._from_table(choose(g, name.spellable, rows, g.cast(first, "float32")), guesses)

    def expect(self, embeddings: Tensor, halves: Tensor) -> Tensor:
        """[T, 4, VECTOR]: what is expected of each word, its halves, and its join with the next."""
        arounds = [[*range(len(OFFSETS))], AROUND_LEFT, AROUND_RIGHT, AROUND_JOINED]
        g, rows = self._g, self._typed.rows
        edge = np.zeros((REACH + 1, EMBEDDING))
        near = g.gather(g.concat([edge, embeddings, edge]), rows + np.add(WIDE_OFFSETS, REACH + 1))
        parts = self._from_table(self._rows(halves), halves)
        near = g.concat([near, g.reshape(parts, None, 2, EMBEDDING)], 1)
        near = g.reshape(g.gather(near, np.ravel(arounds), axis=1), None, len(OFFSETS) * EMBEDDING)
        count = g.cast(g.length(flat(g, rows)), "float32") + 1
        topic = (g.reduce("sum", embeddings, 0) - embeddings) / count
        x = g.concat([near, g.gather(topic, flat(g, rows + [0] * len(arounds)))], 1)
        for layer in (self._reader.mix, self._reader.refine, self._reader.expect):
            x = dense(g, x, layer, self._quantize)
        return g.reshape(x, None, len(arounds), VECTOR)

    def scores(self, ids: Tensor, expected: Tensor, count: int = 1) -> Tensor:
        """The fit and the log frequency [T * count, 2] of `count` words for each of `expected`."""
        g = self._g
        vectors = g.reshape(self._vectors(ids), None, count, VECTOR)
        fits = column(g, g.matmul(vectors, g.reshape(expected, None, VECTOR, 1)))
        return g.concat([fits, self.rarity(column(g, ids)) * -FREQUENCY_STEP], 1)
