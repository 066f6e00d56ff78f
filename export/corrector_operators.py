"""Operators that only the corrector's graph needs."""

import numpy as np
from numpy.typing import ArrayLike

from ondevice.export.graph import Graph, Node, Tensor
from ondevice.export.onnx_graph import OnnxGraph
from ondevice.export.quantization import quantize_matrix


def transpose(g: Graph, x: Tensor) -> Tensor:
    """Of a matrix."""
    if isinstance(g, OnnxGraph):
        return g._node("Transpose", [x], x.dtype, x.shape[::-1], perm=[1, 0])
    return g._node("TRANSPOSE", [x, g.constant([1, 0], "int32")], x.dtype, x.shape[::-1])


def top(g: Graph, x: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The largest values of each row, in order, and their columns. The first wins a tie."""
    is_onnx, shape = isinstance(g, OnnxGraph), (x.shape[0], count)
    size = g.constant([count], "int64") if is_onnx else g.constant(count, "int32")
    outputs = [Tensor(x.dtype, shape), Tensor(size.dtype, shape)]
    g._nodes.append(Node("TopK" if is_onnx else "TOPK_V2", [x, size], outputs))
    return outputs[0], g.cast(outputs[1], "int32")


def running_sum(g: Graph, x: Tensor) -> Tensor:
    """Of a vector."""
    inputs = [x, g.constant(0, "int32")]
    return g._node("CumSum" if isinstance(g, OnnxGraph) else "CUMSUM", inputs, x.dtype, x.shape)


def unit(g: Graph, x: Tensor) -> Tensor:
    """Clips to [0, 1]. With it, float arithmetic does logic far faster than TFLite's comparisons."""
    if isinstance(g, OnnxGraph):
        return g._node(
            "Clip", [x, g.constant(0, x.dtype), g.constant(1, x.dtype)], x.dtype, x.shape
        )
    return g._node("RELU_0_TO_1", [x], x.dtype, x.shape)


def unequal(g: Graph, a: Tensor, b: Tensor) -> Tensor:
    """1 where two whole numbers differ, else 0."""
    difference = g.subtract(a, b)
    return unit(g, g.multiply(difference, difference))


def negation(g: Graph, x: Tensor) -> Tensor:
    return g.subtract(g.constant(1, x.dtype), x)


def affine(g: Graph, x: Tensor, matrix: ArrayLike, bias: ArrayLike = 0) -> Tensor:
    """`x @ matrix + bias`, never rounded, so it is exact on small whole numbers."""
    kernel = np.asarray(matrix, np.float32)
    return g.dense(x, quantize_matrix(kernel, "none"), np.zeros(kernel.shape[1]) + np.asarray(bias))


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
