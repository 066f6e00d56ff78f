"""What the gate must not call a pass, and what it must say."""

import json
import re

import pytest

import ondevice
from ondevice import OndeviceError, check
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS

SMALL = [(f"row number {i}", f"c{i % 8}") for i in range(25)]
OFF_TOPIC = [f"the {n}th king of spain" for n in range(60)]


def knows_all_but(*lost):
    def model(text):
        label = f"c{int(re.search('[0-9]+', text)[0]) % 8}"
        return "other" if label in lost else label

    return model


def outcomes(verdict):
    return {finding.name: finding.outcome for finding in verdict.findings}


def failed(verdict):
    return [finding.name for finding in verdict.failures]


@pytest.fixture(params=["against", "baseline"])
def gate(request, tmp_path):
    def run(candidate, reference, data, **options):
        if request.param == "against":
            return check(candidate, data, against=reference, **options)
        check(reference, data, baseline=tmp_path / "b.json", update=True, **options)
        return check(candidate, data, baseline=tmp_path / "b.json", **options)

    return run


@pytest.mark.parametrize("rows", [16, 25])
def test_a_lost_class_fails_on_few_rows(gate, rows):
    verdict = gate(knows_all_but("c1", "c2"), knows_all_but(), SMALL[:rows])
    assert {"class c1", "class c2"} == {name for name in failed(verdict) if "class" in name}


def test_a_lost_class_fails_under_the_wide_tolerance_of_an_earlier_baseline(tmp_path):
    check(knows_all_but(), SMALL, baseline=(path := tmp_path / "b.json"), update=True)
    stored = json.loads(path.read_text())
    stored["figures"]["class c1"]["tolerance"] = 1.2
    path.write_text(json.dumps(stored))
    assert "class c1" in failed(check(knows_all_but("c1"), SMALL, baseline=path))


def test_a_check_that_cannot_fail_is_not_passed(gate):
    verdict = gate(knows_all_but("c1"), knows_all_but("c1"), SMALL)
    assert outcomes(verdict)["class c1"] == "skipped"
    passed = sum(finding.passed for finding in verdict.findings)
    assert f"PASSED {passed} checks, {len(verdict.findings) - passed} not judged" in str(verdict)


def test_a_comparison_that_cannot_fail_is_refused(gate):
    with pytest.raises(OndeviceError, match="cannot fail"):
        gate(knows_all_but(), knows_all_but(), SMALL[:1])


def test_an_update_records_and_passes_nothing(tmp_path):
    verdict = check(knows_all_but("c1"), SMALL, baseline=tmp_path / "b.json", update=True)
    assert verdict
    assert set(outcomes(verdict).values()) == {"recorded", "skipped"}
    assert "PASSED" not in str(verdict)


@pytest.mark.parametrize(
    "options",
    [
        {"max_drop": "5%", "noise": "clean"},
        {"max_drop": "5%", "noise": "case,accents"},
        {"max_drop": "100%"},
        {"min_accuracy": 0},
    ],
)
def test_a_budget_that_cannot_fail_is_refused(trained, demo_test, options):
    with pytest.raises(OndeviceError, match="cannot fail"):
        check(trained.onnx, demo_test, **options)


def test_noise_that_the_model_cannot_see_is_left_out(gate, trained, demo_test):
    both, alone = (
        gate(trained.onnx, trained.onnx, demo_test, noise=noise)
        for noise in ("case,keyboard-90,accents", "keyboard-90")
    )
    assert both.findings == alone.findings
    assert "condition keyboard-90" in outcomes(alone)


def test_a_collapse_of_sure_answers_fails(gate, trained, demo_test):
    model = ondevice.load(trained.onnx)
    scores = sorted(model.predict(row.text).score for row in read_examples(demo_test))
    bold, timid = model.with_threshold(scores[1]), model.with_threshold(scores[-6])
    assert failed(gate(timid, bold, demo_test, noise=[])) == ["sure coverage"]
    assert gate(model.with_threshold(scores[3]), bold, demo_test, noise=[])


