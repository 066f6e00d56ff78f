import csv
import json
import shutil
from pathlib import Path

import onnx
import pytest

from ondevice.data.reading import read_examples
from ondevice.runtime.metadata import entry_checksum


@pytest.fixture(scope="session")
def demo_test():
    """Model-written sentences for the demo's intents, none of them in its training data."""
    return Path(__file__).with_name("demo_test.csv")


@pytest.fixture
def table(tmp_path):
    def write(rows, name="data.csv", header=("text", "label")):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def with_metadata(trained, tmp_path_factory):
    """A copy of the demo's model that says other things about itself."""

    def write(**changes):
        model = onnx.load(trained.onnx)
        (entry,) = model.metadata_props
        metadata = json.loads(entry.value) | changes
        entry.value = json.dumps(metadata | {"entry_crc32": entry_checksum(metadata)})
        onnx.save(model, path := tmp_path_factory.mktemp("edited") / "model.onnx")
        shutil.copy(trained.keras, path.parent)
        return path

    return write


@pytest.fixture(scope="session")
def multi_label_file(with_metadata):
    """With a threshold that two classes often reach."""
    return with_metadata(multi_label=True, threshold=0.1)


@pytest.fixture(scope="session")
def two_intents(demo_test):
    """Each of the test sentences alone, and joined to one of another intent."""
    rows = list(read_examples(demo_test))
    pairs = zip(rows, rows[25:], strict=False)
    joined = [(f"{a.text} and {b.text}", [a.label, b.label]) for a, b in pairs]
    return [(text, [label]) for text, label in rows] + joined + [("hm", [])]
