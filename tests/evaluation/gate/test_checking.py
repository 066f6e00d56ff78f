import json
import random
import re

import pytest

import ondevice
from ondevice import OndeviceError
from ondevice.data.reading import read_examples
from ondevice.evaluation.gate.checking import check

# Digits pass through every noise, so a function can tell which row it was given.
ROWS = [(f"row number {i}", f"c{i % 100}") for i in range(3000)]
FEW = ROWS[:200]
TAGGED = [(f"row number {i}", {f"c{i % 10}", f"c{i % 7}"}) for i in range(1500)]


def simulated(seed, errors=0.04, lost=None):
    """Every seed misses the same hard rows, and its own share of the rest."""
    rng = random.Random(seed)
    wrong = {
        i for i, row in enumerate(ROWS) if i % 23 == 0 or rng.random() < errors or row[1] == lost
    }

    def model(text):
        row = int(re.sub(r"\D", "", text))
        return "other" if row in wrong else ROWS[row][1]

    return model


def tagger(seed, extra=0.05, lost=None):
    """Misses a twentieth of the labels, and adds a wrong one to the share `extra` of the rows."""
    rng = random.Random(seed)
    said = [
        [name for name in sorted(names) if rng.random() > 0.05 and name != lost]
        + [f"c{rng.randrange(10)}"] * (rng.random() < extra)
        for _, names in TAGGED
    ]
    return lambda text: said[int(re.sub(r"\D", "", text))]


def failed(verdict):
    return [finding.name for finding in verdict.failures]


@pytest.fixture(params=["against", "one file", "three seeds"])
def gate(request, table, tmp_path):
    data, baseline = table(ROWS), tmp_path / "baseline.json"
    if request.param == "against":
        return lambda model: check(model, data, against=simulated(0), noise=[])
    seeds = [simulated(seed) for seed in range(1 if request.param == "one file" else 3)]
    check(seeds, data, baseline=baseline, update=True, noise=[])
    return lambda model: check(model, data, baseline=baseline)


def test_chance_passes_and_a_real_drop_fails(gate):
    assert sum(not gate(simulated(seed)) for seed in range(10, 20)) <= 1
    assert "overall" in failed(gate(simulated(20, errors=0.075)))


def test_a_lost_class_fails_though_it_costs_under_a_point(gate):
    names = failed(gate(simulated(1, lost="c7")))
    assert [name for name in names if name.startswith("class")] == ["class c7"]


def test_a_class_too_small_for_any_test_may_not_collapse(table):
    data = table([row for i, row in enumerate(ROWS) if row[1] != "c7" or i < 500])
    verdict = check(simulated(0, 0, lost="c7"), data, against=simulated(0, 0), noise=[])
    assert failed(verdict) == ["class c7"]
    assert {flip.detail for flip in verdict.flipped} == {"gave 'other', not 'c7'"}


def test_a_class_of_two_rows_is_lost_even_if_noise_cost_it_some_before():
    rows = [(f"some {name} words {i}", name) for name in "abcd" for i in range(2)]

    def old(text):
        return "?" if text.endswith("1") and not text.islower() else text.split()[1].lower()

    verdict = check(
        lambda text: old(text).replace("a", "b"), rows, against=old, noise="case-100,case-90"
    )
    assert "class a" in failed(verdict)


def test_a_model_may_be_given_as_its_bytes(trained, demo_test):
    content = trained.onnx.read_bytes()
    verdict = check(content, demo_test, against=trained.onnx, noise=[], max_size="1kB")
    assert failed(verdict) == ["budget bytes"]
    assert any("same" in warning for warning in verdict.warnings)


def test_lost_robustness_names_the_condition(table):
    good = simulated(0)
    verdict = check(
        lambda t: "other" if re.search("ROW|Row", t) else good(t), table(FEW), against=good
    )
    assert [name for name in failed(verdict) if "condition" in name] == ["condition case-50"]


def test_seeds_that_disagree_widen_the_tolerance(table, tmp_path):
    def tolerance(models):
        check(models, table(ROWS), baseline=tmp_path / "b.json", update=True, noise=[])
        return json.loads((tmp_path / "b.json").read_text())["figures"]["overall"]["tolerance"]

    assert tolerance([simulated(0), simulated(1, 0.1)]) > 3 * tolerance(
        [simulated(0), simulated(1)]
    )


@pytest.mark.parametrize("odd_one", [0, 2])
def test_an_odd_seed_is_named_but_does_not_stop_an_update(table, tmp_path, odd_one):
    seeds = {f"seed {i}": simulated(i, lost="c7" if i == odd_one else None) for i in range(3)}
    verdict = check(seeds, table(ROWS), baseline=tmp_path / "b.json", update=True, noise=[])
    assert verdict
    assert (tmp_path / "b.json").exists()
    assert [note for note in verdict.notes if "would fail" in note] == [
        f"seed {odd_one} is so far behind the others that it would fail: class c7."
    ]


def test_a_changed_test_set_is_refused_but_a_sorted_one_is_not(table, tmp_path):
    model, baseline = simulated(0), tmp_path / "baseline.json"
    check(model, table(FEW), baseline=baseline, update=True)
    assert check(model, table(FEW[::-1]), baseline=baseline)
    with pytest.raises(OndeviceError, match=r"test set has changed.*read it differently.*--update"):
        check(model, table(FEW[1:]), baseline=baseline)
    with pytest.raises(OndeviceError, match="other noise"):
        check(model, table(FEW), baseline=baseline, noise="swap")


