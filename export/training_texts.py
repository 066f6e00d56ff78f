"""What a model records of its training texts, which stays in its Keras file and never ships.

A sketch or a hash of the texts would let anyone test a guess at one. An exported file holds a few
unrounded weights instead, by which its Keras file is known. Reading that needs no TensorFlow.
"""

import contextlib
import json
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ondevice.data.examples import Example
from ondevice.data.overlap import overlap
from ondevice.data.store import data_sha256
from ondevice.runtime.container import require_model_size
from ondevice.runtime.metadata import damaged

_MARKED_WEIGHTS = 4
_PRIVATE = ("text_sketch", "for_updates")


def shipped_record(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in _PRIVATE}


def weights_mark(kernel: ArrayLike) -> str:
    """From the largest weight on, since one that training never moved depends only on the seed."""
    weights = np.asarray(kernel, "<f4").ravel()
    start = max(0, min(int(np.abs(weights).argmax()), len(weights) - _MARKED_WEIGHTS))
    return weights[start : start + _MARKED_WEIGHTS].tobytes().hex()


def _labels_config(path: Path, mark: str) -> Mapping[str, Any] | None:
    """Of the file's `Labels` layer, if it has these weights. HDF5 holds an array as it is."""
    # Any file may lie beside a model, and each of zipfile's decompressors has errors of its own.
    with contextlib.suppress(Exception), zipfile.ZipFile(path) as archive:
        require_model_size(sum(member.file_size for member in archive.infolist()), path)
        for layer in json.loads(archive.read("config.json"))["config"]["layers"]:
            is_labels = layer.get("registered_name") == "ondevice>Labels"
            if is_labels and bytes.fromhex(mark) in archive.read("model.weights.h5"):
                return dict(layer["config"])
    return None


def trained_share(
    metadata: Mapping[str, Any], path: str, examples: Sequence[Example]
) -> float | None:
    """About what share of these rows' texts the exported file at `path` was trained on.

    It is `None` if only the model's Keras file could tell, and that is not in the same folder.
    """
    if mark := metadata.get("keras_weights"):
        beside = (each for each in sorted(Path(path).parent.glob("*.keras")) if each.is_file())
        found = ((each, config) for each in beside if (config := _labels_config(each, mark)))
        if not (pair := next(found, None)):
            return None
        path, metadata = str(pair[0]), pair[1]
    match metadata:  # Exports of 0.4.0 hold the sketch themselves, and 0.3.0 knew only the hash.
        case {"training": {"text_sketch": sketch}}:
            try:
                return overlap(sketch, (example.text for example in examples))
            except ValueError:
                raise damaged(path, "its sketch of the training texts cannot be read") from None
        case {"data_sha256": str(sha256)}:
            return float(sha256 == data_sha256(examples))
    return 0.0