def test_wrong_and_off_topic_sure_answers_fail(gate, trained, demo_test):
    model = ondevice.load(trained.onnx)
    careful = model.with_threshold(max(model.predict(text).score for text in OFF_TOPIC) + 1e-3)
    options = {"noise": [], "out_of_scope": OFF_TOPIC}
    rows = [*read_examples(INTENTS), *((text, "music") for text in OFF_TOPIC)]
    rows += [(text, "alarm") for text in OFF_TOPIC]
    verdict = gate(model.with_threshold(0), careful, rows, **options)
    assert failed(verdict) == [
        "sure precision",
        "sure and wrong",
        "out-of-scope rejected",
        "refusals accepted",
    ]
    assert "Accepts 100.0% of the 60 out-of-scope texts" in str(verdict)


@pytest.mark.parametrize(("then", "now"), [(None, OFF_TOPIC), (OFF_TOPIC, None), (["a"], ["b"])])
def test_a_baseline_needs_its_own_out_of_scope_texts(trained, demo_test, tmp_path, then, now):
    options = {"baseline": tmp_path / "b.json", "noise": []}
    check(trained.onnx, demo_test, update=True, out_of_scope=then, **options)
    with pytest.raises(OndeviceError, match=r"--out-of-scope.*--update"):
        check(trained.onnx, demo_test, out_of_scope=now, **options)


def test_a_must_pass_row_can_ask_for_not_sure(trained, demo_test):
    model, must = ondevice.load(trained.onnx), [(OFF_TOPIC[0], "Not sure")]
    score = model.predict(OFF_TOPIC[0]).score
    assert check(model, demo_test, must_pass=must, noise=[], threshold=score + 1e-3)
    verdict = check(model, demo_test, must_pass=must, noise=[], threshold=score)
    assert failed(verdict) == ["must-pass row 1"]


def test_a_must_pass_row_must_be_sure_as_well_as_right(trained, demo_test):
    model, must = ondevice.load(trained.onnx), [("play some jazz", "music")]
    score = model.predict(must[0][0]).score
    assert check(model, demo_test, must_pass=must, noise=[], threshold=score)
    verdict = check(model, demo_test, must_pass=must, noise=[], threshold=score + 1e-4)
    assert failed(verdict) == ["must-pass row 1"]
    assert "should be sure" in str(verdict)


def test_more_sure_and_wrong_answers_fail_and_the_new_ones_are_listed(gate, trained, demo_test):
    model, known = ondevice.load(trained.onnx), list(read_examples(INTENTS))
    known.sort(key=lambda row: model.predict(row.text).score)
    # Both models are equally right, and the careful one is sure of only the last wrong row.
    wrong = [*known[10:25], known[-1]]
    rows = [(text, "alarm" if label == "music" else "music") for text, label in wrong] + known[
        25:-1
    ]
    careful, rash = (model.with_threshold(model.predict(known[i].text).score) for i in (25, 10))
    verdict = gate(rash, careful, rows, noise="swap-5")
    assert {"sure and wrong", "sure and wrong under noise"} <= set(failed(verdict))
    listed = {finding.name for finding in verdict.newly_wrong if "clean" in finding.name}
    assert listed == {f"row {number} (clean)" for number in range(1, 16)}
    assert "Newly sure and wrong:\n  row " in str(verdict)
    for candidate, reference in ((rash, rash), (careful, rash)):
        verdict = gate(candidate, reference, rows, noise="swap-5")
        assert (outcomes(verdict)["sure and wrong"], verdict.newly_wrong) == ("passed", [])


def test_obeying_more_refusals_fails(gate, trained, demo_test):
    model = ondevice.load(trained.onnx)
    verdict = gate(model.with_threshold(0), model.with_threshold(1), demo_test, noise=[])
    assert "refusals accepted" in failed(verdict)


def test_not_sure_rows_are_gated_as_off_topic(gate, trained, demo_test):
    model = ondevice.load(trained.onnx)
    careful = model.with_threshold(max(model.predict(text).score for text in OFF_TOPIC) + 1e-3)
    rows = [*read_examples(demo_test), *((text, "not sure") for text in OFF_TOPIC)]
    verdict = gate(model.with_threshold(0), careful, rows, noise=[])
    assert "out-of-scope rejected" in failed(verdict)
    assert "class not sure" not in outcomes(verdict)


