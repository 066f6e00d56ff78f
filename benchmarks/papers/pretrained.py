"""A BERT or DistilBERT from Hugging Face's files, and a classifier of it run by onnxruntime."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from benchmarks.papers.rows import Texts
from ondevice.red.bert import read_pieces, word_piece_tokenizer
from ondevice.red.bert_graph import BertWriter, encode, open_graph, passes
from ondevice.red.hub import ModelFiles, json_object

_MOST_PIECES = 128
_RENAMED = {
    r"^(distil)?bert\.": "",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    "transformer.layer": "encoder.layer",
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
    "pre_classifier": "pooler.dense",
}


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = re.sub(old, new, name)
    return name


class Pretrained:
    """`model` is a name on the hub, or a folder with config.json, vocab.txt, model.safetensors."""

    def __init__(self, model: str | Path) -> None:
        files = ModelFiles(model)
        self.config = files.read("config.json", json_object)
        self.distilled = self.config["model_type"] == "distilbert"
        self.layers = self.config["n_layers" if self.distilled else "num_hidden_layers"]
        self.heads = self.config["n_heads" if self.distilled else "num_attention_heads"]
        self.weights = {
            _renamed(name): tensor.astype(np.float32)
            for name, tensor in files.read("model.safetensors", load_file).items()
            if not name.startswith("cls.") and not name.endswith("position_ids")
        }
        width = self.weights["embeddings.word_embeddings.weight"].shape[1]
        no_segments = np.zeros((2, width), np.float32)  # as in DistilBERT
        self.weights.setdefault("embeddings.token_type_embeddings.weight", no_segments)
        self.vocabulary = files.read("vocab.txt", Path)
        pieces = read_pieces(self.vocabulary)
        self._start, self._end = pieces.index("[CLS]"), pieces.index("[SEP]")
        self._tokenizer = word_piece_tokenizer(files, {p: i for i, p in enumerate(pieces)})[0]

    def encode(self, rows: Sequence[Texts]) -> list[list[tuple[int, int]]]:
        """For each row, its (piece, segment) pairs."""
        flat = [text for texts in rows for text in texts]
        pieces = (encoding.ids for encoding in self._tokenizer.encode_batch(flat))
        most = min(_MOST_PIECES, self.config["max_position_embeddings"])
        encoded = []
        for texts in rows:
            row = [(self._start, 0)]
            for segment in range(len(texts)):
                kept = next(pieces)[: (most - 1) // len(texts) - 1]
                row += [(piece, segment) for piece in (*kept, self._end)]
            encoded.append(row)
        return encoded


def _graph(pretrained: Pretrained, int8: bool) -> bytes:
    """From `pieces`, `segments` and `places`, each [B, N], and the [CLS] `starts`, to logits."""
    w = BertWriter(pretrained.weights, 1e-12, int8)
    tables = {"pieces": "word", "segments": "token_type", "places": "position"}
    rows = (
        w.op("Gather", pretrained.weights[f"embeddings.{table}_embeddings.weight"], name)
        for name, table in tables.items()
    )
    sizes = {"num_hidden_layers": pretrained.layers, "num_attention_heads": pretrained.heads}
    x = encode(w, w.op("Sum", *rows), {"hidden_act": "gelu", **sizes}, only="starts")
    w.int8 = False  # The head reads one position, and costs nothing.
    x = w.op("Relu" if pretrained.distilled else "Tanh", w.dense(x, "pooler.dense"))
    inputs = {name: ["B", "N"] for name in tables} | {"starts": ["B"]}
    return w.serialized(inputs, w.dense(x, "classifier"))


class Encoder:
    def __init__(self, model: str | Path, int8: bool = True) -> None:
        self._pretrained = pretrained = Pretrained(model)
        names = pretrained.config["id2label"]
        self.labels = [names[str(i)].lower() for i in range(len(names))]
        self.size = sum(tensor.size for tensor in pretrained.weights.values())
        self._session = open_graph(_graph(pretrained, int8))

    def logits(self, rows: Sequence[Texts]) -> list[list[float]]:
        """Rows of one length share a pass."""
        encoded, found = self._pretrained.encode(rows), {}
        for batch in passes(encoded):
            pieces, segments = np.array([encoded[i] for i in batch]).transpose(2, 0, 1).copy()
            feed = {"pieces": pieces, "segments": segments, "places": np.indices(pieces.shape)[1]}
            feed["starts"] = np.flatnonzero(feed["places"] == 0)
            found |= zip(batch, self._session.run(None, feed)[0].tolist(), strict=True)
        return [found[i] for i in range(len(rows))]
