"""No exported file tells of its training texts, and the Keras file beside it still does."""

import json
import shutil
import zipfile

import pytest
from released_files import RELEASES, unpack

import ondevice
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS


def share(model, rows=INTENTS):
    return ondevice.evaluate(model, rows, noise=[]).models[0].trained_share


def secrets_of(keras_file):
    with zipfile.ZipFile(keras_file) as archive:
        config = json.loads(archive.read("config.json"))["config"]["layers"][-1]["config"]
    sketch = config["training"].get("text_sketch", {})
    return [config["data_sha256"], *(sketch[key] for key in ("salt", "bitmap") if sketch)]


def test_no_variant_holds_the_sketch_or_the_hash(variants, trained_conv):
    secrets = secrets_of(trained_conv.keras)
    assert len(secrets) == 3
    for path in (*variants.values(), trained_conv.onnx, trained_conv.tflite):
        assert not any(secret.encode() in path.read_bytes() for secret in secrets)


@pytest.mark.parametrize("release", RELEASES[:2], ids=lambda path: path.name)
def test_old_files_still_warn_and_lose_their_secrets_on_export(release, cli, tmp_path):
    keras_file = unpack(tmp_path, release) / "sgnn.keras"
    (tmp_path / "alone").mkdir()
    old = shutil.copy(tmp_path / "sgnn-int8-builtin.onnx", tmp_path / "alone")
    assert share(old) == 1
    assert ("Export its Keras file again" in cli("inspect", old).stderr) == (
        release.name != "0.3.0"
    )
    new = ondevice.export_model(keras_file, tmp_path / "new.tflite", quantize="int4", threshold=0.3)
    assert not any(secret.encode() in new.read_bytes() for secret in secrets_of(keras_file))
    assert (share(new), cli("inspect", new).stderr) == (1, "")


def test_only_the_models_own_keras_file_is_believed(trained, tmp_path):
    shipped, rows = shutil.copy(trained.onnx, tmp_path), list(read_examples(INTENTS))[::10]
    # The same rows, seed and settings, and so the same record, but other weights.
    other = ondevice.load_keras(trained.keras)
    for weight in other.trainable_weights:
        weight.assign(weight * 1.01)
    other.save(tmp_path / "model.keras")
    (tmp_path / "damaged.keras").write_bytes(trained.keras.read_bytes()[:5000])
    (tmp_path / "folder.keras").mkdir()
    verdict = ondevice.check(shipped, rows, max_size="9MB", noise=[])
    assert not verdict.warnings
    assert "has no Keras file beside it" in str(verdict)
    shutil.copy(trained.keras, tmp_path / "renamed.keras")
    assert share(shipped, rows) == share(ondevice.load(shipped), rows) == 1


def test_a_corrector_holds_no_hash_of_its_corpus(tmp_path):
    keras_file = unpack(tmp_path, RELEASES[-1]) / "corrector.keras"
    exported = ondevice.export_model(keras_file, tmp_path / "new.onnx")
    assert ondevice.load_keras(keras_file).data_hash.encode() not in exported.read_bytes()
