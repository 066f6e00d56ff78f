"""Writes a graph as ONNX."""

from collections.abc import Sequence

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ondevice.export.graph.builder import (
    Graph,
    LstmWeights,
    Node,
    Reduction,
    Shape,
    Tensor,
    reduced,
)
from ondevice.export.graph.quantization import Array, Matrix
from ondevice.ops import ONNX_DOMAIN
from ondevice.runtime.metadata import METADATA_NAME

# Set explicitly, because older runtimes refuse onnx's defaults.
_IR_VERSION = 8
_OPSET = 17

_RENAMED = {
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "minimum": "Min",
    "maximum": "Max",
}


def _type(dtype: str) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _op_type(node: Node) -> str:
    if node.op == "custom":
        return str(node.options["name"])
    if node.op.islower():
        return _RENAMED.get(node.op) or node.op.title().replace("_", "")
    return node.op


def _gates_in_onnx_order(values: Array) -> Array:
    """From Keras's input, forget, cell, output along the last axis."""
    if not values.ndim:
        return values
    input_gate, forget, cell, output = np.split(values, 4, axis=-1)
    return np.concatenate([input_gate, output, forget, cell], axis=-1)


class OnnxGraph(Graph):
    """onnxruntime folds every operator that reads only constants when it loads the file."""

    oldest_runtime = "onnxruntime 1.16"
    index_dtype = "int64"

    def _slice(self, x: Tensor, start: int, end: Tensor, axis: int, shape: Shape) -> Tensor:
        first, axes = self.constant([start], end.dtype), self.constant([axis], end.dtype)
        return self._node("Slice", [x, first, end, axes], x.dtype, shape)

    def _matmul(self, a: Tensor, b: Tensor, transpose_a: bool, shape: Shape) -> Tensor:
        if transpose_a:  # onnxruntime fuses this into the product.
            rank = len(a.shape)
            order = [*range(rank - 2), rank - 1, rank - 2]
            a = self._node("Transpose", [a], a.dtype, tuple(a.shape[i] for i in order), perm=order)
        return self._node("MatMul", [a, b], a.dtype, shape)

    def _lookup(self, table: Tensor, indices: Tensor, dtype: str) -> Tensor:
        return self.gather(self.cast(table, dtype), indices)

    def widen(self, values: Array, scale: float = 1.0) -> Tensor:
        wide = self.cast(self.constant(values, values.dtype.name), "float32")
        return wide if scale == 1 else wide * scale

    def nonzero(self, x: Tensor) -> Tensor:
        return self.reshape(self._node("NonZero", [x], "int64", (1, None)), None, 1)

    def distinct(self, x: Tensor) -> Tensor:
        wide = self.cast(x, "int64")  # onnxruntime's Unique has no int32.
        return self._node("Unique", [wide], "int64", (None,))

    def totals(self, x: Tensor, owners: Tensor, count: int) -> Tensor:
        inputs = [self.constant(np.zeros(count), x.dtype), owners, x]
        return self._node("ScatterElements", inputs, x.dtype, (count,), reduction="add")

    def length(self, x: Tensor) -> Tensor:
        return self._node("Shape", [x], "int64", (1,), end=1)

    def transpose(self, x: Tensor) -> Tensor:
        return self._node("Transpose", [x], x.dtype, x.shape[::-1], perm=[1, 0])

    def top(self, x: Tensor, count: int) -> tuple[Tensor, Tensor]:
        kinds = ((dtype, (x.shape[0], count)) for dtype in (x.dtype, "int64"))
        values, columns = self._outputs("TopK", [x, self.constant([count], "int64")], *kinds)
        return values, self.cast(columns, "int32")

    def running_sum(self, x: Tensor) -> Tensor:
        return self._node("CumSum", [x, self.constant(0, "int32")], x.dtype, x.shape)

    def unit(self, x: Tensor) -> Tensor:
        bounds = (self.constant(bound, x.dtype) for bound in (0, 1))
        return self._node("Clip", [x, *bounds], x.dtype, x.shape)

    def matmul_integers(self, a: Tensor, b: Tensor, zero: int) -> Tensor:
        """`(a - zero) @ b` as int32, for uint8 `a` and int8 `b`."""
        inputs = [a, b, self.constant(zero, "uint8")]
        return self._node("MatMulInteger", inputs, "int32", (a.shape[0], b.shape[1]))

    def step(self, x: Tensor) -> Tensor:
        above = self._node("Greater", [x, self.constant(-0.5, x.dtype)], "bool", x.shape)
        return self.cast(above, "uint8")

    def dense(self, x: Tensor, kernel: Matrix, bias: Array) -> Tensor:
        inputs = [x, self.weights(kernel), self.constant(bias, "float32")]
        return self._node("Gemm", inputs, "float32", (x.shape[0], len(bias)))

    def _dense_integers(self, bits: Tensor, kernel: Matrix, bias: Array) -> Tensor:
        if kernel.mode == "int4":
            values = self.cast(self._unpack_int4(kernel.values), "int8")
        else:
            values = self.constant(kernel.values, "int8")
        sums = self._node("MatMulInteger", [bits, values], "int32", (bits.shape[0], len(bias)))
        scale = self.constant(kernel.scale.squeeze(), "float32")
        return self._node("DequantizeLinear", [sums, scale], "float32", sums.shape) + bias

    def layer_norm(self, x: Tensor, gamma: Array, beta: Array, epsilon: float) -> Tensor:
        inputs = [x, self.constant(gamma, "float32"), self.constant(beta, "float32")]
        return self._node("LayerNormalization", inputs, x.dtype, x.shape, epsilon=epsilon)

    def lstm(self, x: Tensor, directions: Sequence[LstmWeights]) -> Tensor:
        count, units = len(directions), len(directions[0].recurrent.values)

        def stacked(matrices: Sequence[Matrix]) -> Tensor:
            ordered = (
                Matrix(m.mode, _gates_in_onnx_order(m.values), _gates_in_onnx_order(m.scale))
                for m in matrices
            )
            joined = self.concat([self.weights(matrix.transposed()) for matrix in ordered])
            return self.reshape(joined, count, 4 * units, len(matrices[0].values))

        biases = self.constant([_gates_in_onnx_order(d.bias) for d in directions], "float32")
        inputs = [
            self.reshape(x, None, 1, x.shape[1]),
            stacked([d.kernel for d in directions]),
            stacked([d.recurrent for d in directions]),
            self.concat([biases, biases * 0], axis=1),  # ONNX has two per gate.
        ]
        direction = "bidirectional" if count == 2 else "forward"
        shape = (None, count, 1, units)
        steps = self._node("LSTM", inputs, x.dtype, shape, hidden_size=units, direction=direction)
        return self.reshape(steps, None, count * units)

    def reduce(self, op: Reduction, x: Tensor, axis: int, keep: bool = True) -> Tensor:
        shape = reduced(x.shape, axis, keep)
        if op == "sum":  # In this opset only the sum takes its axes as an input.
            inputs = [x, self.constant([axis], "int64")]
            return self._node("ReduceSum", inputs, x.dtype, shape, keepdims=int(keep))
        return self._node(
            f"Reduce{op.title()}", [x], x.dtype, shape, axes=[axis], keepdims=int(keep)
        )

    def operators(self) -> list[str]:
        return sorted({_op_type(node) for node in self.live_nodes()})

    def serialize(self, metadata: bytes) -> bytes:
        names = {tensor: name for name, tensor in (self.inputs | self.outputs).items()}

        def name(tensor: Tensor | None) -> str:
            return "" if tensor is None else names.setdefault(tensor, f"t{len(names)}")

        def written(node: Node) -> onnx.NodeProto:
            options = node.options
            if node.op == "custom":
                options = {"domain": ONNX_DOMAIN}
            elif node.op == "cast":
                options = {"to": _type(node.outputs[0].dtype)}
            inputs, outputs = map(name, node.inputs), map(name, node.outputs)
            return helper.make_node(_op_type(node), list(inputs), list(outputs), **options)

        def described(tensors: dict[str, Tensor]) -> list[onnx.ValueInfoProto]:
            return [
                helper.make_tensor_value_info(key, _type(tensor.dtype), tensor.shape)
                for key, tensor in tensors.items()
            ]

        nodes = [written(node) for node in self.live_nodes()]
        constants = [numpy_helper.from_array(value, name(x)) for x, value in self.live_constants()]
        graph = helper.make_graph(
            nodes, "ondevice", described(self.inputs), described(self.outputs), constants
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        if any(node.domain for node in nodes):
            opsets.append(helper.make_opsetid(ONNX_DOMAIN, 1))
        model = helper.make_model(
            graph, ir_version=_IR_VERSION, opset_imports=opsets, producer_name="ondevice"
        )
        helper.set_model_props(model, {METADATA_NAME: metadata.decode()})
        return bytes(model.SerializeToString())
