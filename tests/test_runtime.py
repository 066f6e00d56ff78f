import itertools
import json
import os
import pickle
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pandas
import pytest
from samples import SENTENCES

import ondevice
from ondevice import OndeviceError
from ondevice.runtime.container import read_model_file
from ondevice.runtime.ensembling import CorrectedClassifier
from ondevice.runtime.sessions import open_session
from ondevice.runtime.workers import Workers

FILES = list(
    itertools.product(("proseqo", "sgnn"), ["int8"], ("builtin", "custom"), ("tflite", "onnx"))
)


@pytest.fixture(params=FILES, ids="-".join)
def path(request, variants):
    return variants[request.param]


def test_the_same_text_gets_the_same_scores(path):
    classifier = ondevice.load(path)
    first = [classifier.scores(text) for text in SENTENCES]
    for text, expected in reversed(list(zip(SENTENCES, first, strict=True))):
        assert np.array_equal(classifier.scores(text), expected)
    assert classifier.predict_batch(SENTENCES) == [
        ondevice.load(path).predict(t) for t in SENTENCES
    ]


def test_zero_padding_changes_nothing(path):
    session = open_session(read_model_file(path))
    for text in map(str.encode, SENTENCES):
        expected = session(text)[0]
        for size in (len(text) + 1, 512, 10_000):
            assert np.array_equal(session(text.ljust(size, b"\0"))[0], expected)


def test_eight_threads_equal_the_serial_run(path):
    classifier, texts = ondevice.load(path), SENTENCES * 40
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(classifier.predict, texts)) == [*map(classifier.predict, texts)]


@pytest.mark.parametrize(
    "text",
    ["", " \t", "👍🏽🎉", "\ud800", "word " * 200_000, "x" * 10**6, "a" + "\u0301\u0316" * 250_000],
    ids=range(7),
)
def test_odd_text_gets_probabilities(path, text):
    assert ondevice.load(path).scores(text).sum() == pytest.approx(1, abs=1e-5)


def test_decomposed_text_is_composed_first(trained):
    classifier = ondevice.load(trained.onnx)
    assert classifier.predict("мои\u0306") == classifier.predict("мой") != classifier.predict("мои")


def test_a_large_batch_equals_the_serial_run(trained):
    classifier = ondevice.load(trained.tflite)
    texts = [f"{text} {i}" for i in range(1000) for text in SENTENCES[:4]]
    assert classifier.predict_batch(texts, cores=2) == classifier.predict_batch(texts, cores=1)
    assert pickle.loads(pickle.dumps(classifier)).predict("hi") == classifier.predict("hi")


def test_workers_share_the_work_in_order_and_may_die(trained):
    def tagged(model, texts):
        time.sleep(0.002)
        return [(model.predict(text), os.getpid()) for text in texts]

    classifier, workers = ondevice.load(trained.onnx), Workers()
    texts = [f"alarm {i}" for i in range(600)]
    expected = tuple(map(classifier.predict, texts))
    for _ in range(2):
        for _ in range(500):  # until a worker has started
            results, processes = zip(*workers.map(tagged, classifier, texts, 2), strict=True)
            assert results == expected
            if others := set(processes) - {os.getpid()}:
                break
        os.kill(others.pop(), 9)


def test_wrong_arguments_get_a_remedy(trained):
    classifier, table = ondevice.load(trained.onnx), pandas.DataFrame({"text": ["jazz", np.nan]})
    with pytest.raises(OndeviceError, match="use predict_batch"):
        classifier.predict(["a", "b"])
    for model in (classifier, CorrectedClassifier(classifier, ondevice.load_corrector())):
        with pytest.raises(OndeviceError, match="use predict"):
            model.predict_batch("one text")
        with pytest.raises(OndeviceError, match="one column of a table"):
            model.predict_batch(table)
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


def test_prediction_never_imports_the_training_stack(variants):
    files = [variants["proseqo", "int8", "custom", suffix] for suffix in ("tflite", "onnx")]
    program = (
        "import sys, ondevice; [ondevice.load(f).predict('hi') for f in sys.argv[1:]];"
        "print([name for name in ('tensorflow', 'keras', 'onnx') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, *files], text=True) == "[]\n"
