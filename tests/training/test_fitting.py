import random
from types import SimpleNamespace

import keras
import numpy as np
import pytest

import ondevice
from ondevice.data.examples import Example
from ondevice.data.noise import misspell
from ondevice.data.noise.augmentation import Augmentation
from ondevice.data.reading import read_examples
from ondevice.data.store import ExampleStore
from ondevice.demonstration import INTENTS
from ondevice.export import verification
from ondevice.export.classifier_exporter import ClassifierExporter
from ondevice.projection import reference
from ondevice.projection.config import ProjectionSettings
from ondevice.training import fitting, plan
from ondevice.training.checkpoint import Checkpoint
from ondevice.training.lessons import Lessons
from ondevice.training.teaching import Teacher
from ondevice.training.validation import DevSet

QUICK = {"model": "sgnn", "width": 16, "epochs": 2, "ops": "custom", "progress": False}


@pytest.fixture
def held_back(monkeypatch):
    """Any set then holds back dev rows, as a large one does."""
    monkeypatch.setattr(plan, "_FEW_ROWS", 0)


@pytest.mark.parametrize("name", ["trained", "trained_conv", "trained_proseqo", "trained_sgnn"])
def test_a_model_learns_and_shrugs_off_typos(name, request):
    classifier, rng = ondevice.load(request.getfixturevalue(name).onnx), random.Random(1)
    right = [
        classifier.predict(misspell(text, 0.6, rng)).label == label
        for text, label in read_examples(INTENTS)
    ]
    assert np.mean(right) > 0.85


@pytest.mark.slow
def test_a_seed_gives_the_same_proseqo_file(tmp_path):
    """The tests of resumed runs show it for `conv`."""

    def file(name, seed):
        options = {**QUICK, "model": "proseqo", "seed": seed}
        return ondevice.train(INTENTS, tmp_path / name, **options).tflite.read_bytes()

    assert file("a", 1) == file("b", 1)


@pytest.mark.slow
def test_seeds_differ_and_typos_are_fresh_each_epoch(tmp_path, monkeypatch):
    seen = []

    def watched(*arguments):
        seen.append(misspell(*arguments))
        return seen[-1]

    monkeypatch.setattr(plan, "INNER_TYPOS", Augmentation(("drop",), watched))
    plain = [
        ondevice.train(INTENTS, tmp_path / f"{s}", augment=False, seed=s, **QUICK) for s in (0, 1)
    ]
    assert not seen
    assert ondevice.inspect(plain[0].onnx)["crc32"] != ondevice.inspect(plain[1].onnx)["crc32"]
    ondevice.train(INTENTS, tmp_path, **QUICK)
    assert len(set(seen)) > 300  # of 200 texts, twice


