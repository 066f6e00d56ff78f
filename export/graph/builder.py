"""A small graph builder with one interface for TFLite and ONNX. docs/architecture.md says why."""

import abc
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from ondevice.export.graph.quantization import Array, Matrix

Shape = tuple[int | None, ...]  # None is a size that depends on the text.
Reduction = Literal["sum", "max", "mean"]


def _operator(op: str) -> Callable[["Tensor", "Operand"], "Tensor"]:
    return lambda a, b: a.graph._binary(op, a, b)


@dataclass(frozen=True, eq=False)
class Tensor:
    """Arithmetic on one adds a node to its graph. Operands of `//` must not be negative."""

    graph: "Graph"
    dtype: str
    shape: Shape
    value: Array | None = None  # of a constant
    part: str = ""  # what a constant's bytes are counted under

    __add__, __sub__ = _operator("add"), _operator("subtract")
    __mul__, __mod__ = _operator("multiply"), _operator("mod")
    __truediv__ = __floordiv__ = _operator("divide")

    def __rsub__(self, other: float) -> "Tensor":
        return self.graph.constant(other, self.dtype) - self

    def __neg__(self) -> "Tensor":
        return self * -1


Operand = Tensor | ArrayLike


@dataclass(frozen=True, eq=False)
class Node:
    op: str  # in lower case for the operators here; otherwise the format's own name
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class LstmWeights:
    """One direction of an LSTM. Gates are in Keras's order: input, forget, cell, output."""

    kernel: Matrix
    recurrent: Matrix
    bias: Array


def _broadcast(a: Shape, b: Shape) -> Shape:
    pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
    return tuple(y if x == 1 or (x is None and y != 1) else x for x, y in pairs)[::-1]


def reduced(shape: Shape, axis: int, keep: bool) -> Shape:
    return (*shape[:axis], *[1] * keep, *shape[axis + 1 :])


