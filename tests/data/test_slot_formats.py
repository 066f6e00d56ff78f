"""One sentence and one list, as each tool exports them."""

import csv
import io
import json

import pytest

from ondevice import OndeviceError, split, summarize
from ondevice.data.markup import marked_up
from ondevice.data.values import read_values

TEXT, MARKED = "💡 dim the galley now", "💡 dim the [galley](room) now"
ROOMS = {"room": {"kitchen": ("galley",)}}
ENTRY = {"value": "kitchen", "synonyms": ["galley"]}
ROW = {"text": TEXT, "intent": "dim"}
REGION = {"start": 10, "end": 16, "text": "galley", "labels": ["room"]}
STUDIO = {"id": 1, "annotator": 1, "annotation_id": 1, "lead_time": 2.5}
TEMPLATE = "💡 dim  the {room} now {when}"
LEX = {"name": "dim", "slots": [{"name": "room", "slotType": "Rooms"}, {"name": "when"}]}


def fragments(**slot):
    return [
        {"text": "💡 dim the"},
        {"text": " galley ", **slot},
        {"text": "now", "meta": "@sys.ignore"},
    ]


def task(*regions):
    results = [{"value": value} for value in ({"choices": ["dim"]}, *regions)]
    withdrawn = {"was_cancelled": True, "result": [{"value": REGION | {"labels": ["wrong"]}}]}
    return [{"data": {"text": TEXT}, "annotations": [withdrawn, {"result": results}]}]


def table(row):
    csv.writer(text := io.StringIO()).writerows([row, row.values()])
    return text.getvalue()


