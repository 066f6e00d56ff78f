"""The engine's corrector, windows and case included, against Python's loader on a stock runtime."""

import random
import subprocess
from pathlib import Path

import pytest
from engine_builds import compile_engine, random_corrector

import ondevice
from ondevice.engine import Refusal
from ondevice.engine.correcting import CorrectorEngine
from ondevice.runtime import ENGLISH_CORRECTOR

WORDS = (
    "teh Teh TEH tHe dont DON’T Its to day TO DAY gohome GoHome freind's FREIND’S Cafe Caffé tea "
    "STRASE Straßee Élann İtz Мирр НЕД a, {bat} bat- @dot 1st 今 é́ internationalisations "
    "dont' its’ 'a ‘to { } [[ ]] <a >"
)
KEEP_LISTS = (["DAY", "freind"], [], ["мирр-ÉLANN dont", "", "Teh’s", "caffe"])


def random_texts(count):
    rng = random.Random(0)
    parts = [*WORDS.split(), "to day", "see you tomor row", "x" * 1100, "!" * 70]
    weights = [*[1] * (len(parts) - 2), 0.05, 0.1]
    for _ in range(count):
        words = rng.choices(parts, weights, k=rng.choice([1, 3, 12, 90]))
        yield "".join(word + rng.choice([" "] * 8 + ["\n", "  ", ""]) for word in words)


@pytest.fixture(scope="module")
def bold(tmp_path_factory):
    return random_corrector(tmp_path_factory.mktemp("bold") / "corrector.onnx")


@pytest.mark.parametrize("which", ["english", "bold"])
def test_the_engine_decides_as_python_does(which, bold):
    path = bold if which == "bold" else ENGLISH_CORRECTOR
    engine, stock = (ondevice.load(path, runtime) for runtime in ("engine", "onnxruntime"))
    changes = set()
    for index, text in enumerate(random_texts(25)):
        options = {"keep": KEEP_LISTS[index % 3], "caution": 0.3 * (index % 2)}
        options["typing"] = index % 4 == 0
        assert engine.correct(text, **options) == stock.correct(text, **options)
        found, expected = (model.posterior(text, **options) for model in (engine, stock))
        for a, b in zip(found, expected, strict=True):
            assert (a.text, a.start, a.end, a.change) == (b.text, b.start, b.end, b.change)
            assert a.alternatives[0].probability == pytest.approx(
                b.alternatives[0].probability, abs=1e-4
            )
            changes.add(a.alternatives[0].text.count(" ") - a.text.count(" "))
    assert changes == {-1, 0, 1}


def test_a_correction_may_be_far_longer_than_its_text():
    assert ondevice.load_corrector().correct("I dont, Im. " * 900).count("'") == 1800


def test_a_classifier_is_refused(trained):
    with pytest.raises(Refusal, match="no corrector"):
        CorrectorEngine(trained.onnx.read_bytes())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "flags", "emulator"),
    [
        ("clang", ["-O0", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"], []),
        ("aarch64-linux-gnu-gcc", ["-O1", "-static"], ["qemu-aarch64"]),
    ],
)
def test_other_builds_correct_alike(compiler, flags, emulator, bold, tmp_path):
    program = compile_engine(compiler, flags, Path(__file__).with_name("run_corrector.c"), tmp_path)
    text = " ".join(random_texts(12)).encode() + b" t\xffeh \0 \xe2\x80 teh\xe2"
    for path in (bold, ENGLISH_CORRECTOR):
        expected = CorrectorEngine(path.read_bytes()).correct(text, b"Freind\nDAY", 0)
        assert subprocess.check_output([*emulator, program, path], input=text) == expected != text
