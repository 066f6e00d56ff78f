import pickle
import random
import re

import pytest

from ondevice import OndeviceError, split, summarize
from ondevice.data.examples import Example, Span
from ondevice.data.markup import marked_up, parse_markup
from ondevice.data.store import ExampleStore
from ondevice.data.values import merged, read_values
from ondevice.demonstration import INTENTS

ROOMS = {"room": {"kitchen": ("the galley", "scullery"), "hall": ()}, "power": {"off": ()}}


def found(example):
    return [(s.name, example.text[s.start : s.end], s.value) for s in example.spans]


@pytest.mark.parametrize(
    ("marked", "text", "slots"),
    [
        ("dim the [kitchen](room) lights", "dim the kitchen lights", [("room", "kitchen", None)]),
        ("[the galley](room:kitchen)!", "the galley!", [("room", "the galley", "kitchen")]),
        ('[six]{"entity": "n", "value": 6, "role": "to"}', "six", [("n.to", "six", "6")]),
        ("at [6:45](time:06:45)", "at 6:45", [("time", "6:45", "06:45")]),
        (" [ cafe\u0301 ](a)\r\n[b.](c) ", "café \nb.", [("a", "café", None), ("c", "b.", None)]),
        ("[a](https://a.b/c_(d)) [x](y)", "[a](https://a.b/c_(d)) x", [("y", "x", None)]),
        (r"C:\a \[b\](c) [sic]", r"C:\a [b](c) [sic]", []),
        ("[Anna](n)'s [7](h)pm", "Anna's 7pm", [("n", "Anna", None), ("h", "7", None)]),
        ("[今天](day)会下雨", "今天会下雨", [("day", "今天", None)]),
        ("[서울](city)에서", "서울에서", [("city", "서울", None)]),
    ],
)  # fmt: skip
def test_markup_becomes_spans(read, marked, text, slots):
    [example] = read([(marked, "a")], slots=True)
    assert (example.text, found(example)) == (text, slots)
    assert read([example], slots=True)[0].spans == example.spans
    assert pickle.loads(pickle.dumps(example)).spans == example.spans


@pytest.mark.parametrize(
    ("marked", "cause"),
    [
        ("the [kitchen(room) lights", "never closed"),
        ("the kitchen](room) lights", "no \\[ before"),
        ("the [kitchen](room lights", "broken"),
        ("the [kitchen] (room) lights", "broken"),
        ("the [kitchen]() lights", "broken"),
        ("the [kitchen]{room} lights", "JSON"),
        ("the [ ](room) lights", "no words"),
        ("the [big [kitchen](room)](place)", "overlap"),
        ("the [kit](room)chen lights", "cuts the word 'kitchen'"),
        ("the bed[room](room) lights", "cuts the word"),
        ("at [1](hour)0", "cuts the word"),
        ("the [cafe](place)\u0301", "accent"),
    ],
)
def test_wrong_markup_is_an_error_with_its_line(read, file, marked, cause):
    path = file("a.csv", f"text,label\nhello,a\n{marked},b\n")
    with pytest.raises(OndeviceError, match=f"line 3: .*{cause}"):
        read(path, slots=True)
    assert len(read(path)) == 2


def test_any_text_survives_being_marked_up():
    rng, parts = random.Random(0), [*'ab[]\\(){}:" \n', "](x)", "www.", "[{"]

    def some(fewest):
        return "".join(rng.choices(parts, k=rng.randint(fewest, 5)))

    for _ in range(2000):
        text, spans = some(0), []
        for _ in range(rng.randrange(3)):
            start, text = len(text), text + some(1)
            spans.append(Span(some(1), start, len(text), some(0) or None))
            text += some(0)
        assert parse_markup(marked_up(Example(text, "").with_spans(spans))) == (text, spans)


def test_without_the_option_the_survey_only_says_so():
    def notes(text):
        return [w for w in summarize([("hi", "a"), (text, "a")]).warnings if "--slots" in w]

    assert "row 2" in notes("the [hall](room)")[0]
    for link in ("https://a.b", "www.a.de", "#top", "setup.md", "mailto:a@b.c", "../a", "1"):
        assert not notes(f"see [this]({link})")


@pytest.mark.parametrize("text", ["pay [5](amount.net)", "pay [5] now"])
def test_brackets_that_stay_text_are_named(text):
    summary = summarize([("the [hall](room)", "a"), (text, "b")], slots=True)
    assert re.search("took brackets .* as text in 1 row", str(summary) + str(summary.warnings))


def test_the_survey_counts_slots_and_gathers_values():
    rows = [("[the galley](room:kitchen) and [hall](room)", "a"), ("to [Rome](city.to)", "b")]
    summary = summarize(rows, slots=True, values={"city": ["Rome"], "colour": ["red"]})
    assert summary.slots == {"room": 2, "city.to": 1}
    assert summary.values == {"room": {"kitchen": ("the galley",)}, "city.to": {"Rome": ()}}
    assert "2 1 room" in " ".join(str(summary).split())
    assert "'colour'" in summary.warnings[-1]
    assert "'room' and 'Room'" in summarize([*rows, ("[x](Room)", "a")], slots=True).warnings[-1]
    with pytest.raises(OndeviceError, match=r"row 3: .*means both"):
        summarize([*rows, ("[The galley](room:hall)", "a")], slots=True)


