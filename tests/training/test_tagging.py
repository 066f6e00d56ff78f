"""`train --slots`, on rows so regular that a few hundred steps learn them."""

import itertools
import json
import random
import unicodedata

import numpy as np
import pytest

import ondevice
from ondevice import OndeviceError
from ondevice.data.examples import Example, Span
from ondevice.models.tagger import BEGIN, INSIDE, OUTSIDE, decode
from ondevice.projection.spec import Folding
from ondevice.training.checkpoint import Checkpoint
from ondevice.training.listed_values import new_tagger
from ondevice.training.tagging import fitting
from ondevice.training.tagging.variants import Variants

ROOMS = ["kitchen", "hall", "living room", "attic", "bedroom", "café"]
PEOPLE = ["Anna", "Ben", "Mary Ann", "Olu", "Chen", "Igor"]
ROWS = [
    *((f"{x} the [{room}](room) lights", "lights") for x in ("dim", "kill") for room in ROOMS),
    *((f"lights on in the [{room}](room)", "lights") for room in ROOMS),
    *((f"{x} [{name}](person) now", "call") for x in ("call", "ring") for name in PEOPLE),
    *[("call back", "call"), ("lights out", "lights")] * 2,
]
VALUES = {"room": {"kitchen": ["the galley"], "conservatory": []}}
QUICK = {"width": 24, "bits": 280, "dev": ROWS, "progress": False}


def slots_of(model, text):
    found = model.parse(text).slots
    assert all(text[slot.start : slot.end] == slot.text for slot in found)
    return [(slot.name, slot.text, slot.value) for slot in found]


@pytest.fixture(scope="module")
def with_slots(tmp_path_factory):
    out = tmp_path_factory.mktemp("slots")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ondevice.training.plan._tagger_steps", lambda task: 250)
        return ondevice.train(ROWS, out, slots=True, values=VALUES, epochs=30, **QUICK)


@pytest.mark.parametrize("runtime", ["engine", "stock"])
@pytest.mark.parametrize("suffix", ["tflite", "onnx"])
def test_slots_are_found_through_typos_with_their_values(with_slots, suffix, runtime):
    runtime = {"tflite": "litert", "onnx": "onnxruntime"}[suffix] if runtime == "stock" else runtime
    model = ondevice.load(getattr(with_slots, suffix), runtime=runtime)
    assert model.slot_names == with_slots.slots == ("person", "room")
    decomposed = unicodedata.normalize("NFD", "café")
    for text, wanted in {
        "dim teh kitchn ligths": [("room", "kitchn", "kitchen")],
        "🙂 lights on in the galley!": [("room", "galley", "kitchen")],
        "kill the conservatroy lights": [("room", "conservatroy", "conservatory")],
        "dim the living room lights": [("room", "living room", None)],
        f"dim the {decomposed} lights": [("room", decomposed, None)],
        "call Xavier now": [("person", "Xavier", None)],
        "lights out": [],
        "": [],
    }.items():
        assert slots_of(model, text) == wanted
        assert model.parse(text).score == model.predict(text).score


def test_a_file_names_no_value_but_the_listed_ones(with_slots):
    content = with_slots.tflite.read_bytes() + with_slots.onnx.read_bytes()
    assert b"conservatory" in content
    assert b"attic" not in content


@pytest.mark.slow
def test_slots_leave_the_classes_as_they_are(with_slots, tmp_path):
    rows = [
        (text.replace("[", "").replace("](room)", "").replace("](person)", ""), x)
        for text, x in ROWS
    ]
    plain = ondevice.train(rows, tmp_path, epochs=30, **QUICK | {"dev": rows})
    ours, theirs = (ondevice.load(result.onnx) for result in (with_slots, plain))
    assert np.array_equal(*(model.scores_batch([*dict(rows)]) for model in (ours, theirs)))
    assert (theirs.slot_names, theirs.parse("dim the hall lights").slots) == ((), ())


@pytest.mark.slow
def test_an_update_keeps_slots_and_values_and_learns_a_new_slot(with_slots, tmp_path, monkeypatch):
    monkeypatch.setattr("ondevice.training.plan._tagger_steps", lambda task: 800)
    added = [(f"wake me at [{hour}](time)", "alarm") for hour in ("7", "six", "9:30", "noon")] * 2
    result = ondevice.train(
        ROWS + added, tmp_path, start=with_slots.keras, epochs=20, progress=False
    )
    model = ondevice.load(result.tflite)
    assert slots_of(model, "wake me at 8") == [("time", "8", None)]
    assert slots_of(model, "dim the galley lights") == [("room", "galley", "kitchen")]


def test_a_dry_run_of_an_update_reads_the_slots_that_its_model_has(with_slots, cli, tmp_path):
    (data := tmp_path / "new.csv").write_text("text,label\ndim the [den](room),dim\nhello,call\n")
    done = cli("train", data, "--from", with_slots.keras, "--dry-run")
    assert "add --slots" not in done.output
    assert "room" in done.stdout.partition("Plan")[0]


@pytest.mark.slow
def test_a_budget_covers_the_tagger_and_labels_may_be_many(tmp_path):
    rows = [(text, [label, "loud"][: 1 + ("kill" in text)]) for text, label in ROWS]
    options = {"multi_label": True, "max_size": "90kB", "ops": "custom", "quantize": "int4"}
    result = ondevice.train(
        rows, tmp_path, slots=True, epochs=2, dev=rows, progress=False, **options
    )
    assert 70_000 < max(result.sizes) <= 90_000
    assert ondevice.load(result.onnx).slot_names == ("person", "room")


