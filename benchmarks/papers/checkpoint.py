"""A BERT or DistilBERT from Hugging Face's files, under BERT's tensor names."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from benchmarks.papers.data import Texts
from ondevice.stack import load_training_stack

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


class Checkpoint:
    """`model` is a name on the hub, or a folder with config.json, vocab.txt, model.safetensors."""

    def __init__(self, model: str | Path) -> None:
        load_training_stack("This benchmark")
        import tensorflow_text

        def fetch(name: str) -> Path:
            local = Path(model).is_dir()
            return Path(model, name) if local else Path(hf_hub_download(str(model), name))

        self.config = json.loads(fetch("config.json").read_text())
        self.distilled = self.config["model_type"] == "distilbert"
        self.layers = self.config["n_layers" if self.distilled else "num_hidden_layers"]
        self.heads = self.config["n_heads" if self.distilled else "num_attention_heads"]
        self.weights = {
            _renamed(name): tensor.astype(np.float32)
            for name, tensor in load_file(fetch("model.safetensors")).items()
            if not name.startswith("cls.") and not name.endswith("position_ids")
        }
        width = self.weights["embeddings.word_embeddings.weight"].shape[1]
        no_segments = np.zeros((2, width), np.float32)  # as in DistilBERT
        self.weights.setdefault("embeddings.token_type_embeddings.weight", no_segments)
        self.vocabulary = fetch("vocab.txt")
        pieces = self.vocabulary.read_text("utf-8").split("\n")
        self._start, self._end = pieces.index("[CLS]"), pieces.index("[SEP]")
        self._tokenizer = tensorflow_text.BertTokenizer(str(self.vocabulary), lower_case=True)

    def encode(self, rows: Sequence[Texts]) -> list[list[tuple[int, int]]]:
        """For each row, its (piece, segment) pairs."""
        flat = [text for texts in rows for text in texts]
        pieces = iter(self._tokenizer.tokenize(flat).merge_dims(1, 2).to_list())
        most = min(_MOST_PIECES, self.config["max_position_embeddings"])
        encoded = []
        for texts in rows:
            row = [(self._start, 0)]
            for segment in range(len(texts)):
                kept = next(pieces)[: (most - 1) // len(texts) - 1]
                row += [(piece, segment) for piece in (*kept, self._end)]
            encoded.append(row)
        return encoded
