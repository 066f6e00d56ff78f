"""Builds a graph from TFLite's operators."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ondevice.export.graph import flatbuffer
from ondevice.export.graph.builder import (
    Graph,
    LstmWeights,
    Node,
    Reduction,
    Shape,
    Tensor,
    reduced,
)
from ondevice.export.graph.flatbuffer import Quantized, State
from ondevice.export.graph.quantization import INT4_ROW, Array, Matrix

_REDUCTIONS = {"sum": "SUM", "max": "REDUCE_MAX", "mean": "MEAN"}


class TfliteGraph(Graph):
    oldest_runtime = "TFLite 2.14"
    index_dtype = "int32"

    def _stored(self, values: Array, scale: float, int4: bool = False) -> Tensor:
        data = np.ascontiguousarray(values)
        if int4:
            flat = np.pad(data.ravel(), (0, data.size % 2)).view(np.uint8)
            data = flat[::2] & 15 | flat[1::2] << 4
        return Quantized(self, "int4" if int4 else "int8", values.shape, data, self.part, scale)

    def _slice(self, x: Tensor, start: int, end: Tensor, axis: int, shape: Shape) -> Tensor:
        rank = len(x.shape)
        if rank > 1 and end.value is None:
            end = self.concat([end] * rank)
        elif end.value is not None:
            end = self.constant(end.value.repeat(rank), "int32")
        whole = (1 << rank) - 1 - (1 << axis)
        bounds = [self.constant([start] * rank, "int32"), end, self.constant([1] * rank, "int32")]
        return self._node(
            "STRIDED_SLICE", [x, *bounds], x.dtype, shape, beginMask=whole, endMask=whole
        )

    def _matmul(self, a: Tensor, b: Tensor, transpose_a: bool, shape: Shape) -> Tensor:
        return self._node("BATCH_MATMUL", [a, b], a.dtype, shape, adjX=transpose_a)

    def _lookup(self, table: Tensor, indices: Tensor, dtype: str) -> Tensor:
        return self.cast(self.gather(table, indices), dtype)

    def reduce(self, op: Reduction, x: Tensor, axis: int, keep: bool = True) -> Tensor:
        inputs, shape = [x, self.constant([axis], "int32")], reduced(x.shape, axis, keep)
        return self._node(_REDUCTIONS[op], inputs, x.dtype, shape, keepDims=keep)

    def widen(self, values: Array, scale: float = 1.0) -> Tensor:
        is_half = values.dtype == np.float16
        stored = self.constant(values, "float16") if is_half else self._stored(values, scale)
        return self._node("DEQUANTIZE", [stored], "float32", values.shape)

    def nonzero(self, x: Tensor) -> Tensor:
        return self.cast(self._node("WHERE", [x], "int64", (None, 1)), "int32")

    def distinct(self, x: Tensor) -> Tensor:
        kinds = [("int32", (None,))] * 2
        return self._outputs("UNIQUE", [x], *kinds, idxOutType=schema.TensorType.INT32)[0]

    def totals(self, x: Tensor, owners: Tensor, count: int) -> Tensor:
        inputs = [x, owners, self.constant([count], "int32")]
        return self._node("UNSORTED_SEGMENT_SUM", inputs, x.dtype, (count,))

    def length(self, x: Tensor) -> Tensor:
        sizes = self._node("SHAPE", [x], "int32", (len(x.shape),), outType=schema.TensorType.INT32)
        return self.slice(sizes, 0, 1) if len(x.shape) > 1 else sizes

    def transpose(self, x: Tensor) -> Tensor:
        return self._node("TRANSPOSE", [x, self.constant([1, 0], "int32")], x.dtype, x.shape[::-1])

    def top(self, x: Tensor, count: int) -> tuple[Tensor, Tensor]:
        kinds = ((dtype, (x.shape[0], count)) for dtype in (x.dtype, "int32"))
        values, columns = self._outputs("TOPK_V2", [x, self.constant(count, "int32")], *kinds)
        return values, columns

    def running_sum(self, x: Tensor) -> Tensor:
        return self._node("CUMSUM", [x, self.constant(0, "int32")], x.dtype, x.shape)

    def unit(self, x: Tensor) -> Tensor:
        return self._node("RELU_0_TO_1", [x], x.dtype, x.shape)

    def step(self, x: Tensor) -> Tensor:
        return self.unit(x + 1)

    def _fully_connected(self, x: Tensor, weights: Tensor, bias: Array) -> Tensor:
        inputs = [x, weights, self.constant(bias, "float32")]
        return self._node("FULLY_CONNECTED", inputs, "float32", (x.shape[0], len(bias)))

    def dense(self, x: Tensor, kernel: Matrix, bias: Array) -> Tensor:
        return self._fully_connected(x, self.weights(kernel.transposed()), bias)

    def _dense_integers(self, bits: Tensor, kernel: Matrix, bias: Array) -> Tensor:
        x, values = self.cast(bits, "float32"), kernel.values.T
        if kernel.mode == "int8":
            return self._fully_connected(x, self._stored(values, float(kernel.scale)), bias)
        if extra := -values.shape[1] % INT4_ROW:
            margins = [[0, 0], [0, extra]]
            values = np.pad(values, margins)
            shape = (x.shape[0], values.shape[1])
            x = self._node("PAD", [x, self.constant(margins, "int32")], x.dtype, shape)
        # TFLite 2.14 silently misreads a scale for each output, so those are applied afterwards.
        sums = self._fully_connected(x, self._stored(values, 1, int4=True), np.zeros_like(bias))
        return sums * kernel.scale + bias

    def layer_norm(self, x: Tensor, gamma: Array, beta: Array, epsilon: float) -> Tensor:
        centred = x - self.reduce("mean", x, 1)
        variance = self.reduce("mean", centred * centred, 1)
        inverse = self._node("RSQRT", [variance + epsilon], x.dtype, variance.shape)
        return centred * inverse * gamma + beta

    def _gates(self, matrix: Matrix) -> list[Tensor]:
        matrix = matrix.transposed()
        if matrix.mode != "int4":
            parts = np.split(matrix.values, 4)
            return [self.weights(dataclasses.replace(matrix, values=part)) for part in parts]
        whole, units = self.weights(matrix), len(matrix.values) // 4
        return [self.slice(whole, gate * units, (gate + 1) * units) for gate in range(4)]

    def lstm(self, x: Tensor, directions: Sequence[LstmWeights]) -> Tensor:
        units = len(directions[0].recurrent.values)
        inputs: list[Tensor | None] = [self.reshape(x, None, 1, x.shape[1])]
        for weights in directions:
            biases = [self.constant(part, "float32") for part in np.split(weights.bias, 4)]
            inputs += [*self._gates(weights.kernel), *self._gates(weights.recurrent)]
            inputs += [None] * 3 + [*biases, None, None]  # no peepholes, no projection
        for _ in range(2 * len(directions)):
            # The operator keeps its state between runs, so the file clears it before each.
            state = State(self, "float32", (1, units))
            zeros = self.constant(np.zeros((1, units)), "float32")
            self._nodes.append(Node("ZEROS_LIKE", [zeros], [state]))
            inputs.append(state)
        width = units * len(directions)
        options = {"fusedActivationFunction": schema.ActivationFunctionType.TANH, "timeMajor": True}
        op = "UNIDIRECTIONAL_SEQUENCE_LSTM"
        if len(directions) == 2:
            op, options["mergeOutputs"] = "BIDIRECTIONAL_SEQUENCE_LSTM", True
            inputs += [None] * 9  # no auxiliary input
        steps = self._node(op, inputs, "float32", (None, 1, width), **options)
        return self.reshape(steps, None, width)

    def operators(self) -> list[str]:
        return sorted({flatbuffer.operator_name(node) for node in self.live_nodes()})

    def serialize(self, metadata: bytes) -> bytes:
        return flatbuffer.write(self, metadata)
