"""Serializes a graph of TFLite operators."""

from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from ondevice.export.graph.builder import Graph, Node, Tensor
from ondevice.runtime.metadata import METADATA_NAME

_ALIGNMENT = 16


@dataclass(frozen=True, eq=False)
class Quantized(Tensor):
    scale: float = 1.0


class State(Tensor):
    """A tensor that an operator changes in place."""


_RENAMED = {
    "subtract": "SUB",
    "multiply": "MUL",
    "divide": "DIV",
    "mod": "FLOOR_MOD",
    "sigmoid": "LOGISTIC",
    "concat": "CONCATENATION",
}

_OPTIONS = {
    "ADD": "AddOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
    "BIDIRECTIONAL_SEQUENCE_LSTM": "BidirectionalSequenceLSTMOptions",
    "CONCATENATION": "ConcatenationOptions",
    "DIV": "DivOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "GATHER": "GatherOptions",
    "MEAN": "ReducerOptions",
    "MUL": "MulOptions",
    "REDUCE_MAX": "ReducerOptions",
    "SHAPE": "ShapeOptions",
    "SOFTMAX": "SoftmaxOptions",
    "STRIDED_SLICE": "StridedSliceOptions",
    "SUB": "SubOptions",
    "SUM": "ReducerOptions",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTMOptions",
    "UNIQUE": "UniqueOptions",
}

# The version in which an operator learnt to read a type, where that is not the first.
_VERSIONS = {
    ("DEQUANTIZE", "int8"): 2,
    ("DEQUANTIZE", "float16"): 3,
    ("FULLY_CONNECTED", "int8"): 3,
    ("FULLY_CONNECTED", "int4"): 10,
    ("GATHER", "int8"): 2,
    ("GATHER", "int16"): 4,
    ("WHERE", "int8"): 2,
    ("WHERE", "uint8"): 2,
    ("WHERE", "int32"): 2,
    ("WHERE", "float32"): 2,
}


def operator_name(node: Node) -> str:
    if node.op == "custom":
        return str(node.options["name"])
    return _RENAMED.get(node.op, node.op.upper())


class _AlignedBuffer(schema.BufferT):
    """The generated writer drops the schema's alignment, and kernels read buffers in place."""

    def Pack(self, builder: Any) -> Any:
        if self.data is not None:
            builder.Prep(_ALIGNMENT, len(self.data))
        return super().Pack(builder)


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self._names = {tensor: name for name, tensor in (graph.inputs | graph.outputs).items()}
        self._indices: dict[Tensor, int] = {}
        self.codes: dict[tuple[str, bool, int], int] = {}
        self.tensors: list[Any] = []
        self.buffers: list[Any] = [_AlignedBuffer()]

    def buffer(self, data: bytes) -> int:
        self.buffers.append(_AlignedBuffer(data=np.frombuffer(data, np.uint8)))
        return len(self.buffers) - 1

    def tensor(self, x: Tensor | None) -> int:
        if x is None:
            return -1
        if x not in self._indices:
            written = schema.TensorT(
                shape=[1 if size is None else size for size in x.shape],
                type=getattr(schema.TensorType, x.dtype.upper()),
                buffer=0 if x.value is None else self.buffer(x.value.tobytes()),
                name=self._names.get(x),
                isVariable=isinstance(x, State),
            )
            if None in x.shape:
                written.shapeSignature = [-1 if size is None else size for size in x.shape]
            if isinstance(x, Quantized):
                written.quantization = schema.QuantizationParametersT(
                    scale=[x.scale], zeroPoint=[0]
                )
            self._indices[x] = len(self.tensors)
            self.tensors.append(written)
        return self._indices[x]

    def operator(self, node: Node) -> Any:
        name = operator_name(node)
        version = max(_VERSIONS.get((name, x.dtype), 1) for x in node.inputs if x is not None)
        written = schema.OperatorT(
            opcodeIndex=self.codes.setdefault(
                (name, node.op == "custom", version), len(self.codes)
            ),
            inputs=[self.tensor(x) for x in node.inputs],
            outputs=[self.tensor(x) for x in node.outputs],
        )
        if name in _OPTIONS:
            options = {"beta": 1.0} if name == "SOFTMAX" else node.options
            written.builtinOptionsType = getattr(schema.BuiltinOptions, _OPTIONS[name])
            written.builtinOptions = getattr(schema, f"{_OPTIONS[name]}T")(**options)
        return written

    def tensor_map(self, tensors: dict[str, Tensor]) -> list[Any]:
        return [schema.TensorMapT(name, self.tensor(x)) for name, x in tensors.items()]


def _operator_code(name: str, is_custom: bool, version: int) -> Any:
    code = getattr(schema.BuiltinOperator, "CUSTOM" if is_custom else name)
    return schema.OperatorCodeT(
        deprecatedBuiltinCode=min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES),
        builtinCode=code,
        customCode=name if is_custom else None,
        version=version,
    )


def write(graph: Graph, metadata: bytes) -> bytes:
    writer = _Writer(graph)
    inputs, outputs = writer.tensor_map(graph.inputs), writer.tensor_map(graph.outputs)
    main = schema.SubGraphT(
        operators=[writer.operator(node) for node in graph.live_nodes()],
        tensors=writer.tensors,
        inputs=[entry.tensorIndex for entry in inputs],
        outputs=[entry.tensorIndex for entry in outputs],
        name="main",
    )
    model = schema.ModelT(
        version=3,
        operatorCodes=[_operator_code(*code) for code in writer.codes],
        subgraphs=[main],
        metadata=[schema.MetadataT(METADATA_NAME, writer.buffer(metadata))],
        buffers=writer.buffers,
        signatureDefs=[schema.SignatureDefT(inputs, outputs, signatureKey="serving_default")],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())
