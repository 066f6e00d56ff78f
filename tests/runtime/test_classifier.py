import itertools
import json
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pandas
import pyarrow
import pytest
from released_files import unpack
from samples import SENTENCES

import ondevice
from ondevice import OndeviceError
from ondevice.runtime import ENGLISH_CORRECTOR
from ondevice.runtime.container import read_model_file
from ondevice.runtime.ensembling import CorrectedClassifier
from ondevice.runtime.sessions import open_session

FILES = list(
    itertools.product(("proseqo", "sgnn"), ["int8"], ("builtin", "custom"), ("tflite", "onnx"))
)


@pytest.fixture(params=FILES, ids="-".join)
def path(request, variants):
    return variants[request.param]


def stock(path):
    return ondevice.load(path, "litert" if path.suffix == ".tflite" else "onnxruntime")


@pytest.fixture(params=[ondevice.load, stock], ids=["engine", "stock"])
def load(request):
    return request.param


def test_the_same_text_gets_the_same_scores(path, load):
    classifier = load(path)
    first = [classifier.scores(text) for text in SENTENCES]
    for text, expected in reversed(list(zip(SENTENCES, first, strict=True))):
        assert np.array_equal(classifier.scores(text), expected)
    assert classifier.predict_batch(SENTENCES) == [load(path).predict(t) for t in SENTENCES]


def test_zero_padding_changes_nothing(path):
    session = open_session(read_model_file(path))
    for text in map(str.encode, SENTENCES):
        expected = session(text)[0]
        for size in (len(text) + 1, 512, 10_000):
            assert np.array_equal(session(text.ljust(size, b"\0"))[0], expected)


def test_eight_threads_equal_the_serial_run(path, load):
    classifier, texts = load(path), SENTENCES * 40
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(classifier.predict, texts)) == [*map(classifier.predict, texts)]


@pytest.mark.parametrize(
    "text",
    ["", " \t", "👍🏽🎉", "\ud800", "word " * 200_000, "x" * 10**6, "a" + "\u0301\u0316" * 250_000],
    ids=range(7),
)
def test_odd_text_gets_probabilities(path, text, load):
    assert load(path).scores(text).sum() == pytest.approx(1, abs=1e-5)


def test_decomposed_text_is_composed_first(trained):
    classifier = ondevice.load(trained.onnx)
    assert classifier.predict("мои\u0306") == classifier.predict("мой") != classifier.predict("мои")


@pytest.mark.parametrize("runtime", ["engine", "litert"])
def test_a_large_batch_equals_the_serial_run(runtime, trained):
    classifier = ondevice.load(trained.tflite, runtime)
    texts = [f"{text} {i}" for i in range(1000) for text in SENTENCES[:4]]
    assert classifier.predict_batch(texts, cores=2) == classifier.predict_batch(texts, cores=1)
    scores = classifier.scores_batch(texts, cores=2)
    assert np.array_equal(scores[::97], [classifier.scores(text) for text in texts[::97]])
    assert scores.shape == (len(texts), len(classifier.labels))
    assert classifier.scores_batch([]).shape == (0, len(classifier.labels))
    unpickled = pickle.loads(pickle.dumps(classifier))
    assert (unpickled.predict("hi"), unpickled.runtime) == (classifier.predict("hi"), runtime)


LATE = """
import atexit, sys, threading, ondevice

def work():
    model = ondevice.load(*sys.argv[1:3])
    answers = model.predict_batch(["play jazz", "rain"] * 600, cores=2)
    assert answers == [model.predict("play jazz"), model.predict("rain")] * 600
    print(ondevice.load_corrector().posterior("my freind")[1].alternatives[0].text)

def refuse(thread):
    raise RuntimeError("can't create new thread at interpreter shutdown")

atexit.register(work)
threading.Thread(target=lambda: (threading.main_thread().join(), work())).start()
if sys.argv[3:]:  # as Python 3.12 does
    threading.Thread.start = refuse
"""


@pytest.mark.parametrize("arguments", ["engine", "onnxruntime", "engine without-threads"])
def test_models_work_after_the_main_thread_has_returned(arguments, trained):
    command = [sys.executable, "-c", LATE, trained.onnx, *arguments.split()]
    assert subprocess.check_output(command, text=True).split() == ["friend"] * 2


