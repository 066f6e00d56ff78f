"""A pretrained sentence encoder, from the Hugging Face hub or a folder, run by onnxruntime."""

import contextlib
import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import huggingface_hub
import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer
from tqdm import tqdm

from ondevice.errors import OndeviceError
from ondevice.files import staged
from ondevice.red.bert_graph import sentence_graph
from ondevice.runtime.sessions import import_onnxruntime
from ondevice.training.task import Floats

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISIONS = {
    ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_FILES = ("config.json", "tokenizer.json", "model.safetensors")
_MOST_PIECES = 128  # of a text: sentence encoders are trained on no more
_PIECES_PER_PASS = 512
_TEXTS_PER_FILE = 4096  # of the cache
_CACHED_FILES = 128  # 400 MB at MiniLM's width


def _fetch(model: str) -> tuple[Path, str]:
    """The folder with the model's files, and its revision: a commit, or the weights' hash."""
    if (folder := Path(model)).is_dir():
        if missing := [name for name in _FILES if not (folder / name).is_file()]:
            raise OndeviceError(
                f"The teacher folder {model} has no {missing[0]}. It needs {', '.join(_FILES)}."
            )
        with (folder / "model.safetensors").open("rb") as file:
            return folder, hashlib.file_digest(file, "sha256").hexdigest()[:40]
    name, _, revision = model.partition("@")
    revision = revision or _REVISIONS.get(name, "main")
    try:
        for each in _FILES:
            # The hub's client asks the network nothing about a commit that it has cached.
            folder = Path(huggingface_hub.hf_hub_download(name, each, revision=revision)).parent
            revision = folder.name
    except Exception as error:  # The client raises many unrelated types.
        reason = (str(error) or type(error).__name__).splitlines()[0]
        raise OndeviceError(
            f"The teacher {model} is not a folder, and could not be downloaded ({reason}). Check "
            "the name and the network, or give a folder that holds the model."
        ) from error
    return folder, revision


class SentenceEncoder:
    """A BERT model whose pieces' vectors are averaged. `model` is NAME, NAME@REVISION or FOLDER."""

    def __init__(self, model: str, progress: bool = False) -> None:
        folder, self.revision = _fetch(model)
        # The name goes into the exported file, which should not tell of the user's folders.
        self.name = folder.resolve().name if Path(model).is_dir() else model.partition("@")[0]
        self._progress = progress
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or 0)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            config = json.loads((folder / "config.json").read_bytes())
            if config["model_type"] != "bert":
                raise ValueError(f"it is of type {config['model_type']}")
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            tokenizer.padding = tokenizer.truncation = None
            self.tokenizer = tokenizer.compile()
            self._most_pieces = min(_MOST_PIECES, config["max_position_embeddings"])
            graph = sentence_graph(load_file(folder / "model.safetensors"), config)
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # These libraries' own errors have no narrower base.
            raise OndeviceError(
                f"The teacher {model} cannot be read as a BERT sentence encoder ({error}). "
                f"Use one such as {ENGLISH}."
            ) from error

    def __call__(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text. There must be at least one."""
        parts = []
        with tqdm(
            desc="teacher",
            total=len(texts),
            unit=" texts",
            delay=1,
            disable=not self._progress,
        ) as bar:
            for first in range(0, len(texts), _TEXTS_PER_FILE):
                parts.append(self._cached(texts[first : first + _TEXTS_PER_FILE]))
                bar.update(len(parts[-1]))
        return np.concatenate(parts, dtype=np.float32)

    def _encode(self, texts: Sequence[str]) -> Floats:
        pieces = [list(found.ids) for found in self.tokenizer.encode_batch(list(texts))]
        by_length = defaultdict(list)
        for row, ids in enumerate(pieces):
            del ids[self._most_pieces - 1 : -1]
            by_length[len(ids)].append(row)
        order, found = [], []
        for length, rows in by_length.items():
            order += rows
            for batch in np.array_split(rows, -(-len(rows) * length // _PIECES_PER_PASS)):
                feed = {"pieces": np.array([pieces[row] for row in batch], np.int64)}
                found.append(self._session.run(None, feed)[0])
        vectors = np.concatenate(found)[np.argsort(order)]
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def _cached(self, texts: Sequence[str]) -> Floats:
        """In int8 a vector depends a little on the texts beside it, so they are filed together."""
        key = hashlib.sha256(json.dumps([self.revision, *texts]).encode()).hexdigest()
        folder = Path(huggingface_hub.constants.HF_ASSETS_CACHE, "ondevice")
        with contextlib.suppress(OSError, ValueError, EOFError):
            vectors = np.load(folder / f"{key}.npy")
            os.utime(folder / f"{key}.npy")
            return np.asarray(vectors)
        vectors = self._encode(texts).astype(np.float16)
        with contextlib.suppress(OSError, OndeviceError):  # Training does not need the cache.
            with staged(folder) as scratch:
                np.save(scratch / f"{key}.npy", vectors)
            for path in sorted(folder.glob("*.npy"), key=os.path.getmtime)[:-_CACHED_FILES]:
                path.unlink()
        return np.asarray(vectors)
