"""Loading the training stack, which the base install lacks and prediction never needs."""

import importlib
import importlib.util
import logging
import os
import sys

from ondevice.errors import OndeviceError, missing_extra
from ondevice.native_logs import without_chatter


def load_training_stack(task: str) -> None:
    """Imports TensorFlow and Keras without their start-up logs, or says how to install them."""
    for package in ("tensorflow", "keras", "onnx", "ai_edge_litert"):
        if importlib.util.find_spec(package) is None:
            raise missing_extra(task, package, "train")
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    # TensorFlow raises its real errors. A user who asks for its logs, or has started it, gets them.
    is_quiet = os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3"
    if is_quiet and "tensorflow" not in sys.modules:
        with without_chatter():
            importlib.import_module("tensorflow").get_logger().setLevel(logging.ERROR)
    backend = importlib.import_module("keras").backend.backend()
    if backend != "tensorflow":
        raise OndeviceError(
            f"{task} needs Keras on TensorFlow, but its backend is {backend}. "
            "Set KERAS_BACKEND=tensorflow."
        )
