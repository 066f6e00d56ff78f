"""Each exported form against the plain one. The exporter raises wherever they differ."""

import functools
import random

import keras
import numpy as np
import pytest
from clean_runtimes import FORMAT_OF, run_files
from rapidfuzz.distance import OSA

import ondevice
from ondevice.corrector import evidence, search, words
from ondevice.corrector.error_model import ADDED, COST_STEP, DROPPED, trigram_rows
from ondevice.distillation.misspelling import human_typo
from ondevice.errors import ExportMismatchError, OndeviceError
from ondevice.export.corrector.exporter import CorrectorExporter
from ondevice.export.corrector.lookup import perfect_hash
from ondevice.export.corrector.on_engine import engine_contents
from ondevice.export.graph.writing import new_graph, write_graph
from ondevice.ops import SEARCH_OP
from ondevice.projection import reference
from ondevice.projection.config import ProjectionSettings
from ondevice.runtime import ENGLISH_CORRECTOR, load_classifier, load_corrector
from ondevice.runtime.container import read_model_file
from ondevice.runtime.ensembling import CorrectedClassifier
from ondevice.runtime.sessions import open_session

WORDS = "teh Recieve WROLD dno't a I x café naïev it’s 14th freind responsibilitise dont"
WORDS += " aswell freind's to day GPUs infor- { } [[ ] <a < > goin' isn t it'sa :x a(b add-on line"
PARTS = [*WORDS.split(), *".,@/'éßİя今👍\u0301\u200d\u200b\0\n\xad\u2010′´;", *" " * 14]


def random_texts(count):
    rng = random.Random(0)
    parts = [part.encode() for part in PARTS] + [b"\xff", b"\xe2\x80", b"\xc0\xaf"]
    return [b"".join(rng.choices(parts, k=rng.choice([1, 4, 15, 40, 400]))) for _ in range(count)]


@pytest.fixture(scope="module")
def exporter(student):
    return CorrectorExporter(student, random_texts(30))


@pytest.fixture(scope="module")
def exported(exporter, tmp_path_factory):
    @functools.cache
    def write(quantize, ops, suffix):
        path = tmp_path_factory.mktemp("exported") / f"corrector{suffix}"
        exporter.write(path, quantize, ops)
        return path

    return write


def test_words_are_the_projections():
    settings = ProjectionSettings(1120, True, 4096, 1024, folding=1)
    for text in random_texts(200):
        assert ([w.key for w in words.split(text)] or [""]) == reference.words(text, settings)


def test_the_shortlist_holds_the_word_and_the_evidence_names_the_edit(student):
    lexicon, rng = student.lexicon(), random.Random(0)
    meant = rng.sample(range(8000), 300)
    typos = [human_typo(lexicon.keys[i], rng, lexicon.alphabet)[:16] for i in meant]
    found = search.shortlist(lexicon, lexicon.encode(typos))
    assert (found == np.array(meant)[:, None]).any(1).mean() > 0.9
    compared = evidence.compare(lexicon, typos)
    for typo, ids, shapes in zip(typos, compared.candidates, compared.shape, strict=True):
        for index, shape in zip(ids, shapes, strict=True):
            distance = OSA.distance(typo, lexicon.keys[index])
            assert (distance == 0) == (shape == 0)
            if shape != evidence.ONE_EDIT[-1]:  # a transposition, or two replacements
                assert (distance == 1) == (shape in evidence.ONE_EDIT)


