"""Exports the files that the tests run into BUILD/cases: `export_cases.py BUILD`."""

import itertools
import random
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

import released_files

import ondevice
from ondevice.data.examples import Example, join_labels
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.export.classifier import ClassifierExporter
from ondevice.export.corrector.exporter import CorrectorExporter
from ondevice.export.graph.writing import new_graph, write_graph
from ondevice.export.projection import project
from ondevice.projection.settings import ProjectionSettings
from ondevice.runtime import ENGLISH_CORRECTOR
from ondevice.training import sizing

# Names that the checksum of the metadata must survive.
RENAMED = {"lights": "IŞIK 💡", "music": 'say "la" \\ là', "weather": "天気"}


def variants(trained, name, quantizations, out):
    exporter = ClassifierExporter(ondevice.load_keras(trained / "model.keras"))
    for suffix in ("tflite", "onnx"):
        shutil.copy(trained / f"model.{suffix}", out / f"{name}-builtin.{suffix}")
        exporter.write(out / f"{name}-custom.{suffix}", "int8", "custom")
    for quantize in quantizations:
        exporter.write(out / f"{name}-{quantize}.tflite", quantize, "builtin")


def multi_label(out):
    """With a sparse gram table, which the demo's classifier lacks."""
    rows = [(text, RENAMED.get(label, label)) for text, label in read_examples(INTENTS)]
    rng, examples = random.Random(0), [Example(*row) for row in rows]
    for _ in range(2500):
        texts, labels = zip(*rng.sample(rows, 2), strict=True)
        examples.append(Example(" and ".join(texts), join_labels(labels)))
    sparse = mock.patch.object(sizing._Designer, "form_by_vocabulary", return_value="sparse")
    with tempfile.TemporaryDirectory() as work, sparse:
        ondevice.train(examples, work, multi_label=True, epochs=2, progress=False)
        variants(Path(work), "multi-label", (), out)
    operators = ondevice.inspect(out / "multi-label-custom.tflite")["operators"]
    assert {"OndeviceGrams", "UNSORTED_SEGMENT_SUM"} <= set(operators)


def correctors(build, out):
    shutil.copy(build / "english.tflite", out / "corrector-builtin.tflite")
    shutil.copy(ENGLISH_CORRECTOR, out / "corrector-builtin.onnx")
    exporter = CorrectorExporter(ondevice.load_keras(ENGLISH_CORRECTOR.with_suffix(".keras")))
    for suffix in ("tflite", "onnx"):
        exporter.write(out / f"corrector-custom.{suffix}", "int8", "custom")


def released(out):
    for release in released_files.RELEASES:
        with tempfile.TemporaryDirectory() as work:
            for path in released_files.unpack(Path(work), release).iterdir():
                shutil.copy(path, out / f"{release.name}-{path.name}")


def projections(out):
    """Files that give the op's bits alone."""
    out.mkdir()
    for mode, bits in itertools.product(("per_word", "per_text"), (1280, 980)):
        path, settings = out / f"{mode}-{bits}.tflite", ProjectionSettings(bits, mode == "per_word")
        graph = new_graph(path)
        text = graph.input("text", "uint8", (1, None))
        graph.outputs = {"bits": project(graph, text, settings, "custom")}
        write_graph(graph, path, {"ops": "custom"})


if __name__ == "__main__":
    build = Path(sys.argv[1])
    cases = build / "cases"
    variants(build / "demo", "classifier", ("int4", "float16", "none"), cases)
    multi_label(cases)
    correctors(build, cases)
    released(cases)
    projections(cases / "bits")