LISTED = {
    "rasa.yml": f"nlu:\n- intent: dim\n  examples: |\n    - {MARKED}\n"
    "- synonym: kitchen\n  examples: |\n    - galley\n- synonym: red\n  examples: |\n    - ruby\n"
    "- lookup: room\n  examples: |\n    - galley\n    - kitchen\n",
    "rasa.md": f"## intent:dim\n<!-- a\n- b -->\n* {MARKED}\n\n## synonym:kitchen\n- galley\n"
    "## regex:zip\n- [0-9]{5}\n",
    "rasa.json": {"rasa_nlu_data": {
        "common_examples": [ROW | {"entities": [
            {"start": 10, "end": 16, "value": "galley", "entity": "room"}]}],
        "entity_synonyms": [ENTRY]}},
    "snips.json": {
        "intents": {"dim": {"utterances": [{"data": fragments(entity="area", slot_name="room")}]}},
        "entities": {"area": {"data": [ENTRY]}, "snips/datetime": {}}},
    "luis.json": {
        "utterances": [ROW | {"entities": [{"entity": "room", "startPos": 11, "endPos": 16}]}],
        "entities": [{"name": "room", "features": [{"modelName": "area"}]}],
        "closedLists": [{"name": "area", "subLists": [
            {"canonicalForm": "kitchen", "list": ["galley"]}]}]},
    "luis-list.json": {
        "utterances": [ROW | {"entities": []}],
        "closedLists": [{"name": "room", "subLists": [
            {"canonicalForm": "kitchen", "list": ["galley"]}]}]},
    "clu.json": {"assets": {
        "entities": [{"category": "room", "list": {"sublists": [
            {"listKey": "kitchen", "synonyms": [{"language": "en", "values": ["galley"]}]}]}}],
        "utterances": [ROW | {"entities": [{"category": "room", "offset": 11, "length": 6}]}]}},
    "watson.json": {
        "intents": [{"intent": "dim", "examples": [
            {"text": TEXT, "mentions": [{"entity": "room", "location": [10, 16]}]}]}],
        "entities": [{"entity": "room", "values": [ENTRY]}]},
    "dialogflow": {
        "intents/dim_usersays_en.json": [{"data": fragments(meta="@area", alias="room")}],
        "entities/area_entries_en.json": [ENTRY, {"value": "@sys.number:n floor"}]},
}  # fmt: skip
FILLED = {
    "alexa.json": {"interactionModel": {"languageModel": {
        "intents": [{"name": "dim", "samples": [TEMPLATE], "slots": [
            {"name": "room", "type": "ROOMS"}, {"name": "when", "type": "AMAZON.TIME"}]}],
        "types": [{"name": "ROOMS", "values": [{"id": "K", "name": ENTRY}]}]}}},
    "lex.json": {"resource": {
        "intents": [LEX | {"sampleUtterances": [TEMPLATE]}],
        "slotTypes": [{"name": "Rooms", "enumerationValues": [ENTRY]}]}},
    "lex": {
        "Intents/dim/Intent.json": {"name": "dim", "sampleUtterances": [{"utterance": TEMPLATE}]},
        "Intents/dim/Slots/room/Slot.json": {"name": "room", "slotTypeName": "Rooms"},
        "SlotTypes/Rooms/SlotType.json": {"name": "Rooms", "slotTypeValues": [
            {"synonyms": [{"value": "galley"}], "sampleValue": {"value": "kitchen"}}]}},
    "nlpjs.json": {
        "data": [{"intent": "dim", "utterances": ["💡 dim the @room now"]}],
        "entities": {"room": {"options": {"kitchen": ["galley"]}}}},
}  # fmt: skip
TAGS = ["O", "O", "O", "B-room", "O"]
UNLISTED = {
    "spacy.json": [[TEXT, {"entities": [[10, 16, "room"]], "cats": {"dim": 1, "other": 0}}]],
    "doc.jsonl": {"text": TEXT, "cats": {"dim": 1}, "tokens": [{"id": 0, "start": 0, "end": 1}],
                  "ents": [{"start": 10, "end": 16, "label": "room"}]},
    "studio.json": task(REGION),
    "studio-utf16.json": task(REGION | {"start": 11, "end": 17}),
    "studio-min.json": [{"text": TEXT, "id": 1, "label": [REGION], "intent": "dim"} | STUDIO],
    "studio.csv": table(STUDIO | ROW | {"label": json.dumps([REGION])}),
    "doccano.jsonl": {"id": 1, "text": TEXT, "cats": ["dim"], "entities": [[11, 17, "room"]],
                      "Comments": []},
    "pandas.csv": table(ROW | {"entities": [(10, 16, "room")]}),
    "floats.jsonl": ROW | {"entities": [{"start": 10.0, "end": "16", "entity": "room"}]},
    "tags.jsonl": {"tokens": TEXT.split(), "tags": TAGS, "intent": "dim"},
    "tags.csv": table(ROW | {"slots": " ".join(TAGS)}),
    "beside.csv": table(ROW | {"annotated": f" {MARKED}"}),
    "xsid.conll": f"# text = {TEXT}\n# intent = dim\n" + "".join(
        f"{n}\t{word}\tdim\t{TAGS[n - 1]}\n" for n, word in enumerate(TEXT.split(), 1)),
    "atis.txt": 2 * ("".join(map("{} {}\n".format, TEXT.split(), TAGS)) + "dim\n\n"),
}  # fmt: skip
EXPORTS = LISTED | FILLED | UNLISTED


@pytest.fixture
def export(file, tmp_path):
    def write(name, content):
        for path, each in ({"": content} if "." in name else content).items():
            file(f"{name}/{path}", each if isinstance(each, str) else json.dumps(each))
        return tmp_path / name

    return write


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_slots_and_lists(name, export, read, tmp_path):
    path = export(name, EXPORTS[name])
    examples = read(path, slots=True)
    assert {(marked_up(e).replace("kitchen", "galley"), e.label) for e in examples} == {
        (MARKED, "dim")
    }
    assert summarize(path, slots=True).values == ({} if name in UNLISTED else ROOMS)

    assert read(path) == examples
    assert not read(path)[0].spans
    assert "add --slots" in str(summarize(path)) or name == "luis-list.json"

    parts = split(path, tmp_path / "out", dev=0, test=0, slots=True)
    assert [e.spans for e in read(parts.train, slots=True)] == [e.spans for e in examples]
    if name not in UNLISTED:
        assert read_values(tmp_path / "out" / "slot-values.csv") == ROOMS