def test_a_baseline_that_counted_not_sure_as_a_class_needs_no_renewal(trained, demo_test, tmp_path):
    model, options = ondevice.load(trained.onnx), {"baseline": tmp_path / "b.json", "noise": []}
    rows = [*read_examples(demo_test), ("zzqx", "not sure")]
    check(lambda text: model.predict(text).label, rows, update=True, **options)
    assert json.loads(options["baseline"].read_text())["rows"] == len(rows)
    assert check(model, rows, **options)
    check(model, rows, update=True, **options)
    assert json.loads(options["baseline"].read_text())["rows"] == len(rows) - 1


def test_a_new_class_is_no_gain_and_each_figure_says_its_rows(trained, demo_test):
    shipped = ondevice.load(trained.onnx)

    def new(text):
        return "taxi" if text.startswith("cab") else shipped.predict(text).label

    rows = [*read_examples(demo_test), *((f"cab for {n}", "taxi") for n in range(52))]
    report = str(check(new, rows, against=trained.onnx, noise=[], min_accuracy="1%"))
    assert "0 lost, 0 gained" in report
    lines = {line.split(":")[0].strip(): line for line in report.splitlines()}
    assert "on the shared classes" in lines["condition clean"]
    assert "on all 132 rows" in lines["budget accuracy"]


def test_the_very_same_model_is_named(trained, trained_sgnn, demo_test):
    def warnings(against):
        return " ".join(check(trained.onnx, demo_test, against=against, noise=[]).warnings)

    assert "very same model" in warnings(trained.onnx)
    assert "very same model" in warnings(trained.tflite)
    assert not warnings(trained_sgnn.onnx)


def test_training_rows_in_the_test_set_are_named(trained, demo_test):
    rows = [*read_examples(demo_test), *list(read_examples(INTENTS))[::10]]
    verdict = check(ondevice.load(trained.onnx), rows, min_accuracy="1%", noise=[])
    assert re.search("trained on about (1[7-9]|2[0-4])% of", verdict.warnings[0])
    assert "with warnings" in str(verdict).splitlines()[-1]
    assert not check(trained.onnx, demo_test, min_accuracy="1%", noise=[]).warnings


def test_another_teacher_is_named(gate, trained, demo_test, with_metadata):
    taught = with_metadata(training={"teacher": {"name": "org/mini", "revision": "abc"}})
    untaught = with_metadata(training={})
    verdict = gate(taught, untaught, demo_test, noise=[])
    assert "teacher: it was none, and is org/mini at abc" in str(verdict)
    assert "teacher" not in str(gate(taught, taught, demo_test, noise=[]))


def test_a_noise_function_is_gated_and_its_baseline_asks_for_it(tmp_path):
    def shout(text):
        return text + " !" * 2

    def fragile(text):
        return "other" if "!" in text else knows_all_but()(text)

    options = {"data": SMALL, "baseline": tmp_path / "b.json"}
    check(lambda text: fragile(text.strip(" !")), update=True, noise=[shout], **options)
    assert "condition shout-100" in failed(check(fragile, noise=[shout], **options))
    with pytest.raises(OndeviceError, match="'shout-100', which is not built in"):
        check(fragile, **options)


def test_many_wrong_sure_answers_fail_though_the_shipped_model_had_few(trained, demo_test):
    model = ondevice.load(trained.onnx)
    rows = [*read_examples(demo_test), *((text, "music") for text in OFF_TOPIC)]
    rows += [(text, "alarm") for text in OFF_TOPIC]
    timid = model.with_threshold(sorted(model.predict(text).score for text, _ in rows)[-3])
    verdict = check(model.with_threshold(0), rows, against=timid, noise=[])
    assert failed(verdict) == ["sure precision", "sure and wrong", "refusals accepted"]


def test_noise_that_only_the_candidate_can_see_is_held_to_clean_text(gate, trained, demo_test):
    shipped = ondevice.load(trained.onnx)
    known = {row.text for row in read_examples(demo_test)}

    def case_sensitive(text):
        return shipped.predict(text).label if text in known else "other"

    assert "condition case-50" in failed(gate(case_sensitive, shipped, demo_test, noise="case"))
