import dataclasses
import json
import os
import random
import shutil
import statistics
import subprocess
import sys

import pytest
from released_files import unpack

import ondevice
from ondevice import OndeviceError, check
from ondevice.data.noise import DISGUISES
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.evaluation.conditions import Condition, random_kinds
from ondevice.evaluation.evaluating import Evaluation, evaluate
from ondevice.evaluation.metrics import macro_f1
from ondevice.evaluation.results import Spread

PETS = [("feed the kitten", "cat"), ("brush a kitten", "cat"), ("walk the puppy", "dog")]
PAIRS = [("teh cat sat", "the cat sat"), ("a dgo ran off", "a dog ran off")]


def by_keyword(text):
    return "cat" if "kitten" in text else "dog"


def test_figures_equal_a_plain_loop(trained, demo_test):
    model, rows = ondevice.load(trained.onnx), sorted(read_examples(demo_test))
    noise, shares = Condition("keyboard", 80), []
    for run in range(5):
        texts = noise.apply([row.text for row in rows], 7, run, {})
        right = [model.predict(t).label == row.label for t, row in zip(texts, rows, strict=True)]
        shares.append(sum(right) / len(rows))
    (result,) = evaluate(trained.onnx, demo_test, noise="keyboard-80", seed=7).models
    clean, noisy = result.conditions.values()
    assert noisy.accuracy.mean == pytest.approx(statistics.mean(shares))
    assert noisy.accuracy.deviation == pytest.approx(statistics.stdev(shares))
    assert noisy.drop == pytest.approx(clean.accuracy.mean - noisy.accuracy.mean)
    assert result.bytes == trained.onnx.stat().st_size
    assert result.flips
    for flip in result.flips:
        assert model.predict(flip.clean).label == flip.truth
        assert model.predict(flip.noisy).label == flip.said != flip.truth


def test_for_a_function_text_and_label_come_before_noisy_and_clean(table):
    def task(data):
        return evaluate(by_keyword, data, noise="all-20", runs=1).task

    rows = [(*pet, *pair) for pet, pair in zip(PETS, PAIRS, strict=False)]
    assert task(table(rows, header=("text", "label", "noisy", "clean"))) == "classifier"
    assert task(table(rows, header=("sentence", "topic", "noisy", "clean"))) == "corrector"
    assert task([{"noisy": noisy, "clean": "the cat"} for noisy, _ in PAIRS]) == "corrector"
    assert task([zip(*zip(*PETS, strict=True), strict=True)]) == "classifier"
    reader, writer = os.pipe()
    with os.fdopen(reader):
        os.write(writer, table(PETS).read_bytes())
        os.close(writer)
        assert task(f"/dev/fd/{reader}") == "classifier"


@pytest.mark.slow
def test_texts_longer_than_a_model_reads_are_counted_once(tmp_path, caplog):
    path = unpack(tmp_path) / "sgnn-int8-builtin.onnx"
    facts, models = ondevice.inspect(path), [path, ondevice.load(path)]
    rows = [("a " * facts["max_words"], "music"), ("will it rain", "weather")]
    evaluate(models, rows, noise="all-20", runs=1)
    assert "longer than" not in caplog.text
    rows += [("a " * (facts["max_words"] + 1), "music"), ("é" * facts["max_bytes"], "music")]
    evaluate(models, rows, noise="all-20", runs=1)
    assert caplog.text.count("longer than") == 1
    assert ": 2 of 4" in caplog.text


def test_the_training_data_is_recognized(trained, demo_test, caplog):
    evaluate(trained.onnx, demo_test, noise=[])
    assert "was trained on" not in caplog.text
    evaluate(trained.onnx, list(read_examples(INTENTS))[::20], noise=[])
    assert "was trained on all of the test texts" in caplog.text


