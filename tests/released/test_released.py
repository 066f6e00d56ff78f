"""What was released keeps working: its files, its Python names and its command line."""

import itertools
import json

import numpy as np
import pytest
from interface import command_line, python_names
from record import answers
from released_files import RELEASES, unpack

import ondevice

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda p: p.name, scope="module")


@pytest.fixture(scope="module")
def folder(release, tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released"), release)


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text())


def assert_answers_as_before(path, release):
    stored = recorded(release, "answers")
    expected, found = stored["files"][path.name], answers(path, stored["given"]["texts"])
    assert found["words"] == expected["words"], path.name
    np.testing.assert_allclose(found["scores"], expected["scores"], atol=1e-4, err_msg=path.name)


def test_exported_files_answer_as_before(release, folder):
    paths = [path for path in folder.iterdir() if path.suffix != ".keras"]
    assert {path.name for path in paths} == set(recorded(release, "answers")["files"])
    for path in paths:
        assert_answers_as_before(path, release)


def test_keras_files_export_again(release, folder, tmp_path):
    variants = itertools.cycle([("builtin", "tflite"), ("custom", "onnx"), ("builtin", "onnx")])
    for model, (ops, suffix) in zip(sorted(folder.glob("*.keras")), variants, strict=False):
        path = tmp_path / f"{model.stem}-int8-{ops}.{suffix}"
        ondevice.export_model(model, path, ops=ops)
        assert_answers_as_before(path, release)
        old, new = ondevice.inspect(folder / path.name), ondevice.inspect(path)
        assert set(old) <= set(new)
        kept = ("max_bytes", "max_words", "multi_label", "threshold")
        assert all(new.get(key) == old.get(key) for key in kept)
    assert len(list(tmp_path.iterdir())) >= 3


@pytest.mark.slow
def test_a_corrector_can_still_be_adapted(release, folder, tmp_path):
    (tmp_path / "lines.txt").write_text("\n".join(f"the teleport is at {n}" for n in range(9)))
    result = ondevice.distill(tmp_path / "lines.txt", tmp_path, start=folder / "corrector.keras")
    assert "teleport" in result.new_words
    *_, word = ondevice.load(result.onnx).posterior("the teleprot")
    assert "teleport" in [alternative.text for alternative in word.alternatives]
    again = ondevice.export_model(result.keras, tmp_path / "again.onnx")
    assert answers(again.rename(tmp_path / "corrector-again.onnx")) == answers(result.onnx)


def accepts_calls_of(old, new):
    """Both are lists from `parameters`."""

    def by_position(names):
        starred = [at for at, name in enumerate(names) if name.startswith("*")]
        return [name.rstrip("=") for name in names[: min(starred, default=None)]]

    kept = all(name == "*" or name in new or f"{name}=" in new for name in old)
    added_are_optional = all(name in old or name[0] == "*" or name[-1] == "=" for name in new)
    in_order = by_position(new)[: len(by_position(old))] == by_position(old)
    return kept and added_are_optional and in_order


def test_the_comparison_of_signatures_allows_only_additions(release):
    old = ["a", "b=", "*", "c="]
    for new in ("a b= * c=", "a= b= d= * e= c=", "a b= c= **more"):
        assert accepts_calls_of(old, new.split())
    for new in ("a b * c=", "a d= b= * c=", "a * b= c=", "a b= * c= d", "a b=", "x b= * c="):
        assert not accepts_calls_of(old, new.split())


def test_python_names_take_the_same_calls(release):
    promised = recorded(release, "interface")
    found = python_names(promised["given"]["roots"])
    assert set(promised["python"]) - set(found) == set()
    for name, old in promised["python"].items():
        assert old is None or accepts_calls_of(old.split(), found[name].split()), name


def test_commands_take_the_same_arguments(release):
    old, new = recorded(release, "interface")["commands"], command_line()
    assert set(old) <= set(new)
    commands = {name.split()[0] for name in old}
    for name, traits in new.items():
        before, now = set(old.get(name, "").split()), set(traits.split())
        if name.split()[0] in commands:
            assert "required" in before or "required" not in now, name
        if name in old:
            assert before - {"required"} <= now, name
            assert ("flag" in before) == ("flag" in now), name
