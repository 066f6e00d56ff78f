"""ondevice starts at once, prints none of its libraries' chatter, and stays off the network."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys

import pytest
from released_files import unpack

from ondevice.cli import main
from ondevice.demonstration import INTENTS
from ondevice.native_logs import without_chatter
from ondevice.training.teacher.encoder import SentenceEncoder

# As a user's shell has it: this process has set these for itself.
OURS = ("TF_CPP_MIN_LOG_LEVEL", "ORT_DISABLE_TELEMETRY", "KERAS_BACKEND")
USERS_ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in OURS}
CHATTER = re.compile(r"^(INFO|WARNING|ERROR|[IWE]\d{4} )|\w+Warning:|XNNPACK|oneDNN|absl", re.M)

# Stops the program before onnxruntime could start with its telemetry on.
RUN_COMMANDS = """
import json, os, sys
def guard(event, details):
    if event == "import" and details[0].startswith("onnxruntime"):
        assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1"
sys.addaudithook(guard)
from ondevice.cli import main
for arguments in json.loads(sys.argv[1]):
    assert not main(arguments, standalone_mode=False), arguments
print(*sys.modules)
"""


def run_commands(commands, prefix=(), **options):
    """Runs them in one new process. Returns its standard error and the modules it imported."""
    command = [*prefix, sys.executable, "-c", RUN_COMMANDS, json.dumps(commands, default=str)]
    done = subprocess.run(
        command, env=USERS_ENVIRONMENT, capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stderr, set(done.stdout.splitlines()[-1].split())


def test_help_imports_nothing_slow(cli):
    names = main.list_commands(None)
    slow = {"ai_edge_litert", "joblib", "keras", "matplotlib", "onnx", "onnxruntime", "openpyxl"}
    slow |= {"pandas", "pyarrow", "scipy", "tensorflow"}
    assert not slow & run_commands([["--help"], *([name, "--help"] for name in names)])[1]
    shown = "".join(cli("--help").stdout.split())
    for name in names:
        assert name + "".join(main.get_command(None, name).help.split()[:3]) in shown


def test_predicting_prints_only_answers(tmp_path):
    files = sorted(unpack(tmp_path).glob("proseqo-int8-*"), reverse=True)
    commands = [["predict", path, "hello"] for path in files]
    errors, modules = run_commands([*commands, ["correct", "helo"]])
    assert errors == ""
    assert {"ai_edge_litert", "onnxruntime"} <= modules


def test_only_chatter_is_held_back(capfd):
    errors = "ERROR: Node number 3 failed.\nE0000 00:00:17.1 52 alloc.cc:9] out of memory\n"

    def fail_noisily():
        with without_chatter():
            os.write(2, b"INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n")
            os.write(2, b"I0000 00:00:1766.41    52 port.cc:153] oneDNN custom operations are on\n")
            os.write(2, errors.encode())
            raise KeyError

    with pytest.raises(KeyError):
        fail_noisily()
    os.write(2, b"afterwards")
    assert capfd.readouterr().err == errors + "afterwards"


def test_telemetry_is_turned_off_in_a_running_onnxruntime(tmp_path, monkeypatch):
    from ondevice.runtime import load, sessions

    calls = []
    onnxruntime = sessions.import_onnxruntime()
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    load(unpack(tmp_path) / "sgnn-int8-builtin.onnx")
    assert calls == ["off"]


def tracer(log):
    """Records every attempt to reach an address, from any thread or child, and makes it fail."""
    assert shutil.which("strace"), "this test needs strace"
    calls = "connect,sendto,sendmsg,sendmmsg"
    options = ["-e", f"trace={calls}", "-e", f"inject={calls}:error=ENETUNREACH"]
    return ["strace", "-f", "--seccomp-bpf", "-qq", *options, "-o", log]


@pytest.mark.slow
def test_the_tracer_sees_and_stops_a_connection(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        program = f"import socket; socket.socket().connect({server.getsockname()})"
        command = [*tracer(tmp_path / "log"), sys.executable, "-c", program]
        assert b"unreachable" in subprocess.run(command, capture_output=True, check=False).stderr
    assert "AF_INET" in (tmp_path / "log").read_text()


@pytest.mark.slow
def test_no_command_touches_the_network_or_chatters(tmp_path):
    SentenceEncoder("sentence-transformers/all-MiniLM-L6-v2")  # Its one download is allowed.
    light = ["--noise", "keyboard", "--runs", "1"]
    small = ["--model", "sgnn", "--bits", "160", "--width", "8", "--epochs", "1"]
    small += ["--teacher", "none"]
    commands = [
        ["split", INTENTS, "--out", "parts"],
        ["train", INTENTS, "--out", ".", "--epochs", "1", "--dev", INTENTS],
        ["export", "model.keras", "--out", "small.onnx", "--ops", "custom"],
        ["inspect", "small.onnx"],
        ["predict", "small.onnx"],
        ["review", "small.onnx", INTENTS, "--out", "picks.csv"],
        ["correct", "helo"],
        ["bundle", "model.tflite", "--for", "c", "--out", "app"],
        ["evaluate", "model.tflite", "--data", INTENTS, "--html", "report.html", *light],
        ["check", "model.onnx", "--data", INTENTS, "--against", "model.onnx", *light[:2]],
        ["sweep", INTENTS, "--out", "sweep", "--quantize", "int8", "--jobs", "1", *small, *light],
        ["distill", INTENTS, "--from", "english", "--steps", "1", "--out", "."],
    ]
    # The demo is train, predict and correct. Distilling downloads only a teacher that is asked for,
    # and bundling only the web's compilers.
    assert {command[0] for command in commands} == set(main.list_commands(None)) - {"demo"}
    errors, _ = run_commands(commands, tracer(tmp_path / "log"), cwd=tmp_path, input="hi\n" * 600)
    assert "AF_INET" not in (tmp_path / "log").read_text()
    assert not CHATTER.search(errors), errors
