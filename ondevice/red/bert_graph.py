"""BERT's masked-LM forward pass as an ONNX graph, written from a checkpoint's tensors.

Inputs are `pieces` int64 [B, N], unpadded, and `masked` int64 [M], indices into the flattened
B x N positions. The output is `log_probabilities` float32 [M, pieces]. Whatever follows the last
attention runs at the masked positions only.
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


def masked_lm_graph(
    checkpoint: Mapping[str, NDArray[Any]], config: Mapping[str, Any], int8: bool
) -> bytes:
    """Serialize the model; `checkpoint` has the tensor names of Hugging Face's BertForMaskedLM."""
    weights = {
        name.replace(".gamma", ".weight").replace(".beta", ".bias"): tensor.astype(np.float32)
        for name, tensor in checkpoint.items()
    }
    w = BertWriter(weights, config.get("layer_norm_eps", 1e-12), int8)
    table = weights["bert.embeddings.word_embeddings.weight"]
    places = (
        weights["bert.embeddings.position_embeddings.weight"]
        + weights["bert.embeddings.token_type_embeddings.weight"][0]
    )
    length = w.op("Shape", "pieces", start=1)
    x = w.op("Add", w.op("Gather", table, "pieces"), w.op("Slice", places, np.array([0]), length))
    x = w.norm(x, "bert.embeddings")
    layers = config["num_hidden_layers"]
    for index in range(layers):
        at = f"bert.encoder.layer.{index}"
        names = (f"{at}.attention.self.{part}" for part in ("query", "key", "value"))
        packed = w.dense(x, *names)
        width = table.shape[1]
        parts = [
            w.op("Slice", packed, np.array([i * width]), np.array([(i + 1) * width]), np.array([2]))
            for i in range(3)
        ]
        heads = config["num_attention_heads"]
        seen = w.op("MultiHeadAttention", *parts, domain=_CONTRIB, num_heads=heads)
        if index == layers - 1:
            x, seen = (w.op("Gather", w.op("Flatten", t, axis=2), "masked") for t in (x, seen))
        x = w.op("Add", x, w.dense(seen, f"{at}.attention.output.dense"))
        x = w.norm(x, f"{at}.attention.output")
        inner = w.op("Gelu", w.dense(x, f"{at}.intermediate.dense"), domain=_CONTRIB)
        x = w.op("Add", x, w.dense(inner, f"{at}.output.dense", outliers=True))
        x = w.norm(x, f"{at}.output")
    x = w.op("Gelu", w.dense(x, "cls.predictions.transform.dense"), domain=_CONTRIB)
    x = w.norm(x, "cls.predictions.transform")
    logits = w.linear(x, table, weights["cls.predictions.bias"], outliers=False)
    w.nodes.append(helper.make_node("LogSoftmax", [logits], ["log_probabilities"], axis=-1))
    graph = helper.make_graph(
        w.nodes,
        "masked_lm",
        [
            helper.make_tensor_value_info("pieces", TensorProto.INT64, ["B", "N"]),
            helper.make_tensor_value_info("masked", TensorProto.INT64, ["M"]),
        ],
        [helper.make_tensor_value_info("log_probabilities", TensorProto.FLOAT, ["M", len(table)])],
        w.tensors,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())