def test_wrong_arguments_get_a_remedy(trained):
    classifier, table = ondevice.load(trained.onnx), pandas.DataFrame({"text": ["jazz", np.nan]})
    with pytest.raises(OndeviceError, match="use predict_batch"):
        classifier.predict(["a", "b"])
    for model in (classifier, CorrectedClassifier(classifier, ondevice.load_corrector())):
        with pytest.raises(OndeviceError, match="use predict"):
            model.predict_batch("one text")
        for whole in (table, pyarrow.table(table), {"text": ["jazz"]}):
            with pytest.raises(OndeviceError, match="one column of a table"):
                model.predict_batch(whole)
        with pytest.raises(OndeviceError, match="index 1 is None"):
            model.predict_batch(pyarrow.table(table)["text"])
        for column in (pyarrow.array(["jazz"]), pyarrow.chunked_array([["jazz"]])):
            assert model.predict_batch(column) == [model.predict("jazz")]
        assert np.array_equal(model.scores_batch(["jazz"]), [model.scores("jazz")])
        with pytest.raises(OndeviceError, match="index 1 is nan"):
            model.predict_batch(table["text"])
        assert model.limits == (4096, 1024)


def test_sure_follows_the_threshold_in_the_file(trained, tmp_path):
    model, score = onnx.load(trained.onnx), ondevice.load(trained.onnx).predict("jazz").score
    entry = json.loads(model.metadata_props[0].value)
    for threshold, sure in ((score, True), (score + 1e-6, False)):
        model.metadata_props[0].value = json.dumps(entry | {"threshold": threshold})
        onnx.save(model, tmp_path / "model.onnx")
        assert ondevice.load(tmp_path / "model.onnx").predict("jazz").sure is sure


def test_a_file_that_another_tool_has_saved_fails_here_as_on_a_phone(trained):
    for path in (trained.onnx, ENGLISH_CORRECTOR):
        model = onnx.load(path)
        model.doc_string = "for the spring release"
        with pytest.raises(OndeviceError, match=r"another tool has saved it.*Export it again"):
            ondevice.load(model.SerializeToString())
        assert ondevice.load(model.SerializeToString(), "onnxruntime").runtime == "onnxruntime"


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_a_damaged_file_is_refused_or_unharmed(suffix, trained, tmp_path):
    content, rng = getattr(trained, suffix).read_bytes(), random.Random(0)
    expected, refused = ondevice.load(getattr(trained, suffix)).predict("jazz"), 0
    label = content.index(f'"{expected.label}"'.encode())
    edges = [*range(0, 200, 3), *range(len(content) - 1500, len(content), 50), label + 1]
    for at in [*edges, *rng.choices(range(len(content)), k=50)]:
        for broken in (
            content[:at],
            content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :],
        ):
            (tmp_path / "broken").write_bytes(broken)
            try:
                assert ondevice.load(tmp_path / "broken").predict("jazz") == expected
            except OndeviceError:
                refused += 1
    assert refused > 280


def test_a_file_opens_from_its_bytes(trained):
    content, expected = trained.tflite.read_bytes(), ondevice.load(trained.tflite).predict("jazz")
    for source in (content, bytearray(content), memoryview(content)):
        assert ondevice.load(source).predict("jazz") == expected
    with pytest.raises(OndeviceError, match="The model in memory is damaged"):
        ondevice.load(content[:1000])
    with pytest.raises(OndeviceError, match="Give a file's path, or its content"):
        ondevice.load(7)


def test_auto_prefers_the_engine_and_a_named_runtime_says_why_not(trained, tmp_path):
    assert {ondevice.load(path).runtime for path in (trained.tflite, trained.onnx)} == {"engine"}
    assert [stock(trained.tflite).runtime, stock(trained.onnx).runtime] == ["litert", "onnxruntime"]
    released = unpack(tmp_path) / "conv-int8-builtin.onnx"
    assert ondevice.load(released).runtime == "onnxruntime"
    for path, runtime, cause in [
        (released, "engine", "has no index of its weights"),
        (trained.onnx, "litert", "which is a .onnx file"),
        (trained.tflite, "onnxruntime", "which is a .tflite file"),
        (trained.tflite, "gpu", "Use one of: auto, engine"),
    ]:
        with pytest.raises(OndeviceError, match=cause):
            ondevice.load(path, runtime)


@pytest.mark.parametrize(
    ("runtime", "suffix", "imported"),
    [
        ("auto", "tflite", []),
        ("auto", "onnx", []),
        ("litert", "tflite", ["numpy", "ai_edge_litert"]),
        ("onnxruntime", "onnx", ["numpy", "onnxruntime"]),
    ],
)
def test_prediction_imports_only_the_runtime_that_it_uses(runtime, suffix, imported, variants):
    watched = ("tensorflow", "keras", "onnx", "numpy", "ai_edge_litert", "onnxruntime")
    program = (
        "import sys, ondevice; ondevice.load(*sys.argv[1:]).predict_batch(['hi']);"
        f"print(*(name for name in {watched} if name in sys.modules))"
    )
    path = variants["proseqo", "int8", "custom", suffix]
    said = subprocess.check_output([sys.executable, "-c", program, path, runtime], text=True)
    assert said.split() == imported
