"""Every implementation of the projection equals the reference, bit for bit."""

import contextlib
import dataclasses
import functools
import hashlib
import random
import string
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from samples import GOLDEN, GOLDEN_TEXTS, random_texts

import ondevice
from ondevice.data.noise.typos import typo
from ondevice.export.graph.writing import new_graph, write_graph
from ondevice.export.hashing import TextReader
from ondevice.export.stock_words import read_words
from ondevice.models.gram_table import GramTable
from ondevice.models.projection import op_library
from ondevice.projection import reference, spec
from ondevice.projection.config import ProjectionSettings, TableSettings
from ondevice.runtime.container import read_model_file
from ondevice.runtime.sessions import open_session

TABLES = [
    TableSettings(folding=1),
    TableSettings(opening=3),
    TableSettings(50, 7, folding=3, unmask=True),
]
IN_KERAS = ["tensorflow", "numpy"]  # with the compiled op, and without
IN_FILES = ["custom.tflite", "custom.onnx", "builtin.tflite", "builtin.onnx"]
IMPLEMENTATIONS = [*IN_KERAS, *IN_FILES]
SETTINGS = [
    ProjectionSettings(1120, True),
    ProjectionSettings(1120, False),
    ProjectionSettings(840, False, max_bytes=13),
    ProjectionSettings(980, True, max_words=2, folding=1),
    ProjectionSettings(1260, False, max_words=3, folding=3),
    ProjectionSettings(33, True, max_bytes=7),
]
expected = functools.cache(reference.project)


def session_of(path, build):
    graph = new_graph(path)
    graph.outputs = build(graph, graph.input("text", "uint8", (1, None)))
    write_graph(graph, path, {"ops": path.stem})
    return open_session(read_model_file(path))


@contextlib.contextmanager
def keras_on(name):
    assert op_library(), "the compiled op did not load"
    with pytest.MonkeyPatch.context() as patch:
        if name == "numpy":
            for module in ("projection", "gram_table"):
                patch.setattr(f"ondevice.models.{module}.op_library", lambda: None)
        yield


def implementation(name, settings, folder):
    if name in IN_KERAS:
        layer = ondevice.Projection(**dataclasses.asdict(settings))
        return keras_on(name)(lambda text: np.atleast_2d(layer(tf.constant([text]))[0]) / 2 + 0.5)
    path = folder / name
    session = session_of(
        path, lambda g, text: {"bits": TextReader(g, path.stem).bits(text, settings)}
    )
    return lambda text: session(text)[0]


@pytest.mark.parametrize("name", ["reference", *IMPLEMENTATIONS])
@pytest.mark.parametrize("mode", ["per_word", "per_text"])
@pytest.mark.parametrize("folding", spec.Folding)
def test_golden_vectors(name, mode, folding, tmp_path):
    settings = ProjectionSettings(1280, mode == "per_word", folding=folding)
    run = functools.partial(reference.project, settings=settings)
    if name != "reference":
        run = implementation(name, settings, tmp_path)
    for case in GOLDEN[folding]:
        text = bytes.fromhex(case["utf8"])
        rows = [np.packbits(np.uint8(row)).tobytes().hex() for row in run(text)]
        assert rows == case[mode], case["name"]


@pytest.mark.parametrize("name", IMPLEMENTATIONS)
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_random_text_matches_the_reference(name, settings, tmp_path):
    run = implementation(name, settings, tmp_path)
    for text in random_texts(100, seed=settings.bits):
        assert np.array_equal(run(text), expected(text, settings)), text


@pytest.mark.parametrize("name", IMPLEMENTATIONS)
def test_unmasking_matches_the_reference(name, tmp_path):
    rng, settings = random.Random(0), ProjectionSettings(32, max_words=9, folding=5, unmask=True)
    pieces = [*map(str.encode, "aaab    .\0\0\u200bﬀáเะ今しジｼﾞ"), b"\xff"]
    texts = [b"".join(rng.choices(pieces, k=rng.randrange(30))) for _ in range(300)]
    run = implementation(name, settings, tmp_path)
    for text in [*texts, *random_texts(30, seed=0)]:
        assert np.array_equal(run(text), expected(text, settings)), text


@pytest.mark.parametrize("name", IMPLEMENTATIONS)
def test_the_longest_text_does_not_overflow(name, tmp_path):
    settings = ProjectionSettings(32, False, spec.MAX_BYTES, spec.MAX_WORDS)
    text = (b"a" * 15 + b" ") * (spec.MAX_WORDS + 1)
    assert np.array_equal(implementation(name, settings, tmp_path)(text), expected(text, settings))


