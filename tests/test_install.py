"""The ways to install, each tried in a new environment and outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path
from platform import machine

import numpy as np
import pytest
from engine_builds import WARNINGS
from released_files import unpack
from samples import SENTENCES

import ondevice
from ondevice.bundling.bundling import PLATFORMS
from ondevice.demonstration import INTENTS

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parent.parent
UV = [sys.executable, "-m", "uv", "--quiet", "--no-python-downloads"]
# Without bytecode, every start of a new environment would compile TensorFlow again.
UNSET = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "TF_CPP_MIN_LOG_LEVEL", "ORT_DISABLE_TELEMETRY")


def run(*command, cwd=None, status=0, **variables):
    env = {name: value for name, value in os.environ.items() if name not in UNSET} | variables
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository with the tree as it is now, committed or not, and nothing that git ignores."""
    folder = tmp_path_factory.mktemp("source")
    run("git", "init", "-q", folder)
    git = ["git", "--git-dir", folder / ".git", "--work-tree"]
    run(*git, ROOT, "add", "--all", cwd=ROOT)
    author = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    run(*git, folder, *author, "commit", "-qm", "Test")
    run(*git, folder, "checkout-index", "--all", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def built(source, tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--python", sys.executable, "--out-dir", folder, source)
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}


def environment(folder, python, requirement):
    run(*UV, "venv", "--python", python, folder)
    run(*UV, "pip", "install", "--python", folder / "bin" / "python", requirement)
    return folder / "bin"


@pytest.fixture(scope="module")
def with_training_stack(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    yield environment(folder, sys.executable, f"{built['wheel']}[train]")
    shutil.rmtree(folder)


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def assert_bundles_as_the_checkout(tools, model, folder):
    """Each binding's own tests build the checkout's bundle, and hold it to Python's answers."""
    for platform in PLATFORMS:
        options = ["--for", platform, "--corrector=english", "--out", platform]
        run(tools / "ondevice", "bundle", model, *options, cwd=folder)
        ours = ondevice.bundle(
            model, folder / "ours" / platform, platform=platform, corrector="english"
        )
        assert files_in(folder / platform) == files_in(ours)


def test_the_wheel_and_the_sdist_have_the_whole_package(source, built):
    names = set(zipfile.ZipFile(built["wheel"]).namelist())
    with tarfile.open(built["sdist"]) as sdist:
        in_sdist = {name.partition("/")[2] for name in sdist.getnames()}
    tracked = run("git", "ls-files", "ondevice", "export", cwd=source).stdout.split()
    assert {*tracked, "Makefile", "tests/conftest.py"} <= in_sdist
    for name in tracked:
        assert "ondevice/" + name.removeprefix("ondevice/") in names
    assert sum(name.endswith(".so") for name in names) == 4
    assert {"LICENSE", "NOTICE"} <= {Path(name).name for name in names}
    assert {name.split("/")[0].split("-")[0] for name in names} == {"ondevice", "ondevice_text"}


@pytest.mark.parametrize(
    ("platform", "extra"),
    [
        ("x86_64-pc-windows-msvc", "train"),
        ("aarch64-apple-darwin", "train"),
        ("aarch64-manylinux_2_28", "train"),
        ("x86_64-apple-darwin", "report"),  # TensorFlow has no wheel for it.
    ],
)
def test_other_platforms_need_to_compile_no_dependency(platform, extra):
    options = ["--python-platform", platform, "--only-binary", ":all:"]
    options += ["--extra", extra, "--extra", "web"]
    for version in ("3.11", "3.13"):
        command = [*UV[:3], "pip", "compile", *options, "--python-version", version]
        pins = run(*command, ROOT / "pyproject.toml", MACOSX_DEPLOYMENT_TARGET="13.0").stdout
        assert "\nonnxruntime==" in pins
        assert ("\ntensorflow==" in pins) == (extra == "train")


@pytest.mark.parametrize("route", ["wheel", "git"])  # The wheel is built from the sdist.
def test_each_route_trains_and_answers(route, source, built, with_training_stack, tmp_path):
    pip = [sys.executable, "-m", "pip", "--python", with_training_stack / "python"]
    target = built.get(route, f"git+{source.as_uri()}")
    # The wheel has the usual optimization, which takes the compiler several times as long.
    options = ["--no-deps", "--force-reinstall", "--no-cache-dir"]
    run(*pip, "install", *options, target, cwd=tmp_path, CFLAGS="-O1")
    command, offline = with_training_stack / "ondevice", {"HF_HUB_OFFLINE": "1", "HF_HOME": "."}
    options = ["--epochs=8", "--out=.", "--dev", ROOT / "tests" / "evaluation" / "demo_test.csv"]
    said = run(command, "train", INTENTS, *options, cwd=tmp_path, **offline).stderr
    assert said.count("could not be downloaded") == 1
    assert "XNNPACK" not in said
    predict = ["predict", "model.tflite", "--runtime=engine", "waht is the waether"]
    label = run(command, *predict, cwd=tmp_path).stdout.split()[0]
    assert label == ondevice.load(tmp_path / "model.onnx").predict(predict[-1]).label
    assert_bundles_as_the_checkout(with_training_stack, tmp_path / "model.tflite", tmp_path)


def test_make_names_the_remedy_for_an_old_python_and_mends_a_venv_without_pip(source, tmp_path):
    def make(python):
        command = ["make", "-C", clone, "demo", f"PYTHON={python}"]
        env = os.environ | {
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": "",
        }  # Nothing is to be installed.
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    clone = shutil.copytree(source, tmp_path / "clone", ignore=shutil.ignore_patterns(".git"))
    old = f"{sys.executable} -c 'import sys; sys.version_info = 3, 10; exec(sys.argv[2])'"
    assert "make demo PYTHON=python3.11" in make(old).stderr
    assert not (clone / ".venv").exists()
    run(sys.executable, "-m", "venv", "--without-pip", clone / ".venv")
    make(sys.executable)
    run(clone / ".venv" / "bin" / "python", "-m", "pip", "--version")


def find_python(version, folder):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    for found in (shutil.which(f"python{version}"), *pyenv.glob(f"{version}.*/bin/python")):
        if found and not subprocess.run([found, "-V"], capture_output=True, check=False).returncode:
            return found
    if not shutil.which("micromamba"):
        pytest.skip(f"Python {version} is absent, and so is micromamba, which could install it")
    run("micromamba", "create", "-yq", "-p", folder, "-c", "conda-forge", f"python={version}")
    return folder / "bin" / "python"


@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13"])
def test_the_base_install_predicts_and_corrects(version, built, trained, tmp_path):
    tools = environment(tmp_path / "venv", find_python(version, tmp_path / "py"), built["wheel"])
    installed = {path.name for path in tmp_path.glob(f"venv/lib/python{version}/site-packages/*")}
    assert "onnxruntime" in installed
    assert not installed & {"tensorflow", "keras", "ai_edge_litert"}

    def command(*arguments):
        done = run(tools / "ondevice", *arguments, cwd=tmp_path)
        assert done.stderr == ""
        return done.stdout

    unpack(tmp_path)
    released = [tmp_path / f"proseqo-int8-{ops}.onnx" for ops in ("builtin", "custom")]
    for path in (*released, trained.tflite, trained.onnx):
        expected = ondevice.load(path).predict("waht is the waether")
        label, score = command("predict", path, "waht is the waether").split()[:2]
        assert (label, float(score)) == (expected.label, pytest.approx(expected.score, abs=1e-3))
    assert "weight" in command("predict", trained.tflite, "--explain", "--json", "rain")
    assert command("correct", "waht is the waether") == "what is the weather\n"
    for name in ("train", "evaluate", "sweep", "distill"):
        assert "Options:" in command(name, "--help")


def test_the_base_install_bundles_and_the_c_answers_as_python(built, trained, tmp_path):
    tools = environment(tmp_path / "venv", sys.executable, built["wheel"])
    assert_bundles_as_the_checkout(tools, trained.tflite, tmp_path)
    model, folder = ondevice.load(trained.tflite), tmp_path / "c"
    warnings = " ".join(WARNINGS)
    run("sh", "-c", f"cc -O2 {warnings} *.c -lm", cwd=folder)
    assert "%ymm" in run("objdump", "-d", "a.out", cwd=folder).stdout or machine() != "x86_64"
    for text in SENTENCES:
        label, score, *_ = run("./a.out", "classifier.tflite", text, cwd=folder).stdout.split()
        expected = model.predict(text)
        assert (label, float(score)) == (expected.label, pytest.approx(expected.score, abs=1e-4))
    weather = f"char is_right[BUNDLED_LABEL_WEATHER == {model.labels.index('weather')} ? 1 : -1];"
    (folder / "mine.c").write_text(f'#include "bundled.h"\n{weather}\n')
    run("cc", "-std=c99", *WARNINGS, "-c", "mine.c", cwd=folder)


@pytest.fixture(scope="module")
def wheel_without_a_compiler(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    clone = shutil.copytree(source, folder / "clone", ignore=shutil.ignore_patterns("build"))
    run(*UV, "build", "--wheel", "--python", sys.executable, "--out-dir", folder, clone, CC="false")
    return next(folder.glob("*.whl"))


def test_without_a_compiler_training_gives_the_same_model(
    wheel_without_a_compiler, with_training_stack, tmp_path, monkeypatch, all_folds
):
    python = with_training_stack / "python"
    run(*UV, "pip", "install", "--python", python, "--no-deps", wheel_without_a_compiler)
    options = {"epochs": 3, "harden": True, "teacher": "none", "progress": False}
    program = f"""if True:
        import sys, ondevice.training.sizing
        ondevice.training.sizing._RARE_SHARE = 0  # for a gram table
        ondevice.train(sys.argv[1], "plain", **{options})
    """
    assert run(python, "-c", program, INTENTS, cwd=tmp_path).stderr.count("no compiled op") == 1
    monkeypatch.setattr("ondevice.training.sizing._RARE_SHARE", 0)
    compiled = ondevice.train(INTENTS, tmp_path / "compiled", **options)
    ours, theirs = map(ondevice.load_keras, (compiled.keras, tmp_path / "plain" / "model.keras"))
    assert "keys" in {weight.name for weight in ours.weights}
    for expected, found in zip(ours.get_weights(), theirs.get_weights(), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4)
    assert ondevice.load(tmp_path / "plain" / "model.tflite", "engine").labels == compiled.labels


def test_without_a_compiler_files_run_in_their_stock_runtime(
    wheel_without_a_compiler, trained, tmp_path
):
    tools = environment(tmp_path / "venv", sys.executable, wheel_without_a_compiler)
    program = """if True:
        import sys, ondevice
        print(ondevice.load(sys.argv[1]).runtime, ondevice.load_corrector().correct("waether"))
        try:
            ondevice.load(sys.argv[1], "engine")
        except ondevice.OndeviceError as error:
            print(error)
    """
    said = run(tools / "python", "-c", program, trained.onnx, cwd=tmp_path).stdout
    assert said.startswith("onnxruntime weather\n")
    assert "without a C compiler" in said
    custom = unpack(tmp_path) / "proseqo-int8-custom.onnx"
    for arguments, remedy in [
        (["predict", custom, "rain"], "install gcc or clang"),
        (["predict", trained.tflite, "rain"], 'pip install "ondevice-text[tflite]"'),
        (["demo"], 'pip install "ondevice-text[train]"'),
        (["export", "model.keras", "--out=a.onnx"], 'pip install "ondevice-text[train]"'),
    ]:
        assert remedy in run(tools / "ondevice", *arguments, cwd=tmp_path, status=2).stderr
