"""The teacher's code on a tiny encoder in a folder. test_answers.py runs the real one."""

import logging
import re
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import normalize
from training_fixtures import ROWS, TOPICS

import ondevice
from ondevice import OndeviceError
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.projection.spec import Folding
from ondevice.training.teacher import encoder, head
from ondevice.training.teacher.head import Head
from ondevice.training.teacher.letters import Letters
from ondevice.training.teacher.vocabulary import whole_words, words_like
from ondevice.training.teaching import Teacher
from ondevice.training.trainer import Trainer

QUICK = {"width": 24, "bits": 280, "ops": "custom", "progress": False}


def test_a_head_leaves_each_row_out_as_refitting_would():
    rng = np.random.default_rng(0)
    classes = np.arange(60) % 4
    vectors = normalize(rng.normal(size=(4, 16))[classes] + rng.normal(size=(60, 16)))
    truths = np.eye(4, dtype=bool)[classes]
    plain = KernelRidge(alpha=head._RIDGE, kernel="rbf", gamma=head._GAMMA)
    for row, found in enumerate(Head(vectors, truths, multi_label=True).left_out):
        plain.fit(np.delete(vectors, row, 0), np.delete(truths, row, 0).astype(float))
        assert found == pytest.approx(plain.predict(vectors[[row]])[0], abs=5e-3)


def test_a_head_of_many_rows_has_few_centres_and_learns_from_all(monkeypatch):
    rng = np.random.default_rng(0)
    classes = np.arange(2000) % 10
    vectors = normalize(rng.normal(size=(10, 64))[classes] + 3 * rng.normal(size=(2000, 64)))
    truths = np.eye(10, dtype=bool)[classes]

    def accuracy(rows):
        found = Head(vectors[:rows], truths[:rows], multi_label=False)
        return np.mean(found(vectors[1000:]).argmax(axis=1) == classes[1000:]), found

    exact, few = accuracy(1000)[0], accuracy(100)[0]
    monkeypatch.setattr(head, "_CENTRES", 100)
    approximate, found = accuracy(1000)
    assert approximate > exact - 0.04 > few
    assert found.is_right().mean() == pytest.approx(approximate, abs=0.06)


def test_the_words_of_the_rows_language_are_found_among_an_encoders_pieces():
    pieces = ["▁que", "ing", "▁Schlüssel", "的", "▁mañana", "▁schön", "▁мир", "天气", "่ง", "▁42"]
    words = whole_words({piece: i for i, piece in enumerate(pieces)})
    assert words == ["que", "schlüssel", "的", "mañana", "schön", "мир", "天气"]
    assert words_like(["schüssel", "schon", "tür"], words, 2) == ["schlüssel", "schön"]
    assert words_like(["今天"], words, 5) == ["的", "天气"]


def test_training_names_the_row_that_the_others_speak_against(tiny_encoder, tmp_path, caplog):
    caplog.set_level(logging.INFO, "ondevice")
    rows = [*ROWS[:4], Example("i like the soup", "music"), *ROWS[4:]]
    (data := tmp_path / "rows.tsv").write_text("text\tlabel\n" + "\n".join(map("\t".join, rows)))
    logs = [*(f"zork {i}" for i in range(97)), "rain", "jazz", "bread"]
    options = {"teacher": tiny_encoder, "epochs": 1, "dev": ROWS, "unlabelled": logs}
    ondevice.train(data, tmp_path, **options, **QUICK)
    assert f"of 1 row. Check them:\n  {data}, line 6: 'music', but like 'food'" in caplog.text
    assert re.search(r"Left out (9\d|100) of 100 unlabelled texts", caplog.text)


def test_a_head_learns_from_unlabelled_texts_and_keeps_far_ones_far():
    rng = np.random.default_rng(0)
    classes = np.arange(3000) % 10
    centres = rng.normal(size=(11, 64))
    vectors = normalize(centres[classes] + 1.5 * rng.normal(size=(3000, 64))).astype(np.float32)
    far = normalize(centres[10] + 0.1 * rng.normal(size=(500, 64))).astype(np.float32)
    found = Head(vectors[:50], np.eye(10, dtype=bool)[classes[:50]], multi_label=False)

    def accuracy():
        return np.mean(found(vectors[2000:]).argmax(axis=1) == classes[2000:])

    before = accuracy()
    found.self_train(np.vstack([vectors[50:2000], far]))
    assert 1 - accuracy() < (1 - before) / 3
    assert found.scopes(found(far)).mean() < 0.5 < found.scopes(found(vectors[2000:])).mean()


def test_letters_put_a_misspelling_near_its_text_and_unknown_words_far_from_all():
    texts = ["lock the door", "play some jazz", "what is the time"]
    letters = Letters(texts, Folding.STYLES)
    near, far = letters(["lokc the doors", "quixotic zebra"]) @ letters(texts).T
    assert near[0] > 0.25 > max(near[1:])
    assert abs(far).max() < 0.12


