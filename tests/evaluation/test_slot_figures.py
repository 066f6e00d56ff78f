import itertools
import json
import re
from types import SimpleNamespace

import pytest

from ondevice import OndeviceError, check, evaluate
from ondevice.data.examples import Span
from ondevice.evaluation.evaluating import Evaluation

_ROOMS = ("kitchen", "hall", "bedroom", "garage", "study", "attic", "porch", "cellar")
_ROWS = [
    (f"dim the [{room}](room) lights at [{hour}](time)", "dim")
    for room, hour in itertools.product(_ROOMS, range(1, 9))
]
_PLAIN = [(re.sub(r"\[|\]\(\w+\)", "", text), label) for text, label in _ROWS]


def tagger(rooms=r"\w+", names=("room", "time")):
    """It takes the third word for a room, however that is spelled, and a number for a time."""

    def parse(text):
        found = {"room": re.match(rf"\w+ \w+ ({rooms})\b", text), "time": re.search(r"(\d)", text)}
        slots = [Span(name, *found[name].span(1)) for name in names if found[name]]
        return SimpleNamespace(label="dim", slots=slots)

    return parse


def failures(verdict):
    return {finding.name for finding in verdict.failures}


def test_slot_f1_and_frame_accuracy_by_hand(tmp_path):
    rows = [
        ("dim the [hall](room) at [7](time)", "dim"),  # all right
        ("dim the [living room](room)", "dim"),  # a wrong end
        ("dim the [hall](area)", "dim"),  # a wrong name
        ("light the [hall](room)", "on"),  # a wrong class
        ("dim", "dim"),
    ]
    report = evaluate(tagger(), rows, slots=True, noise=[])
    model = report.models[0]
    assert model.conditions["clean"].slot_f1.mean == pytest.approx(2 * 3 / (5 + 5))
    assert model.conditions["clean"].frame_accuracy.mean == pytest.approx(2 / 5)
    assert [(s.name, s.marked, s.clean_precision, s.clean_recall) for s in model.slots] == [
        ("area", 1, None, 0),
        ("room", 3, 2 / 4, 2 / 3),
        ("time", 1, 1, 1),
    ]
    assert {(each.truth, each.said) for each in model.slot_mistakes} == {
        ("dim the [living room](room)", "dim the [living](room) room"),
        ("dim the [hall](area)", "dim the [hall](room)"),
    }
    assert re.search(r"room +3 +50.0 +66.7 +57.1", repr(report))
    report.write_json(tmp_path / "out.json")
    assert Evaluation.read_json(tmp_path / "out.json") == report


def test_the_true_slots_follow_the_noise():
    models = {"by place": tagger(), "by spelling": tagger("|".join(_ROOMS))}
    by_place, by_spelling = evaluate(models, _ROWS, slots=True, noise="add-100 worst-1").models
    assert by_place.conditions["add-100"].frame_accuracy.mean == 1
    assert by_place.conditions["worst-1"].slot_f1.mean > 0.5
    assert by_spelling.conditions["add-100"].slot_f1.mean == pytest.approx(2 / 3)
    assert [(s.name, s.clean_f1, s.noisy_f1) for s in by_spelling.slots] == [
        ("room", 1, 0),
        ("time", 1, 1),
    ]


def test_the_page_shows_wrong_slots_as_text_or_not_at_all(tmp_path):
    rows, page = [("dim the [<b>big</b> hall](a<i>room)", "dim")], tmp_path / "out.html"
    evaluate(tagger(), rows, slots=True, noise=[]).write_html(page)
    assert "&lt;b&gt;big" in page.read_text()
    assert not re.search("<[bi]>", page.read_text())
    evaluate(tagger(), rows, slots=True, noise=[], quote_text=False).write_html(page)
    assert "hall" not in page.read_text()


def test_markup_is_not_taken_for_text_in_silence(caplog):
    assert evaluate(lambda _: "dim", _ROWS, noise=[]).models[0].slots == []
    assert "Add --slots" in caplog.text


def test_slots_are_found_in_the_text_as_it_was_typed():
    report = evaluate(tagger(), _ROWS, slots=True, noise=[], corrector=lambda text: f"oh {text}")
    assert report.models[1].conditions["clean"].slot_f1.mean == 1


@pytest.mark.parametrize("mode", ["baseline", "against"])
def test_the_gate_tells_which_slot_figures_fell(mode, tmp_path):
    options = {"slots": True, "noise": "all-60"}
    options[mode] = tagger() if mode == "against" else tmp_path / "baseline.json"
    if mode == "baseline":
        check(tagger(), _ROWS, update=True, **options)
    noisy = {"slot F1 under noise", "frame accuracy under noise"}
    assert check(tagger(), _ROWS[::-1], **options)
    assert failures(check(tagger("|".join(_ROOMS)), _ROWS, **options)) == noisy
    for lost in (tagger(names=["room"]), lambda _: "dim"):
        assert failures(check(lost, _ROWS, **options)) == {"slot F1", "frame accuracy", *noisy}


def test_a_baseline_knows_its_markup_and_an_older_one_has_none(tmp_path):
    options = {"baseline": tmp_path / "baseline.json", "noise": "all-20"}
    check(lambda _: "dim", _PLAIN, update=True, **options)
    stored = json.loads(options["baseline"].read_text())
    del stored["slots"], stored["slots_sha256"]
    options["baseline"].write_text(json.dumps(stored))
    verdict = check(tagger(), _ROWS, slots=True, **options)
    assert verdict
    assert any("lacks figures of the slots" in note for note in verdict.notes)
    check(tagger(), _ROWS, slots=True, update=True, **options)
    with pytest.raises(OndeviceError, match=r"slots that are marked .* have changed"):
        check(tagger(), [_PLAIN[0], *_ROWS[1:]], **options)


def test_budgets_for_slots():
    half = tagger("|".join(_ROOMS[:4]))  # F1 is 6/7, and half of the frames are right.
    assert check(half, _ROWS, min_slot_f1="85%", min_frame_accuracy=0.5, noise=[])
    verdict = check(half, _ROWS, min_slot_f1="86%", min_frame_accuracy=0.51, noise=[])
    assert failures(verdict) == {"budget slot F1", "budget frame accuracy"}
    assert not check(lambda _: "dim", _ROWS, min_slot_f1=0.1, noise=[])
    with pytest.raises(OndeviceError, match="marks none"):
        check(half, _PLAIN, min_slot_f1=0.5)
    with pytest.raises(OndeviceError, match="--min-frame-accuracy 0 cannot fail"):
        check(half, _ROWS, min_frame_accuracy=0)


def test_must_pass_rows_need_their_slots_if_any_is_marked():
    def missed(*texts):
        rows = [(text, "dim") for text in texts]
        verdict = check(tagger(), _ROWS, must_pass=rows, slots=True, noise=[])
        assert "hall" not in repr(verdict)
        return failures(verdict)

    assert not missed("dim the hall")
    assert missed("dim the [hall](room)", "dim the hall") == {"must-pass row 2"}
    assert missed("dim the [hall](room:lobby)") == {"must-pass row 1"}
