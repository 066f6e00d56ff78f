import json
import math
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from ondevice import OndeviceError
from ondevice.distillation.teacher_targets import predict_masks
from ondevice.red import MaskedLM
from ondevice.red.bert import Teacher


def plain_bert(folder, ids):
    """The forward pass as the BERT paper gives it."""
    w = load_file(folder / "model.safetensors")

    def dense(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)
        return x * w[f"{name}.LayerNorm.gamma"] + w[f"{name}.LayerNorm.beta"]

    def gelu(x):
        return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2

    def softmax(x):
        return np.exp(x) / np.exp(x).sum(-1, keepdims=True)

    words, places, types = (
        w[f"bert.embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    x = norm(words[ids] + places[: len(ids)] + types[0], "bert.embeddings")
    for at in ("bert.encoder.layer.0", "bert.encoder.layer.1"):
        q, k, v = (
            dense(x, f"{at}.attention.self.{name}").reshape(-1, 4, 8).transpose(1, 0, 2)
            for name in ("query", "key", "value")
        )
        seen = np.hstack(softmax(q @ k.transpose(0, 2, 1) / math.sqrt(8)) @ v)
        x = norm(x + dense(seen, f"{at}.attention.output.dense"), f"{at}.attention.output")
        inner = gelu(dense(x, f"{at}.intermediate.dense"))
        x = norm(x + dense(inner, f"{at}.output.dense"), f"{at}.output")
    x = norm(gelu(dense(x, "cls.predictions.transform.dense")), "cls.predictions.transform")
    return np.log(softmax(x @ words.T + w["cls.predictions.bias"]))


@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-4), (True, 0.25)])
def test_the_graph_is_bert(tiny_bert, int8, tolerance):
    sentences = [[10, 4, 12, 4], [4, 20], [4, 11, 13, 15]]
    answers = dict(Teacher(tiny_bert, int8=int8).fill(sentences))
    for index, sentence in enumerate(sentences):
        ids = np.array([2, *sentence, 3])
        assert answers[index] == pytest.approx(plain_bert(tiny_bert, ids)[ids == 4], abs=tolerance)


def test_words_of_several_pieces_get_as_many_masks(tiny_bert):
    ids = {piece: i for i, piece in enumerate((tiny_bert / "vocab.txt").read_text().split())}
    bert = MaskedLM(tiny_bert, int8=False, unknown=-20)
    scores = bert(["The", "coks", "."], {1: ["cook", "cooks", None]})[1]
    one, two = (plain_bert(tiny_bert, [2, ids["the"], *[4] * n, ids["."], 3]) for n in (1, 2))
    expected = [one[2, ids["cook"]], two[2, ids["cook"]] + two[3, ids["##s"]], -20]
    assert scores == pytest.approx(expected, abs=1e-4)
    assert np.isfinite(bert(["bread"] * 500, {250: ["cook"]})[250]).all()  # longer than the model


def test_labels_are_cached_and_survive_a_kill(tiny_bert, sentences, tmp_path, monkeypatch):
    monkeypatch.setattr("ondevice.distillation.teacher_targets._SHARD_SENTENCES", 20)
    teacher, lines = Teacher(tiny_bert, int8=False), sentences[:60]
    whole = predict_masks(teacher, lines, 10_000, tmp_path / "whole")
    fill, asked = teacher.fill, []

    def killed_in_the_third_shard(questions):
        asked.append(len(questions))
        if len(asked) == 3:
            raise KeyboardInterrupt
        return fill(questions)

    monkeypatch.setattr(teacher, "fill", killed_in_the_third_shard)
    with pytest.raises(KeyboardInterrupt):
        predict_masks(teacher, lines, 10_000, tmp_path / "cut")
    resumed = predict_masks(teacher, lines, 10_000, tmp_path / "cut")
    assert asked == [20] * 4
    assert resumed.sentences == whole.sentences
    assert np.array_equal(resumed.log_probabilities, whole.log_probabilities)

    next((tmp_path / "cut").glob("*/*.npz")).write_bytes(b"damaged")
    assert predict_masks(teacher, lines, 10_000, tmp_path / "cut").sentences == whole.sentences
    assert asked == [20] * 5


def test_the_cache_holds_none_of_the_text(tiny_bert, tmp_path):
    line = "Kowalczyk bought fresh bread"
    assert line in predict_masks(Teacher(tiny_bert), [line], 10, tmp_path).sentences
    (shard,) = tmp_path.glob("*/*.npz")
    for encoding in ("utf-8", "utf-16-le", "utf-32-le"):
        assert "Kowalczyk".encode(encoding) not in shard.read_bytes()


@pytest.mark.parametrize(
    ("config", "known"),
    [
        (None, ["bread", "Bread", "bréad"]),
        ({"do_lower_case": False}, ["bread"]),
        ({"do_lower_case": True, "strip_accents": False}, ["bread", "Bread"]),
        ({"do_lower_case": False, "strip_accents": True}, ["bread", "bréad"]),
    ],
)
def test_text_is_cut_as_the_tokenizer_config_says(tiny_bert, tmp_path, config, known):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    if config:
        (folder / "tokenizer_config.json").write_text(json.dumps(config))
    teacher = Teacher(folder)
    for word in ("bread", "Bread", "bréad"):
        assert teacher.pieces([word]) == [(teacher.ids["bread" if word in known else "[UNK]"],)]
    assert (teacher.fingerprint == Teacher(tiny_bert).fingerprint) == (config is None)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("tokenizer_config.json", "[", "cannot be read"),
        ("tokenizer_config.json", '{"do_lower_case": "no"}', "damaged"),
        ("vocab.txt", None, "has no vocab.txt"),
        ("config.json", '{"model_type": "gpt2"}', "Use a BERT"),
        ("config.json", "{", "cannot be read"),
        ("model.safetensors", "cut short", "cannot be read"),
    ],
)
def test_a_bad_teacher_folder(tiny_bert, tmp_path, name, content, message):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    (folder / name).unlink(missing_ok=True)
    if content:
        (folder / name).write_text(content)
    with pytest.raises(OndeviceError, match=message):
        Teacher(folder)