def test_nearness_does_not_depend_on_how_far_the_encoder_spreads_its_vectors(
    tiny_encoder, plan_for, tmp_path
):
    """A large bias in the last layer makes all cosines over 0.9, as those of E5 nearly are."""
    narrow = shutil.copytree(tiny_encoder, tmp_path / "narrow")
    tensors = load_file(narrow / "model.safetensors")
    last = max(name for name in tensors if name.endswith(".output.LayerNorm.beta"))
    save_file({**tensors, last: tensors[last] + 4}, narrow / "model.safetensors")
    for folder in (tiny_encoder, narrow):
        teacher = Teacher(plan_for(ROWS, teacher=folder))
        texts = ["the drizzle", "i like concerto", "who won", "how old are you"]
        scopes = teacher.head.scopes(teacher.head(teacher.read(texts)))
        assert scopes[:2].min() > 0.1 > 10 * scopes[2:].max()
    assert (teacher.encoder(texts) @ teacher.encoder(["rain"]).T).min() > 0.85


@pytest.mark.slow
def test_the_model_learns_words_that_only_the_teacher_knew(tiny_encoder, tmp_path):
    logs = [f"{start} {words[-1]}" for words in TOPICS.values() for start in ("the", "i like", "")]
    options = {"teacher": tiny_encoder, "unlabelled": logs, "epochs": 100, "dev": ROWS}
    result = ondevice.train(ROWS, tmp_path, **options, **QUICK)
    model = ondevice.load(result.onnx)
    assert [model.predict(words[-1]).label for words in TOPICS.values()] == list(TOPICS)
    revision = encoder.SentenceEncoder(str(tiny_encoder)).revision
    teacher = ondevice.inspect(result.onnx)["training"]["teacher"]
    assert teacher == {"name": "tiny-encoder", "revision": revision}


def test_the_vectors_of_the_texts_come_and_go_with_the_checkpoint(
    tiny_encoder, tmp_path, monkeypatch
):
    def killed(*_):
        raise KeyboardInterrupt

    options = {"teacher": tiny_encoder, "epochs": 1, "dev": ROWS, **QUICK}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Trainer, "fit", killed)
        ondevice.train(ROWS, tmp_path, **options)
    assert list(tmp_path.glob("checkpoint-*/vectors/*.npy"))
    ondevice.train(ROWS, tmp_path, **options)
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["model"] * 3


def test_only_a_name_that_fits_its_rows_is_learned(tiny_encoder, plan_for):
    names = {"weather": "drizzle", "music": "concerto", "food": "storm"}
    rows = [Example(text, names[label]) for text, label in ROWS]
    teacher = Teacher(plan_for(rows, teacher=tiny_encoder))
    assert {text for text, _ in teacher.names} == {"drizzle", "concerto"}


def test_the_teacher_sees_negation_only_where_it_does_not_mislead(tiny_encoder, plan_for):
    orders = [Example(f"play {text}", label) for text, label in ROWS]
    refused = [Example(f"do not {text}", "refusal") for text, _ in orders[::2]]
    assert Teacher(plan_for([*orders, *refused], teacher=tiny_encoder)).sees_negation
    rows = list(read_examples(INTENTS))
    rows[::7] = [Example(f"{text} or not", label) for text, label in rows[::7]]
    assert not Teacher(plan_for(rows, teacher="none")).sees_negation


def test_auto_has_a_teacher_whatever_the_epochs(tiny_encoder, plan_for, monkeypatch):
    monkeypatch.setattr(encoder, "ENGLISH", str(tiny_encoder))
    assert Teacher(plan_for(ROWS)).encoder
    assert Teacher(plan_for(ROWS, epochs=3)).encoder
    assert not Teacher(plan_for(ROWS, teacher="none")).encoder


def test_only_auto_may_do_without_its_teacher(plan_for, tiny_encoder, caplog, tmp_path):
    caplog.set_level(logging.INFO, "ondevice")
    ondevice.train(ROWS, tmp_path / "out", unlabelled=["fog"], epochs=1, dev=ROWS, **QUICK)
    assert "had no teacher" in (last := caplog.messages[-1])
    assert "did not use the unlabelled texts" in last
    assert "could not be downloaded" in last
    assert "give a folder" in last
    broken = shutil.copytree(tiny_encoder, tmp_path / "broken")
    (broken / "model.safetensors").write_bytes(b"cut short")
    refusals = {
        "no such name": "not be downloaded",
        tmp_path: "no config",
        broken: "cannot be read",
    }
    for teacher, message in refusals.items():
        with pytest.raises(OndeviceError, match=message):
            Teacher(plan_for(ROWS, teacher=teacher))
    with pytest.raises(OndeviceError, match="Only a teacher"):
        ondevice.train(ROWS, tmp_path, teacher="none", unlabelled=["fog"])
