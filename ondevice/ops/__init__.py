"""The C kernels, built as one shared library for each runtime."""

import importlib.util
from typing import Literal

from ondevice.errors import OndeviceError

ONNX_DOMAIN = "ondevice"
OP_PREFIX = "Ondevice"
PROJECTION_OP = f"{OP_PREFIX}Projection"
GRAMS_OP = f"{OP_PREFIX}Grams"
SEARCH_OP = f"{OP_PREFIX}Search"


def library_path(runtime: Literal["tensorflow", "tflite", "onnxruntime"]) -> str:
    """The library that gives `runtime` the custom ops."""
    found = importlib.util.find_spec(f"{__name__}._{runtime}")
    if found is None or found.origin is None:
        raise OndeviceError(
            "ondevice was installed without a C compiler, so it has no custom op, which "
            "`--ops custom` files need. Install one of its wheels, or install gcc or clang and "
            "then reinstall ondevice-text."
        )
    return found.origin