@pytest.mark.parametrize("name", IMPLEMENTATIONS)
@pytest.mark.parametrize("settings", TABLES, ids=str)
def test_a_gram_table_finds_the_slots_of_the_reference(name, settings, tmp_path):
    texts = [*GOLDEN_TEXTS, *random_texts(60, seed=settings.max_words)]
    keys = np.full(20_011, spec.NO_KEY)
    for text in texts[::2]:
        words = reference.words(text, settings.limits())
        for found in reference.table_features(words):
            keys[found % len(keys)] = found % spec.KEY_MODULUS
    keys[0] = 0  # what a hash of 0, which pads, would match
    if name in IN_KERAS:
        layer = GramTable(len(keys), 2, 1, **dataclasses.asdict(settings))
        layer.keys.assign(keys)
        with keras_on(name):
            rows, hashes = map(np.array, layer.read(tf.constant(texts)))
        for text, row in zip(texts, hashes, strict=True):
            words = reference.words(text, settings.limits())
            assert sorted(row[row != 0]) == sorted(reference.table_features(words))
        found = [[0] * layer.empty_slots + sorted(row[row > 0]) for row in rows]
    else:
        path = tmp_path / name
        session = session_of(
            path, lambda g, text: {"slots": TextReader(g, path.stem).slots(text, settings, keys)}
        )
        found = [sorted(session(text)[0]) for text in texts]
    assert found == [reference.slots(text, settings, keys) for text in texts]
    assert np.mean([len(slots) for slots in found]) > 5


def test_the_gram_tables_hashes_never_change():
    hashes = reference.table_features(["ёж", "dont", "a"])
    assert (len(hashes), sum(hashes), hashes[-1]) == (44, 14214579, -1765313)
    assert (spec.SYMBOL_MODULUS - 1) * spec.SCRAMBLE_MODULUS < 2**31
    for weights in (*spec.TABLE_GRAMS, *spec.OUTLINES, spec.PAIR_FIRST + spec.PAIR_SECOND):
        most = max(sum(w for w in weights if w > 0), -sum(w for w in weights if w < 0))
        assert most * (spec.SYMBOL_MODULUS - 1) < 2**24  # exact in float32


def test_scrambling_keeps_apart_the_words_and_letters_that_it_should():
    rng = random.Random(0)
    words = {"".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(30_000)}
    middle_grams = {reference.table_features([word])[16] for word in words}
    assert len(middle_grams) > 0.99 * len(words)
    letters = string.ascii_lowercase + string.digits + "αβγδεζηθικλμνξοπρστυφχψω"
    letters += "".join(map(chr, range(0x430, 0x450)))
    assert len({reference.table_features([x])[0] for x in letters}) == len(letters)


@pytest.mark.parametrize(
    "folding", [pytest.param(1, marks=pytest.mark.slow), 2, pytest.param(3, marks=pytest.mark.slow)]
)
def test_every_character_is_read_alike(folding, tmp_path):
    settings = ProjectionSettings(32, True, spec.MAX_BYTES, spec.MAX_WORDS, folding)
    runs = [implementation(name, settings, tmp_path) for name in IN_FILES[1:]]
    stock = session_of(
        tmp_path / "words.tflite", lambda g, text: {"s": read_words(g, text, settings).symbols}
    )
    codes = [*range(0x20400), *range(0x20400, 0x110000, 61)]
    for first in range(0, len(codes), 1024):
        text = " ".join(f"a{chr(code)}b" for code in codes[first : first + 1024])
        data = text.encode(errors="surrogatepass")
        words = [word.ljust(16, "\0") for word in reference.words(data, settings)]
        folded = np.frombuffer("".join(words).encode("utf-32-le"), "<u4").reshape(-1, 16)
        assert np.array_equal(stock(data)[0], folded * spec.SYMBOL_FACTOR % spec.SYMBOL_MODULUS)
        custom, *others = (run(data) for run in runs)
        assert all(np.array_equal(custom, other) for other in others), hex(codes[first])