@pytest.mark.slow
def test_a_resumed_tagger_equals_an_unbroken_one(plan_for, tmp_path, monkeypatch):
    from ondevice.training.lessons import Lessons
    from ondevice.training.teaching import Teacher

    monkeypatch.setattr(fitting, "_ROUND", 4)
    plan, taken = plan_for(ROWS, slots=True, epochs=5, teacher="none"), itertools.count(1)
    lessons = Lessons(plan, Teacher(plan, tmp_path), lambda texts: None)
    first = new_tagger(plan.architecture, plan.task).get_weights()

    def run(name, advance):
        (tagger := new_tagger(plan.architecture, plan.task)).set_weights(first)
        fitting._Fitting(tagger, plan, lessons).run(Checkpoint(tmp_path / name), False, advance)
        return tagger.get_weights()

    with pytest.raises(ZeroDivisionError):
        run("broken.npz", lambda steps: 1 / (next(taken) - 6))
    steps = []
    assert all(map(np.array_equal, run("broken.npz", steps.append), run("whole.npz", int)))
    assert steps == [4, *[1] * 6]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS[-4:], {"slots": True}, "No example has a slot"),
        (ROWS, {"values": VALUES}, "Give --slots as well"),
        (ROWS, {"slots": True, "values": {"room": {"x" * 201: []}}}, "over 200 letters"),
    ],
)
def test_what_cannot_be_learned_is_refused_at_once(rows, options, message, tmp_path):
    with pytest.raises(OndeviceError, match=message):
        ondevice.train(rows, tmp_path, **options, **QUICK)


def test_the_command_gives_slots_as_json(with_slots, cli):
    answer = json.loads(cli("predict", with_slots.onnx, "--json", "dim the kitchn lights").stdout)
    (slot,) = answer["slots"]
    assert 0.5 < slot.pop("score") <= 1
    assert slot == {"name": "room", "text": "kitchn", "start": 8, "end": 14, "value": "kitchen"}


def test_a_labelled_table_has_guesses_that_never_pass_for_truth(with_slots, cli, tmp_path):
    table, labelled = tmp_path / "a.csv", tmp_path / "b.csv"
    table.write_text("text,label\ndim the hall lights,lights\ndim the [attic](x) lights,lights\n")
    cli("predict", with_slots.onnx, "--input", table, "--output", labelled)
    header, *lines = labelled.read_text("utf-8-sig").splitlines()
    assert header.endswith(",predicted_slots")
    guesses = [line.rpartition(",")[2] for line in lines]
    assert guesses == [f"dim the [{room}](room) lights" for room in ("hall", "attic")]
    assert ondevice.summarize(labelled, slots=True).slots == {"x": 1}


def test_picks_have_their_slots_marked(with_slots, tmp_path):
    ondevice.review(with_slots.onnx, ["dim the kitchn lights"], tmp_path / "picks.csv")
    assert "dim the [kitchn](room) lights" in (tmp_path / "picks.csv").read_text("utf-8")


@pytest.mark.slow
def test_a_sweep_trains_slots_beside_the_other_networks(tmp_path):
    grid = {"models": ["sgnn", "proseqo"], "bits": [160], "widths": [8], "quantize": ["int8"]}
    ondevice.sweep(ROWS, tmp_path, dev=ROWS, slots=True, values=VALUES, epochs=2, runs=1, **grid)
    files = list(tmp_path.glob("work/*/*.tflite"))
    assert [ondevice.load(file).slot_names for file in files] == [("person", "room")] * 2
    assert all(b"conservatory" in file.read_bytes() for file in files)


@pytest.mark.parametrize(
    ("rows", "listed", "learned"),
    [
        (["in the [hall](room)"], ["the galley"], ["the galley", "galley"]),
        (["in [the hall](room)", "in [the loft](room)"], ["hall", "loft"], ["hall", "the hall"]),
    ],
)
def test_a_listed_value_takes_the_form_of_the_rows_spans(plan_for, rows, listed, learned):
    values = {"room": {value: [] for value in listed}}
    plan = plan_for([*((x, "a") for x in rows), ("no", "b")], slots=True, values=values)
    assert new_tagger(plan.architecture, plan.task).values[0] == ("room", *learned)


def test_variants_keep_their_slots_on_their_words():
    text = "fly " * 100 + "from 1111 to 2222 today"
    row = Example(text, "a").with_spans([Span("from", 405, 409), Span("to", 413, 417)])
    noise, padding = (lambda text, rng: text + "é"), (lambda text, rng: f"hi, {text} :)")
    variants, rng = (
        Variants([row], [], ["novel"], {}, Folding.STYLES, noise, padding),
        random.Random(0),
    )
    found = [variants(row, rng) for _ in range(300)]
    marked = [x.text[span.start : span.end] for x in found for span in x.spans]
    assert len(marked) > 300
    assert all(x[:4].isdigit() and x[4:].lower() in ("", "é") for x in marked)
    assert max(len(x.text) for x in found) < len(text)


def test_decoding_names_each_run_once_and_drops_a_doubtful_one():
    tags = np.eye(3)[[INSIDE, INSIDE, BEGIN, OUTSIDE, BEGIN]] * 20
    names = [[9, 0, 0], [0, 1, 0], [0, 0, 9], [0, 0, 0], [0, 0, 0]]
    found = decode(np.hstack([tags, names]), [(i, i + 1) for i in range(0, 10, 2)])
    assert [slot[:3] for slot in found] == [(0, 0, 3), (2, 4, 5)]
