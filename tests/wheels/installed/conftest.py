"""These tests run in each platform's own Python, with a wheel installed in it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import ondevice

ROOT = Path(__file__).parents[3]
assert "site-packages" in Path(ondevice.__file__).parts, "ondevice is not an installed wheel's"


@pytest.fixture(scope="session")
def conformance():
    """The golden cases, with each model's file as a path."""
    folder = ROOT / "build" / "conformance"
    record = json.loads((folder / "cases.json").read_bytes())
    for model in (*record["classifiers"], *record["correctors"], *record["refused"]):
        model["file"] = folder / model["file"]
    return record


@pytest.fixture(scope="session")
def program():
    """The `ondevice` that pip has installed."""
    script = shutil.which("ondevice", path=sysconfig.get_path("scripts"))
    return (
        [os.environ["EMULATOR"], sys.executable, script] if "EMULATOR" in os.environ else [script]
    )


@pytest.fixture
def folder(tmp_path, conformance, monkeypatch):
    """The current folder, with a name that no one code page holds, and a model in it."""
    (path := tmp_path / "Łódź 天気").mkdir()
    shutil.copy(conformance["classifiers"][0]["file"].with_name("conv-int8-builtin.onnx"), path)
    (path / "conv-int8-builtin.onnx").rename(path / "model.onnx")
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def run(program, folder):
    """Runs a command, and returns its standard output or, if it is to fail, its standard error."""

    def run(*arguments, stdin=b"", status=0):
        given = {"input": stdin} if isinstance(stdin, bytes) else {"stdin": stdin}
        # Python then warns of any file that ondevice opens in the locale's encoding.
        env = os.environ | {"PYTHONWARNDEFAULTENCODING": "1"}
        done = subprocess.run(
            [*program, *map(str, arguments)], capture_output=True, env=env, check=False, **given
        )
        errors = done.stderr.decode(errors="replace")
        assert done.returncode == status, errors
        warned = [line.split(": ")[0] for line in errors.splitlines() if "EncodingWarning" in line]
        assert not [place for place in warned if f"site-packages{os.sep}ondevice" in place]
        return errors if status else done.stdout.decode().replace("\r\n", "\n")

    return run