def test_roles_and_parts_are_slots_of_their_own(read):
    size = {"entity": "size", "startPos": 2, "endPos": 4}
    entities = [
        {"entity": "order", "startPos": 0, "endPos": 8, "children": [size]},
        {"entity": "city", "role": "to", "startPos": 13, "endPos": 16},
    ]
    [example] = read(
        [{"text": "a big pie to Rome", "intent": "a", "entities": entities}], slots=True
    )
    assert marked_up(example) == "a [big](order.size) pie to [Rome](city.to)"


def test_a_composite_entity_gives_way_to_its_parts(export, read):
    places = [("order", 2, 8), ("size", 2, 4), ("trip", 13, 16), ("city", 13, 16)]
    entities = [dict(zip(("entity", "startPos", "endPos"), each, strict=True)) for each in places]
    utterances = [{"text": "a big pie to Rome", "intent": "a", "entities": entities}]
    app = {"composites": [{"name": "trip"}], "closedLists": [], "utterances": utterances}
    [example] = read(export("a.json", app), slots=True)
    assert marked_up(example) == "a [big](size) pie to [Rome](city)"


def test_a_lookup_table_may_list_a_synonym(export):
    blocks = {"intent: go": "[NYC](city:New York)", "lookup: city": "nyc", "lookup: towns": "Ely"}
    text = "".join(f"- {head}\n  examples: |\n    - {line}\n" for head, line in blocks.items())
    summary = summarize(export("a.yml", f"nlu:\n{text}"), slots=True)
    assert summary.values == {"city": {"New York": ("NYC",)}}
    assert "left out: 'towns'" in summary.warnings[-1]


@pytest.mark.parametrize("start", [6, 8])
def test_offsets_follow_the_cleaning_of_a_text(read, start):
    row = {"text": " e\u0301\r\na\r\nhall [x", "label": "a", "spans": [[start, start + 4, "room"]]}
    assert marked_up(read([row], slots=True)[0]) == "é\na\n[hall](room) \\[x"


@pytest.mark.parametrize(
    "tags", ["B-a I-a B-a O B-b", "I-a I-a B-a O I-b", "B-a E-a S-a O S-b", "B-a L-a U-a O U-b"]
)
def test_each_scheme_of_tags(read, file, tags):
    lines = map("{} X B-NP {}".format, ["New", "York", "#", "x", "it"], tags.split())
    path = file("a.conll", "\n".join(["-DOCSTART- O", "", "# intent: go", *lines]))
    assert marked_up(read(path, slots=True)[0]) == "[New York](a) [#](a) x [it](b)"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", task(REGION | {"text": "lounge"}), "item 1: .*not those of 'lounge'"),
        ("a.json", task(REGION, REGION | {"labels": ["b"]}), "overlap"),
        ("a.jsonl", ROW | {"entities": [[10, 99, "room"]]}, "do not lie in"),
        ("a.jsonl", ROW | {"entities": [[10, 13, "room"]]}, "cuts the word"),
        ("a.jsonl", ROW | {"entities": [[10, 16, "room"], {"entity": "x"}]}, "is no slot"),
        ("a.csv", table(ROW | {"slots": "O B-room"}), "line 2: 5 words have the 2 tags"),
        ("a.csv", table(ROW | {"slots": MARKED}) + "a b,c,[a](x) c", "line 3: .*Make the two"),
        ("a.conll", "# intent = a\ndim O\nhall room\n", "line 3: .*word with its tag"),
        ("a.conll", "dim O\nhall B-room\n", "no class"),
        ("rasa", {"a.yml": "nlu:\n- intent: a\n  examples: |\n    - [b](c"}, r"a\.yml, line 4"),
    ],
    ids=range(10),
)
def test_wrong_annotations_are_refused(name, content, message, export, read):
    with pytest.raises(OndeviceError, match=message):
        read(export(name, content), slots=True)
