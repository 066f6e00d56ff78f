"""BERT's forward pass as an ONNX graph, written from a checkpoint's tensors.

Texts come as [B, N] pieces, unpadded.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from ondevice.errors import OndeviceError
from ondevice.red.hub import ModelFiles, json_object
from ondevice.runtime.sessions import import_onnxruntime

_CONTRIB = "com.microsoft"
_PIECES_PER_PASS = 512
_TABLE = "embeddings.word_embeddings.weight"
_ACTIVATIONS = {
    "gelu": ("Gelu", _CONTRIB),
    "gelu_new": ("FastGelu", _CONTRIB),
    "gelu_fast": ("FastGelu", _CONTRIB),
    "gelu_pytorch_tanh": ("FastGelu", _CONTRIB),
    "relu": ("Relu", ""),
}
_DEFAULTS = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}


def read_config(files: ModelFiles) -> dict[str, Any]:
    """The model's `config.json`, if it describes a network that these graphs compute."""
    config = _DEFAULTS | files.read("config.json", json_object)
    allowed = {key: [value] for key, value in _DEFAULTS.items()} | {"hidden_act": [*_ACTIVATIONS]}
    for key, values in ({"model_type": ["bert"]} | allowed).items():
        if config.get(key) not in values:
            raise OndeviceError(
                f"The teacher {files.name} has {key} {config.get(key)}, which ondevice cannot run. "
                f"Use a BERT model whose {key} is {' or '.join(map(str, values))}."
            )
    return config


def open_graph(graph: bytes, spin: bool = True) -> Any:
    """An onnxruntime session, on `OMP_NUM_THREADS` threads or else on every core."""
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
    options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spin)))
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def passes(rows: Sequence[Sized]) -> Iterator[list[int]]:
    """The rows' indices in batches of one length, since the graphs take no padding."""
    by_length = defaultdict(list)
    for index, row in enumerate(rows):
        by_length[len(row)].append(index)
    for length, indices in by_length.items():
        count = min(-(-len(indices) * length // _PIECES_PER_PASS), len(indices))
        yield from (batch.tolist() for batch in np.array_split(indices, count))


class BertWriter:
    """Collects the nodes and tensors of BERT's layers, whose weights it finds by name."""

    def __init__(self, weights: Mapping[str, NDArray[Any]], epsilon: float, int8: bool) -> None:
        self.weights, self.epsilon, self.int8 = weights, epsilon, int8
        self.nodes: list[Any] = []
        self.tensors: list[Any] = []

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.tensors.append(numpy_helper.from_array(value, f"w{len(self.tensors)}"))
            names.append(value if isinstance(value, str) else self.tensors[-1].name)
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def linear(self, x: str, matrix: NDArray[Any], bias: NDArray[Any], outliers: bool) -> str:
        if not self.int8:
            return self.op("Add", self.op("MatMul", x, np.ascontiguousarray(matrix.T)), bias)
        # Seven bits, because AVX2's byte product saturates on eight.
        scales = np.maximum(np.abs(matrix).max(1), 1e-9) / 64
        codes = np.ascontiguousarray(np.rint(matrix / scales[:, None]).astype(np.int8).T)
        if not outliers:
            return self.op("DynamicQuantizeMatMul", x, codes, scales, "", bias, domain=_CONTRIB)
        # A few positions hold huge activations, and one scale for the whole tensor would round
        # all the others away. So bring every row to the same range first.
        peak = self.op("ReduceMax", x, axes=[-1])
        peak = self.op("Max", peak, np.array(0.2, np.float32))
        level = self.op("Div", x, peak)
        product = self.op("DynamicQuantizeMatMul", level, codes, scales, domain=_CONTRIB)
        return self.op("Add", self.op("Mul", product, peak), bias)

    def dense(self, x: str, *names: str, outliers: bool = False) -> str:
        matrix = np.concatenate([self.weights[f"{name}.weight"] for name in names])
        bias = np.concatenate([self.weights[f"{name}.bias"] for name in names])
        return self.linear(x, matrix, bias, outliers)

    def norm(self, x: str, name: str) -> str:
        gain, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", x, gain, shift, epsilon=self.epsilon)

    def serialized(
        self, inputs: Mapping[str, list[str]], output: str, kind: int = TensorProto.INT64
    ) -> bytes:
        """`inputs` have these shapes, and elements of that `kind`."""
        declared = [helper.make_tensor_value_info(name, kind, inputs[name]) for name in inputs]
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "bert", declared, [result], self.tensors)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return bytes(model.SerializeToString())


def _writer(
    checkpoint: Mapping[str, NDArray[Any]], config: Mapping[str, Any], int8: bool
) -> BertWriter:
    weights = {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): (
            tensor.astype(np.float32, copy=False)
        )
        for name, tensor in checkpoint.items()
    }
    return BertWriter(weights, config.get("layer_norm_eps", 1e-12), int8)


