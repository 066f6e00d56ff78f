"""The teacher's code on a tiny encoder in a folder. tests/test_cli.py's demo runs the real one."""

import json
import logging
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import normalize

import ondevice
from ondevice import OndeviceError
from ondevice.data.examples import Example
from ondevice.data.store import ExampleStore
from ondevice.models.networks import Labels, build_classifier
from ondevice.training.fitting import Fitting, Step
from ondevice.training.invention import english_words
from ondevice.training.recipes import recipe_for
from ondevice.training.settings import TrainingSettings
from ondevice.training.sizing import choose_architecture
from ondevice.training.supplement import Supplement, telling_words
from ondevice.training.task import Task
from ondevice.training.teacher import encoder as sentence_encoder
from ondevice.training.teacher import head
from ondevice.training.teacher.encoder import SentenceEncoder
from ondevice.training.teacher.head import Head
from ondevice.training.validation import DevSet

TOPICS = {
    "weather": ["rain", "snow", "wind", "storm", "fog", "frost", "drizzle"],
    "music": ["song", "jazz", "piano", "album", "guitar", "band", "concerto"],
    "food": ["bread", "soup", "pizza", "rice", "cheese", "salad", "dumpling"],
}
# No row has a topic's last word.
ROWS = [
    Example(f"{start} {word}", label)
    for label, words in TOPICS.items()
    for word in words[:-1]
    for start in ("the", "i like")
]


@pytest.fixture(scope="module")
def encoder(tiny_bert, tmp_path_factory):
    """Its layers are nearly idle, and the words of one topic are alike."""
    folder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp("teacher") / "tiny-encoder")
    tensors = load_file(folder / "model.safetensors")
    tensors = {
        name.removeprefix("bert."): x / 20 + ("gamma" in name) for name, x in tensors.items()
    }
    words = [word for topic in TOPICS.values() for word in topic]
    pieces = ["[UNK]", "[CLS]", "[SEP]", "the", "i", "like", *words]
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(4, 32)).repeat([6, 7, 7, 7], axis=0)
    table = centres + 0.2 * rng.normal(size=centres.shape)
    tensors["embeddings.word_embeddings.weight"] = table
    save_file({k: x.astype(np.float32) for k, x in tensors.items()}, folder / "model.safetensors")
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "vocab": vocabulary,
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def task():
    with ExampleStore(ROWS) as store:
        yield Task(store, store.rows(), [])


def test_a_head_leaves_each_row_out_as_refitting_would():
    rng = np.random.default_rng(0)
    classes = np.arange(60) % 4
    vectors = normalize(rng.normal(size=(4, 16))[classes] + rng.normal(size=(60, 16)))
    truths = np.eye(4, dtype=bool)[classes]
    plain = KernelRidge(alpha=head._RIDGE, kernel="rbf", gamma=head._GAMMA / 2)
    for row, found in enumerate(Head(vectors, truths, multi_label=True).left_out):
        plain.fit(np.delete(vectors, row, 0), np.delete(truths, row, 0).astype(float))
        assert found == pytest.approx(plain.predict(vectors[[row]])[0].clip(0, 1), abs=1e-4)


def test_a_head_doubts_the_wrong_labels_and_no_others():
    rng = np.random.default_rng(0)
    classes = np.arange(200) % 10
    vectors = normalize(rng.normal(size=(10, 32))[classes] + 0.5 * rng.normal(size=(200, 32)))
    classes[:6] += 1
    found = Head(vectors, np.eye(10, dtype=bool)[classes], multi_label=False).is_doubtful()
    assert np.flatnonzero(found).tolist() == [*range(6)]


def test_a_head_learns_from_unlabelled_texts_and_keeps_far_ones_far():
    rng = np.random.default_rng(0)
    classes = np.arange(3000) % 10
    centres = rng.normal(size=(11, 64))
    vectors = normalize(centres[classes] + 2 * rng.normal(size=(3000, 64))).astype(np.float32)
    far = normalize(centres[10] + 0.1 * rng.normal(size=(500, 64))).astype(np.float32)
    found = Head(vectors[:50], np.eye(10, dtype=bool)[classes[:50]], multi_label=False)

    def accuracy():
        return np.mean(found(vectors[2000:]).argmax(axis=1) == classes[2000:])

    before, nearness = accuracy(), found.nearness(far)
    found.self_train(np.vstack([vectors[50:2000], far]))
    assert accuracy() > before + 0.05
    np.testing.assert_array_equal(found.nearness(far), nearness)


def test_vectors_keep_their_order_and_come_from_the_cache_the_second_time(encoder, monkeypatch):
    texts = ["i like the rain", "jazz", "the soup", "rain " * 500, "", "the jazz"]
    encode = SentenceEncoder(str(encoder))
    vectors = encode(texts)
    np.testing.assert_allclose(vectors, [encode([text])[0] for text in texts], atol=0.01)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-3)
    monkeypatch.setattr(SentenceEncoder, "_encode", None)
    np.testing.assert_array_equal(encode(texts), vectors)