class Graph(abc.ABC):
    """Operators follow NumPy. Nodes that no output needs are left out of the file."""

    oldest_runtime: ClassVar[str]
    index_dtype: ClassVar[str]  # of positions and sizes

    def __init__(self) -> None:
        self.inputs: dict[str, Tensor] = {}
        self.outputs: dict[str, Tensor] = {}
        self.part = "other"
        self._nodes: list[Node] = []
        self._constants: dict[tuple[str, Shape, bytes], Tensor] = {}

    def input(self, name: str, dtype: str, shape: Shape) -> Tensor:
        self.inputs[name] = Tensor(self, dtype, shape)
        return self.inputs[name]

    def constant(self, value: ArrayLike, dtype: str) -> Tensor:
        array = np.array(value, dtype, order="C")
        key = (dtype, array.shape, array.tobytes())
        return self._constants.setdefault(key, Tensor(self, dtype, array.shape, array, self.part))

    def _tensor(self, operand: Operand, dtype: str) -> Tensor:
        return operand if isinstance(operand, Tensor) else self.constant(operand, dtype)

    def _node(
        self, op: str, inputs: Sequence[Tensor | None], dtype: str, shape: Shape, **options: Any
    ) -> Tensor:
        return self._outputs(op, inputs, (dtype, shape), **options)[0]

    def _outputs(
        self, op: str, inputs: Sequence[Tensor | None], *kinds: tuple[str, Shape], **options: Any
    ) -> Sequence[Tensor]:
        self._nodes.append(Node(op, inputs, [Tensor(self, *kind) for kind in kinds], options))
        return self._nodes[-1].outputs

    def custom(
        self, name: str, inputs: Sequence[Tensor], *outputs: tuple[str, Shape]
    ) -> Sequence[Tensor]:
        """An op of ondevice/ops, with the type and shape of each output."""
        return self._outputs("custom", inputs, *outputs, name=name)

    def _binary(self, op: str, a: Tensor, b: Operand) -> Tensor:
        other = self._tensor(b, a.dtype)
        return self._node(op, [a, other], a.dtype, _broadcast(a.shape, other.shape))

    def minimum(self, a: Tensor, b: Operand) -> Tensor:
        return self._binary("minimum", a, b)

    def maximum(self, a: Tensor, b: Operand) -> Tensor:
        return self._binary("maximum", a, b)

    def equal(self, a: Tensor, b: Tensor) -> Tensor:
        """1 or 0, in the operands' type."""
        same = self._node("equal", [a, b], "bool", _broadcast(a.shape, b.shape))
        return self.cast(same, a.dtype)

    def apply(
        self,
        op: Literal["relu", "tanh", "sigmoid", "softmax", "floor", "sqrt", "exp", "log"],
        x: Tensor,
    ) -> Tensor:
        """Softmax runs over the last axis."""
        return self._node(op, [x], x.dtype, x.shape)

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        return x if x.dtype == dtype else self._node("cast", [x], dtype, x.shape)

    def reshape(self, x: Tensor, *shape: int | None) -> Tensor:
        source = next((node for node in reversed(self._nodes) if x in node.outputs), None)
        if source is not None and source.op == "reshape" and source.inputs[0] is not None:
            x = source.inputs[0]
        sizes = self.constant([-1 if size is None else size for size in shape], self.index_dtype)
        return x if x.shape == shape else self._node("reshape", [x, sizes], x.dtype, shape)

    def slice(self, x: Tensor, start: int, end: int | Tensor | None, axis: int = 0) -> Tensor:
        """A tensor `end` has the shape `[1]`."""
        size = x.shape[axis]
        length = None if size is None or isinstance(end, Tensor) else len(range(size)[start:end])
        shape = (*x.shape[:axis], length, *x.shape[axis + 1 :])
        if not isinstance(end, Tensor):
            end = self.constant([2**31 - 1 if end is None else end], "int32")
        return self._slice(x, start, end, axis, shape)

    def concat(self, parts: Sequence[Operand], axis: int = 0) -> Tensor:
        first = next(part for part in parts if isinstance(part, Tensor))
        tensors = [self._tensor(part, first.dtype) for part in parts]
        sizes = [tensor.shape[axis] for tensor in tensors]
        total = None if None in sizes else sum(size or 0 for size in sizes)
        shape = (*first.shape[:axis], total, *first.shape[axis + 1 :])
        return self._node("concat", tensors, first.dtype, shape, axis=axis)

    def windows(self, x: Tensor, reach: int, before: int, gap: int = 1) -> Tensor:
        """Each row beside its neighbours, with zeros past the ends."""
        zeros = np.zeros((reach, x.shape[1] or 0))
        x = self.concat([p for p in (zeros[:before], x, zeros[before:]) if p.shape[0] != 0])
        shifts = range(0, reach + 1, gap)
        return self.concat([self.slice(x, i, i - reach or None) for i in shifts], axis=1)

    def gather(self, table: Tensor, indices: Operand, axis: int = 0) -> Tensor:
        at = self._tensor(indices, "int32")
        shape = (*table.shape[:axis], *at.shape, *table.shape[axis + 1 :])
        return self._node("gather", [table, at], table.dtype, shape, axis=axis)

    def matmul(self, a: Tensor, b: Tensor, transpose_a: bool = False) -> Tensor:
        shape = (*a.shape[:-2], a.shape[-1 if transpose_a else -2], b.shape[-1])
        return self._matmul(a, b, transpose_a, shape)

    def lookup(self, table: ArrayLike, indices: Tensor, dtype: str = "int32") -> Tensor:
        """`table[indices]`, with the table stored in the narrowest type that holds it."""
        values = np.asarray(table)
        stored = next(t for t in ("int8", "int16", "int32") if (values.astype(t) == values).all())
        return self._lookup(self.constant(values, stored), indices, dtype)

    def weights(self, matrix: Matrix) -> Tensor:
        """A stored matrix as float32. Runtimes widen it once, but TFLite's int4 on every run."""
        if matrix.mode == "none":
            return self.constant(matrix.values, "float32")
        if matrix.mode != "int4":
            return self.widen(matrix.values, float(matrix.scale))
        return self._unpack_int4(matrix.values) * matrix.scale

    def _unpack_int4(self, values: Array) -> Tensor:
        """Two values a byte, parted by arithmetic, since old runtimes have no 4-bit type."""
        rows = len(values)
        high, low = np.split(np.pad(values, ((0, rows % 2), (0, 0))), 2)
        both = self.widen(high * np.int8(16) + low + np.int8(8), 1 / 16)
        first = self.apply("floor", both)
        second = (both - first) * 16 - 8
        joined = self.concat([first, second])
        return self.slice(joined, 0, rows) if rows % 2 else joined

    def live_nodes(self) -> list[Node]:
        """The nodes that the outputs need, those that read only constants first."""
        needed: set[Tensor | None] = set(self.outputs.values())
        live = []
        for node in reversed(self._nodes):
            if needed.intersection(node.outputs):
                needed.update(node.inputs)
                live.append(node)
        live.reverse()
        varying: set[Tensor | None] = set(self.inputs.values())
        for node in live:
            if varying.intersection(node.inputs):
                varying.update(node.outputs)
        return sorted(live, key=lambda node: node.outputs[0] in varying)

    def live_constants(self) -> Iterator[tuple[Tensor, Array]]:
        for tensor in dict.fromkeys(x for node in self.live_nodes() for x in node.inputs):
            if tensor is not None and tensor.value is not None:
                yield tensor, tensor.value

    def bytes_by_part(self) -> dict[str, int]:
        sizes: Counter[str] = Counter()
        for tensor, value in self.live_constants():
            sizes[tensor.part] += value.nbytes
        return dict(sizes)

    @abc.abstractmethod
    def _slice(self, x: Tensor, start: int, end: Tensor, axis: int, shape: Shape) -> Tensor: ...

    @abc.abstractmethod
    def _matmul(self, a: Tensor, b: Tensor, transpose_a: bool, shape: Shape) -> Tensor: ...

    @abc.abstractmethod
    def _lookup(self, table: Tensor, indices: Tensor, dtype: str) -> Tensor: ...

    @abc.abstractmethod
    def reduce(self, op: Reduction, x: Tensor, axis: int, keep: bool = True) -> Tensor: ...

    @abc.abstractmethod
    def widen(self, values: Array, scale: float = 1.0) -> Tensor:
        """An int8 or float16 constant, times `scale`, as float32, computed once."""

    @abc.abstractmethod
    def nonzero(self, x: Tensor) -> Tensor:
        """The positions in a vector that are not zero, as `[n, 1]` of `index_dtype`."""

    @abc.abstractmethod
    def distinct(self, x: Tensor) -> Tensor:
        """An int32 vector's values, each once, in any order."""

    @abc.abstractmethod
    def totals(self, x: Tensor, owners: Tensor, count: int) -> Tensor:
        """A vector's values added up by their int32 `owners`, which are below `count`."""

    @abc.abstractmethod
    def length(self, x: Tensor) -> Tensor:
        """The size of the first axis, as `[1]` of `index_dtype`."""

    @abc.abstractmethod
    def transpose(self, x: Tensor) -> Tensor:
        """Of a matrix."""

    @abc.abstractmethod
    def top(self, x: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """Each row's largest values, in order, and their int32 columns. The first wins a tie."""

    @abc.abstractmethod
    def running_sum(self, x: Tensor) -> Tensor:
        """Of a vector."""

    @abc.abstractmethod
    def unit(self, x: Tensor) -> Tensor:
        """Clips to [0, 1]. With it, floats do logic far faster than TFLite's comparisons."""

    @abc.abstractmethod
    def step(self, x: Tensor) -> Tensor:
        """1 where a whole number is at least 0, else 0, in a type that `dense_bits` takes."""

    @abc.abstractmethod
    def dense(self, x: Tensor, kernel: Matrix, bias: Array) -> Tensor:
        """`x @ kernel + bias`, for `x` of shape `[rows, inputs]`."""

    def dense_bits(self, bits: Tensor, kernel: Matrix, bias: Array) -> Tensor:
        """`(2 * bits - 1) @ kernel + bias`. On inputs of 0 and 1, integer arithmetic is exact."""
        doubled, bias = kernel.for_bits(bias)
        if kernel.mode in ("int8", "int4"):
            return self._dense_integers(bits, doubled, bias)
        return self.dense(self.cast(bits, "float32") * 2, kernel, bias)

    @abc.abstractmethod
    def _dense_integers(self, bits: Tensor, kernel: Matrix, bias: Array) -> Tensor: ...

    @abc.abstractmethod
    def layer_norm(self, x: Tensor, gamma: Array, beta: Array, epsilon: float) -> Tensor:
        """Normalizes each row of `[rows, width]`."""

    @abc.abstractmethod
    def lstm(self, x: Tensor, directions: Sequence[LstmWeights]) -> Tensor:
        """Every step's output for `[steps, inputs]`: forward, then backward if there are two."""

    @abc.abstractmethod
    def operators(self) -> list[str]:
        """The names of the file's operators."""

    @abc.abstractmethod
    def serialize(self, metadata: bytes) -> bytes: ...
