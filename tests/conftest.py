import contextlib
import importlib
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock

import ondevice
from ondevice.cli import main
from ondevice.demonstration import INTENTS
from ondevice.export.variants import OPS, QUANTIZATIONS
from ondevice.stack import load_training_stack
from ondevice.training import sizing

ROOT = Path(__file__).parent.parent
NO_FOLDS = {"dev": ROOT / "tests" / "evaluation" / "demo_test.csv", "progress": False}
pytest_plugins = ["corrector_fixtures", "training_fixtures"]
collect_ignore = ["wheels"]  # `make test-wheels` runs those.

load_training_stack("Testing")
ENOUGH_PREDICTIONS = importlib.import_module("ondevice.training.plan")._ENOUGH_PREDICTIONS


@pytest.fixture(scope="session", autouse=True)
def _no_default_teacher(tmp_path_factory):
    """`auto` is left with a name that the hub's client refuses, and the cache with a new folder."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("ENGLISH", "MULTILINGUAL"):
            patch.setattr(f"ondevice.training.teacher.encoder.{name}", f"no {name} in tests")
        patch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path_factory.mktemp("cache"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_fold():
    """Five folds would take most of the tests' time. `all_folds` gives them back."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ondevice.training.plan._ENOUGH_PREDICTIONS", 1)
        yield


@pytest.fixture
def all_folds(monkeypatch):
    monkeypatch.setattr("ondevice.training.plan._ENOUGH_PREDICTIONS", ENOUGH_PREDICTIONS)


@pytest.fixture(scope="session")
def datasets():
    folder = Path(os.environ.get("ONDEVICE_DATASETS", ROOT.parent / "shared" / "datasets"))
    if not (folder / "atis").is_dir():
        pytest.skip("the public data sets are absent: set ONDEVICE_DATASETS to their folder")
    return folder


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Calls a function on a new folder, in the first of the run's processes that asks for it.

    CI names a folder, which its several runs then share.
    """
    own = tmp_path_factory.getbasetemp()
    common = Path(os.environ.get("ONDEVICE_FIXTURES", own if worker_id == "master" else own.parent))

    def get(name, make):
        with FileLock(common / f"{name}.lock"):
            if not (kept := common / f"{name}.pickle").exists():
                kept.write_bytes(pickle.dumps(make(Path(tempfile.mkdtemp(dir=common)))))
            return pickle.loads(kept.read_bytes())

    return get


@pytest.fixture(scope="session")
def trained(made_once):
    return made_once("default", partial(ondevice.train, INTENTS, epochs=20, progress=False))


@pytest.fixture(scope="session")
def trained_conv(made_once):
    """With a sparse gram table and an opening, which so small a set would not get."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizing, "_RARE_SHARE", 0)
        patch.setattr(sizing, "_OPENING", 3)
        return made_once("conv", partial(ondevice.train, INTENTS, epochs=10, **NO_FOLDS))


@pytest.fixture(scope="session")
def trained_proseqo(made_once):
    train = partial(ondevice.train, INTENTS, model="proseqo", epochs=16, **NO_FOLDS)
    return made_once("proseqo", train)


@pytest.fixture(scope="session")
def trained_sgnn(made_once):
    return made_once("sgnn", partial(ondevice.train, INTENTS, model="sgnn", epochs=30, **NO_FOLDS))


@pytest.fixture(scope="session")
def variants(trained_conv, trained_proseqo, trained_sgnn, made_once):
    """Every file that can be exported, by (model, quantize, ops, format)."""
    from ondevice.export.classifier_exporter import ClassifierExporter

    def export(folder):
        files, results = {}, (trained_conv, trained_proseqo, trained_sgnn)
        for model, result in zip(("conv", "proseqo", "sgnn"), results, strict=True):
            exporter = ClassifierExporter(ondevice.load_keras(result.keras))
            for quantize, ops, suffix in itertools.product(QUANTIZATIONS, OPS, ("tflite", "onnx")):
                path = folder / f"{model}-{quantize}-{ops}.{suffix}"
                exporter.write(path, quantize, ops)
                files[model, quantize, ops, suffix] = path
        return files

    return made_once("variants", export)


@pytest.fixture
def cli():
    """Runs a command, and fails on any exception that would reach the user as a traceback."""

    def run(*arguments, stdin=None):
        return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)

    return run


@pytest.fixture
def terminal():
    """Runs a command on a terminal, and gives what it showed."""
    pty = pytest.importorskip("pty")

    def run(*arguments, **variables):
        ours, its = pty.openpty()
        command = [sys.executable, "-m", "ondevice", *map(str, arguments)]
        environment, shown = os.environ | {"CI": ""} | variables, b""
        with subprocess.Popen(command, stdout=its, stderr=its, env=environment):
            os.close(its)
            with open(ours, "rb", 0) as screen, contextlib.suppress(OSError):  # noqa: PTH123
                while part := screen.read(4096):
                    shown += part
        return shown.decode()

    return run
