"""BERT's forward pass as an ONNX graph, written from a checkpoint's tensors.

The input `pieces` is int64 [B, N], unpadded.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

_CONTRIB = "com.microsoft"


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


def _encode(w: BertWriter, config: Mapping[str, Any], only: str | None = None) -> str:
    """Each piece's vector. With `only`, the last layer's output is cut down to those positions."""
    table = w.weights["embeddings.word_embeddings.weight"]
    places = (
        w.weights["embeddings.position_embeddings.weight"]
        + w.weights["embeddings.token_type_embeddings.weight"][0]
    )
    length = w.op("Shape", "pieces", start=1)
    x = w.op("Add", w.op("Gather", table, "pieces"), w.op("Slice", places, np.array([0]), length))
    x = w.norm(x, "embeddings")
    layers = config["num_hidden_layers"]
    for index in range(layers):
        at = f"encoder.layer.{index}"
        names = (f"{at}.attention.self.{part}" for part in ("query", "key", "value"))
        packed = w.dense(x, *names)
        width = table.shape[1]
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
        inner = w.op("Gelu", w.dense(x, f"{at}.intermediate.dense"), domain=_CONTRIB)
        x = w.op("Add", x, w.dense(inner, f"{at}.output.dense", outliers=True))
        x = w.norm(x, f"{at}.output")
    return x


def _serialized(w: BertWriter, inputs: Mapping[str, list[str]], output: str) -> bytes:
    graph = helper.make_graph(
        w.nodes,
        "bert",
        [helper.make_tensor_value_info(k, TensorProto.INT64, shape) for k, shape in inputs.items()],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, [None, None])],
        w.tensors,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())


def masked_lm_graph(
    checkpoint: Mapping[str, NDArray[Any]], config: Mapping[str, Any], int8: bool
) -> bytes:
    """From the tensors of Hugging Face's BertForMaskedLM.

    The second input, `masked` int64 [M], holds indices into the flattened B x N positions. The
    output is their log-probabilities, float32 [M, pieces].
    """
    w = _writer(checkpoint, config, int8)
    x = _encode(w, config, only="masked")
    x = w.op("Gelu", w.dense(x, "cls.predictions.transform.dense"), domain=_CONTRIB)
    x = w.norm(x, "cls.predictions.transform")
    table, bias = w.weights["embeddings.word_embeddings.weight"], w.weights["cls.predictions.bias"]
    output = w.op("LogSoftmax", w.linear(x, table, bias, outliers=False), axis=-1)
    return _serialized(w, {"pieces": ["B", "N"], "masked": ["M"]}, output)


def sentence_graph(checkpoint: Mapping[str, NDArray[Any]], config: Mapping[str, Any]) -> bytes:
    """From the tensors of BertModel, in int8. The output is the mean of the pieces' vectors."""
    w = _writer(checkpoint, config, int8=True)
    output = w.op("ReduceMean", _encode(w, config), axes=[1], keepdims=0)
    return _serialized(w, {"pieces": ["B", "N"]}, output)
