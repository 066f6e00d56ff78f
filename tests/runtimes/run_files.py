"""Runs exported files with a bare runtime, in an environment that does not have ondevice.

Reads {"files": [...], "texts": [hex, ...], "library": path or null} from standard input, and
prints each file's outputs for each text.
"""

import importlib
import importlib.util
import json
import sys

import numpy as np


def open_onnx(path, library):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    if library:
        options.register_custom_ops_library(library)
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda text: session.run(None, {"text": text})


def open_tflite(path, library):
    package = "tflite_runtime" if importlib.util.find_spec("tflite_runtime") else "ai_edge_litert"
    lite = importlib.import_module(f"{package}.interpreter")
    delegates = [lite.load_delegate(library)] if library else []
    interpreter = lite.Interpreter(path, experimental_delegates=delegates)
    index = interpreter.get_input_details()[0]["index"]

    def run(text):
        interpreter.resize_tensor_input(index, text.shape)
        interpreter.allocate_tensors()
        interpreter.set_tensor(index, text)
        interpreter.invoke()
        return [interpreter.get_tensor(o["index"]) for o in interpreter.get_output_details()]

    return run


assert importlib.util.find_spec("ondevice") is None
job = json.load(sys.stdin)
texts = [np.frombuffer(bytes.fromhex(text), np.uint8)[None] for text in job["texts"]]
results = []
for path in job["files"]:
    run = (open_onnx if path.endswith(".onnx") else open_tflite)(path, job["library"])
    results.append([[output.ravel().tolist() for output in run(text)] for text in texts])
json.dump(results, sys.stdout)
