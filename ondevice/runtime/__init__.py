"""Opening and running exported files.

Nothing here imports TensorFlow. A classifier that the engine runs does not even import NumPy
until it is asked for an array, so that it opens in a few milliseconds.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ondevice.errors import OndeviceError
from ondevice.runtime.choice import Runtime
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.container import ModelFile, Source, read_model_file

if TYPE_CHECKING:
    from ondevice.runtime.corrector import Corrector

ENGLISH_CORRECTOR = Path(__file__).parents[1] / "assets" / "corrector.onnx"


def resolved(path: Source) -> Source:
    """Wherever a corrector may be named, "english" is the bundled one."""
    is_bundled = isinstance(path, str | os.PathLike) and os.fspath(path) == "english"
    return ENGLISH_CORRECTOR if is_bundled else path


def load(path: Source, runtime: Runtime = "auto") -> Classifier | Corrector:
    """Opens an exported `.tflite` or `.onnx` file, or its bytes. `auto` prefers the engine."""
    return open_file(read_model_file(path), runtime)


def open_file(file: ModelFile, runtime: Runtime) -> Classifier | Corrector:
    kind = file.metadata.get("kind")
    if kind == "classifier":
        return Classifier(file, runtime)
    if kind == "corrector":
        from ondevice.runtime.corrector import Corrector

        return Corrector(file, runtime)
    raise OndeviceError(
        f"{file.path} holds a model of the unknown kind {kind!r}. Upgrade ondevice-text."
    )


def inspect(path: Source) -> dict[str, Any]:
    """An exported file's metadata, with its `format` and its size in `bytes`. Needs no runtime."""
    file = read_model_file(path)
    return {"format": file.format, "bytes": len(file.content), **file.metadata}


def _of_kind(path: Source, kind: str, command: str) -> ModelFile:
    file = read_model_file(path)
    if file.metadata.get("kind") != kind:
        raise OndeviceError(f"{file.path} is not a {kind}. Give a file from `ondevice {command}`.")
    return file


def load_classifier(path: Source, runtime: Runtime = "auto") -> Classifier:
    return Classifier(_of_kind(path, "classifier", "train"), runtime)


def load_corrector(path: Source | None = None, runtime: Runtime = "auto") -> Corrector:
    """Opens an exported corrector; without a path, or for "english", the bundled one."""
    from ondevice.runtime.corrector import Corrector

    file = _of_kind(resolved("english" if path is None else path), "corrector", "distill")
    return Corrector(file, runtime)
