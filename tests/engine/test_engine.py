"""The engine gives the stock runtimes' scores, on every instruction set, or says why it cannot."""

import ctypes
import json
import random
import subprocess
from pathlib import Path

import keras
import numpy as np
import onnx
import pytest
from engine_builds import ENGINE, TAGGERS, compile_engine, random_files, without_engine_checksum
from samples import GOLDEN_TEXTS, SENTENCES, random_texts

import ondevice
from ondevice.engine import Engine, Refusal, library
from ondevice.runtime import explanation
from ondevice.runtime.classifier import _StockRuntime
from ondevice.runtime.container import read_model_file
from ondevice.runtime.sessions import open_session
from ondevice.text.nfc import nfc

TEXTS = [*map(str.encode, SENTENCES), *GOLDEN_TEXTS, *random_texts(20, seed=1), b"so long " * 700]
SANITIZED = ["-O1", "-g1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# One program must run on both, and only the second has dot products.
ARM_CORES = [["qemu-aarch64", "-cpu", core] for core in ("cortex-a53", "cortex-a76")]
FOREIGN, DAMAGED, UNSUPPORTED = 1, 2, 3


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """Each file's scores in its stock runtime."""
    files = random_files(tmp_path_factory.mktemp("random"))
    sessions = ((path, open_session(read_model_file(path))) for path in files)
    return {path: np.concatenate([run(text)[0] for text in TEXTS]) for path, run in sessions}


def scores_of(engine, texts):
    return np.frombuffer(engine.scores(texts), np.float32).reshape(len(texts), -1)


def test_every_shape_format_and_quantization_scores_as_in_its_stock_runtime(expected):
    for path, scores in expected.items():
        found = scores_of(Engine(path.read_bytes()), TEXTS)
        np.testing.assert_allclose(found, scores, atol=1e-4, err_msg=path.name)
    assert np.median([np.ptp(scores, axis=0).max() for scores in expected.values()]) > 0.1


def test_every_tagger_finds_the_slots_of_its_stock_runtime(expected):
    texts = [*TEXTS, *random_texts(40, seed=2), "'Émile’ Жук 7:45 ДОМ किताबें ".encode() * 3]
    for number in TAGGERS:
        found = []
        for path in (path for path in expected if path.name.startswith(f"{number}-")):
            file = read_model_file(path)
            for model in (Engine(file.content), _StockRuntime(file)):
                found.append(
                    [(i, *x) for i, text in enumerate(texts) for x in model.parse(text)[2]]
                )
            np.testing.assert_allclose(found[-2], found[-1], atol=1e-4, err_msg=path.name)
        assert len(found[0]) > 10


@pytest.mark.parametrize("changes", [{"slots": ["x", "y", "z"]}, {"slot_values": [["b", "x"]]}])
def test_changed_slots_need_the_checksums_turned_off(changes, expected):
    path = next(path for path in expected if path.name == "1-int8.onnx")
    assert "names or values have changed" in Opened(rewritten(path, **changes)).message
    assert Opened(rewritten(path, **changes, engine_crc32=None)).status == 0
    for broken in ({"slots": ["x"]}, {"slot_values": [["b"]]}, {"slot_values": [3]}):
        assert Opened(rewritten(path, **broken, engine_crc32=None)).status == DAMAGED


@pytest.mark.slow
@pytest.mark.parametrize(
    ("compiler", "flags", "emulators"),
    [
        pytest.param("cc", SANITIZED, [[]], id="AVX2 if the machine has it, sanitized"),
        pytest.param("cc", ["-DOD_PORTABLE", *SANITIZED], [[]], id="16-byte vectors, sanitized"),
        pytest.param("cc", ["-DOD_PLAIN", "-O1"], [[]], id="plain C"),
        pytest.param("aarch64-linux-gnu-gcc", ["-O2", "-static"], ARM_CORES, id="NEON"),
    ],
)
def test_every_instruction_set_scores_alike(compiler, flags, emulators, expected, tmp_path):
    program = compile_engine(compiler, flags, Path(__file__).with_name("run_engine.c"), tmp_path)
    (tmp_path / "texts").write_bytes(b"".join(b"%d:%s" % (len(text), text) for text in TEXTS))
    printed = set()
    for emulator in emulators:
        files = [path for path in expected if not emulator or path.match("*-int8.tflite")]
        files += list(expected)[1::18] if emulator else []
        lines = subprocess.check_output([*emulator, program, tmp_path / "texts", *files], text=True)
        for path, line in zip(files, lines.splitlines(), strict=True):
            found = np.array(line.split(), float)
            slots = (
                list(parse(text)[2])[:3]
                for parse in [Engine(path.read_bytes()).parse]
                for text in TEXTS
            )
            wanted = np.hstack(
                [[*x, *np.ravel(y)] for x, y in zip(expected[path], slots, strict=True)]
            )
            np.testing.assert_allclose(found, wanted, atol=1e-4, err_msg=path.name)
        printed.add(lines)
    assert len(printed) == len(emulators)  # Each took its own path, with its own last digits.


@pytest.mark.parametrize("model", ["conv", "proseqo"])
def test_the_cache_and_earlier_texts_change_no_bit(model, variants):
    content, rng = variants[model, "int8", "builtin", "onnx"].read_bytes(), random.Random(0)
    words = ["".join(rng.choices("abc", k=rng.choice([1, 2, 5, 16, 17]))) for _ in range(900)]
    texts = [" ".join(rng.choices(words, k=rng.randint(0, 40))).encode() for _ in range(300)]
    alone = scores_of(Engine(content, cache_bytes=0), texts)
    for cache_bytes in (1, 20_000, 1_000_000):  # none, one set that is always full, and the default
        engine = Engine(content, cache_bytes)
        assert np.array_equal(scores_of(engine, texts), alone)
        assert np.array_equal(scores_of(engine, texts[::-1]), alone[::-1])
    assert engine.tops(texts) == [(row.argmax(), row.max()) for row in alone]


def test_words_whose_hashes_collide_are_told_apart(variants):
    from ondevice.projection import spec

    def hashed(word):
        value = 0
        for letter in word:
            value = (value + spec.symbol(ord(letter))) * 0x9E3779B1 % 2**32
        return value

    seen, rng = {}, random.Random(0)
    while True:
        word = "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=8))
        if (twin := seen.setdefault(hashed(word), word)) != word:
            break
    content, texts = variants["conv", "int8", "builtin", "onnx"].read_bytes(), [word, twin]
    cached, alone = (scores_of(Engine(content, n), [*map(str.encode, texts)]) for n in (10**6, 0))
    assert np.array_equal(cached, alone)
    assert not np.array_equal(*cached)


class Weight(ctypes.Structure):
    _fields_ = (("start", ctypes.c_size_t), ("end", ctypes.c_size_t), ("weight", ctypes.c_float))


def test_explanations_in_c_are_those_from_a_prediction_for_each_word(expected):
    odd = ["", " \0 ", "f.r.e.e  m o n e y freeee ﬁx", "q\u0301\u200b x\u200b, 👩\u200d💻 今天 ㍿a"]
    texts = [*SENTENCES[:5], *odd, "sö löng, " * 5 + "unbrokenword " * 30, "é" * 3000]
    texts += [" ".join(SENTENCES[:3] * 2), "a " * 9 + " " * 4070 + "cutinside", "a" * 4094 + " é"]
    texts += [nfc(text.decode(errors="ignore"))[:25] for text in TEXTS]
    explain = library().ondevice_explain
    for path in list(expected)[::6]:
        model = ondevice.load(path, runtime="engine")
        state, words = model._model._borrow(), (Weight * 200)()
        for text, data in zip(texts, map(str.encode, texts), strict=True):
            count = explain(state, data, len(data), 1, words, len(words))
            assert count == explain(state, data, len(data), 1, None, 0)
            wanted = explanation.explain(model, text, model.labels[1])
            found = [
                (data[: w.start].decode(), data[w.start : w.end].decode()) for w in words[:count]
            ]
            assert found == [(text[: word.start], word.text) for word in wanted], path.name
            weights = pytest.approx([word.weight for word in wanted], abs=1e-4)
            assert [word.weight for word in words[:count]] == weights, (path.name, text)
            assert [word.weight for word in model.explain(text, model.labels[1])] == weights
        assert explain(state, b"a b", 3, len(model.labels), words, 3) == 0


class Opened:
    """A model through the header's own functions."""

    def __init__(self, content):
        library()
        self.c, self.model, message = (
            ctypes.CDLL(library()._name),
            ctypes.c_void_p(),
            ctypes.c_char_p(),
        )
        self.c.ondevice_threshold.restype = ctypes.c_double
        self.c.ondevice_label.restype = ctypes.c_void_p
        size = ctypes.c_size_t(len(content))
        self.status = self.c.ondevice_open(content, size, *map(ctypes.byref, (self.model, message)))
        self.message = message.value.decode()
        if self.status == 0:
            self.threshold = self.c.ondevice_threshold(self.model)
            self.multi_label = self.c.ondevice_is_multi_label(self.model)
            self.labels = list(
                map(self._label, range(-1, self.c.ondevice_label_count(self.model) + 1))
            )
        self.c.ondevice_close(self.model)

    def _label(self, index):
        size = ctypes.c_size_t()
        text = self.c.ondevice_label(self.model, index, ctypes.byref(size))
        return text and ctypes.string_at(text, size.value).decode()


def rewritten(path, write=json.dumps, **changes):
    model = onnx.load(path)
    model.metadata_props[0].value = write(json.loads(model.metadata_props[0].value) | changes)
    return model.SerializeToString()


@pytest.fixture(scope="module")
def small(expected):
    return next(path for path in expected if path.name == "2-int8.onnx")


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"ensure_ascii": False}], ids=str)
def test_the_metadata_may_be_written_in_any_style(style, small):
    opened = Opened(rewritten(small, lambda entry: json.dumps(entry, **style)))
    assert opened.labels == [None, *ondevice.load(small).labels, None]
    assert (opened.threshold, opened.multi_label) == (0.4, 1)


