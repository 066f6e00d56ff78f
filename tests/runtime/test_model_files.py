"""A model file from a stranger runs no code, and cannot make the loader hang or crash."""

import json
import os
import threading
import zipfile
import zlib

import flatbuffers
import keras
import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from keras.src.saving.serialization_lib import SafeModeScope
from released_files import unpack

import ondevice
from ondevice import OndeviceError
from ondevice.runtime import container


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("files"))


def edited_onnx(source, path, edit_graph=None, **entries):
    """With a checksum that matches, as anyone can write."""
    model = onnx.load(source)
    if edit_graph:
        edit_graph(model.graph)
    entry = json.loads(model.metadata_props[0].value) | {"entry_crc32": None, **entries}
    entry["crc32"] = f"{zlib.crc32(model.graph.SerializeToString()):08x}"
    model.metadata_props[0].value = json.dumps(entry)
    path.write_bytes(model.SerializeToString())
    return path


def edited_tflite(source, path, edit):
    model = schema.ModelT.InitFromPackedBuf(source.read_bytes(), 0)
    edit(model)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    content, old = bytes(builder.Output()), ondevice.inspect(source)["crc32"]
    path.write_bytes(content.replace(old.encode(), container.checksum(content).encode()))
    return path


def custom_node(model, name="OndeviceProjection"):
    names = [code.customCode for code in model.operatorCodes]
    return next(op for op in model.subgraphs[0].operators if names[op.opcodeIndex] == name.encode())


def keras_file(path, layer):
    keras.Sequential([keras.Input((2,)), layer]).save(path)
    return path


def with_config(source, path, old, new):
    with zipfile.ZipFile(source) as before, zipfile.ZipFile(path, "w") as after:
        assert old.encode() in before.read("config.json")
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old.encode(), new.encode()))
    return path


@pytest.mark.parametrize("safe_mode", [True, False])
def test_a_lambda_in_a_keras_file_never_runs(safe_mode, tmp_path, monkeypatch):
    monkeypatch.setenv("LAMBDA", "")
    layer = keras.layers.Lambda(lambda x: __import__("os").environ.update(LAMBDA="ran") or x)
    path = keras_file(tmp_path / "model.keras", layer)
    os.environ["LAMBDA"] = "saved"
    with SafeModeScope(safe_mode), pytest.raises(OndeviceError, match="holds code"):
        ondevice.load_keras(path)
    assert os.environ["LAMBDA"] == "saved"
    keras.saving.load_model(path, safe_mode=False)
    assert os.environ["LAMBDA"] == "ran"


def test_a_keras_file_may_name_only_pure_functions(tmp_path):
    pure = keras_file(tmp_path / "pure.keras", keras.layers.Lambda(keras.ops.tanh))
    assert ondevice.load_keras(pure).output_shape == (None, 2)
    layer = keras.layers.Lambda(keras.ops.tanh, output_shape=(2,))
    source = keras_file(tmp_path / "source.keras", layer)
    named = json.dumps(layer.get_config()["function"])
    for module, kind, name in [
        ("keras.config", "function", "set_epsilon"),
        ("keras", "function", "config.set_epsilon"),
        ("keras.config", "set_epsilon", {}),
        ("keras.activations", "function", "deserialize"),
        ("keras.layers", "TFSMLayer", {}),
    ]:
        other = json.dumps({"module": module, "class_name": kind, "config": name})
        with pytest.raises(OndeviceError, match="holds code"):
            ondevice.load_keras(with_config(source, tmp_path / "other.keras", named, other))
    foreign = json.dumps({"module": "os", "class_name": "function", "config": "getcwd"})
    with pytest.raises(OndeviceError, match="Could not locate"):
        ondevice.load_keras(with_config(source, tmp_path / "other.keras", named, foreign))


def test_a_tflite_file_cannot_call_tensorflow(files, tmp_path):
    def rename(model):
        model.operatorCodes[custom_node(model).opcodeIndex].customCode = "FlexIdentity"

    with pytest.raises(OndeviceError, match="a custom op that is not ondevice's"):
        ondevice.load(edited_tflite(files / "sgnn-int8-custom.tflite", tmp_path / "a", rename))