def test_the_error_model_sums_over_every_alignment(student):
    lexicon, errors = student.lexicon(), student.error_model()
    replaced = np.exp(errors.replacements * -COST_STEP)
    for pair in [("teh", "the"), ("fone", "phone"), ("a", "aback"), ("untilll", "until")]:
        letters = lexicon.encode(pair)
        a, b = ([*filter(None, word)] for word in letters)
        costs = errors.trigrams[trigram_rows(letters, len(replaced))]
        added, dropped = (
            np.exp(costs[0, :, ADDED] * -COST_STEP),
            np.exp(costs[1, :, DROPPED] * -COST_STEP),
        )
        paths, total = [(0, 0, 1.0)], 0
        while paths:
            i, j, chance = paths.pop()
            total += chance * ((i, j) == (len(b), len(a)))
            paths += [(i + 1, j, chance * dropped[i])] if i < len(b) else []
            paths += [(i, j + 1, chance * added[j])] if j < len(a) else []
            if i < len(b) and j < len(a):
                paths.append((i + 1, j + 1, chance * replaced[b[i], a[j]]))
            if i + 1 < len(b) and b[i : i + 2] == a[j : j + 2][::-1]:
                paths.append((i + 2, j + 2, chance * replaced[0, 0]))
        assert errors.align(letters[:1], letters[1:]) == pytest.approx(np.log(total), abs=1e-3)


def test_the_perfect_hash_finds_every_word(student):
    lexicon = student.lexicon()
    weights, moves, slots = perfect_hash(lexicon)
    bucket, start, stride = (np.column_stack([lexicon.letters, lexicon.marks == 2]) @ weights).T
    found = slots[(start + moves[bucket % len(moves)] * (stride % 251 + 1)) % len(slots)]
    assert found.tolist() == list(range(len(lexicon.keys)))


def test_a_neighbour_is_guessed_only_if_it_is_no_word(student):
    lexicon = student.lexicon()
    expected = {"form": "form", "freind": "friend", "becase": "because", "qzxjvk": "", ",": ""}
    expected["dont"] = "dont'"
    expected["aardvarks"] = ""  # recognized, but too rare for the vocabulary
    for guesses in (
        evidence.compare(lexicon, [*expected]).guess,
        evidence.guesses(lexicon, [*expected]),
    ):
        assert [[*lexicon.ids, ""][index] for index in guesses] == [*expected.values()]


@pytest.mark.parametrize("suffix", [".tflite", ".onnx"])
@pytest.mark.parametrize(
    ("quantize", "ops"),
    [
        ("int8", "builtin"),
        pytest.param("int8", "custom", marks=pytest.mark.slow),
        *(pytest.param(q, "builtin", marks=pytest.mark.slow) for q in ("none", "float16", "int4")),
    ],
)
def test_every_variant_equals_keras(exported, suffix, quantize, ops):
    path = exported(quantize, ops, suffix)
    corrector = ondevice.load(path)
    assert (corrector.runtime, corrector.correct("my freind")) == ("engine", "my friend")
    assert ("OndeviceSearch" in ondevice.inspect(path)["operators"]) == (ops == "custom")
    assert quantize != "int8" or path.stat().st_size <= 2_000_000


def test_the_bundled_files_are_one_model(student, english, tmp_path):
    fresh = load_corrector(ondevice.export_model(student, tmp_path / "fresh.onnx"))
    for text in random_texts(20):
        ours, theirs = (c.posterior(text.decode(errors="ignore")) for c in (fresh, english))
        best = ([word.alternatives[0].probability for word in found] for found in (ours, theirs))
        assert next(best) == pytest.approx(next(best), abs=1e-4)


def test_a_wrong_graph_is_not_written(student, tmp_path, monkeypatch):
    monkeypatch.setattr("ondevice.export.corrector.assembly.SCALE", 0.3)
    with pytest.raises(ExportMismatchError, match="probabilities"):
        ondevice.export_model(student, tmp_path / "wrong.onnx")
    assert not list(tmp_path.iterdir())


def test_a_file_that_the_engine_refuses_fails_its_export(exporter, tmp_path, monkeypatch):
    def without_the_filter(*arguments):
        contents = engine_contents(*arguments)
        del contents.weights["filter"]
        return contents

    monkeypatch.setattr("ondevice.export.corrector.exporter.engine_contents", without_the_filter)
    with pytest.raises(OndeviceError, match="engine cannot run"):
        exporter.write(tmp_path / "wrong.onnx", "int8", "builtin")


