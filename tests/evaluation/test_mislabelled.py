import csv
import json
import shutil
import sys
from pathlib import Path

import pytest

from ondevice import OndeviceError, evaluate, load
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS


def test_swapped_labels_head_the_mislabelled_rows(cli, trained, demo_test, table, tmp_path):
    rows = [*read_examples(demo_test), ("=turn on the lights", "alarm"), ("a cab", "taxi")]
    out, data = tmp_path / "suspects.csv", table(rows)
    command = "evaluate", trained.onnx, "--data", data, "--noise", "clean", "--mislabelled"
    assert cli(*command, out).exit_code == 0
    with out.open(encoding="utf-8-sig") as file:
        found = list(csv.DictReader(file))
    first = [found[0][key] for key in ("text", "label", "prediction", "line")]
    assert first == ["'=turn on the lights", "alarm", "lights", str(len(rows))]
    assert (found[-1]["label"], found[-1]["doubt"]) == ("taxi", "")
    cli(*command, out, "--no-text")
    assert "turn on" not in out.read_text()
    assert cli(*command, data).exit_code == 2


@pytest.mark.parametrize("multi_label", [False, True])
def test_training_rows_are_judged_out_of_fold(with_metadata, tmp_path, multi_label):
    rows = [*read_examples(INTENTS), *((f"zork zorking {n}", "alarm") for n in range(12))]
    rows += [("zork zorking", "music"), ("ZORK zorking", "music")]
    model = with_metadata(multi_label=multi_label)
    evaluate(model, rows, noise=[], mislabelled=tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        first = [(row["text"].lower(), row["prediction"]) for row in csv.DictReader(file)][:12]
    assert first.count(("zork zorking", "alarm")) == 2


def test_a_multi_label_model_predicts_by_its_own_threshold(multi_label_file, two_intents, tmp_path):
    rows = [(text, labels if i % 9 else ["alarm"]) for i, (text, labels) in enumerate(two_intents)]
    evaluate(multi_label_file, rows, noise=[], mislabelled=tmp_path / "out.jsonl")
    listed = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    model = load(multi_label_file)
    sure = [sorted(found.label for found in model.predict_labels(row["text"])) for row in listed]
    assert [row["prediction"] for row in listed] == sure
    assert max(map(len, sure)) > 1


def test_a_few_training_rows_leave_the_model_as_the_judge(trained, demo_test, tmp_path, caplog):
    caplog.set_level("INFO", "ondevice")
    rows = [*read_examples(demo_test), *list(read_examples(INTENTS))[::20]]
    evaluate(trained.onnx, rows, noise=[], mislabelled=tmp_path / "out.csv")
    assert "overlap" in caplog.text
    assert "cross-validation" not in caplog.text


def test_the_base_install_says_what_training_rows_need(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(OndeviceError, match=r"scikit-learn.*\[train\]"):
        evaluate(trained.onnx, INTENTS, noise=[], mislabelled=tmp_path / "out.csv")


def test_a_file_without_its_keras_model_is_no_judge(trained, tmp_path, caplog):
    caplog.set_level("INFO", "ondevice")
    evaluate(shutil.copy(trained.onnx, tmp_path), INTENTS, noise=[], mislabelled=tmp_path / "o.csv")
    assert "no Keras file" in caplog.text
    assert "cross-validation" in caplog.text


def test_opposite_classes_that_are_rightly_labelled_are_hardly_disputed(trained, tmp_path):
    home = Path(__file__).parents[1] / "training" / "answers" / "home" / "train.csv"
    evaluate(shutil.copy(trained.onnx, tmp_path), home, noise=[], mislabelled=tmp_path / "o.csv")
    listed = (tmp_path / "o.csv").read_text().splitlines()[1:]
    assert len(listed) < 0.05 * len(list(read_examples(home)))