def test_one_example_a_class_is_enough(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nyes please,a\nno thanks,b\n")
    result = ondevice.train(tmp_path / "a.csv", tmp_path, **{**QUICK, "epochs": 100})
    assert result.dev_accuracy is None
    assert ondevice.load(result.onnx).predict("no thnks").label == "b"


@pytest.mark.slow
def test_an_interrupted_run_leaves_earlier_files_alone(tmp_path, monkeypatch):
    ondevice.train(INTENTS, tmp_path, **QUICK)
    before = {path: path.read_bytes() for path in tmp_path.glob("model.*")}
    write = ClassifierExporter.write

    def interrupted(self, path, *options):
        write(self, path, *options)
        if path.suffix == ".onnx":
            raise KeyboardInterrupt

    monkeypatch.setattr(ClassifierExporter, "write", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ondevice.train(INTENTS, tmp_path, seed=1, **QUICK)
    assert {path: path.read_bytes() for path in tmp_path.glob("model.*")} == before


@pytest.mark.slow
@pytest.mark.parametrize(("epochs", "stop"), [(4, 2), (8, 6), (8, 7)])
@pytest.mark.usefixtures("held_back")
def test_ctrl_c_keeps_the_best_model_and_the_next_run_goes_on(epochs, stop, tmp_path, monkeypatch):
    """The last of four epochs is a closing one, and so are the last two of eight."""
    options = {**QUICK, "model": "conv", "epochs": epochs}
    unbroken = ondevice.train(INTENTS, tmp_path / "unbroken", **options)
    batches, begun = fitting.Fitting._batches, []

    def interrupted(self, rows):
        begun.append(self.epoch)
        for batch in batches(self, rows):
            yield batch
            if begun == [*range(stop + 1)]:
                raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fitting.Fitting, "_batches", interrupted)
    out = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        ondevice.train(INTENTS, out, **options)
    assert ondevice.load(out / "interrupted" / "model.onnx").labels == unbroken.labels
    assert not (out / "model.onnx").exists()

    resumed = ondevice.train(INTENTS, out, **options)
    assert begun == [*range(stop + 1), *range(stop, epochs)]
    assert resumed.tflite.read_bytes() == unbroken.tflite.read_bytes()
    assert not list(out.glob("checkpoint*"))


@pytest.mark.slow
@pytest.mark.usefixtures("held_back")
def test_rows_held_back_are_learned_in_the_end_but_do_not_flatter_the_dev_figure(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(fitting, "micro_f1", lambda *_: 0.5)  # so that luck cannot stop it early
    rng = random.Random(0)  # Only memory can tell these rows' labels.
    rows = [("".join(rng.choices("abcdefghijklm", k=9)), label) for label in "abcd" * 50]
    result = ondevice.train(rows, tmp_path, augment=False, epochs=50, width=32, progress=False)
    with ExampleStore(Example(*row) for row in rows) as store:
        held_back = [rows[i] for i in store.split(seed=0)[1]]
    model = ondevice.load(result.onnx)
    assert np.mean([model.predict(text).label == label for text, label in held_back]) >= 0.75
    assert result.dev_accuracy < 0.6
    assert max(model.predict(text).score for text, _ in rows) < 0.7


@pytest.mark.usefixtures("held_back")
@pytest.mark.slow
def test_a_dev_file_is_never_learned_and_an_overfitted_run_has_no_closing_epochs(
    monkeypatch, tmp_path
):
    batches, read = fitting.Fitting._batches, []

    def watched(self, rows):
        read.append(len(rows))
        return batches(self, rows)

    monkeypatch.setattr(fitting.Fitting, "_batches", watched)
    examples, options = list(read_examples(INTENTS)), {**QUICK, "epochs": 5}
    ondevice.train(examples[::2], tmp_path, dev=examples[1::2], **options)
    assert read == [100] * 5
    accuracies = iter([0.5, 0.9, 0.9, 0.1])
    monkeypatch.setattr(fitting, "micro_f1", lambda *_: next(accuracies))
    assert ondevice.train(examples, tmp_path, **options).epochs == 4
    assert max(read) < len(examples)


def test_training_sees_only_the_words_that_the_model_reads(plan_for):
    rows = [(" ".join(map(str, range(600))), label) for label in "ab"]
    for most in (16, 256):
        found = plan_for(rows, max_words=most, augment=False, teacher="none", epochs=1)
        step = SimpleNamespace(network=SimpleNamespace(get_weights=list), hint_width=0)
        lessons = Lessons(found, Teacher(found))
        run = fitting.Fitting(step, found, lessons, [], DevSet(found.task))
        seen = [text for _, batch in run._batches(np.zeros(99, int)) for text in batch.texts]
        assert set(map(int, " ".join(seen).split())) == set(range(most))


@pytest.mark.parametrize("shape", [(70, 12), (12, 70), (9, 9)])
def test_muon_on_the_gram_matrix_is_muon(shape):
    matrix = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    found, plain = (
        kind(name="muon").zeropower_via_newtonschulz5(keras.ops.array(matrix), 4).numpy()
        for kind in (fitting._Muon, keras.optimizers.Muon)
    )
    assert found == pytest.approx(plain, abs=1e-3)


def test_one_long_text_cannot_pad_a_batch_past_its_limit():
    for text in ("今天" * 600, "a, " * 900, "word " * 256):
        start = fitting._within(text, 256)
        assert text.startswith(start)
        assert 190 <= len(reference.words(start.encode(), ProjectionSettings())) <= 256
    assert start == text


def test_a_damaged_or_foreign_checkpoint_is_not_used(tmp_path):
    checkpoint, arrays = Checkpoint(tmp_path / "a.npz"), [np.ones((2, 3))]
    checkpoint.save({"epoch": 1}, arrays)
    assert checkpoint.load(like=arrays)[0] == {"epoch": 1}
    assert checkpoint.load(like=[np.ones((3, 2))]) is None
    whole = checkpoint.path.read_bytes()
    for length in range(0, len(whole), 37):
        checkpoint.path.write_bytes(whole[:length])
        assert checkpoint.load(like=arrays) is None


@pytest.mark.slow
def test_a_failed_export_keeps_the_trained_model(tmp_path, monkeypatch):
    monkeypatch.setitem(verification._MOST_MOVED, "int8", 0)
    with pytest.raises(ondevice.OndeviceError, match=r"The trained model is in .*unexported"):
        ondevice.train(INTENTS, tmp_path, **QUICK)
    assert [path.name for path in tmp_path.glob("*.*")] == ["unexported.keras"]


def test_thinned_dev_rows_keep_classes_that_come_in_turn(monkeypatch, task_for):
    monkeypatch.setattr("ondevice.training.validation._MOST_SCORES", 400)
    rows = [Example(f"{i:03}", "abcd"[i % 4]) for i in range(400)]
    dev = DevSet(task_for(rows, dev=rows, augment=False))
    assert dev.rows == 100
    assert dev.truths.sum(axis=0).min() > 15
