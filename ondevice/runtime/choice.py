"""Chooses the runtime that runs a file."""

from collections.abc import Callable
from typing import Literal, TypeVar, get_args

from ondevice.engine import Damage, Opened, Refusal
from ondevice.errors import OndeviceError, require_choice
from ondevice.runtime.container import ModelFile

Runtime = Literal["auto", "engine", "onnxruntime", "litert"]
RUNTIMES: tuple[Runtime, ...] = get_args(Runtime)
Model = TypeVar("Model", bound=Opened)


def stock_runtime(file: ModelFile) -> Runtime:
    return "onnxruntime" if file.format == "onnx" else "litert"


def open_engine(file: ModelFile, runtime: Runtime, kind: Callable[[bytes], Model]) -> Model | None:
    """None if the file is to run in its stock runtime."""
    require_choice("runtime", runtime, RUNTIMES)
    stock = stock_runtime(file)
    if runtime == stock:
        return None
    if runtime not in ("auto", "engine"):
        raise OndeviceError(
            f"{runtime} cannot run {file.path}, which is a .{file.format} file. "
            f"Give the other format, or choose the runtime auto, engine or {stock}."
        )
    try:
        return kind(file.content)
    except Refusal as refusal:
        # A stock runtime might run it, but it would then fail only once it was on a phone.
        if isinstance(refusal, Damage) and "engine" in file.metadata:
            raise OndeviceError(f"The engine cannot run {file.path}. {refusal}") from None
        if runtime == "auto":
            return None
        raise OndeviceError(
            f"The engine cannot run {file.path}. {refusal} Or choose the runtime auto or {stock}."
        ) from None
