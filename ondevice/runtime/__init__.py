"""Running exported files. Nothing here imports TensorFlow."""

import os
from pathlib import Path
from typing import Any

from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.container import read_model_file
from ondevice.runtime.corrector import Corrector

ENGLISH_CORRECTOR = Path(__file__).parents[1] / "assets" / "corrector.onnx"


def load(path: PathLike) -> Classifier | Corrector:
    """Opens an exported `.tflite` or `.onnx` file."""
    file = read_model_file(path)
    kind = file.metadata.get("kind")
    if kind == "classifier":
        return Classifier(file)
    if kind == "corrector":
        return Corrector(file)
    raise OndeviceError(f"{path} holds a model of the unknown kind {kind!r}. Upgrade ondevice.")


def inspect(path: PathLike) -> dict[str, Any]:
    """An exported file's metadata, with its `format` and its size in `bytes`. Needs no runtime."""
    file = read_model_file(path)
    return {"format": file.format, "bytes": len(file.content), **file.metadata}


def load_classifier(path: PathLike) -> Classifier:
    model = load(path)
    if not isinstance(model, Classifier):
        raise OndeviceError(f"{path} is not a classifier. Give a file from `ondevice train`.")
    return model


def load_corrector(path: PathLike | None = None) -> Corrector:
    """Opens an exported corrector; without a path, or for "english", the bundled one."""
    model = load(ENGLISH_CORRECTOR if path is None or os.fspath(path) == "english" else path)
    if not isinstance(model, Corrector):
        raise OndeviceError(f"{path} is not a corrector. Give a file from `ondevice distill`.")
    return model