def _activate(w: BertWriter, x: str, config: Mapping[str, Any]) -> str:
    kind, domain = _ACTIVATIONS[config["hidden_act"]]
    return w.op(kind, x, domain=domain)


def _placed(w: BertWriter, embeddings: str) -> str:
    places = (
        w.weights["embeddings.position_embeddings.weight"]
        + w.weights["embeddings.token_type_embeddings.weight"][0]
    )
    length = w.op("Shape", embeddings, start=1, end=2)
    return w.op("Add", embeddings, w.op("Slice", places, np.array([0]), length))


def encode(w: BertWriter, x: str, config: Mapping[str, Any], only: str | None = None) -> str:
    """Each piece's vector, from its embeddings. With `only`, just those positions' vectors."""
    x = w.norm(x, "embeddings")
    layers, width = config["num_hidden_layers"], len(w.weights["embeddings.LayerNorm.bias"])
    for index in range(layers):
        at = f"encoder.layer.{index}"
        names = (f"{at}.attention.self.{part}" for part in ("query", "key", "value"))
        packed = w.dense(x, *names)
        parts = [
            w.op("Slice", packed, np.array([i * width]), np.array([(i + 1) * width]), np.array([2]))
            for i in range(3)
        ]
        heads = config["num_attention_heads"]
        seen = w.op("MultiHeadAttention", *parts, domain=_CONTRIB, num_heads=heads)
        if only and index == layers - 1:
            x, seen = (w.op("Gather", w.op("Flatten", t, axis=2), only) for t in (x, seen))
        x = w.op("Add", x, w.dense(seen, f"{at}.attention.output.dense"))
        x = w.norm(x, f"{at}.attention.output")
        inner = _activate(w, w.dense(x, f"{at}.intermediate.dense"), config)
        x = w.op("Add", x, w.dense(inner, f"{at}.output.dense", outliers=True))
        x = w.norm(x, f"{at}.output")
    return x


def masked_lm_graph(
    checkpoint: Mapping[str, NDArray[Any]], config: Mapping[str, Any], int8: bool
) -> bytes:
    """From the tensors of Hugging Face's BertForMaskedLM.

    The inputs are `pieces` and `masked` [M], which holds indices into the flattened B x N
    positions, both int64. The output is their log-probabilities, float32 [M, pieces].
    """
    w = _writer(checkpoint, config, int8)
    table, bias = w.weights[_TABLE], w.weights["cls.predictions.bias"]
    x = encode(w, _placed(w, w.op("Gather", table, "pieces")), config, only="masked")
    x = _activate(w, w.dense(x, "cls.predictions.transform.dense"), config)
    x = w.norm(x, "cls.predictions.transform")
    output = w.op("LogSoftmax", w.linear(x, table, bias, outliers=False), axis=-1)
    return w.serialized({"pieces": ["B", "N"], "masked": ["M"]}, output)


def sentence_graph(
    checkpoint: Mapping[str, NDArray[Any]], config: Mapping[str, Any]
) -> tuple[bytes, NDArray[np.float16]]:
    """From the tensors of BertModel, in int8, and the table of its pieces' embeddings.

    The graph takes `embeddings` and gives the pieces' vectors, both [B, N, width]. A multilingual
    model's table is four fifths of it, and inside the graph would be copied several times.
    """
    w = _writer(checkpoint, config, int8=True)
    output = encode(w, _placed(w, "embeddings"), config)
    graph = w.serialized({"embeddings": ["B", "N", "W"]}, output, TensorProto.FLOAT)
    return graph, w.weights[_TABLE].astype(np.float16)