def test_one_run_shows_no_deviation_and_one_model_no_empty_column():
    one, two = (str(evaluate(by_keyword, PETS, noise="all-20", runs=runs)) for runs in (1, 2))
    assert "±" in two
    assert "±" not in one
    assert "coverage" not in one


def test_macro_f1_equals_scikit_learns():
    from sklearn.metrics import f1_score

    rng = random.Random(0)
    for _ in range(10):
        truths, said = rng.choices("abcd", k=12), rng.choices("bcde", k=12)
        expected = f1_score(truths, said, labels=sorted({*truths}), average="macro")
        assert macro_f1(truths, said) == pytest.approx(expected)


def test_the_front_holds_exactly_the_unbeaten_points():
    rng, report = random.Random(0), evaluate(by_keyword, PETS, noise=[])
    (model,) = report.models

    def at(size, score):
        clean = dataclasses.replace(model.conditions["clean"], accuracy=Spread(score, 0))
        return dataclasses.replace(model, bytes=size + 1, conditions={"clean": clean})

    for _ in range(50):
        points = list({(rng.randrange(6), rng.randrange(6)) for _ in range(8)})
        unbeaten = [
            p for p in points if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)
        ]
        front = dataclasses.replace(report, models=[at(*point) for point in points]).front()
        assert front == [at(*point) for point in sorted(unbeaten)]


def test_models_are_ranked_on_noise_that_is_unseen_and_changes_text(trained, demo_test):
    found = evaluate(trained.tflite, demo_test, noise="all-20,clip-50,accents", runs=1)
    assert [c.trained_on for c in found.models[0].conditions.values()][1:] == [True, False, False]
    assert found.ranking_conditions() == ("unseen noise", ["clip-50"])


def test_unseen_labels_are_errors_and_reported(trained, table):
    data = table([("turn on the lights", "lights"), ("turn on the oven", "oven")])
    found = evaluate(trained.onnx, data, noise="clean")
    assert found.models[0].conditions["clean"].accuracy.mean == 0.5
    assert "'oven' (1)" in str(found)


def test_a_function_with_classes_confusions_and_worst_typos(table):
    (result,) = evaluate(by_keyword, table(PETS), noise="drop-100,worst-1").models
    assert [c.accuracy.mean for c in result.conditions.values()] == pytest.approx([1, 1 / 3, 1 / 3])
    assert [(c.label, c.noisy_recall) for c in result.classes] == [("cat", 0), ("dog", 1)]
    assert [(c.truth, c.said, c.clean_rows, c.noisy_rows) for c in result.confusions] == [
        ("cat", "dog", 0, 2)
    ]


def test_a_function_is_a_classifier_on_data_that_has_no_columns(tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"__label__{pet} {text}\n" for text, pet in PETS))
    assert evaluate(by_keyword, tmp_path / "a.txt", noise=[]).task == "classifier"


def test_the_search_hurts_more_than_chance(trained, demo_test, table):
    data = table(list(read_examples(demo_test))[::5])
    found = evaluate(trained.onnx, data, noise="keyboard-20,worst").models[0].conditions
    chance, one, two = (found[name].accuracy.mean for name in ("keyboard-20", "worst-1", "worst-2"))
    assert two <= one < chance


def test_a_classifier_is_measured_with_and_without_the_corrector(table):
    def mend(text):
        return " ".join("kitten" if word[0] + word[-1] == "kn" else word for word in text.split())

    alone, behind = evaluate(by_keyword, table(PETS), corrector=mend, noise="drop-100").models
    assert alone.conditions["drop-100"].accuracy.mean == pytest.approx(1 / 3)
    assert behind.conditions["drop-100"].accuracy.mean == 1
    assert behind.name == "by_keyword + corrector"