def test_an_edited_threshold_is_read_as_python_reads_it(small):
    rng = random.Random(0)
    texts = [
        "0",
        "1",
        "2.0",
        "-0.0",
        "5e-1",
        "1E+0",
        "1e-400",
        "0." + "0" * 60 + "7" * 60,
        "1" * 50 + "e-50",
    ]
    for text in [*texts, *(repr(rng.random() ** 9) for _ in range(50))]:
        content = rewritten(small, lambda e, t=text: json.dumps(e).replace('"?"', t), threshold="?")
        assert Opened(content).threshold == float(text)


@pytest.mark.parametrize("text", ["8.85", "1.01", "-0.85", "0n851", "0.8x1", "01", "1e9", "true"])
def test_a_threshold_that_is_no_score_is_refused(text, small):
    content = rewritten(small, lambda e: json.dumps(e).replace('"?"', text), threshold="?")
    assert Opened(content).status == DAMAGED
    with pytest.raises(ondevice.OndeviceError, match="is damaged"):
        ondevice.load(content, "onnxruntime")


def test_each_kind_of_bad_file_gets_its_status(small, tmp_path):
    entry = ondevice.inspect(small)
    index, unchecked = entry["engine"], {"engine_crc32": None}
    for content, status, cause in [
        (b"", FOREIGN, "did not write it"),
        (b"PK\3\4" * 100, FOREIGN, "did not write it"),
        (small.read_bytes()[:-1], DAMAGED, "cut short"),
        (small.read_bytes()[-3000:], DAMAGED, "cut short|changed"),
        (rewritten(small, labels=entry["labels"][::-1]), DAMAGED, "have changed"),
        (rewritten(small, engine=[["network", 1], *index[1:]]), DAMAGED, "have changed"),
        (rewritten(small, labels=["a"], **unchecked), DAMAGED, "does not fit"),
        (rewritten(small, engine=index[:-2], **unchecked), DAMAGED, "does not fit"),
        (rewritten(small, threshold="high"), DAMAGED, "no valid threshold"),
        (small.read_bytes().replace(b'version":1,', b'version":1x,'), DAMAGED, "malformed"),
        (rewritten(small, format_version=2), UNSUPPORTED, "later release"),
        (rewritten(small, engine=[*index, ["new", 1]], **unchecked), UNSUPPORTED, "later release"),
    ]:
        opened = Opened(content)
        assert opened.status == status, opened.message
        assert any(words in opened.message for words in cause.split("|"))


