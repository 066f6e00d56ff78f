"""Coverage, calibration, multi-label data, label maps and mislabelled rows."""

import csv
import json
import random

import numpy as np
import pytest

import ondevice
from ondevice import OndeviceError
from ondevice.data.tables import read_examples
from ondevice.evaluation.conditions import KINDS, Condition
from ondevice.evaluation.evaluating import evaluate
from ondevice.evaluation.gate import check
from ondevice.evaluation.metrics import calibration_error
from ondevice.evaluation.results import Evaluation
from ondevice.evaluation.sweeping import sweep

TAGGED = [(f"row number {i}", {f"c{i % 10}", f"c{i % 7}"}) for i in range(1500)]


def tagger(seed, extra=0.05, lost=None):
    """Misses a twentieth of the labels, and adds a wrong one to the share `extra` of the rows."""
    rng = random.Random(seed)
    said = [
        [name for name in sorted(names) if rng.random() > 0.05 and name != lost]
        + [f"c{rng.randrange(10)}"] * (rng.random() < extra)
        for _, names in TAGGED
    ]
    return lambda text: said[int(text.split()[-1])]


def failed(verdict):
    return [finding.name for finding in verdict.failures]


def test_calibration_error_weighs_each_bins_gap():
    assert calibration_error([0.9] * 10, [True] * 9 + [False]) == pytest.approx(0)
    assert calibration_error([1, 1, 0.5, 0], [1, 0, 1, 0]) == pytest.approx((1 + 0.5) / 4)


def test_coverage_and_precision_equal_a_plain_loop(trained, demo_test):
    model, rows = ondevice.load(trained.onnx), list(read_examples(demo_test))
    found = model.predict_batch(row.text for row in rows)
    threshold = sorted(each.score for each in found)[20]
    right = [each.label == row.label for each, row in zip(found, rows, strict=True)]
    sure = [ok for each, ok in zip(found, right, strict=True) if each.score >= threshold]
    report = evaluate(trained.onnx, rows, noise=[], threshold=threshold)
    clean = report.models[0].conditions["clean"]
    assert (clean.coverage.mean, clean.precision.mean) == (len(sure) / len(rows), np.mean(sure))
    assert clean.accuracy.mean == np.mean(right)
    assert clean.calibration_error.mean == calibration_error([f.score for f in found], right)
    assert f"{100 * clean.coverage.mean:.1f}" in str(report)
    with pytest.raises(OndeviceError, match="no scores"):
        evaluate(str.lower, rows, threshold=0.5)


def test_multi_label_figures_equal_scikit_learns(multi_label_file, two_intents, tmp_path):
    from sklearn import metrics

    model = ondevice.load(multi_label_file)
    given = [{found.label for found in model.predict_labels(text)} for text, _ in two_intents]
    true, said = (
        [[name in names for name in model.labels] for names in sets]
        for sets in ([names for _, names in two_intents], given)
    )
    report = evaluate(multi_label_file, two_intents, noise="keyboard-50", runs=1)
    clean, noisy = report.models[0].conditions.values()
    assert any(len(names) > 1 for names in given)
    for ours, theirs in (
        (clean.micro_f1, metrics.f1_score(true, said, average="micro")),
        (clean.macro_f1, metrics.f1_score(true, said, average="macro")),
        (clean.precision, metrics.precision_score(true, said, average="micro")),
        (clean.accuracy, metrics.accuracy_score(true, said)),
    ):
        assert ours.mean == pytest.approx(theirs)
    recalls = dict(zip(model.labels, metrics.recall_score(true, said, average=None), strict=True))
    assert {c.label: c.clean_recall for c in report.models[0].classes} == pytest.approx(recalls)
    assert noisy.drop == pytest.approx(clean.micro_f1.mean - noisy.micro_f1.mean)
    report.write_json(tmp_path / "a.json")
    report.write_html(tmp_path / "a.html")
    assert Evaluation.read_json(tmp_path / "a.json") == report
    assert "Micro-F1 against noise" in (tmp_path / "a.html").read_text("utf-8")