def test_the_store_and_a_later_file_keep_spans(read):
    old = [("é [hall](colour)", "a"), ("[red](colour)", "a"), ("none", "b")]
    examples = read([old, [("é [hall](room:h)", "a")]], slots=True)
    assert list(map(found, examples)) == [[("colour", "red", None)], [], [("room", "hall", "h")]]
    with ExampleStore(examples) as store:
        assert [store.example(row).spans for row in range(3)] == [e.spans for e in examples]
        assert (store.text(2), store.slot_names) == ("é hall", ("colour", "room"))


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl"])
def test_split_keeps_the_markup(read, tmp_path, format):
    rows = [(f'\\[{n}\\] [room {n}]{{"entity": "a:b", "value": "({n})"}}', "a") for n in range(40)]
    parts = split(rows, tmp_path, dev=0, test=0.5, slots=True, format=format)
    again = read(parts.train, slots=True) + read(parts.test, slots=True)
    assert {(e, e.spans) for e in again} == {(e, e.spans) for e in read(rows, slots=True)}


def test_split_adds_to_a_list_of_values_that_is_there(tmp_path):
    (tmp_path / "slot-values.csv").write_text("slot,value,synonyms\nroom,hall,lobby\n")
    split([("[galley](room:kitchen)", "a")], tmp_path, dev=0, test=0, slots=True)
    listed = {"room": {"hall": ("lobby",), "kitchen": ("galley",)}}
    assert read_values(tmp_path / "slot-values.csv") == listed


def test_a_tidied_copy_of_a_slots_words_is_no_listed_value():
    def row(text, value):
        entity = {"start": 0, "end": len(text), "entity": "x", "value": value}
        return {"text": text, "label": "a", "entities": [entity]}

    rows = [row("4111 1111-1111", "411111111111"), row("Jane Doe", "jane doe"), row("NYC", "city")]
    assert summarize(rows, slots=True).values == {"x": {"city": ("NYC",)}}


@pytest.mark.parametrize(
    ("text", "is_tied"), [("😀我想去北京玩一天", True), ("😀 to NY now", False)]
)
def test_offsets_that_fit_two_countings_get_a_warning(text, is_tied):
    summary = summarize([{"text": text, "label": "a", "spans": [[5, 7, "city"]]}], slots=True)
    assert ("count emoji" in str(summary)) == is_tied


def test_a_value_may_be_called_value():
    plans = {"plan": {"premium": ("gold",), "value": ("budget", "cheap")}}
    assert read_values(plans) == plans
    assert read_values({"plan": {"values": ["gold"]}}) == {"plan": {"gold": ()}}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'slot,value,synonyms\nroom,kitchen,"the galley, scullery"\nroom,hall\npower,off'),
        ("a.csv", "Slot,Value,Synonyms\nroom,kitchen,the galley,scullery\n,hall\npower,off\n"),
        ("a.csv", "room,kitchen,the galley|scullery\nroom,hall\npower,off\n"),
        ("a.tsv", "value\tentity\tsynonym\nkitchen\troom\tthe galley\nKitchen\troom\tscullery\n"
                  "hall\troom\t\noff\tpower\t\n"),
        ("a.json", '{"room": {"kitchen": ["the galley", "scullery"], "hall": []}, "power": "off"}'),
        ("a.json", '[{"slot": "room", "value": "kitchen", "synonyms": "the galley; scullery"},'
                   '{"slot": "room", "value": "hall"}, {"slot": "power", "values": ["off"]}]'),
        ("a.yml", "room:\n- kitchen: [the galley, scullery]\n- hall\npower:\n  off:\n"),
    ],
)  # fmt: skip
def test_lists_of_values(file, name, content):
    assert read_values(file(name, content)) == ROOMS


def test_what_separates_phrases(file):
    rows = 'slot,value,synonyms\nn,1000,"1,000, a grand"\ncity,Paris TX,"Paris, Texas|PTX"'
    listed = {"n": {"1000": ("1,000", "a grand")}, "city": {"Paris TX": ("Paris, Texas", "PTX")}}
    assert read_values(file("a.csv", rows)) == listed
    assert read_values(file("a.csv", 'slot,values\nn,"a, b",c')) == {"n": dict.fromkeys("abc", ())}


def test_the_demo_has_slots_beside_its_plain_texts(read):
    assert read(INTENTS, slots=True) == read(INTENTS)
    summary = summarize(INTENTS, slots=True, values=INTENTS.with_name("values.csv"))
    assert "the galley" in summary.values["room"]["kitchen"]
    assert not summary.warnings


def test_a_synonym_has_one_meaning(file):
    assert merged(ROOMS, {"room": {"Hall": ("lobby",)}})["room"]["hall"] == ("lobby",)
    with pytest.raises(OndeviceError, match="'scullery' means both"):
        merged(ROOMS, {"room": {"scullery": ()}})
    with pytest.raises(OndeviceError, match="line 3: 'den' means both"):
        read_values(file("a.csv", "slot,value,synonyms\nroom,study,den\nroom,lounge,den\n"))
    with pytest.raises(OndeviceError, match="columns slot, value and synonyms"):
        read_values(file("a.csv", "value,synonyms\nstudy,den\n"))
