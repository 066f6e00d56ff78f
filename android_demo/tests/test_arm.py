"""The Arm libraries under qemu: the engine, and the custom ops in TFLite."""

import io
import json
import struct

import numpy as np
import pytest
from built import BUILD, CASES, RELEASED, run
from samples import GOLDEN, random_texts

from ondevice.export.graph.writing import new_graph, write_graph
from ondevice.export.hashing import TextReader
from ondevice.projection import reference
from ondevice.projection.config import ProjectionSettings
from ondevice.runtime.container import read_model_file
from ondevice.runtime.sessions import open_session
from ondevice.text.nfc import nfc

PYTHON = json.loads((CASES / "cases.json").read_text())
TOLERANCES = PYTHON["tolerances"]
LONGEST = 200  # characters to explain or correct, which is slow under qemu
# Only the Cortex-A76 has dot products. The A9 cannot divide, and has no fused multiply-add.
CORES = {"cortex-a53": "arm64-v8a", "cortex-a76": "arm64-v8a", "cortex-a9": "armeabi-v7a"}
QEMU = {
    "arm64-v8a": ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"),
    "armeabi-v7a": ("qemu-arm", "-L", "/usr/arm-linux-gnueabi"),
}


def array(content):
    if isinstance(content, str):
        content = content.encode(errors="surrogatepass")
    return struct.pack("<i", len(content)) + content


def take(stream, layout):
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def emulated(core, program, folders, calls, *arguments):
    """The arrays that a program in native/ writes."""
    abi = CORES[core]
    path = ":".join(str(BUILD / folder / abi) for folder in folders)
    options = ("-cpu", core, "-E", f"LD_LIBRARY_PATH={path}")
    command = (*QEMU[abi], *options, BUILD / "tests" / abi / program)
    stream = io.BytesIO(run(*command, *arguments, input=b"".join(calls)))
    while size := stream.read(4):
        yield stream.read(*struct.unpack("<i", size))


def on_engine(core, model, is_corrector, calls):
    opening = b"o" + array((CASES / model["file"]).read_bytes()) + bytes([is_corrector])
    return emulated(core, "run_engine", ["tests", "library/jni"], [opening, *calls])


def on_tflite(path, texts):
    folders = ["shim", "ops/jni", "tflite/runtime/jni"]
    calls = (array(text or b"\0") for text in texts)
    return emulated("cortex-a53", "run_tflite", folders, calls, path)


def models(kind, chosen):
    found = [pytest.param(model, id=model["file"]) for model in PYTHON[kind] if chosen(model)]
    assert found
    return pytest.mark.parametrize("model", found)


def byte_span(case, word):
    return tuple(len(array(case["nfc"][: word[end]])) - 4 for end in ("start", "end"))


def assert_scores(found, case):
    scores = np.frombuffer(found, np.float32)
    assert scores == pytest.approx(case["scores"], abs=TOLERANCES["score"]), case["text"][:99]


@pytest.mark.parametrize("core", CORES)
@models("classifiers", lambda model: model["engine"])
def test_the_engine_classifies_as_in_python(core, model):
    calls = [b"t" + array(""), *(b"s" + array(case["nfc"]) for case in model["cases"])]
    threshold, *results = on_engine(core, model, False, calls)
    assert struct.unpack("<d", threshold)[0] == pytest.approx(model["threshold"], abs=1e-12)
    for case, found in zip(model["cases"], results, strict=True):
        assert_scores(found, case)


@pytest.mark.parametrize("core", CORES)
@models("classifiers", lambda model: model["file"] == "conv-int8-builtin.tflite")
def test_the_engine_explains_as_in_python(core, model):
    cases = [(c, x) for c in model["cases"] if len(c["nfc"]) < LONGEST for x in c["explanations"]]
    calls = [b"e" + array(case["nfc"]) + bytes([asked["label"]]) for case, asked in cases]
    assert len(calls) > 50
    for (case, asked), found in zip(cases, on_engine(core, model, False, calls), strict=True):
        assert list(struct.iter_unpack("<iif", found)) == [
            (*byte_span(case, word), pytest.approx(word["weight"], abs=TOLERANCES["weight"]))
            for word in asked["words"]
        ], case["text"]


