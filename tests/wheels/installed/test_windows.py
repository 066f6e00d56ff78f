"""Training and building on Windows, and files that behave otherwise there."""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

import ondevice
from ondevice.demonstration import INTENTS
from ondevice.files import staged

pytestmark = pytest.mark.skipif(os.name != "nt", reason="they are about Windows")

ROOT = Path(__file__).parents[3]
SHARE_NOTHING, SHARE_READING = 0, 1
HELD = r"is open in another program, such as Excel\. Close it"


@contextlib.contextmanager
def opened_by_excel(name, sharing):
    """Excel lets others read a local file, and shares nothing of one that OneDrive keeps."""
    import _winapi

    access = _winapi.GENERIC_READ | _winapi.GENERIC_WRITE
    handle = _winapi.CreateFile(name, access, sharing, 0, _winapi.OPEN_EXISTING, 0, 0)
    try:
        yield
    finally:
        _winapi.CloseHandle(handle)


def access_list(path):
    found, size = ctypes.create_string_buffer(1 << 16), ctypes.c_ulong()
    assert ctypes.windll.advapi32.GetFileSecurityW(
        str(path), 4, found, len(found), ctypes.byref(size)
    )
    return found.raw[: size.value]


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx", "model.onnx"])
def test_reading_a_file_that_excel_holds(name, run):
    shutil.copy(INTENTS, "data.csv")
    run("predict", "model.onnx", "--input", "data.csv", "--output", "data.xlsx")
    command = "predict", "model.onnx", "--input", name.replace("model.onnx", "data.csv")
    with opened_by_excel(name, SHARE_NOTHING):
        assert f"{name} is open in another program" in run(*command, status=2)
    with opened_by_excel(name, SHARE_READING):
        assert run(*command)


@pytest.mark.parametrize("sharing", [SHARE_NOTHING, SHARE_READING])
def test_writing_over_a_file_that_excel_holds(sharing, run, folder):
    (folder / "out.csv").write_bytes(b"earlier")
    with opened_by_excel("out.csv", sharing):
        said = run("predict", "model.onnx", "--input", INTENTS, "--output", "out.csv", status=2)
    assert "out.csv is open in another program" in said
    assert (folder / "out.csv").read_bytes() == b"earlier"


def test_no_file_is_replaced_unless_all_can_be(folder):
    def write(content):
        with staged(folder / "out") as scratch:
            for name in ("a.csv", "b.csv"):
                (scratch / name).write_bytes(content)

    def contents():
        return [path.read_bytes() for path in (folder / "out").iterdir()]

    write(b"old")
    with opened_by_excel(r"out\b.csv", SHARE_READING):
        with pytest.raises(ondevice.OndeviceError, match=rf"b\.csv {HELD}"):
            write(b"new")
        assert contents() == [b"old", b"old"]
    scanner = (folder / "out" / "b.csv").open("rb")  # which has it open only for a moment
    threading.Timer(0.2, scanner.close).start()
    write(b"new")
    assert contents() == [b"new", b"new"]


def test_results_get_the_permissions_of_their_folder_or_of_what_they_replace(folder):
    (plain := folder / "plain").mkdir()
    (private := folder / "private").mkdir(0o700)
    assert access_list(private) != access_list(plain)
    (folder / "old.csv").touch()
    assert ctypes.windll.advapi32.SetFileSecurityW("old.csv", 4, access_list(private))
    before = access_list("old.csv")
    with staged(folder) as scratch:
        assert access_list(scratch) == access_list(plain)  # Wine passes none on to the files.
        (scratch / "old.csv").touch()
        (scratch / "new.csv").touch()
    assert access_list("old.csv") == before != access_list("new.csv")


def test_what_a_killed_writer_left_is_cleared_up(folder):
    program = (
        "import os, pathlib, ondevice.files\n"
        "with ondevice.files.staged(pathlib.Path()): os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    (abandoned,) = folder.glob(".*")
    with staged(folder) as running, staged(folder):
        assert running.exists()
        assert not abandoned.exists()


def test_building_from_source_without_any_compiler(tmp_path):
    ignored = shutil.ignore_patterns("*.so", "__pycache__")
    for name in ("ondevice", "export"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=ignored)
    for name in ("setup.py", "pyproject.toml", "MANIFEST.in", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, tmp_path)
    program = """if True:
        from setuptools import build_meta
        assert "ziglang" in str(build_meta.get_requires_for_build_wheel())
        build_meta.build_wheel(".")
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*-win_amd64.whl"))) as wheel:
        assert "ondevice/export/classifier_exporter.py" in wheel.namelist()


def test_training_with_the_compiled_op_and_evaluating(run, folder):
    from ondevice.stack import load_training_stack

    load_training_stack("Testing")
    from ondevice.models.projection import op_library

    assert op_library()
    result = ondevice.train(INTENTS, folder / "out", epochs=8, teacher="none", progress=False)
    assert {path.suffix for path in (folder / "out").iterdir()} == {".keras", ".onnx", ".tflite"}
    ondevice.export_model(result.keras, "small.tflite", ops="custom")
    expected = ondevice.load(result.onnx, "onnxruntime").predict("waht is the waether").label
    for path in (result.onnx, "small.tflite"):
        assert run("predict", path, "waht is the waether").startswith(f"{expected}\t")
    options = ["--data", INTENTS, "--noise", "keyboard"]
    run("evaluate", result.tflite, *options, "--runs", 1, "--html", "report.html")
    assert b"weather" in (folder / "report.html").read_bytes()
    run("check", result.onnx, *options, "--against", result.tflite, "--junit", "junit.xml")
