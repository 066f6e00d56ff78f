import csv
import json

import numpy as np
import pytest

import ondevice
from ondevice import OndeviceError
from ondevice.data.noise.refusals import refusals
from ondevice.data.reading import read_examples
from ondevice.evaluation.conditions import Condition
from ondevice.evaluation.evaluating import Evaluation, evaluate
from ondevice.evaluation.metrics import calibration_error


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


def test_a_model_with_the_new_names_is_not_renamed_twice(trained, demo_test):
    rows = [
        (text, "clock" if label == "alarm" else label) for text, label in read_examples(demo_test)
    ]
    rows = [(text, "alarm" if label == "lights" else label) for text, label in rows]
    mapped = evaluate(trained.onnx, rows, noise=[], label_map={"clock": "alarm", "alarm": "lights"})
    plain = evaluate(trained.onnx, demo_test, noise=[])
    assert mapped.models[0].conditions == plain.models[0].conditions


def test_noise_that_the_projection_undoes_is_not_counted_as_unseen(trained, demo_test):
    report = evaluate(trained.onnx, demo_test, noise="case,natural-50", runs=1)
    assert report.models[0].conditions["case-50"].drop == 0
    assert report.ranking_conditions() == ("unseen noise", ["natural-50"])


def test_the_curve_classes_and_mistakes_equal_plain_loops(trained, demo_test):
    from sklearn.metrics import precision_score

    model, rows = ondevice.load(trained.onnx), list(read_examples(demo_test))
    off_topic = [f"the {n}th king of spain" for n in range(9)] + ["play some jazz"]
    options = {"noise": [], "out_of_scope": off_topic}
    (result,) = evaluate(trained.onnx, demo_test, **options).models
    assert result.out_of_scope_accepted == np.mean([model.predict(t).sure for t in off_topic])
    point = result.threshold_curve[20]
    (moved,) = evaluate(trained.onnx, demo_test, threshold=point.threshold, **options).models
    clean = moved.conditions["clean"]
    expected = clean.coverage.mean, clean.precision.mean, moved.out_of_scope_accepted
    assert (point.coverage, point.precision, point.out_of_scope_accepted) == pytest.approx(expected)

    truths, predicted = zip(*((label, model.predict(t).label) for t, label in rows), strict=True)
    labels = [each.label for each in result.classes]
    precisions = precision_score(truths, predicted, labels=labels, average=None)
    assert [each.clean_precision for each in result.classes] == pytest.approx(precisions)
    wrong = {f"line {i + 2}": row.text for i, row in enumerate(rows) if predicted[i] != row.label}
    assert wrong
    assert {m.row: "".join(text for text, _ in m.words) for m in result.mistakes} == wrong


def test_sure_and_wrong_stay_sure_and_refusals_equal_plain_loops(trained, demo_test, tmp_path):
    model, rows = ondevice.load(trained.onnx), sorted(read_examples(demo_test))
    texts = [row.text for row in rows]
    model = model.with_threshold(sorted(model.predict(text).score for text in texts)[5])
    clean = model.predict_batch(texts)
    for pick in (min, max):  # One sure answer is wrong, and one that is not sure.
        i = pick(range(len(rows)), key=lambda i: clean[i].score)
        rows[i] = rows[i]._replace(label=min({*model.labels} - {clean[i].label}))
    noisy = model.predict_batch(Condition("letter", 100).apply(texts, 3, 0, {}))
    report = evaluate(model, rows, noise="letter", runs=1, seed=3)
    (result,) = report.models
    for answers, figures in zip((clean, noisy), result.conditions.values(), strict=True):
        wrong = sum(a.sure and a.label != row.label for a, row in zip(answers, rows, strict=True))
        assert figures.sure_wrong.mean == wrong
    sure_wrong = sum(mistake.sure for mistake in result.mistakes)
    assert 0 < sure_wrong == result.conditions["clean"].sure_wrong.mean < len(result.mistakes)
    stay = [b.sure and b.label == a.label for a, b in zip(clean, noisy, strict=True) if a.sure]
    assert 0 < result.conditions["letter-100"].stay_sure.mean == np.mean(stay) < 1

    answers = [(model.predict(text), label) for text, label in refusals(rows, 3)]
    obeyed = np.mean([answer.sure and answer.label == label for answer, label in answers])
    assert (result.refusals, result.refusals_accepted) == (len(answers), obeyed)
    report.write_html(tmp_path / "page.html")
    for shown in (str(report), (tmp_path / "page.html").read_text("utf-8")):
        assert f"{len(answers)} refused commands, {obeyed:.1%}" in shown
        assert f"{100 * np.mean(stay):.1f}" in shown
        assert f"({sure_wrong} wrong)" in shown
    assert "refused" not in str(evaluate(model, [("is it cold", "weather")], noise=[]))


def test_a_multi_label_answer_is_sure_and_wrong_by_a_label_too_many(multi_label_file, two_intents):
    model = ondevice.load(multi_label_file)
    extra = [{p.label for p in model.predict_labels(t)} - {*names} for t, names in two_intents]
    (result,) = evaluate(model, two_intents, noise=[]).models
    assert 0 < result.conditions["clean"].sure_wrong.mean == sum(map(bool, extra))


def test_not_sure_rows_are_off_topic_unless_the_model_has_that_class(trained, demo_test):
    rows, off_topic = list(read_examples(demo_test)), ["zzqx", "play some jazz"]
    apart = evaluate(trained.onnx, rows, noise="all-20", out_of_scope=off_topic)
    for label, label_map in (("not sure", None), ("Not_Sure", None), ("oos", "oos=not sure")):
        mixed = [*((text, label) for text in off_topic), *rows]
        joined = evaluate(trained.onnx, mixed, noise="all-20", label_map=label_map)
        assert (joined.rows, joined.data_sha256) == (apart.rows, apart.data_sha256)
        assert joined.models[0].conditions == apart.models[0].conditions
        assert joined.models[0].out_of_scope_accepted == 0.5

    having = evaluate(trained.onnx, rows, noise=[], label_map={"music": "not sure"})
    assert (having.rows, having.models[0].out_of_scope_accepted) == (len(rows), None)
    beside = evaluate([trained.onnx, str], [*rows, ("zzqx", "not sure")], noise=[])
    assert [model.out_of_scope_accepted for model in beside.models] == [0, None]
    with pytest.raises(OndeviceError, match="No test row has a class"):
        evaluate(trained.onnx, [("zzqx", "not sure")])
