"""The choices that an export offers. This imports no TensorFlow."""

from typing import Literal, get_args

Quantize = Literal["none", "float16", "int8", "int4"]
Ops = Literal["builtin", "custom"]

QUANTIZATIONS: tuple[Quantize, ...] = get_args(Quantize)
OPS: tuple[Ops, ...] = get_args(Ops)
SUFFIXES = (".tflite", ".onnx")
