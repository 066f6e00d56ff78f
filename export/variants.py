"""The choices that an export offers. This imports no TensorFlow."""

from typing import Literal, get_args

from ondevice.errors import OndeviceError

Quantize = Literal["none", "float16", "int8", "int4"]
Ops = Literal["builtin", "custom"]

QUANTIZATIONS: tuple[Quantize, ...] = get_args(Quantize)
OPS: tuple[Ops, ...] = get_args(Ops)
SUFFIXES = (".tflite", ".onnx")


def require_sureness(precision: float | None, threshold: float | None) -> None:
    if precision is not None and not 0 < precision < 1:
        raise OndeviceError(f"precision is {precision}. Give a share below 1, such as 0.95.")
    if threshold is not None and precision is not None:
        raise OndeviceError("precision and threshold both set the threshold. Give one of them.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise OndeviceError(f"The threshold is {threshold}. Give a score from 0 to 1.")
