"""Builds the engine into a program, and makes files of every odd shape for it to run."""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import keras
import numpy as np
from samples import SENTENCES

from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.student import Student
from ondevice.export import classifier_exporter
from ondevice.export.corrector.exporter import CorrectorExporter
from ondevice.export.variants import QUANTIZATIONS
from ondevice.models.architecture import Architecture, TableShape, TaggerShape
from ondevice.models.networks import Labels, build_classifier
from ondevice.models.tagger import Tagger, with_tagger
from ondevice.ops import tables
from ondevice.projection import reference, spec
from ondevice.projection.config import ProjectionSettings

ENGINE = Path(__file__).parent.parent / "ondevice" / "engine"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]

# Each is a model, its projection, width, filters and table, and then its classes and multi-label.
SHAPES = [
    ("conv", ProjectionSettings(33, folding=1), 1, 1, None, 2, False),
    ("conv", ProjectionSettings(70, max_words=20), 5, 9, TableShape(101, 1), 2, False),
    ("conv", ProjectionSettings(40, folding=3), 3, 2, TableShape(97, 3, opening=2), 3, True),
    (
        "conv",
        ProjectionSettings(9, unmask=True),
        4,
        7,
        TableShape(89, 3, sparse=True, opening=5),
        7,
        False,
    ),
    ("sgnn", ProjectionSettings(31, False, max_bytes=50), 6, 0, None, 3, True),
    ("proseqo", ProjectionSettings(17), 3, 0, None, 2, False),
    ("conv", ProjectionSettings(1280), 161, 35, None, 51, False),
    ("sgnn", ProjectionSettings(1260, False), 131, 0, None, 25, False),
    ("proseqo", ProjectionSettings(257, max_words=50), 33, 0, None, 9, True),
]
_TINY = 6  # of the shapes
TAGGERS = {1: TaggerShape(33, 3, 5, 2), 3: TaggerShape(20, 9, 7, 5), 4: TaggerShape(40, 4, 9, 3)}
TAGGERS[6] = TaggerShape()  # by the number of the shape that has it
SLOT_NAMES = ['a "é\0😀\\', "b", "c"]
_PHRASES = [[word] for word in " ".join(SENTENCES[:5]).split()] + [["morning", "please", "alarm"]]


def compile_engine(compiler, flags, main, folder):
    assert shutil.which(compiler), f"this test needs {compiler}, which .ci/run installs"
    (folder / "tables.h").write_text(tables.header())
    sources = [ENGINE / name for name in (ENGINE / "sources.txt").read_text().split()]
    options = ["-std=c99", *WARNINGS, *flags, "-I", folder, "-I", ENGINE / "include"]
    subprocess.run([compiler, *options, main, *sources, "-lm", "-o", folder / "main"], check=True)
    return folder / "main"


def _random_model(shape, rng, tagger=None, slot_names=SLOT_NAMES):
    *architecture, classes, multi_label = shape
    names = [f'{i} "é\0😀\\' for i in range(classes)]
    model = build_classifier(Architecture(*architecture), Labels(names, None, {}, multi_label, 0.4))
    if tagger:
        values = [[name, *phrases] for name in slot_names[:2] for phrases in _PHRASES]
        model = with_tagger(model, Tagger(slot_names, values, tagger, architecture[1]))
    for weight in model.weights:
        if weight.name == "owners":
            weight.assign(rng.integers(classes, size=weight.shape))
        elif weight.name == "keys":
            keys = np.full(weight.shape, spec.NO_KEY)
            for found in reference.table_features(" ".join(SENTENCES[:3]).split()):
                keys[found % len(keys)] = found % spec.KEY_MODULUS
            weight.assign(keys)
        else:
            spread = weight.shape[0] ** -0.5 if len(weight.shape) > 1 else 0.5
            weight.assign(rng.normal(0, spread, weight.shape))
    if tagger:  # Only a tagger with strong opinions finds any slot.
        kernel = model.get_layer("tagger").tags.kernel
        kernel.assign(20 * kernel)
    return model


def random_files(folder, tiny=False):
    """In both formats and every quantization. They are not verified, which would take seconds."""
    flavours = itertools.cycle(["custom"] * 4 + ["custom" if tiny else "builtin"])
    for number, shape in enumerate(SHAPES[: _TINY if tiny else None]):
        model = _random_model(shape, np.random.default_rng(number), TAGGERS.get(number))
        metadata = classifier_exporter._describe(model, None)
        for quantize, suffix in itertools.product(QUANTIZATIONS, ("tflite", "onnx")):
            path = folder / f"{number}-{quantize}.{suffix}"
            classifier_exporter._write(model, metadata, path, quantize, next(flavours))
            yield path


def random_corrector(path, quantize="int8"):
    """Its judge is bold, so that it splits, joins and replaces in every possible way."""
    words = "a i to day today the go home don't it it's its friend café straße élan да нет мир"
    words = (*words.split(), *map("".join, itertools.product("abd", "aeo", "tsn")))
    rng, alphabet = np.random.default_rng(0), "eatosndbigyhmfrclßадентмир"
    rarity = np.sort(rng.integers(30, 90, len(words))).astype(np.uint8)
    lexicon = Lexicon(alphabet, words, rarity, np.zeros(64, np.uint8)).recognizing(["tea"])
    keras.utils.set_random_seed(0)
    student = Student.of(lexicon, vectors=30)
    student.set_vectors(rng.normal(0, 1, (len(words) + 1, 48)).astype(np.float32))
    for table in (student.replacements, student.trigrams):
        table.assign(rng.integers(1, 20, table.shape))
    for layer, bias in ((student.judge.split, 3), (student.judge.join, 0.5)):
        layer.out.bias.assign([bias])
    student.caution, student.plain_fit = (0.1, -0.2, 0.3, -0.4), -1.5
    student.plain_gains, student.beam = (0.4, 0.1), 6.0
    CorrectorExporter(student).write(path, quantize, "builtin")
    return path


def without_engine_checksum(content):
    edited, count = re.subn(rb'("engine_crc32":)"\w{8}"', rb"\1null      ", content)
    assert count == 1
    return edited