@pytest.mark.parametrize("core", CORES)
@models("classifiers", lambda model: model["slots"])
def test_the_engine_parses_as_in_python(core, model):
    cases = [c for c in model["cases"] if c["text"] == c["nfc"] and len(c["nfc"]) < LONGEST]
    calls = [b"p" + array(case["nfc"]) for case in cases]
    assert len(calls) > 50
    for case, found in zip(cases, on_engine(core, model, False, calls), strict=True):
        stream = io.BytesIO(found)
        assert take(stream, "<if")[0] == case["label"]
        for slot in case["slots"]:
            start, end, name, score, has_value = take(stream, "<3ifi")
            value = stream.read(*take(stream, "<i")).decode() if has_value else None
            assert (start, end) == byte_span(case, slot), slot
            assert (model["slots"][name], value) == (slot["name"], slot["value"])
            assert score == pytest.approx(slot["score"], abs=TOLERANCES["slot"])
        assert stream.read() == b""


@pytest.mark.parametrize("core", CORES)
@models("correctors", lambda model: model["engine"])
def test_the_engine_corrects_as_in_python(core, model):
    cases = [case for case in model["cases"] if len(case["nfc"]) < LONGEST]
    calls = [
        b"c"
        + array(c["nfc"])
        + array(nfc("\n".join(c["keep"])))
        + struct.pack("<f?", c["caution"], c["typing"])
        for c in cases
    ]
    assert len(calls) > 50
    for case, found in zip(cases, on_engine(core, model, True, calls), strict=True):
        stream = io.BytesIO(found)
        for word in case["words"]:
            *head, count = take(stream, "<4i")
            assert head == [*byte_span(case, word), word["change"]], word
            alternatives = [
                (stream.read(*take(stream, "<i")).decode() or word["text"], *take(stream, "<f"))
                for _ in range(count)
            ]
            best = word["alternatives"][0]
            close = pytest.approx(best["probability"], abs=TOLERANCES["probability"])
            assert (best["text"], close) in alternatives, word
        assert stream.read() == b""


def projection_file(folder, settings):
    """A file that gives the op's bits alone."""
    graph = new_graph(path := folder / "bits.tflite")
    text = graph.input("text", "uint8", (1, None))
    graph.outputs = {"bits": TextReader(graph, "custom").bits(text, settings)}
    write_graph(graph, path, {"ops": "custom"})
    return path


@pytest.mark.parametrize("folding", GOLDEN)
@pytest.mark.parametrize("mode", ["per_word", "per_text"])
def test_the_ops_give_the_golden_vectors(mode, folding, tmp_path):
    path = projection_file(tmp_path, ProjectionSettings(1280, mode == "per_word", folding=folding))
    outputs = on_tflite(path, [bytes.fromhex(case["utf8"]) for case in GOLDEN[folding]])
    for case, bits in zip(GOLDEN[folding], outputs, strict=True):
        rows = np.frombuffer(bits, np.uint8).reshape(-1, 1280)
        assert [np.packbits(row).tobytes().hex() for row in rows] == case[mode], case["name"]


@pytest.mark.parametrize("per_word", [True, False])
def test_the_ops_match_the_reference_on_random_text(per_word, tmp_path):
    texts, settings = random_texts(100, seed=64), ProjectionSettings(980, per_word)
    outputs = on_tflite(projection_file(tmp_path, settings), texts)
    for text, bits in zip(texts, outputs, strict=True):
        assert bits == np.uint8(reference.project(text, settings)).tobytes(), text


@models("classifiers", lambda model: model["file"].endswith("custom.tflite"))
def test_the_ops_classify_as_in_python(model):
    cases = [case for case in model["cases"] if len(case["nfc"]) < LONGEST]
    outputs = on_tflite(CASES / model["file"], [case["nfc"] for case in cases])
    for case, found in zip(cases, outputs, strict=True):
        assert_scores(found, case)


def test_the_ops_correct_as_on_this_machine():
    path, text = RELEASED / "corrector-int8-custom.tflite", "Plese set an alram, thnaks"
    spans, candidates, probabilities, change = open_session(read_model_file(path))(text.encode())
    found = list(on_tflite(path, [text]))
    assert (found[0], found[3]) == (spans.tobytes(), change.tobytes())
    # Unlikely candidates all but tie, and may come in any order.
    spellings = np.frombuffer(found[1], np.uint8).reshape(candidates.shape)
    np.testing.assert_array_equal(spellings[:, 0], candidates[:, 0])
    assert np.frombuffer(found[2], np.float32) == pytest.approx(probabilities.ravel(), abs=1e-4)