def test_the_model_learns_words_that_only_the_teacher_knew(encoder, tmp_path):
    logs = [f"{start} {words[-1]}" for words in TOPICS.values() for start in ("the", "i like", "")]
    options = {
        "epochs": 100,
        "dev": ROWS,
        "width": 24,
        "bits": 280,
        "ops": "custom",
        "progress": False,
    }
    result = ondevice.train(ROWS, tmp_path, teacher=encoder, unlabelled=logs, **options)
    model = ondevice.load(result.onnx)
    assert [model.predict(words[-1]).label for words in TOPICS.values()] == list(TOPICS)
    teacher = ondevice.inspect(result.onnx)["training"]["teacher"]
    assert teacher == {"name": "tiny-encoder", "revision": SentenceEncoder(str(encoder)).revision}


def test_a_fold_learns_nothing_from_its_held_out_rows(encoder, task):
    supplement = Supplement(task, TrainingSettings(teacher=encoder), unlabelled=["The rain", "fog"])
    held = np.flatnonzero([label == "music" for _, label in ROWS])
    whole, fold = supplement.pools([]), supplement.pools([], without=held)
    music = task.classes["music"]
    assert max(pool.targets[:, music].max() for pool in whole) > 0.9
    assert max(pool.targets[:, music].max() for pool in fold) < 0.4
    assert "i like jazz" in whole[0].texts
    assert len(fold[0].texts) < 2 / 3 * len(whole[0].texts)
    assert fold[-1].texts == ["fog"]


def test_a_taught_model_learns_to_predict_the_teachers_vectors(encoder, task):
    settings = TrainingSettings(teacher=encoder, epochs=40, width=24, bits=280)
    supplement = Supplement(task, settings)
    pools, recipe = supplement.pools([]), recipe_for(settings, task)
    labels = Labels(list(task.classes), name="labels")
    model = build_classifier(choose_architecture(settings, task, labels, table=False), labels)
    step = Step(model, task, recipe, supplement.hint_width)

    def cosine():
        said = step.network(np.array(pools[0].texts, object))["hints"]
        return (normalize(said) * pools[0].hints).sum(axis=1).mean()

    assert abs(cosine()) < 0.3
    Fitting(step, task, DevSet(task, True, 100), recipe, settings, pools).run(None, progress=False)
    assert cosine() > 0.7
    assert "hints" not in [layer.name for layer in model.layers]


def test_the_teacher_is_not_asked_about_gibberish(encoder, task):
    pools = Supplement(task, TrainingSettings(teacher=encoder)).pools([])
    known = {*english_words(), *" ".join(text for text, _ in ROWS).split()}
    for pool in pools:
        if not known.issuperset(" ".join(pool.texts).split()):
            assert pool.targets == pytest.approx(task.no_class)
    assert any("" in pool.texts for pool in pools)


def test_a_class_that_every_word_seems_to_mean_gets_only_twice_its_share():
    targets = np.full((5000, 10), 0.001, np.float32)
    targets[:, 0] = 0.99
    targets[:9] = np.eye(10)[1:]
    tops = targets[telling_words(targets)].argmax(axis=1)
    assert np.bincount(tops).tolist() == [160, *[1] * 9]


def test_only_a_name_that_fits_its_rows_is_learned(encoder):
    names = {"weather": "drizzle", "music": "concerto", "food": "storm"}
    with ExampleStore([Example(text, names[label]) for text, label in ROWS]) as store:
        supplement = Supplement(Task(store, store.rows(), []), TrainingSettings(teacher=encoder))
    assert {text for text, _ in supplement.teacher.names} == {"drizzle", "concerto"}


def test_auto_uses_a_teacher_only_where_it_knows_better(encoder, task, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "ondevice")
    monkeypatch.setattr(sentence_encoder, "ENGLISH", str(encoder))
    assert Supplement(task, TrainingSettings()).teacher
    assert not Supplement(task, TrainingSettings(epochs=3)).teacher
    assert not Supplement(task, TrainingSettings(teacher="none")).teacher
    foreign = [Example(f"{word} {i}", word) for word in ("погода", "музыка") for i in range(20)]
    with ExampleStore(foreign) as store:
        other = replace(task, store=store, rows=store.rows())
        assert Supplement(other, TrainingSettings()).record["teacher"] is None
        assert "multilingual" in caplog.text
        assert Supplement(other, TrainingSettings(teacher=encoder)).teacher


def test_only_auto_may_do_without_its_teacher(task, encoder, caplog, tmp_path):
    assert Supplement(task, TrainingSettings(), unlabelled=["fog"]).teacher is None
    assert "could not be had" in caplog.text
    assert "they are not used" in caplog.text
    broken = shutil.copytree(encoder, tmp_path / "broken")
    (broken / "model.safetensors").write_bytes(b"cut short")
    refusals = {
        "no such name": "not be downloaded",
        tmp_path: "no config",
        broken: "cannot be read",
    }
    for teacher, message in refusals.items():
        with pytest.raises(OndeviceError, match=message):
            Supplement(task, TrainingSettings(teacher=teacher))
    with pytest.raises(OndeviceError, match="Only a teacher"):
        ondevice.train(ROWS, tmp_path, teacher="none", unlabelled=["fog"])