@pytest.mark.parametrize("name", ["3-int4.tflite", "5-float16.onnx"])
def test_no_changed_byte_changes_an_answer(name, expected):
    content = next(path for path in expected if path.name == name).read_bytes()
    texts, refused = TEXTS[:3], 0
    scores = scores_of(Engine(content, 0), texts)
    for at in range(0, len(content), 1 + len(content) // 4000):
        for broken in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            try:
                assert np.array_equal(scores_of(Engine(broken, 0), texts), scores)
            except Refusal:
                refused += 1
    assert refused > 1000
    Engine(without_engine_checksum(content))


def test_edited_labels_need_the_checksums_turned_off(small):
    labels = {"labels": ["x", "y", "z"], "entry_crc32": None}
    with pytest.raises(ondevice.OndeviceError, match="set engine_crc32 to null"):
        ondevice.load(rewritten(small, **labels))
    model = ondevice.load(rewritten(small, **labels, engine_crc32=None))
    assert (model.runtime, model.labels) == ("engine", ("x", "y", "z"))


def test_a_users_own_model_goes_to_its_stock_runtime(tmp_path):
    text = keras.Input((), dtype="string")
    hidden = ondevice.Projection(16, per_word=False)(text)
    for activation in ("relu", "tanh"):
        hidden = keras.layers.Dense(4, activation)(hidden)
    model = keras.Model(text, keras.layers.Dense(2, "softmax", name="logits")(hidden), name="sgnn")
    assert ondevice.load(ondevice.export_model(model, tmp_path / "a.onnx")).runtime == "onnxruntime"


@pytest.mark.slow
def test_cmake_builds_a_library_that_needs_only_libc_and_the_example(trained, tmp_path):
    def run(*command):
        return subprocess.check_output(command, text=True)

    run("cmake", "-S", ENGINE, "-B", tmp_path, "-DBUILD_SHARED_LIBS=ON")
    run("cmake", "--build", tmp_path)
    answer = ondevice.load(trained.tflite).predict("waht is the waether")
    said = run(tmp_path / "example", trained.tflite, "waht is the waether")
    assert said == f"{answer.label} {answer.score:.4f} {'sure' if answer.sure else 'not sure'}\n"

    symbols = [line.split()[-2:] for line in run("nm", tmp_path / "libondevice.so").splitlines()]
    needed = {name.split("@")[0] for kind, name in symbols if kind == "U"}
    assert {name for name in needed if not name.startswith(("mem", "str", "__"))} <= {
        *("calloc", "malloc", "free", "sqrtf", "expf", "logf", "fmaxf")
    }
    exported = {name for kind, name in symbols if kind == "T" and not name.startswith("_")}
    header = (ENGINE / "include" / "ondevice.h").read_text()
    assert exported
    assert all(f"{name}(" in header for name in exported)
    # No global state: the one variable that starts as zero is the C library's own.
    assert [name for kind, name in symbols if kind in "bB" and "completed" not in name] == []