def test_a_changed_misspelling_list_is_refused(table, tmp_path):
    listed = tmp_path / "list.tsv"
    options = {"baseline": tmp_path / "b.json", "noise": "natural", "misspellings": listed}
    listed.write_text("misspelling\tcorrect\nnumbr\tnumber\n")
    check(simulated(0), table(FEW), update=True, **options)
    listed.write_text("misspelling\tcorrect\nnumbre\tnumber\n")
    with pytest.raises(OndeviceError, match="noise has changed"):
        check(simulated(0), table(FEW), **options)


def test_an_update_replaces_nothing_but_a_baseline_and_only_within_budget(table, tmp_path):
    data, baseline = table(FEW), tmp_path / "baseline.json"
    with pytest.raises(OndeviceError, match="not a valid baseline"):
        check(simulated(0), data, baseline=data, update=True)
    assert not check(simulated(0), data, baseline=baseline, update=True, min_accuracy="99%")
    assert not baseline.exists()


def test_a_vanished_label_fails_even_with_no_test_row(trained, demo_test, tmp_path):
    baseline = tmp_path / "baseline.json"
    check(trained.onnx, demo_test, baseline=baseline, update=True, noise=[])
    stored = json.loads(baseline.read_text())
    baseline.write_text(json.dumps({**stored, "labels": ["taxi"], "bytes": stored["bytes"] // 2}))
    assert failed(check(trained.onnx, demo_test, baseline=baseline)) == [
        "label taxi",
        "budget bytes",
    ]
    assert check(trained.onnx, demo_test, baseline=baseline, retire=["taxi"], max_size="9MB")


def test_a_new_class_cannot_hide_a_loss(trained, demo_test, table):
    shipped, rows = ondevice.load(trained.onnx), list(read_examples(demo_test))
    forgotten = {row.text for row in rows[::3]}

    def new(text):
        return "taxi" if "taxi" in text or text in forgotten else shipped.predict(text).label

    data = table(rows + [(f"taxi for {n}", "taxi") for n in range(40)])
    verdict = check(new, data, against=trained.onnx, noise=[])
    assert "overall" in failed(verdict)
    assert "New class 'taxi'" in str(verdict)


def test_the_command_names_each_budget_and_miss(cli, trained, demo_test, table):
    must = table([("turn on the lights", "lights"), ("play some jazz", "alarm")])
    common = "check", trained.tflite, "--data", demo_test, "--noise", "keyboard-100"
    assert cli(*common, "--against", trained.onnx, "--max-size", "9 MB").exit_code == 0
    budgets = "--max-size", "1kB", "--min-accuracy", "100%", "--max-drop", "0.01"
    done = cli(*common, *budgets, "--must-pass", must, "--threshold", 0)
    assert done.exit_code == 1
    assert "FAILED 4 of 4" in done.stdout
    for name in ("budget bytes", "budget accuracy", "budget drop", "row 2: gave 'music'"):
        assert name in done.stdout


def test_must_pass_rows_need_not_have_the_test_sets_columns(table):
    options = {"text_column": "said", "label_column": "meant", "noise": []}
    data = table(FEW, header=("said", "meant"))
    verdict = check(lambda text: "c0", data, must_pass=table(FEW[:2], "must.csv"), **options)
    assert failed(verdict) == ["must-pass row 2"]
    pairs = [("my freind", "my friend"), ("my friend", "my fiend")]
    data, must = table(pairs, header=("said", "meant")), table(pairs, "m.csv", ("noisy", "clean"))
    assert failed(check("english", data, must_pass=must, **options)) == ["must-pass row 2"]


def test_a_corrector_may_neither_fix_less_nor_break_more(table, tmp_path):
    pairs = table([(f"teh cat {n}", f"the cat {n}") for n in range(50)], header=("noisy", "clean"))

    def shipped(text):
        return text.replace("teh", "the")

    check(shipped, pairs, baseline=tmp_path / "b.json", update=True)
    for mode in ({"against": shipped}, {"baseline": tmp_path / "b.json"}):
        assert check(shipped, pairs, **mode)
        assert "condition recorded, words fixed" in failed(check(str, pairs, **mode))
        rash = check(lambda text: shipped(text).replace("cat", "cut"), pairs, **mode)
        assert "condition clean, words kept" in failed(rash)


def test_the_bundled_corrector_is_gated_and_not_mistaken_for_a_classifier(cli, trained, table):
    rows = [(f"plese call me tomorow at {n}", f"please call me tomorrow at {n}") for n in range(9)]
    pairs = table(rows, header=("noisy", "clean"))
    options = "--data", pairs, "--noise", "clean"
    assert cli("check", "english", *options, "--must-pass", pairs).exit_code == 0
    assert "overall, words fixed" in failed(check(str, pairs, against="english", noise=[]))
    mixed = cli("check", trained.onnx, *options, "--against", "english")
    assert mixed.exit_code == 2
    assert "is a classifier and english a corrector" in mixed.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "nothing to check"),
        ({"update": True}, "no file to write"),
        ({"baseline": "absent.json"}, "Cannot read absent.json"),
        ({"baseline": "absent.json", "against": str}, "two things"),
        ({"min_accuracy": 90}, "0.9 or 90%"),
        ({"max_drop": "nan"}, "0.9 or 90%"),
        ({"max_size": "big"}, "100kB"),
        ({"max_size": 5}, "has no size"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(OndeviceError, match=message):
        check(simulated(0), table(FEW), **options)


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


def test_the_order_of_the_noise_does_not_void_a_baseline(tmp_path):
    options = {"baseline": tmp_path / "b.json", "multi_label": True}
    check(tagger(0), TAGGED[:50], update=True, noise="swap-20,drop-20", **options)
    assert check(tagger(0), TAGGED[:50], noise="drop-20,swap-20", **options)
