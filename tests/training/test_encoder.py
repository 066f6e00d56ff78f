"""Loading a teacher, from folders and from a hub of this file's own on the loopback interface."""

import hashlib
import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax
from sklearn.preprocessing import normalize

from ondevice import OndeviceError
from ondevice.red import hub as hub_module
from ondevice.red.bert import Teacher
from ondevice.training.teacher import encoder
from ondevice.training.teacher.encoder import SentenceEncoder

NAME, COMMIT = "maker/tiny", "c0ffee" * 6 + "abcd"
TEXTS = ["the doctor bought fresh bread", "apples", "my sister wants to cook"]
WEIGHTS = "model.safetensors"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        old = json.loads((folder / name).read_text()) if name == "config.json" else None
        (folder / name).write_text(json.dumps(old | content if old else content))


def modules(*kinds, pooling=None):
    listed = [
        {"path": f"{i}_{kind}" if i else "", "type": f"sentence_transformers.models.{kind}"}
        for i, kind in enumerate(["Transformer", "Pooling", *kinds])
    ]
    return {"modules.json": listed, "1_Pooling/config.json": pooling or {"pooling_mode": "mean"}}


def prompted(prompt):
    prompts = {"prompts": {"query": prompt, "other": "cheese "}, "default_prompt_name": "query"}
    return {"config_sentence_transformers.json": prompts}


@pytest.fixture
def folder(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "tiny")
    pieces = (folder / "vocab.txt").read_text().split()
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {
            "type": "WordPiece",
            "vocab": {piece: i for i, piece in enumerate(pieces)},
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
    write(folder, {"tokenizer.json": tokenizer})
    return folder


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        hub, name = self.server, self.path.split("/", 5)[-1]
        hub.asked.append(name)
        if hub.fault == "silent":
            hub.closed.wait()
            return b""
        path = hub.folder / name
        content = path.read_bytes() if path.is_file() else b""
        self.send_response(429 if hub.fault == "busy" else 200 if content else 404)
        self.send_header("Retry-After", "3600")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        if not content and hub.fault != "mirror":
            self.send_header("X-Error-Code", "EntryNotFound")
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        is_slow = self.server.fault in ("slow", "stops") and self.path.endswith(WEIGHTS)
        for part in np.array_split(np.frombuffer(content, np.uint8), 16 if is_slow else 1):
            self.wfile.write(part.tobytes())
            if is_slow:
                self.server.closed.wait(0.25 if self.server.fault == "slow" else None)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """It serves `folder` under any name. `asked` lists the files, and `fault` spoils answers."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.folder, server.asked, server.fault, server.closed = folder, [], None, threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(hub_module, "_DEADLINE", 2.0)
    monkeypatch.setattr(hub_module, "_stalls", [])
    yield server
    server.closed.set()
    server.shutdown()
    server.server_close()


def plain_pieces(folder, text, activation=lambda x: x * (1 + erf(x / 2**0.5)) / 2):
    """Each piece's vector, in floats and without onnxruntime."""
    w = {name.removeprefix("bert."): x for name, x in load_file(folder / WEIGHTS).items()}
    pieces = (folder / "vocab.txt").read_text().split()
    ids = [pieces.index(piece) for piece in ["[CLS]", *text.split(), "[SEP]"]]

    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * w[f"{name}.LayerNorm.gamma"] + w[f"{name}.LayerNorm.beta"]

    tables = {"word": ids, "position": range(len(ids)), "token_type": 0}
    x = sum(w[f"embeddings.{name}_embeddings.weight"][rows] for name, rows in tables.items())
    x = norm(x, "embeddings")
    for at in ("encoder.layer.0", "encoder.layer.1"):
        q, k, v = (
            np.stack(np.hsplit(dense(x, f"{at}.attention.self.{name}"), 4))
            for name in ("query", "key", "value")
        )
        seen = np.hstack(softmax(q @ k.transpose(0, 2, 1) / 8**0.5, axis=-1) @ v)
        x = norm(x + dense(seen, f"{at}.attention.output.dense"), f"{at}.attention.output")
        inner = activation(dense(x, f"{at}.intermediate.dense"))
        x = norm(x + dense(inner, f"{at}.output.dense"), f"{at}.output")
    return x


def assert_encodes(model, vector_of, texts=TEXTS):
    expected = normalize([vector_of(text) for text in texts])
    np.testing.assert_allclose(SentenceEncoder(str(model))(texts), expected, atol=0.02)


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        (None, lambda x: x.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda x: x[0]),
        ({"pooling_mode_weightedmean_tokens": True}, lambda x: np.arange(1, len(x) + 1) @ x),
        (
            {"pooling_mode_mean_sqrt_len_tokens": True, "pooling_mode_max_tokens": True},
            lambda x: np.r_[x.max(0), x.sum(0) / len(x) ** 0.5],
        ),
        ({"pooling_mode": ["lasttoken", "mean"]}, lambda x: np.r_[x[-1], x.mean(0)]),
    ],
)
def test_the_pooling_is_honoured(folder, pooling, pool):
    write(folder, modules(pooling=pooling) if pooling else {})
    assert_encodes(folder, lambda text: pool(plain_pieces(folder, text)))


def test_the_activation_is_honoured(folder):
    write(folder, {"config.json": {"hidden_act": "relu"}})
    assert_encodes(folder, lambda text: plain_pieces(folder, text, lambda x: x.clip(0)).mean(0))