def test_a_corrector_is_measured_in_words_fixed_and_broken(table):
    pairs = table(PAIRS, header=("noisy", "clean"))
    models = {
        "rash": lambda text: text.replace("teh", "the").replace("ran", "run"),
        "wordy": lambda text: text + " too",
    }
    rash, wordy = evaluate(models, pairs, noise=[]).models
    recorded = rash.conditions["recorded"]
    assert (recorded.fixed.mean, recorded.broken.mean) == (1 / 2, 1 / 5)
    assert recorded.accuracy.mean == 5 / 7
    assert rash.conditions["clean"].broken.mean == 1 / 7
    assert wordy.conditions["clean"].broken.mean > 0


def test_the_command_writes_json_that_reads_back(cli, trained, demo_test, tmp_path):
    out = tmp_path / "report.json"
    done = cli("evaluate", trained.tflite, "--data", demo_test, "--runs", 1, "--json", out)
    assert done.exit_code == 0
    assert "natural-50" in Evaluation.read_json(out).models[0].conditions
    assert str(Evaluation.read_json(out)) == done.stdout.rstrip("\n")
    assert json.loads(out.read_text())["models"][0]["flips"]


def test_no_text_quotes_none(cli, trained, demo_test, tmp_path):
    outputs = tmp_path / "report.json", tmp_path / "report.html"
    options = "--noise", "keyboard-90", "--json", outputs[0], "--html", outputs[1], "--no-text"
    written = cli("evaluate", trained.onnx, "--data", demo_test, *options).output
    written += "".join(path.read_text() for path in outputs)
    assert "Mistakes on clean text" in written
    assert demo_test.parent.name + os.sep not in written
    assert not any(row.text in written for row in read_examples(demo_test))


def test_a_report_names_only_the_folders_that_tell_its_models_apart(
    cli, trained, demo_test, tmp_path
):
    for name in ("old", "new"):
        shutil.copytree(trained.onnx.parent, tmp_path / "alice" / name)
    data = shutil.copy(demo_test, tmp_path / "alice")
    models = [*sorted(tmp_path.glob("alice/*/model.onnx")), tmp_path / "alice/old/model.tflite"]
    outputs = {flag: tmp_path / f"{flag}.csv" for flag in ("--json", "--html", "--mislabelled")}
    flags = [part for pair in outputs.items() for part in pair]
    done = cli("evaluate", *models, "--data", data, "--noise", "clean", *flags)
    assert "alice" not in done.stdout + "".join(path.read_text() for path in outputs.values())
    names = [model.name for model in Evaluation.read_json(outputs["--json"]).models]
    assert names == ["new/model.onnx", "old/model.onnx", "model.tflite"]
    assert "old/" not in str(evaluate(models, data, noise=[], quote_text=False))


def test_courtesies_are_measured_by_default_only_where_they_are_fair(caplog):
    def kinds(rows, **options):
        conditions = evaluate(by_keyword, rows, runs=1, **options).models[0].conditions
        return [c.kind for c in conditions.values() if c.level == 100 and c.kind != "accents"]

    caplog.set_level("INFO", "ondevice")
    german = [("füttere das Kätzchen", "cat"), ("geh mit dem Welpen raus", "dog")]
    assert kinds(PETS) == ["punctuation", "courtesy", "letter"]
    assert kinds(german) == ["punctuation"]
    assert "courtesy, letter, since the test set is not English" in caplog.text
    assert kinds(german, noise="letter") == ["letter"]
    assert kinds([("you did.", "statement"), ("you did?", "question")] * 9) == []
    with pytest.raises(OndeviceError, match="`courtesy` is for classifiers"):
        evaluate(str, [{"noisy": "teh", "clean": "the"}], noise="courtesy")


