"""What the command writes and refuses. test_install.py and each binding's tests build it."""

import sys

import pytest
from released_files import RELEASES, unpack

import ondevice
from ondevice.bundling.folder import LISTING, write_folder
from ondevice.runtime import ENGLISH_CORRECTOR


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """A folder of files for each release."""
    return {each.name: unpack(tmp_path_factory.mktemp(each.name), each) for each in RELEASES}


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != LISTING)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.mark.parametrize("platform", ["android", "c", "swift"])  # web/tests has the fourth.
def test_a_folder_has_the_models_their_notices_and_a_short_readme(platform, cli, trained, tmp_path):
    model = trained.tflite.parent
    done = cli("bundle", model, "--for", platform, "--corrector", "english", "--out", tmp_path)
    assert (done.exit_code, done.stdout) == (0, f"{tmp_path}\n")
    files = contents(tmp_path)
    assert {trained.tflite.read_bytes(), ENGLISH_CORRECTOR.read_bytes()} <= {*files.values()}
    assert b"SCOWL" in next(tmp_path.rglob("NOTICE")).read_bytes()
    assert files["README.md"].count(b"\n") == 10


def test_a_bundle_replaces_the_last_one_and_nothing_else(tmp_path):
    out = tmp_path / "out"
    write_folder(out, {"same": b"1", "a/changed": b"1", "a/gone": b"1"})
    for path in (out / "mine", tmp_path / "outside"):
        path.write_bytes(b"mine")
    with (out / LISTING).open("a") as listing:
        listing.write(f"../outside\n{tmp_path / 'outside'}\n")
    before = (out / "same").stat()
    write_folder(out, {"same": b"1", "a/changed": b"2"})
    with pytest.raises(ondevice.OndeviceError, match="mine is in the way"):
        write_folder(out, {"same": b"3", "mine": b"3"})
    assert contents(out) == {"same": b"1", "a/changed": b"2", "mine": b"mine"}
    assert (out / "same").stat().st_ino == before.st_ino
    assert (tmp_path / "outside").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("0.3.0/conv-int8-builtin.onnx", "export its .keras file again"),
        ("0.4.0/corrector-int8-builtin.onnx", "is a corrector, not a classifier"),
        ("--corrector 0.4.0/conv-int8-builtin.onnx", "is a classifier, not a corrector"),
        ("0.4.0/conv.keras", "ondevice export"),
        ("0.4.0/absent.tflite", "Check the path"),
    ],
)
def test_a_wrong_model_is_refused(arguments, cause, models, cli, tmp_path):
    *options, path = arguments.split()
    release, name = path.split("/")
    done = cli("bundle", *options, models[release] / name, "--for", "c", "--out", tmp_path / "out")
    assert done.exit_code == 2
    assert cause in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("platform", "content", "cause"),
    [
        ("web", b"text,label\n" * 99, "has 99 lines"),
        ("web", "café".encode("latin-1"), "Give a UTF-8 text file"),
        ("c", b"rain", "the platform web"),
    ],
)
def test_wrong_examples_are_refused(platform, content, cause, trained, tmp_path):
    (examples := tmp_path / "examples.txt").write_bytes(content)
    with pytest.raises(ondevice.OndeviceError, match=cause):
        ondevice.bundle(trained.tflite, tmp_path / "out", platform=platform, examples=examples)


def test_without_compilers_the_web_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", "")
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(ondevice.OndeviceError, match=r"ondevice-text\[web\]"):
        ondevice.bundle(None, tmp_path / "out", platform="web")
    assert not (tmp_path / "out").exists()
