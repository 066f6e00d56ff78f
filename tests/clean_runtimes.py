"""Runs files in the clean environments that `make runtimes` installs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from ondevice.ops import library_path

HERE = Path(__file__).parent
FORMAT_OF = {
    "litert": "tflite",
    "tflite-2.14": "tflite",
    "onnxruntime": "onnx",
    "onnxruntime-1.16": "onnx",
    "onnxruntime-web": "onnx",
}


def installed(name):
    folder = HERE.parent / ".runtimes" / name
    if not folder.exists():
        pytest.fail(f"{folder} is absent: run `make runtimes`")
    return folder


def run_script(runtime, script, stdin="", cwd=None):
    folder = installed(runtime)
    command = ["node"] if runtime.endswith("web") else [folder / "bin" / "python", "-I"]
    env = {**os.environ, "NODE_PATH": str(folder / "node_modules"), "ORT_DISABLE_TELEMETRY": "1"}
    return subprocess.check_output([*command, script], input=stdin, text=True, env=env, cwd=cwd)


def run_files(runtime, files, texts, ops):
    """Flat lists of numbers, by file, text and output."""
    library = library_path("tflite" if FORMAT_OF[runtime] == "tflite" else "onnxruntime")
    job = {
        "files": list(map(str, files)),
        "texts": [(text or b"\0").hex() for text in texts],
        "library": library if ops == "custom" else None,
    }
    script = HERE / "runtimes" / ("run_files.cjs" if runtime.endswith("web") else "run_files.py")
    return json.loads(run_script(runtime, script, json.dumps(job)))