def test_a_report_never_replaces_an_input(cli, trained, table):
    data = table(PETS)
    before = data.read_bytes()
    assert cli("evaluate", trained.onnx, "--data", data, "--json", data).exit_code == 2
    assert data.read_bytes() == before


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ([], {}, "no model"),
        (42, {}, "Cannot measure"),
        (lambda text: [0.1, 0.9], {"noise": []}, "returned a list"),
        (by_keyword, {"out_of_scope": ["hm"]}, "cannot be unsure"),
        (by_keyword, {"noise": [42]}, "The noise is 42"),
        (by_keyword, {"noise": [lambda text: None]}, "returned None"),
        (by_keyword, {"noise": [lambda: ""]}, "Let it take"),
        (by_keyword, {"runs": 0}, "runs is 0"),
        (by_keyword, {"noise": "swap", "misspellings": "list.tsv"}, "Add `natural`"),
    ],
)
def test_bad_input_is_named(table, model, options, message):
    with pytest.raises(OndeviceError, match=message):
        evaluate(model, table(PETS), **options)


def test_evaluate_and_check_need_only_the_base_install(trained, demo_test):
    program = """if True:
        import sys
        for name in "tensorflow keras h5py matplotlib jinja2 joblib sklearn codespell_lib".split():
            sys.modules[name] = None
        from ondevice import check, evaluate
        model, data = sys.argv[1:3]
        print(evaluate(model, data, runs=1), check(model, data, max_size="9MB"))
        assert evaluate(model, sys.argv[3], noise=[]).models[0].trained_share == 1
    """
    command = [sys.executable, "-c", program, trained.onnx, demo_test, INTENTS]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "PASSED" in done.stdout
    assert "Left out natural noise" in done.stderr


def test_noise_functions_take_a_text_and_maybe_a_rate_and_a_generator():
    def swap(text, rate, rng):
        return text[::-1] if rng.random() < rate else text

    noise = [str.upper, lambda text: text, lambda text, rng: rng.choice(["a", "b"]), swap, "drop-5"]
    first, again = (evaluate(by_keyword, PETS, noise=noise).models[0].conditions for _ in range(2))
    names = "clean upper-100 custom-100 custom_2-100 custom_swap-20 custom_swap-50 drop-5"
    assert list(first) == names.split()
    assert first == again
    assert [c.accuracy.mean for c in first.values()][1:4] == pytest.approx([1 / 3, 1, 1 / 3])


def test_a_notebook_shows_tables_of_escaped_text():
    html = evaluate({"<b>": by_keyword}, [("a", "<i>")], noise="all-20")._repr_html_()
    assert html.count("<table>") == 1
    assert "&lt;b&gt;" in html
    assert "<b>" not in html


def test_disguises_are_measured_on_request_only(trained, demo_test):
    named = evaluate(trained.onnx, demo_test, noise=DISGUISES, runs=1).models[0].conditions
    assert {c.kind for c in named.values() if c.changed} == set(DISGUISES)
    assert not set(DISGUISES) & set(random_kinds(None))
    assert not check(trained.onnx, demo_test, noise=DISGUISES, max_drop="1%")


def test_the_runtime_is_chosen_and_recorded(cli, trained, demo_test, tmp_path):
    options = "--data", demo_test, "--noise", "clean"
    report, baseline = tmp_path / "report.json", tmp_path / "baseline.json"
    for runtime in ("onnxruntime", "auto"):
        cli("evaluate", trained.onnx, *options, "--runtime", runtime, "--json", report)
        (model,) = Evaluation.read_json(report).models
        assert model.runtime == ondevice.load(trained.onnx, runtime).runtime
    gate = *options, "--baseline", baseline
    cli("check", trained.onnx, *gate, "--runtime", "onnxruntime", "--update")
    assert json.loads(baseline.read_text())["runtime"] == "onnxruntime"
    done = cli("check", trained.tflite, *gate, "--runtime", "litert", "--max-size", "9MB")
    assert done.exit_code == 0
    assert "made on the runtime 'onnxruntime'" in done.stdout
    assert cli("check", trained.onnx, *gate, "--runtime", "litert").exit_code == 2
    with pytest.raises(OndeviceError, match="already loaded in onnxruntime"):
        evaluate(ondevice.load(trained.onnx, "onnxruntime"), demo_test, runtime="engine")
