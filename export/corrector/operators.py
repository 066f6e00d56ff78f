"""Logic and tables in the corrector's graph, spelled in float arithmetic."""

import numpy as np
from numpy.typing import ArrayLike

from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.graph.quantization import Matrix, quantize_matrix


def unequal(g: Graph, a: Tensor, b: Tensor) -> Tensor:
    """1 where two whole numbers differ, else 0."""
    difference = g.subtract(a, b)
    return g.unit(g.multiply(difference, difference))


def negation(g: Graph, x: Tensor) -> Tensor:
    return g.subtract(g.constant(1, x.dtype), x)


def affine(g: Graph, x: Tensor, matrix: ArrayLike, bias: ArrayLike = 0) -> Tensor:
    """`x @ matrix + bias`, never rounded, so it is exact on small whole numbers."""
    kernel = np.asarray(matrix, np.float32)
    stored = quantize_matrix(kernel, "none")
    if kernel.size > 100 and (kernel.astype(np.int8) == kernel).all():
        stored = Matrix("int8", kernel.astype(np.int8), stored.scale)
    return g.dense(x, stored, np.zeros(kernel.shape[1]) + np.asarray(bias))


def pick(g: Graph, table: ArrayLike, indices: Tensor) -> Tensor:
    """`table[indices]` as float32, for a small table and indices of either type."""
    values = np.asarray(table)
    narrow = (values.astype(np.int8) == values).all()
    stored = g.widen(values.astype(np.int8)) if narrow else g.constant(values, "float32")
    return g.gather(stored, g.cast(indices, "int32"))


def flat(g: Graph, x: Tensor) -> Tensor:
    return g.reshape(x, None)


def column(g: Graph, x: Tensor) -> Tensor:
    return g.reshape(x, None, 1)
