"""A full disk or a kill never leaves a half-written model.

A limit on the size of files stands in for both. A write that passes it fails partway, as on a full
disk, or, with the signal's default action, kills the process in the middle of that write.
"""

import contextlib
import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from released_files import unpack

import ondevice
from ondevice.demonstration import INTENTS
from ondevice.files import staged, staged_file

KILLED_AT_LIMIT = """
import resource, signal, sys
sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))
"""


@contextlib.contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def run_until_killed(program, *arguments):
    command = [sys.executable, "-c", KILLED_AT_LIMIT + program, *map(str, arguments)]
    assert subprocess.run(command, capture_output=True, check=False).returncode == -signal.SIGXFSZ


def models(folder):
    suffixes = (".keras", ".tflite", ".onnx")
    return {p.name: p.read_bytes() for p in folder.iterdir() if p.suffix in suffixes}


@pytest.fixture
def out(tmp_path):
    """A folder with an earlier run's files."""
    (folder := tmp_path / "out").mkdir()
    for suffix in ("keras", "tflite", "onnx"):
        (folder / f"model.{suffix}").write_text(f"the earlier {suffix} file")
        (folder / f"corrector.{suffix}").write_text(f"the earlier {suffix} file")
    return folder


def test_a_killed_writer_changes_nothing_and_the_next_one_clears_up(out):
    before = models(out)
    program = (
        "import pathlib, ondevice.files\n"
        "with ondevice.files.staged(pathlib.Path(sys.argv[1])) as scratch:\n"
        "    (scratch / 'model.keras').write_bytes(bytes(100))\n"
        "    (scratch / 'model.onnx').write_bytes(bytes(100_000))"
    )
    run_until_killed(program, out)
    assert models(out) == before
    (abandoned,) = out.glob(".*")
    with staged(out) as running, staged(out):
        assert running.exists()
        assert not abandoned.exists()
    assert not list(out.glob(".*"))


def write_in_folder(path, text):
    with staged(path.parent) as scratch:
        (scratch / path.name).write_text(text)


def write_alone(path, text):
    with staged_file(path) as scratch:
        scratch.write_text(text)


@pytest.mark.parametrize("write", [write_in_folder, write_alone])
def test_an_output_stays_a_link_a_pipe_or_private(write, out, tmp_path):
    (private := out / "model.onnx").chmod(0o600)
    (link := tmp_path / "latest.onnx").symlink_to(private)
    for path in (private, link):
        write(path, path.name)
        assert (private.read_text(), private.stat().st_mode & 0o777) == (path.name, 0o600)
    assert link.is_symlink()

    (dangling := tmp_path / "next.onnx").symlink_to("out/next.onnx")
    write(dangling, "new")
    assert (out / "next.onnx").read_text() == "new"

    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_text)
        write(pipe, "through")
        assert received.result() == "through"
    assert pipe.is_fifo()
    assert not list(tmp_path.rglob(".*"))


def test_exporting_to_a_full_disk(out, tmp_path, cli):
    before, model = models(out), unpack(tmp_path) / "sgnn.keras"
    with disk_full_at(40_000):
        result = cli("export", model, "--out", out / "model.tflite")
    assert result.exit_code == 2
    assert "free space" in result.stderr
    assert {path.name: path.read_bytes() for path in out.iterdir()} == before


@pytest.mark.slow
@pytest.mark.parametrize("command", ["train", "distill"])
def test_training_onto_a_full_disk(command, out, cli):
    before = models(out)
    options = ["--epochs", 1] if command == "train" else ["--from", "english", "--steps", 1]
    with disk_full_at(40_000):
        result = cli(command, INTENTS, "--out", out, *options)
    assert result.exit_code == 2
    assert "space" in result.stderr
    assert models(out) == before


@pytest.mark.slow
def test_a_kill_while_training_writes(out):
    before = models(out)
    program = "import ondevice; ondevice.train(*sys.argv[1:], model='sgnn', epochs=1)"
    run_until_killed(program, INTENTS, out)
    assert models(out) == before
    assert [path for path in out.rglob("*") if path.is_file() and path.stat().st_size == 40_000]
    result = ondevice.train(INTENTS, out, model="sgnn", epochs=1, progress=False)
    assert ondevice.load(result.onnx).labels == result.labels
    assert not list(out.glob(".unfinished-*"))
