"""A pretrained sentence encoder, from the Hugging Face hub or a folder, run by onnxruntime."""

import contextlib
import hashlib
import json
import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import constants, try_to_load_from_cache
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from ondevice.errors import OndeviceError
from ondevice.files import staged
from ondevice.red.bert_graph import open_graph, passes, read_config, sentence_graph
from ondevice.red.hub import ModelFiles
from ondevice.training.task import Floats
from ondevice.training.teacher.modules import Modules, read_modules, unit

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISIONS = {
    ENGLISH: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    MULTILINGUAL: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_MEGABYTES = {ENGLISH: 91, MULTILINGUAL: 480}
_WEIGHTS = "model.safetensors"
_log = logging.getLogger(__name__)
_TEXTS_PER_FILE = 4096  # of the cache


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:40]


def with_size(model: str) -> str:
    """The name, and the size of its download if that is known."""
    return f"{model} ({_MEGABYTES[model]} MB)" if model in _MEGABYTES else model


class SentenceEncoder:
    """A BERT model that gives a text one vector. `model` is NAME, NAME@REVISION or FOLDER.

    Vectors are kept in the folder `cache`, if there is one. They tell of their texts, so it is for
    the caller to delete. Without `patient`, a download that stalls is an error.
    """

    def __init__(self, model: str, cache: Path | None = None, patient: bool = True) -> None:
        # Release 0.4.0 kept the vectors of users' texts here, in a cache that others may share.
        shutil.rmtree(Path(constants.HF_ASSETS_CACHE, "ondevice"), ignore_errors=True)
        self._cache = cache
        files = ModelFiles(model, patient)
        files.revision = files.revision or _REVISIONS.get(model, "")
        is_known = model in _MEGABYTES
        if is_known and not try_to_load_from_cache(model, _WEIGHTS, revision=files.revision):
            message = "Downloading the teacher %s, once. `--teacher none` trains without it."
            _log.warning(message, with_size(model))
        config = read_config(files)
        try:
            # The pinned ones ask for the defaults, and a cache may lack the files that say so.
            self._is_pinned = files.revision == _REVISIONS.get(files.name)
            self._modules = Modules() if self._is_pinned else read_modules(files)
            tokenizer = files.read("tokenizer.json", lambda path: Tokenizer.from_file(str(path)))
            tokenizer.padding = tokenizer.truncation = None
            self.tokenizer = tokenizer.compile()
            self._most_pieces = min(self._modules.most_pieces, config["max_position_embeddings"])
            graph, self._table = sentence_graph(files.read(_WEIGHTS, load_file), config)
            self._session = open_graph(graph, spin=False)
            self._encode(["a"])  # Modules that do not fit together fail here.
        except OndeviceError:
            raise
        except Exception as error:  # These libraries' own errors have no narrower base.
            raise OndeviceError(
                f"The teacher {model} cannot be read as a BERT sentence encoder ({error!r}). "
                f"Use one such as {ENGLISH}."
            ) from error
        self.name, self.revision = files.name, files.revision
        if files.folder:  # The name goes into the exported file, which should hold no path.
            self.name = files.folder.resolve().name
            self.revision = files.read(_WEIGHTS, _digest)

    def __call__(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text. There must be at least one."""
        starts = range(0, len(texts), _TEXTS_PER_FILE)
        parts = [
            self._cached(texts[first : first + _TEXTS_PER_FILE], self._cache) for first in starts
        ]
        return np.concatenate(parts, dtype=np.float32)

    def shared(self, texts: Sequence[str]) -> Floats:
        """The same for texts that are no secret. Their vectors stay in Hugging Face's cache."""
        folder = Path(constants.HF_ASSETS_CACHE, "ondevice-words")
        return self._cached(texts, folder if self._is_pinned else self._cache).astype(np.float32)

    def _encode(self, texts: Sequence[str]) -> Floats:
        texts = [self._modules.prompt + text for text in texts]
        texts = [text.lower() for text in texts] if self._modules.lower_case else texts
        pieces = [list(found.ids) for found in self.tokenizer.encode_batch(texts)]
        for ids in pieces:
            del ids[self._most_pieces - 1 : -1]
        found: dict[int, Floats] = {}
        for batch in passes(pieces):
            embeddings = self._table[[pieces[row] for row in batch], :].astype(np.float32)
            vectors = self._session.run(None, {"embeddings": embeddings})[0]
            for step in self._modules.steps:
                vectors = step(vectors)
            found.update(zip(batch, vectors, strict=True))
        return unit(np.array([found[row] for row in range(len(texts))])).astype(np.float16)

    def _cached(self, texts: Sequence[str], cache: Path | None) -> Floats:
        """In int8 a vector depends a little on the texts beside it, so they are filed together."""
        if cache is None:
            return self._encode(texts)
        key = hashlib.sha256(json.dumps([self.revision, *texts]).encode()).hexdigest()
        with contextlib.suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(cache / f"{key}.npy"))
        vectors = self._encode(texts)
        # Training does not need the cache.
        with contextlib.suppress(OndeviceError), staged(cache) as scratch:
            np.save(scratch / f"{key}.npy", vectors)
        return vectors