@pytest.mark.parametrize("place", ["initializer", "constant", "branch", "sparse"])
def test_an_onnx_file_cannot_read_other_files(place, files, tmp_path):
    def move_out(graph):
        weights = onnx.numpy_helper.from_array(np.zeros(2, np.float32), "outside")
        onnx.external_data_helper.set_external_data(weights, "private")
        weights.ClearField("raw_data")
        if place == "initializer":
            graph.initializer.append(weights)
        elif place == "sparse":
            graph.sparse_initializer.add().values.CopyFrom(weights)
        else:
            branch = onnx.helper.make_graph([], "branch", [], [], [weights])
            held = weights if place == "constant" else branch
            graph.node.append(onnx.helper.make_node("Constant", [], ["x"], value=held))

    # The refusal is ours, since onnxruntime 1.16 to 1.20 read such a file whatever their settings.
    with pytest.raises(OndeviceError, match="takes weights from another file"):
        ondevice.load(edited_onnx(files / "sgnn-int8-custom.onnx", tmp_path / "a", move_out))


def test_the_tflite_op_refuses_tensors_that_overlap(files, tmp_path):
    def overlap(model):
        search = custom_node(model, "OndeviceSearch")
        *others, kept, lost = search.outputs
        search.outputs = [*others, kept, kept]
        for op in model.subgraphs[0].operators:
            op.inputs = [kept if tensor == lost else tensor for tensor in op.inputs]

    source = files / "corrector-int8-custom.tflite"
    assert ondevice.load(edited_tflite(source, tmp_path / "same", lambda model: None)).correct("a")
    with pytest.raises(OndeviceError, match="an op has the wrong tensors"):
        ondevice.load(edited_tflite(source, tmp_path / "overlapping", overlap)).correct("a")


def test_a_failure_inside_the_runtime_reaches_the_user(files, tmp_path, cli):
    settings = np.array([160, 0, 4096, 1024], np.int32).tobytes()

    def in_onnx(graph):
        next(t for t in graph.initializer if t.raw_data == settings).raw_data = bytes(16)

    def in_tflite(model):
        tensor = model.subgraphs[0].tensors[custom_node(model).inputs[1]]
        model.buffers[tensor.buffer].data = np.zeros(16, np.uint8)

    for path in (
        edited_onnx(files / "sgnn-int8-custom.onnx", tmp_path / "a.onnx", in_onnx),
        edited_tflite(files / "sgnn-int8-custom.tflite", tmp_path / "a.tflite", in_tflite),
    ):
        result = cli("predict", path, "hello")
        assert result.exit_code == 2
        assert "a projection setting is out of range" in result.stderr


@pytest.mark.parametrize(
    "entries",
    [
        {"kind": "corrector"},
        {"labels": ["\ud800", *"abcdefg"]},
        {"threshold": float("nan")},
        {"threshold": 10**400},
        {"max_bytes": -1},
        {"bytes_by_part": {"logits": "many"}},
        {"bytes": {}},
        {"training": json.loads("[" * 500 + "]" * 500)},
    ],
    ids=range(8),
)
def test_impossible_metadata_is_refused(entries, files, tmp_path):
    with pytest.raises(OndeviceError, match="is damaged"):
        ondevice.load(edited_onnx(files / "sgnn-int8-custom.onnx", tmp_path / "a", **entries))


def test_inspect_shows_control_characters_as_text(files, tmp_path, cli):
    path = edited_onnx(files / "sgnn-int8-custom.onnx", tmp_path / "a", model="\x1b]0;é\x07\ud800")
    assert r"\x1b]0;é\x07\ud800" in cli("inspect", path).stdout


@pytest.mark.parametrize("name", ["model.onnx", "model.keras"])
def test_a_huge_file_is_refused_unread(name, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.seek(10**11)  # a hole, which takes no room, and which no test could read in time
        zipfile.ZipFile(file, "w").close()
    with pytest.raises(OndeviceError, match="more than 256 MB, the limit"):
        (ondevice.load_keras if name.endswith("keras") else ondevice.load)(tmp_path / name)


def test_the_limit_holds_for_a_pipe_and_for_what_a_zip_unpacks_to(files, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "MAX_MODEL_BYTES", 20_000)
    with zipfile.ZipFile(tmp_path / "packed.keras", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("config.json", " " * 30_000)
    with pytest.raises(OndeviceError, match="the limit"):
        ondevice.load_keras(tmp_path / "packed.keras")

    def through_a_pipe(content):
        threading.Thread(target=pipe.write_bytes, args=[content]).start()
        return ondevice.load(pipe)

    os.mkfifo(pipe := tmp_path / "pipe")
    assert through_a_pipe((files / "sgnn-int8-custom.onnx").read_bytes()).labels
    with pytest.raises(OndeviceError, match="the limit"):
        through_a_pipe(bytes(30_000))


def test_endless_lists_are_not_walked(tmp_path):
    (tmp_path / "zeros").write_bytes(bytes(10**6))  # half a million empty protobuf fields
    with pytest.raises(OndeviceError, match="not a TFLite or ONNX model"):
        ondevice.load(tmp_path / "zeros")
