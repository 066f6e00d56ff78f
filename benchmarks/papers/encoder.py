"""A fine-tuned BERT or DistilBERT classifier, run by onnxruntime."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from benchmarks.papers.checkpoint import Checkpoint
from benchmarks.papers.data import Texts
from ondevice.red.bert_graph import BertWriter
from ondevice.runtime.sessions import import_onnxruntime

_PIECES_PER_PASS = 512
_CONTRIB = "com.microsoft"


def _graph(checkpoint: Checkpoint, int8: bool) -> bytes:
    """From `pieces`, `segments` and `places`, each [B, N] and unpadded, to logits."""
    w = BertWriter(checkpoint.weights, 1e-12, int8)
    tables = {"pieces": "word", "segments": "token_type", "places": "position"}
    rows = (
        w.op("Gather", checkpoint.weights[f"embeddings.{table}_embeddings.weight"], name)
        for name, table in tables.items()
    )
    x = w.norm(w.op("Sum", *rows), "embeddings")
    for layer in range(checkpoint.layers):
        at = f"encoder.layer.{layer}"
        key, value = (w.dense(x, f"{at}.attention.self.{part}") for part in ("key", "value"))
        if layer == checkpoint.layers - 1:
            x = w.op("Gather", x, np.array([0]), axis=1)  # Only [CLS] is read from here on.
        parts = (w.dense(x, f"{at}.attention.self.query"), key, value)
        seen = w.op("MultiHeadAttention", *parts, domain=_CONTRIB, num_heads=checkpoint.heads)
        seen = w.dense(seen, f"{at}.attention.output.dense")
        x = w.norm(w.op("Add", x, seen), f"{at}.attention.output")
        inner = w.op("Gelu", w.dense(x, f"{at}.intermediate.dense"), domain=_CONTRIB)
        inner = w.dense(inner, f"{at}.output.dense", outliers=True)
        x = w.norm(w.op("Add", x, inner), f"{at}.output")
    w.int8 = False  # The head reads one position, and costs nothing.
    x = w.op("Relu" if checkpoint.distilled else "Tanh", w.dense(x, "pooler.dense"))
    logits = w.op("Flatten", w.dense(x, "classifier"))
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["B", "N"]) for name in tables]
    output = helper.make_tensor_value_info(logits, TensorProto.FLOAT, ["B", "C"])
    model = helper.make_model(
        helper.make_graph(w.nodes, "classifier", inputs, [output], w.tensors),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)],
        ir_version=8,
    )
    return model.SerializeToString()


class Encoder:
    def __init__(self, model: str | Path, int8: bool = True) -> None:
        self._checkpoint = checkpoint = Checkpoint(model)
        names = checkpoint.config["id2label"]
        self.labels = [names[str(i)].lower() for i in range(len(names))]
        self.size = sum(tensor.size for tensor in checkpoint.weights.values())
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        self._session = onnxruntime.InferenceSession(_graph(checkpoint, int8), options)

    def logits(self, rows: Sequence[Texts]) -> list[list[float]]:
        """Rows of one length share a pass."""
        encoded, found = self._checkpoint.encode(rows), {}
        order = sorted(range(len(rows)), key=lambda i: len(encoded[i]))
        for length, group in itertools.groupby(order, key=lambda i: len(encoded[i])):
            while batch := list(itertools.islice(group, max(1, _PIECES_PER_PASS // length))):
                pieces, segments = np.array([encoded[i] for i in batch]).transpose(2, 0, 1).copy()
                feed = {"pieces": pieces, "segments": segments}
                feed["places"] = np.indices(pieces.shape)[1]
                found |= zip(batch, self._session.run(None, feed)[0].tolist(), strict=True)
        return [found[i] for i in range(len(rows))]
