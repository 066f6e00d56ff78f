import inspect
import itertools
import json
import random

import numpy as np
import pytest

import ondevice
from ondevice import OndeviceError
from ondevice.cli.train import command
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.runtime.ensembling import CorrectedClassifier
from ondevice.sklearn import TextClassifier
from ondevice.training import pipeline
from ondevice.training.settings import TrainingSettings

QUICK = {"width": 24, "bits": 280, "ops": "custom", "progress": False}


def test_multi_label_data_trains_exports_and_answers_with_sets(tmp_path):
    rng, colours = random.Random(0), ("blue", "green", "orange")
    sets = [names for k in range(4) for names in itertools.combinations(colours, k)]
    rows = [
        (" ".join([*rng.sample(names, len(names)), rng.choice(["hat", "car"])]), list(names))
        for names in sets * 30
    ]
    result = ondevice.train(rows, tmp_path, multi_label=True, epochs=8, **QUICK)
    plain = ondevice.load(result.tflite)
    assert (plain.labels, plain.multi_label) == (colours, True)
    corrected = CorrectedClassifier(plain, ondevice.load_corrector(), samples=3)
    for model, names in itertools.product([plain, ondevice.load(result.onnx), corrected], sets):
        found = model.predict_labels(" ".join([*names, "hat"]))
        assert tuple(sorted(each.label for each in found)) == names


def test_rows_of_no_label_and_odd_held_out_texts_are_welcome(tmp_path):
    rows = [{"body": f"you {word}", "tags": tags} for word, tags in [("idiot", ["toxic"])] * 30]
    rows += [{"body": f"thanks for number {i}", "tags": []} for i in range(120)]
    result = ondevice.train(
        rows,
        tmp_path,
        dev=[*rows, {"body": "thanks \ud83d", "tags": []}],
        text_column="body",
        label_column="tags",
        multi_label=True,
        out_of_scope=["thanks for half an emoji \ud83d"],
        epochs=np.int64(4),
        **QUICK,
    )
    assert (result.labels, result.dev_accuracy) == (("toxic",), 1)


@pytest.mark.parametrize(
    ("weights", "share"),
    [("balanced", 0.5), pytest.param({"rare": 16}, 0.8, marks=pytest.mark.slow)],
)
def test_class_weights_move_the_odds(weights, share, tmp_path):
    rows = [("no telling", label) for label in ["rare"] + ["usual"] * 4] * 100
    result = ondevice.train(rows, tmp_path, class_weights=weights, dev=rows, epochs=6, **QUICK)
    assert ondevice.load(result.onnx).scores("no telling")[0] == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--class-weight", "wether=2"], "no example has that label"),
        (["--class-weight", "weather=nan"], "Use 0.001 to 1000"),
        (["--class-weight", "weather"], "as in spam=3"),
        (["--precision", "95"], "such as 0.95"),
        (["--threshold", "50"], "from 0 to 1"),
        (["--threshold", "0.5", "--precision", "0.9"], "Give one of them"),
        (["--max-size", "100kB", "--width", "32"], "Give one of them"),
        (["--max-size", "small"], "Write it as 100kB"),
        (["--name", "two\nlines"], "Use one line"),
        (["--width", "100000"], "less than 8192"),
        (["--model", "proseqo", "--width", "3000"], "less than 2600"),
        pytest.param(["--model", "sgnn", "--width", "8000"], "256 MB", marks=pytest.mark.slow),
    ],
)
def test_bad_options_are_refused_before_training(options, message, cli, tmp_path):
    result = cli("train", INTENTS, "--out", tmp_path, *options)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in result.stderr


@pytest.mark.parametrize("option", ["--unlabelled", "--out-of-scope"])
def test_a_file_of_other_texts_must_have_some(option, cli, tmp_path):
    (tmp_path / "empty.csv").write_text("text\n")
    result = cli("train", INTENTS, "--out", tmp_path / "out", option, tmp_path / "empty.csv")
    assert "empty.csv has no text" in result.stderr


def test_kinds_of_noise_are_named_as_for_evaluation():
    assert TrainingSettings(noise="leet, spaced").noise == ("leet", "spaced")


def test_a_run_with_another_noise_function_is_not_resumed():
    functions = [
        lambda text: text[::-1],
        lambda text: text.replace("a", "4"),
    ]
    assert len(set(map(pipeline._noise_identity, functions))) == 2


def test_the_function_the_command_and_the_estimator_have_the_same_options():
    keywords = set(inspect.signature(ondevice.train).parameters)
    assert {option.name for option in command.params} ^ keywords == {"dry_run", "progress"}
    assert TextClassifier().get_params().keys() - keywords == {"class_weight"}


def test_settings_take_any_whole_number_that_a_release_took():
    settings = TrainingSettings(model="sgnn", width=3000, bits=np.int64(280), epochs=2.0)
    assert json.dumps([settings.width, settings.bits, settings.epochs]) == "[3000, 280, 2]"
    with pytest.raises(ondevice.OndeviceError, match="Use a whole number"):
        TrainingSettings(epochs=2.5)
    with pytest.raises(ondevice.OndeviceError, match="Use a whole number from 0"):
        TrainingSettings(seed=10**400)


def test_a_second_training_into_one_folder_is_refused(tmp_path, monkeypatch):
    def second(*_):
        with pytest.raises(OndeviceError, match="Another training is writing"):
            ondevice.train(INTENTS, tmp_path / "link")
        raise KeyboardInterrupt

    (tmp_path / "link").symlink_to(out := tmp_path / "out")
    monkeypatch.setattr(pipeline, "_fit_and_write", second)
    for _ in range(2):  # The first has left the folder free.
        with pytest.raises(KeyboardInterrupt):
            ondevice.train(INTENTS, out)
    assert not list(out.iterdir())


@pytest.mark.slow
def test_a_model_records_its_training_and_learns_the_users_noise(tmp_path, cli):
    def backwards(text):
        return text[::-1]

    options = {"name": "April <b>", "threshold": 0.25, "noise": [backwards, "keyboard"]}
    result = ondevice.train(INTENTS, tmp_path, epochs=30, **options, **QUICK)
    record = ondevice.inspect(result.onnx)["training"]
    assert (record["name"], record["rows"]) == ("April <b>", 200)
    assert record["dev_accuracy"] == pytest.approx(result.dev_accuracy, abs=1e-4)
    assert {"backwards", "keyboard", "courtesy"} < {*record["noise"]}
    shown = cli("inspect", result.tflite).stdout
    assert "name=April <b>, rows=200" in shown
    assert "sketch" not in shown
    assert "<td>April &lt;b&gt;" in result._repr_html_()

    model = ondevice.load(result.tflite)
    assert model.threshold == 0.25
    right = [
        model.predict(backwards(text)).label == label for text, label in read_examples(INTENTS)
    ]
    assert np.mean(right) > 0.6
