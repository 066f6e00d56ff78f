"""Running exported files. Nothing here imports TensorFlow."""

import os
from typing import Any

from ondevice.errors import OndeviceError
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.container import read_model_file


def load(path: str | os.PathLike[str]) -> Classifier:
    """Opens an exported `.tflite` or `.onnx` file."""
    file = read_model_file(path)
    kind = file.metadata.get("kind")
    if kind == "classifier":
        return Classifier(file)
    raise OndeviceError(f"{path} holds a model of the unknown kind {kind!r}. Upgrade ondevice.")


def inspect(path: str | os.PathLike[str]) -> dict[str, Any]:
    """An exported file's metadata, with its `format` and its size in `bytes`. Needs no runtime."""
    file = read_model_file(path)
    return {"format": file.format, "bytes": len(file.content), **file.metadata}


def load_classifier(path: str | os.PathLike[str]) -> Classifier:
    model = load(path)
    if not isinstance(model, Classifier):
        raise OndeviceError(f"{path} is not a classifier. Give a file from `ondevice train`.")
    return model
