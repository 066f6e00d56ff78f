"""Loading the training stack, which the base install lacks and prediction never needs."""

import importlib
import importlib.util
import os

from ondevice.errors import OndeviceError, missing_extra


def load_training_stack(task: str) -> None:
    """Imports TensorFlow and Keras without their start-up logs, or says how to install them."""
    for package in ("tensorflow", "keras", "onnx", "ai_edge_litert"):
        if importlib.util.find_spec(package) is None:
            raise missing_extra(task, package, "train")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    backend = importlib.import_module("keras").backend.backend()
    if backend != "tensorflow":
        raise OndeviceError(
            f"{task} needs Keras on TensorFlow, but its backend is {backend}. "
            "Set KERAS_BACKEND=tensorflow."
        )