@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_spans_cover_each_word(suffix, tmp_path):
    session = session_of(
        tmp_path / f"spans.{suffix}",
        lambda g, text: {"spans": read_words(g, text, ProjectionSettings()).spans},
    )
    text = "  'Don't,\0\0café👍 oﬀ".encode()
    found = [text[start:end].decode() for start, end in session(text)[0]]
    assert found == ["Don't", ",", "café", "👍", "oﬀ"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't, don\u2019t", ["dont", ",", "dont"]),
        ("CAFÉ cafe\u0301 İI ıi", ["cafe", "cafe", "ii", "ii"]),
        ("ẞ ß", ["ß", "ß"]),
        ("мой мои Ёж", ["мой", "мои", "еж"]),
        ("ΟΔΌΣ οδός", ["οδοσ", "οδοσ"]),
        ("किताब", ["किताब"]),
        ("ไปโรงเรียน", ["ไป", "โรง", "เรียน"]),
        ("a\u00a0b\0c天气👍🏽", ["a", "b", "c", "天", "气", "👍"]),
        ("x" * 10_000, ["x" * 16]),
        (" ' ", [""]),
    ],
    ids=range(10),
)
def test_words(text, words):
    assert reference.words(text.encode(), ProjectionSettings(folding=1)) == words


def distance(a, b, per_word=True):
    bits = [reference.project(t.encode(), ProjectionSettings(per_word=per_word)) for t in (a, b)]
    return np.mean(np.not_equal(*bits))


def test_a_typo_moves_a_word_less_than_another_word_does():
    rng = random.Random(0)
    words = ["weather", "tomorrow", "flights", "balance", "kitchen", "musical"]
    assert max(distance(word, typo(word, rng)) for word in words) < 0.38
    assert min(distance(a, b) for a in words for b in words if a < b) > 0.4


def test_the_whole_text_projection_sees_word_order():
    assert distance("boston to denver", "denver to boston", per_word=False) > 0.03


def test_hashes_are_exact_in_float32():
    for weights in (*spec.GRAMS, spec.PAIR_FIRST + spec.PAIR_SECOND):
        largest = max(sum(w for w in weights if w > 0), -sum(w for w in weights if w < 0))
        assert largest * spec.SYMBOL_MODULUS < 2**24


def test_the_character_tables_are_frozen():
    tables = sorted(Path(spec.__file__).parent.glob("folding-*.txt"))
    digests = [hashlib.sha256(table.read_text().encode()).hexdigest()[:16] for table in tables]
    assert digests == [
        "cf4c87942e2e19e4",
        "5d6bed7d340ee08f",
        "c05f78c34fe378b0",
        "612d4d5eb2a7a05a",
    ]


@pytest.mark.parametrize("name", IN_KERAS)
@pytest.mark.parametrize("unmask", [False, True])
def test_distinct_words_are_the_references_each_once(name, unmask):
    rng, settings = random.Random(0), ProjectionSettings(70, max_words=9, unmask=unmask)
    texts = ["".join(rng.choices("aAb é.天\0 ", k=rng.randrange(30))) for _ in range(200)]
    layer = ondevice.Projection(**dataclasses.asdict(settings))
    with keras_on(name):
        signs, counts, ids = (x.numpy() for x in layer.distinct_words(tf.constant(texts)))
    words = [reference.words(text.encode(), settings) for text in texts]
    assert (counts.tolist(), len(signs)) == ([*map(len, words)], len(set().union(*words)))
    expected = [row for text in texts for row in reference.project(text.encode(), settings)]
    assert np.array_equal(signs[ids] / 2 + 0.5, expected)


@pytest.mark.parametrize("name", IN_KERAS)
def test_a_batch_is_padded_with_masked_zero_rows(name):
    layer, texts = ondevice.Projection(64), tf.constant(["one", "one two three"])
    with keras_on(name):
        rows = layer(texts).numpy()
        assert layer.compute_mask(texts).numpy().tolist() == [[True, False, False], [True] * 3]
    assert np.array_equal(rows[0, 0], rows[1, 0])
    assert not rows[0, 1:].any()


@pytest.mark.parametrize("name", ["custom.tflite", "custom.onnx"])
@pytest.mark.parametrize(
    "settings",
    [[1281, 1, 9, 9], [8, 2, 9, 9], [8, 1, 9, -1], [8, 1, 9], [8, 1, 9, 9, 0], [8, 1, 9, 9, 99]],
)
def test_the_op_refuses_settings_out_of_range(name, settings, tmp_path):
    def build(g, text):
        outputs = ("uint8", (1, None, 8)), ("int32", (1,))
        inputs = [text, g.constant(settings, "int32")]
        return {"bits": g.custom("OndeviceProjection", inputs, *outputs)[0]}

    with pytest.raises(Exception, match=r"out of range|four to six settings"):
        session_of(tmp_path / name, build)(b"text")
