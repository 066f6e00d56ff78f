"""Logic and tables in the corrector's graph, spelled in float arithmetic."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ondevice.export.graph.builder import Graph, Operand, Tensor
from ondevice.export.graph.quantization import Array, Matrix, quantize_matrix
from ondevice.export.variants import Quantize


def unequal(g: Graph, a: Tensor, b: Tensor) -> Tensor:
    """1 where two whole numbers differ, else 0."""
    difference = a - b
    return g.unit(difference * difference)


def affine(g: Graph, x: Tensor, matrix: ArrayLike, bias: ArrayLike = 0) -> Tensor:
    """`x @ matrix + bias`, never rounded, so it is exact on small whole numbers."""
    kernel = np.asarray(matrix, np.float32)
    held = quantize_matrix(kernel, "none")
    if kernel.size > 100 and (kernel.astype(np.int8) == kernel).all():
        held = Matrix("int8", kernel.astype(np.int8), held.scale)
    return g.dense(x, held, np.zeros(kernel.shape[1]) + np.asarray(bias))


def pick(g: Graph, table: ArrayLike, indices: Tensor) -> Tensor:
    """`table[indices]` as float32, for a small table and indices of either type."""
    values = np.asarray(table)
    narrow = (values.astype(np.int8) == values).all()
    held = g.widen(values.astype(np.int8)) if narrow else g.constant(values, "float32")
    return g.gather(held, g.cast(indices, "int32"))


def flat(g: Graph, x: Tensor) -> Tensor:
    return g.reshape(x, None)


def column(g: Graph, x: Tensor) -> Tensor:
    return g.reshape(x, None, 1)


def columns(g: Graph, x: Tensor, first: int, count: int = 1) -> Tensor:
    return g.slice(x, first, first + count, axis=1)


def choose(g: Graph, condition: Tensor, x: Tensor, otherwise: Operand) -> Tensor:
    """`x` where `condition` is 1. Both values must be finite."""
    return x * condition + (1 - condition) * otherwise


def is_positive(g: Graph, x: Tensor) -> Tensor:
    """For any float, where `unit` serves only whole numbers."""
    return g.unit(-g.apply("floor", -x))


def shifted(g: Graph, x: Tensor, offset: int, fill: float = 0) -> Tensor:
    """Row i holds row i + `offset` of `x`, which is -1 or 1."""
    edge = np.full((1, *(size or 0 for size in x.shape[1:])), fill)
    if offset < 0:
        return g.slice(g.concat([edge, x]), 0, -1)
    return g.slice(g.concat([x, edge]), 1, None)


def stored(g: Graph, table: ArrayLike, indices: Tensor) -> Tensor:
    """`table[indices]` as float32, for a large table of bytes."""
    return g.cast(g.gather(g.constant(table, "uint8"), g.cast(indices, "int32")), "float32")


def dense(g: Graph, x: Tensor, layer: Any, quantize: Quantize = "none") -> Tensor:
    y = g.dense(x, *dense_weights(layer, quantize))
    return g.apply("relu", y) if layer.activation.__name__ == "relu" else y


def dense_weights(layer: Any, quantize: Quantize = "none") -> tuple[Matrix, Array]:
    bias = layer.bias.numpy() if layer.use_bias else np.zeros(layer.units, np.float32)
    return quantize_matrix(layer.kernel.numpy(), quantize), bias


def in_row(g: Graph, rows: Tensor, table: Tensor, places: Tensor) -> Tensor:
    """`table[i, places[i]]`. `rows` is int32 [T, 1], and counts from 0."""
    at = g.cast(places, "int32") + rows * (table.shape[1] or 0)
    return g.gather(flat(g, table), at)