def test_the_commands_know_a_multi_label_file(cli, multi_label_file, two_intents, table, tmp_path):
    data = table([(text, ",".join(names)) for text, names in two_intents], header=("text", "tags"))
    gate = "check", multi_label_file, "--data", data, "--baseline", tmp_path / "b.json"
    assert "micro-F1" in cli(*gate, "--update", "--noise", "clean").stdout
    assert cli(*gate).exit_code == 0
    assert cli(*gate, "--threshold", 0).exit_code == 1

    texts = [text for text, _ in two_intents]
    expected = [ondevice.load(multi_label_file).predict_labels(text) for text in texts[:1]]
    lines = cli("predict", multi_label_file, *texts).stdout.splitlines()
    assert lines[0].split("\t")[::2] == [found.label for found in expected[0]]
    as_json = map(
        json.loads, cli("predict", multi_label_file, *texts, "--json").stdout.splitlines()
    )
    listed = [[each["label"] for each in line["labels"]] for line in as_json]
    assert listed == [line.split()[::2] for line in lines]
    assert max(map(len, listed)) > 1
    cli("predict", multi_label_file, "--input", data, "--output", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["prediction"] for row in csv.DictReader(file)] == list(map(",".join, listed))


@pytest.mark.parametrize("mode", ["against", "baseline"])
def test_the_gate_holds_micro_f1_and_each_labels_recall(mode, tmp_path):
    options = {"multi_label": True, "noise": []}
    options[mode] = tagger(0) if mode == "against" else tmp_path / "b.json"
    if mode == "baseline":
        check(tagger(0), TAGGED, update=True, **options)
    assert sum(not check(tagger(seed), TAGGED, **options) for seed in range(1, 9)) <= 1
    assert failed(check(tagger(1, extra=0.2), TAGGED, **options)) == ["overall", "condition clean"]
    assert "class c9" in failed(check(tagger(1, lost="c9"), TAGGED, **options))


def test_a_label_map_carries_the_shipped_model_and_its_baseline_over(trained, demo_test, tmp_path):
    shipped, baseline = ondevice.load(trained.onnx), tmp_path / "b.json"
    renames = {"lights": "home", "alarm": "home", "weather": "forecast"}
    check(trained.onnx, demo_test, baseline=baseline, update=True, noise="swap-20")

    def retrained(text):
        label = shipped.predict(text).label
        return renames.get(label, label)

    def forgetful(text):
        return retrained(text).replace("forecast", "home")

    for mode in ({"against": trained.onnx, "noise": "swap-20"}, {"baseline": baseline}):
        assert not check(retrained, demo_test, **mode)
        assert check(retrained, demo_test, label_map=renames, **mode)
        assert "class forecast" in failed(check(forgetful, demo_test, label_map=renames, **mode))
    unchanged = check(trained.onnx, demo_test, baseline=baseline, label_map=renames)
    assert unchanged
    assert "still has old labels" in str(unchanged)


def test_a_model_with_the_new_names_is_not_renamed_twice(trained, demo_test):
    rows = [
        (text, "clock" if label == "alarm" else label) for text, label in read_examples(demo_test)
    ]
    rows = [(text, "alarm" if label == "lights" else label) for text, label in rows]
    mapped = evaluate(trained.onnx, rows, noise=[], label_map={"clock": "alarm", "alarm": "lights"})
    plain = evaluate(trained.onnx, demo_test, noise=[])
    assert mapped.models[0].conditions == plain.models[0].conditions


def test_the_order_of_the_noise_does_not_void_a_baseline(tmp_path):
    options = {"baseline": tmp_path / "b.json", "multi_label": True}
    check(tagger(0), TAGGED[:50], update=True, noise="swap-20,drop-20", **options)
    assert check(tagger(0), TAGGED[:50], noise="drop-20,swap-20", **options)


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


@pytest.mark.parametrize(
    ("trained_on", "also_seen"),
    [
        ("drop add swap", "all"),
        ("drop add swap keyboard join", "all synthetic"),
        ("synthetic", "drop add swap all keyboard"),
        ("keyboard ends", ""),
    ],
)
def test_noise_is_seen_under_any_of_its_names(trained_on, also_seen):
    seen = {kind for kind in KINDS if Condition(kind, 20).is_among(trained_on.split())}
    assert seen == {*trained_on.split(), *also_seen.split()} - {"ends"}


def test_noise_that_the_projection_undoes_is_not_counted_as_unseen(trained, demo_test):
    report = evaluate(trained.onnx, demo_test, noise="case,natural-50", runs=1)
    assert report.models[0].conditions["case-50"].drop == 0
    assert report.yardstick() == ("unseen noise", ["natural-50"])


@pytest.mark.slow
def test_a_multi_label_sweep(two_intents, tmp_path):
    grid = {"models": ["sgnn"], "bits": [280], "widths": [32], "quantize": ["int8"], "epochs": 30}
    result = sweep(two_intents, tmp_path, dev=two_intents, multi_label=True, runs=1, **grid)
    assert ondevice.load(result.file).multi_label
    assert result.dev.models[0].conditions["clean"].micro_f1.mean > 0.5