def test_chaining_with_a_classifier(cli, english, tmp_path):
    keras.utils.set_random_seed(0)
    text = keras.Input(shape=(), dtype="string")
    scores = keras.layers.Dense(3, activation="softmax")(ondevice.Projection(per_word=False)(text))
    path = ondevice.export_model(keras.Model(text, scores), tmp_path / "c.onnx", labels="abc")
    classifier, noisy = load_classifier(path), "I lost my cta"

    logits = np.log([classifier.scores(reading) for reading in english.sample(noisy, 50)])
    expected = np.exp(logits.mean(0)) / np.exp(logits.mean(0)).sum()
    assert CorrectedClassifier(classifier, english, 50).scores(noisy) == pytest.approx(
        expected, 1e-4
    )

    def predict(*arguments):
        return cli("predict", *arguments)

    chained = predict(path, "my freind", "--corrector", ENGLISH_CORRECTOR).stdout
    assert chained == predict(path, "my friend").stdout != predict(path, "my freind").stdout
    sampled = predict(path, noisy, "--corrector", "english", "--samples", 50).stdout
    assert float(sampled.split()[1]) == pytest.approx(expected.max(), abs=1e-3)
    assert predict(path, "x", "--samples", 5).exit_code == 2
    assert "not a corrector" in predict(path, "x", "--corrector", path).stderr
    assert "not a classifier" in predict(ENGLISH_CORRECTOR, "x").stderr


CASES = [(runtime, ops) for runtime in FORMAT_OF for ops in ("builtin", "custom")]
CASES.remove(("onnxruntime-web", "custom"))  # WebAssembly cannot load a native library.


@pytest.mark.slow
@pytest.mark.parametrize(("runtime", "ops"), CASES)
def test_the_old_runtimes_give_the_same_answers(exported, runtime, ops):
    path = exported("int8", ops, f".{FORMAT_OF[runtime]}")
    texts = [b"", b"my freind".ljust(300, b"\0"), *random_texts(30)]
    session = open_session(read_model_file(ENGLISH_CORRECTOR))
    (found,) = run_files(runtime, [path], texts, ops)
    for text, (spans, candidates, probabilities, change) in zip(texts, found, strict=True):
        expected = session(text)
        assert (spans, change) == (expected[0].ravel().tolist(), expected[3].tolist())
        assert probabilities == pytest.approx(expected[2].ravel(), abs=1e-4)
        likely = expected[2] > 0.01
        assert (np.reshape(candidates, expected[1].shape)[likely] == expected[1][likely]).all()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"cost": -1}, "out of range"),
        ({"cost": np.nan}, "out of range"),
        ({"words": 8}, "shapes"),
        ({"words": 195}, "shapes"),
        ({"end": 99}, "vocabulary"),
        ({"end": -1}, "vocabulary"),
        ({"length": 17}, "vocabulary"),
    ],
)
def test_the_search_op_refuses_a_damaged_file(tmp_path, fault, message):
    def run(cost=8, words=192, end=1, length=1):
        g = new_graph(path := tmp_path / "damaged.onnx")
        text = g.cast(g.input("text", "uint8", (1, None)), "float32")
        inputs = [
            text * np.full((1, 512), cost),
            g.constant(np.zeros((words, 8)), "uint8"),
            g.constant(np.ones((1, 16)), "int32"),
            g.constant(np.ones(20), "uint8"),
            g.constant([end, 2], "int32"),
            g.constant([1, length], "uint8"),
            g.constant([28], "int32"),
        ]
        outputs = [("int32", (None, search.SHORTLIST)), *[("float32", (None, None))] * 4]
        g.outputs["found"] = g.custom(SEARCH_OP, inputs, *outputs)[0]
        write_graph(g, path, {"ops": "custom"})
        return open_session(read_model_file(path))(b"\1")[0]

    assert run().tolist() == [list(range(search.SHORTLIST))]
    with pytest.raises(Exception, match=message):
        run(**fault)
