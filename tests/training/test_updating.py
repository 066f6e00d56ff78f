"""`train --from`, without a teacher. The benchmark of updates runs the real one."""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
from released_files import RELEASES, unpack

import ondevice
from ondevice import OndeviceError
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.models.networks import Labels
from ondevice.training.settings import TrainingSettings
from ondevice.training.start import Start
from ondevice.training.updating import describe_changes, prepare_update

ROWS = list(read_examples(INTENTS))
TEST = list(read_examples(Path(__file__).parents[1] / "evaluation" / "demo_test.csv"))
TAXI = [
    Example(f"{a} {b}", "taxi") for a in ("call", "get me", "book") for b in ("a cab", "a taxi")
]


def prepared(start, task):
    labels = Labels(list(task.classes), multi_label=task.multi_label, name="labels")
    return prepare_update(Start(start), task, labels)


@pytest.mark.slow
def test_new_rows_and_a_new_class_are_learned_and_other_answers_stay(cli, trained, tmp_path):
    old = ondevice.load(trained.onnx)
    added = [*TAXI, Example("zork the frobnitz", "lights"), Example(ROWS[0].text, "music")]
    assert not any(old.predict(text).label == x and old.predict(text).sure for text, x in added)
    (more := tmp_path / "more.tsv").write_text("text\tlabel\n" + "\n".join(map("\t".join, added)))
    out = shutil.copytree(trained.keras.parent, tmp_path / "out")
    off_topic = next(text for text, _ in TEST if old.predict(text).sure) + " in the film"
    assert old.predict(off_topic).sure
    more.write_text(f"{more.read_text()}\n{off_topic}\t(fallback)")
    done = cli("train", INTENTS, more, "--from", out / "model.keras", "--out", out)
    assert "with 8 rows to learn. New classes: 'taxi'." in done.stderr
    new = ondevice.load(out / "model.onnx")
    assert [(p.label, p.sure) for p in new.predict_batch([*dict(added)])] == [
        (label, True) for _, label in added
    ]
    assert not new.predict(off_topic).sure
    right = [text for text, label in TEST if old.predict(text).label == label]
    assert np.mean([old.predict(x).label == new.predict(x).label for x in right]) > 0.9
    assert b"for_updates" not in (out / "model.onnx").read_bytes()


@pytest.mark.parametrize("fixture", ["trained", "trained_conv"])
def test_a_renamed_class_keeps_its_scores_and_has_nothing_to_learn(fixture, task_for, request):
    result = request.getfixturevalue(fixture)
    task = task_for([Example(text, label.replace("alarm", "waking")) for text, label in ROWS])
    update, texts = prepared(result.keras, task), [text for text, _ in TEST]
    assert "0 rows to learn. Renamed or merged: 'alarm' to 'waking'." in describe_changes(
        update, task
    )
    before = ondevice.load_keras(result.keras)(np.array(texts, object)).numpy()
    assert update.score(texts)[:, update.successors] == pytest.approx(before, abs=1e-5)


def test_what_a_class_that_is_gone_had_is_off_topic(trained, task_for):
    task = task_for([row for row in ROWS if row.label != "music"])
    update = prepared(trained.keras, task)
    assert "Gone: 'music'." in describe_changes(update, task)
    _, scopes = update.start.answers(["play a song", "set an alarm"], update.successors, 7)
    assert scopes[0] < 0.2 < 0.8 < scopes[1]


@pytest.mark.parametrize("name", ["conv", "sparse", "multi", "proseqo", "sgnn", "hardened"])
def test_a_file_of_an_earlier_release_is_carried_over_whole(name, task_for, tmp_path):
    start = Start(unpack(tmp_path, RELEASES[1]) / f"{name}.keras")
    settings = start.kept_settings(TrainingSettings())
    assert (settings.multi_label, settings.harden) == (name == "multi", name == "hardened")
    task, labels = task_for(ROWS), Labels(start.labels.labels, multi_label=name == "multi")
    model = start.carried_over(start.architecture_for(task), labels, np.arange(8))
    texts = np.array([text for text, _ in TEST], object)
    before = ondevice.load_keras(start.path)(texts).numpy()
    assert model(texts).numpy() == pytest.approx(before, abs=1e-4)
    assert labels.threshold == pytest.approx(start.labels.threshold)


@pytest.mark.slow
def test_a_label_that_always_came_with_another_is_renamed_and_its_weight_follows(
    task_for, tmp_path
):
    def rows(name):
        return [(text, ["music", name] if x == "music" else [x]) for text, x in ROWS[::2]]

    options = {"multi_label": True, "width": 16, "bits": 160, "dev": rows("fun"), "epochs": 30}
    ondevice.train(rows("fun"), tmp_path, class_weights={"fun": 2}, negatives=False, **options)
    start = Start(tmp_path)
    settings = vars(start.kept_settings(TrainingSettings()))
    renamed = start.with_weights_renamed(task_for(rows("joy"), **settings))
    assert renamed.settings.class_weights == {"joy": 2}
    without = task_for([(text, [x]) for text, x in ROWS[::2]], **settings)
    assert start.with_weights_renamed(without).settings.class_weights is None
    assert start.successors(without)[start.labels.labels.index("fun")] == -1


def test_settings_are_kept_or_their_loss_is_told(tmp_path, caplog):
    (wordings := tmp_path / "own.toml").write_text('greetings = ["moin"]')
    options = {"width": 8, "bits": 32, "quantize": "int4", "ops": "custom", "noise": ["keyboard"]}
    first = ondevice.train(ROWS, tmp_path, epochs=1, dev=ROWS, wordings=wordings, **options)
    kept = Start(tmp_path).kept_settings(TrainingSettings(seed=3))
    assert {key: getattr(kept, key) for key in options} == options | {"noise": ("keyboard",)}
    assert "does not hold what --wordings gave it" in caplog.text
    assert str(tmp_path) not in str(ondevice.load_keras(first.keras).get_config())
    with pytest.raises(OndeviceError, match=r"has width 8, not 64\. Leave that option out"):
        ondevice.train(ROWS, tmp_path, start=first.keras, width=64)
    with pytest.raises(OndeviceError, match="not a Keras model, but an export"):
        ondevice.train(ROWS, tmp_path, start=first.onnx)
    keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)]).save(tmp_path / "own.keras")
    with pytest.raises(OndeviceError, match="not a classifier that `train` made"):
        ondevice.train(ROWS, tmp_path, start=tmp_path / "own.keras")


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [
        ([*TAXI, *ROWS[:3]], {}, "6 of the 9 rows are new"),
        ([*ROWS, *[("ジャズ", "music")] * 20], {}, "kana"),
        (ROWS, {"precision": 0.99}, "can show its precision"),
        (ROWS, {"max_size": "100kB"}, "over max_size"),
    ],
)
def test_where_the_weights_cannot_be_kept_it_says_why(rows, options, reason, trained, task_for):
    assert reason in prepared(trained.keras, task_for(rows, **options))
