"""Exports the files that the tests run into BUILD/cases: `export_cases.py BUILD`."""

import itertools
import shutil
import sys
import tempfile
from pathlib import Path

import released_files

import ondevice
from ondevice.data.examples import Example, join_labels
from ondevice.data.tables import read_examples
from ondevice.demonstration import INTENTS
from ondevice.export.classifier import ClassifierExporter
from ondevice.export.corrector import CorrectorExporter
from ondevice.export.projection import project
from ondevice.export.writing import new_graph, write_graph
from ondevice.projection.settings import ProjectionSettings
from ondevice.runtime import ENGLISH_CORRECTOR

# Names that the checksum of the metadata must survive.
RENAMED = {"lights": "IŞIK 💡", "music": 'say "la" \\ là', "weather": "天気"}


def classifiers(build, out):
    exporter = ClassifierExporter(ondevice.load_keras(build / "demo" / "model.keras"))
    for suffix in ("tflite", "onnx"):
        shutil.copy(build / "demo" / f"model.{suffix}", out / f"classifier-builtin.{suffix}")
        exporter.write(out / f"classifier-custom.{suffix}", "int8", "custom")
    for quantize in ("int4", "float16", "none"):
        exporter.write(out / f"classifier-{quantize}.tflite", quantize, "builtin")


def multi_label(out):
    rows = [(text, RENAMED.get(label, label)) for text, label in read_examples(INTENTS)]
    pairs = zip(rows, rows[len(rows) // 2 :] + rows, strict=False)
    examples = [Example(*row) for row in rows]
    examples += [Example(f"{a} and {b}", join_labels([x, y])) for (a, x), (b, y) in pairs]
    with tempfile.TemporaryDirectory() as work:
        result = ondevice.train(examples, work, multi_label=True, progress=False)
        for path in (result.tflite, result.onnx):
            shutil.copy(path, out / f"multi-label{path.suffix}")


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
    classifiers(build, cases)
    multi_label(cases)
    correctors(build, cases)
    released(cases)
    projections(cases / "bits")