def test_a_hub_models_prompt_case_length_and_dense_module_are_honoured(hub, folder):
    dense = {"activation_function": "torch.nn.modules.activation.Tanh"}
    reading = {"sentence_bert_config.json": {"do_lower_case": True, "max_seq_length": 6}}
    write(folder, modules("Normalize", "Dense") | prompted("Chicken ") | reading)
    write(folder, {"3_Dense/config.json": dense})
    rng = np.random.default_rng(0)
    matrix, bias = rng.normal(size=(12, 32)), rng.normal(size=12)
    save_file({"linear.weight": matrix, "linear.bias": bias}, folder / "3_Dense" / WEIGHTS)

    def vector_of(text):
        mean = plain_pieces(folder, " ".join(["chicken", *text.lower().split()[:3]])).mean(0)
        return np.tanh(matrix @ mean / np.linalg.norm(mean) + bias)

    assert_encodes(NAME, vector_of, [text.title() for text in TEXTS])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"config.json": {"model_type": "mpnet"}}, "model_type mpnet"),
        ({"config.json": {"hidden_act": "silu"}}, "hidden_act silu"),
        ({"config.json": {"position_embedding_type": "relative_key"}}, "type relative_key"),
        ({"config.json": {"is_decoder": True}}, "is_decoder"),
        (modules("LSTM"), "Pooling, LSTM"),
        (modules(pooling={"pooling_mode": "median"}), "pooling median"),
        (modules(pooling={"include_prompt": False}) | prompted("query: "), "include_prompt"),
        (modules("Dense") | {"2_Dense/config.json": {"activation_function": "Mish"}}, "Mish"),
        (modules("Dense") | {"2_Dense/config.json": {"use_residual": True}}, "use_residual"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_any_weights_come(hub, folder, files, cause):
    write(folder, files)
    for model in (NAME, str(folder)):
        for load in (SentenceEncoder, Teacher) if "config.json" in files else (SentenceEncoder,):
            with pytest.raises(OndeviceError, match=f"{cause}.*Use a BERT"):
                load(model)
    assert all(name.endswith(".json") for name in hub.asked)


@pytest.mark.parametrize(
    ("fault", "cause"), [("silent", r"seconds\)"), ("stops", r"seconds\)"), ("busy", "Error 429")]
)
def test_a_stalled_hub_is_given_up_once_for_the_process(hub, fault, cause, caplog):
    hub.fault = fault
    with pytest.raises(OndeviceError, match=f"{cause}.*Check the name and the network"):
        SentenceEncoder(NAME, patient=False)
    assert not caplog.text
    hub.fault, hub.asked = None, []
    with pytest.raises(OndeviceError, match=cause):
        SentenceEncoder("maker/other", patient=False)
    assert not hub.asked
    SentenceEncoder("maker/other")
    assert SentenceEncoder(f"maker/other@{COMMIT}", patient=False).revision == COMMIT


@pytest.mark.slow
def test_a_slow_download_is_waited_for_even_by_those_who_wait_for_its_lock(hub, folder):
    padding = {"padding": np.zeros(1 << 19, np.float32)}
    save_file(load_file(folder / WEIGHTS) | padding, folder / WEIGHTS)
    hub.fault, loaded = "slow", []
    first = threading.Thread(target=lambda: loaded.append(SentenceEncoder(NAME, patient=False)))
    first.start()
    while first.is_alive() and hub.asked.count(WEIGHTS) < 2:
        time.sleep(0.01)
    SentenceEncoder(NAME, patient=False)
    first.join()
    assert loaded


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", WEIGHTS])
def test_a_cached_file_that_was_cut_short_is_fetched_again(hub, folder, name):
    vectors = SentenceEncoder(NAME)(TEXTS)
    (cached,) = Path(constants.HF_HUB_CACHE).glob(f"*/snapshots/*/{name}")
    cached.write_bytes(cached.read_bytes()[:-20])
    again = SentenceEncoder(f"{NAME}@{COMMIT}", patient=False)
    np.testing.assert_array_equal(again(TEXTS), vectors)
    assert cached.read_bytes() == (folder / name).read_bytes()


def test_a_file_that_the_hub_itself_has_cut_short_is_an_error(hub, folder):
    (folder / WEIGHTS).write_bytes(b"cut short")
    with pytest.raises(OndeviceError, match="cannot be read"):
        SentenceEncoder(NAME)


def test_a_mirror_may_lack_the_optional_files(hub, folder):
    hub.fault = "mirror"
    assert_encodes(NAME, lambda text: plain_pieces(folder, text).mean(0))


def test_a_pinned_teacher_needs_three_files_and_then_no_network(hub, monkeypatch):
    monkeypatch.setitem(encoder._REVISIONS, NAME, COMMIT)
    SentenceEncoder(NAME)
    assert {*hub.asked} == {"config.json", "tokenizer.json", WEIGHTS}
    hub.asked.clear()
    found = SentenceEncoder(NAME, patient=False)
    assert (found.name, found.revision, hub.asked) == (NAME, COMMIT, [])


def test_vectors_are_kept_only_where_the_caller_says(folder, tmp_path, monkeypatch):
    shared = tmp_path / "assets"
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(shared))
    for owner in ("ondevice", "other"):
        (shared / owner).mkdir(parents=True)
        np.save(shared / owner / "old.npy", np.ones(3))
    vectors = SentenceEncoder(str(folder))(TEXTS)
    np.testing.assert_array_equal(
        SentenceEncoder(str(folder), cache=tmp_path / "run")(TEXTS), vectors
    )
    assert sorted(path.parent.name for path in tmp_path.rglob("*.npy")) == ["other", "run"]
    resumed = SentenceEncoder(str(folder), cache=tmp_path / "run")
    monkeypatch.setattr(SentenceEncoder, "_encode", None)
    np.testing.assert_array_equal(resumed(TEXTS), vectors)
