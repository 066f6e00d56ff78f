"""One way to run a file in its stock runtime: UTF-8 in, its outputs out, from any thread."""

import contextlib
import importlib
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.errors import OndeviceError, missing_extra
from ondevice.native_logs import without_chatter
from ondevice.ops import library_path
from ondevice.runtime.container import ModelFile, require_self_contained
from ondevice.runtime.metadata import damaged

Outputs = list[NDArray[Any]]
Session = Callable[[bytes], Outputs]

_SMALLEST_BUFFER = 256
_OUTPUTS_OF_KIND = {"classifier": 1, "classifier with slots": 4, "corrector": 4}

_litert_has_started = False


def open_session(file: ModelFile) -> Session:
    opener = _onnx_session if file.format == "onnx" else _tflite_session
    try:
        return opener(file)
    except OndeviceError:
        raise
    except Exception as error:  # onnxruntime's errors share no narrower class.
        raise OndeviceError(
            f"The runtime cannot load {file.path}: {str(error).strip()} "
            f"The file needs {file.metadata.get('oldest_runtime')} or later. "
            "Upgrade the runtime, or export the file again."
        ) from error


def _require_outputs(file: ModelFile, count: int) -> None:
    kind = f"{file.metadata.get('kind')}{' with slots' * bool(file.metadata.get('slots'))}"
    if count != _OUTPUTS_OF_KIND.get(kind, count):
        raise damaged(file.path, f"its outputs are not those of a {kind}")


def _failed(file: ModelFile, error: Exception) -> OndeviceError:
    return OndeviceError(
        f"The runtime failed on {file.path}: {str(error).strip()} "
        "Check the free memory, or export the file again."
    )


def import_onnxruntime() -> ModuleType:
    """With its telemetry off, unless the user has set ORT_DISABLE_TELEMETRY to keep it on."""
    is_off = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1") == "1"
    onnxruntime = importlib.import_module("onnxruntime")
    if is_off:  # The variable is read as the library starts, and the caller may have started it.
        onnxruntime.disable_telemetry_events()
    return onnxruntime


def _onnx_session(file: ModelFile) -> Session:
    require_self_contained(file)
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # One text is too little work to share.
    options.enable_mem_pattern = False  # Shapes depend on the text, not on its length alone.
    options.log_severity_level = 4  # Errors are raised as well.
    if file.metadata.get("ops") == "custom":
        options.register_custom_ops_library(library_path("onnxruntime"))
    session = onnxruntime.InferenceSession(
        file.content, options, providers=["CPUExecutionProvider"]
    )
    names = [output.name for output in session.get_outputs()]
    _require_outputs(file, len(names))
    run_options = onnxruntime.RunOptions()  # Without one, each run makes its own.
    # The Python wrapper only checks the feed again, which is a tenth of a small model's time.
    run_session = getattr(session, "_sess", session).run

    def run(text: bytes) -> Outputs:
        feed = {"text": np.ndarray((1, len(text) or 1), np.uint8, text or b"\0")}
        try:
            outputs: Outputs = run_session(names, feed, run_options)
        except Exception as error:
            raise _failed(file, error) from error
        return outputs

    return run


def _tflite_module() -> ModuleType:
    for package in ("ai_edge_litert", "tflite_runtime"):
        try:
            return importlib.import_module(f"{package}.interpreter")
        except ImportError:
            continue
    raise missing_extra("Running a .tflite file without the engine", "ai-edge-litert", "tflite")


class _Interpreter:
    """Keeps one zero-padded input, since resizing it for each text can double the time."""

    def __init__(self, file: ModelFile) -> None:
        lite, custom_ops = _tflite_module(), file.metadata.get("ops") == "custom"
        self._lite = lite.Interpreter(
            model_content=file.content,
            num_threads=1,
            experimental_delegates=[lite.load_delegate(library_path("tflite"))]
            if custom_ops
            else [],
        )
        self._input = self._lite.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._lite.get_output_details()]
        _require_outputs(file, len(self._outputs))
        self._resize(_SMALLEST_BUFFER)

    def _resize(self, size: int) -> None:
        self._lite.resize_tensor_input(self._input, [1, size])
        self._lite.allocate_tensors()
        self._size = size

    def run(self, text: bytes) -> Outputs:
        if len(text) > self._size:
            self._resize(1 << len(text).bit_length())
        padded = np.ndarray((1, self._size), np.uint8, text.ljust(self._size, b"\0"))
        self._lite.set_tensor(self._input, padded)
        self._lite.invoke()
        return [self._lite.get_tensor(index) for index in self._outputs]


def _tflite_session(file: ModelFile) -> Session:
    global _litert_has_started
    # Only a process's first interpreter announces XNNPACK.
    with contextlib.nullcontext() if _litert_has_started else without_chatter():
        # An interpreter serves one thread at a time, so each call borrows its own.
        idle = [_Interpreter(file)]
    _litert_has_started = True

    def run(text: bytes) -> Outputs:
        try:
            interpreter = idle.pop()
        except IndexError:
            interpreter = _Interpreter(file)
        try:
            outputs = interpreter.run(text)
        except (RuntimeError, ValueError) as error:
            raise _failed(file, error) from error
        idle.append(interpreter)
        return outputs

    return run
