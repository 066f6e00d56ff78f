"""What each vendor adds to its lists of utterances. The sentences are model-written."""

import json

import pytest

import ondevice
from ondevice import OndeviceError
from ondevice.data.reading import read_examples, stream_texts

CITIES = ["Oslo", "Lima", "the capital"]
TRIPS = [f"trip {n} to {{where}}" for n in range(12)]
SAMPLES = [*TRIPS, "leave on {day} please", "{day}"]


def values(key):
    return [{key: {"value": "Oslo"}}, {key: {"value": "Lima", "synonyms": ["the capital"]}}]


def alexa(*intents):
    types = [{"name": "City", "values": values("name")}]
    types.append({"name": "Fruit", "values": [{"id": "F", "name": {"value": "pear"}}]})
    dialog = {"intents": [{"name": "Fly", "slots": [{"name": "where", "type": "City"}]}]}
    model = {"intents": list(intents), "types": types}
    return {"interactionModel": {"dialog": dialog, "languageModel": model}}


ALEXA_SLOTS = [
    {"name": "where", "type": "City", "samples": ["to {where}"]},
    {"name": "day", "type": "AMAZON.DATE"},
]
LEX_INTENT = {
    "name": "Fly",
    "sampleUtterances": SAMPLES,
    "slots": [
        {"name": "where", "slotType": "City", "sampleUtterances": ["it is {where}"]},
        {"name": "day", "slotType": "AMAZON.DATE", "sampleUtterances": []},
    ],
}
LEX_TYPES = [
    {
        "name": "City",
        "enumerationValues": [{"value": "Oslo"}, {"value": "Lima", "synonyms": ["the capital"]}],
    }
]


def assert_filled(rows):
    assert {label for _, label in rows} == {"Fly"}
    *trips, last = (text for text, _ in rows)
    assert [text.partition(" to ")[0] for text in trips] == [f"trip {n}" for n in range(12)]
    assert {text.partition(" to ")[2] for text in trips} == set(CITIES)
    assert last == "leave on please"


@pytest.mark.parametrize(
    "export",
    [
        alexa({"name": "Fly", "slots": ALEXA_SLOTS, "samples": SAMPLES}),
        {"resource": {"name": "Bot", "intents": [LEX_INTENT], "slotTypes": LEX_TYPES}},
        {"resource": LEX_INTENT | {"slotTypes": LEX_TYPES}},
    ],
    ids=["Alexa", "a bot of Lex V1", "an intent of Lex V1"],
)
def test_a_placeholder_takes_a_value_of_its_slot(export, file, read, caplog):
    assert_filled(read(file("a.json", json.dumps(export))))
    assert "slots that it lists no values for" in caplog.text


def test_a_new_sample_changes_no_other_samples_value(file, read):
    def rows(samples):
        export = alexa({"name": "Fly", "slots": ALEXA_SLOTS, "samples": samples})
        return read(file("a.json", json.dumps(export)))

    assert rows(["go to {where}", *TRIPS])[1:] == rows(TRIPS)


def test_each_intent_has_slots_of_its_own(file, read):
    export = alexa(
        {"name": "Eat", "slots": [{"name": "it", "type": "Fruit"}], "samples": ["a {it}"]},
        {"name": "Say", "slots": [{"name": "it", "type": "x"}], "samples": ["say {it} {so|it}"]},
    )
    assert read(file("a.json", json.dumps(export))) == [("a pear", "Eat"), ("say so", "Say")]


def test_lex_v2_is_read_from_its_files_or_its_folder(file, read, tmp_path):
    def write(name, /, **content):
        return file(f"export/Bot/BotLocales/en_US/{name}", json.dumps(content))

    utterances = [{"utterance": text} for text in SAMPLES]
    named = [
        write("Intents/Help/Intent.json", name="Help", sampleUtterances=None),
        write("Intents/Fly/Intent.json", name="Fly", sampleUtterances=utterances),
    ]
    write("Intents/Fly/Slots/where/Slot.json", name="where", slotTypeName="City")
    write("Intents/Fly/Slots/day/Slot.json", name="day", slotTypeName="AMAZON.Date")
    oslo, lima = ({"sampleValue": {"value": name}, "synonyms": None} for name in CITIES[:2])
    lima["synonyms"] = [{"value": "the capital"}]
    write("SlotTypes/City/SlotType.json", name="City", slotTypeValues=[oslo, lima])
    write("BotLocale.json", name="English (US)")
    assert_filled(read(named))
    assert_filled(read(tmp_path / "export"))
    with pytest.raises(OndeviceError, match="no example"):
        read(named[0])


def test_nlpjs_entities_are_filled_and_other_at_signs_stay(file, read):
    corpus = {
        "data": [{"intent": "eat", "utterances": ["one @food", "a %food% for @sam"]}],
        "entities": {"food": {"options": {"fruit": ["pear"]}}, "zip": "/[0-9]+/"},
    }
    rows = read(file("a.json", json.dumps(corpus)))
    assert rows == [("one pear", "eat"), ("a pear for @sam", "eat")]


def test_watsons_actions_are_named_by_their_titles(file, read):
    names = {"action_1_intent_2": "open when", "fallback_connect_to_agent": "a human", "own": "hi"}
    workspace = {
        "actions": [
            {"title": "Greet customer", "condition": {"expression": "welcome"}},
            {"title": "Opening hours", "condition": {"intent": "action_1_intent_2"}},
            {"title": "Fallback", "condition": {"intent": "fallback_connect_to_agent"}},
        ],
        "intents": [{"intent": n, "examples": [{"text": text}]} for n, text in names.items()],
        "counterexamples": [{"text": "sing a song"}],
    }
    assert read(file("a.json", json.dumps({"type": "action", "workspace": workspace}))) == [
        ("open when", "Opening hours"),
        ("a human", "Fallback"),
        ("hi", "own"),
    ]


def parted(source, out):
    """The rows that `split` writes, and its out-of-scope texts."""
    rows = list(read_examples(ondevice.split(source, out, dev=0, test=0).train))
    return rows, list(stream_texts(out / "out-of-scope.csv"))


OFF_TOPIC = [("good day", "hello")], ["sing a song"]


@pytest.mark.parametrize(
    "export",
    [
        {
            "intents": [{"intent": "hello", "examples": [{"text": "good day"}]}],
            "counterexamples": [{"text": "sing a song"}],
        },
        alexa(
            {"name": "hello", "samples": ["good day"]},
            {"name": "AMAZON.FallbackIntent", "samples": ["sing a song"]},
        ),
        [
            {"displayName": "hello", "trainingPhrases": [{"parts": [{"text": "good day"}]}]},
            {
                "displayName": "Sorry",
                "isFallback": True,
                "trainingPhrases": [{"parts": [{"text": "sing a song"}]}],
            },
        ],
        [
            {"intent": "hello", "utterances": ["good day"]},
            {"intent": "None", "utterances": ["sing a song"]},
        ],
        {
            "luis_schema_version": "7.0.0",
            "intents": [{"name": "hello"}, {"name": "None"}],
            "utterances": [
                {"text": "good day", "intent": "hello", "entities": []},
                {"text": "sing a song", "intent": "None", "entities": []},
            ],
        },
    ],
    ids=["Watson", "Alexa", "Dialogflow's API", "nlp.js", "LUIS"],
)
def test_fallback_phrases_belong_to_no_class(export, file, tmp_path):
    assert parted(file("a.json", json.dumps(export)), tmp_path / "parts") == OFF_TOPIC


def test_dialogflows_fallback_is_known_by_its_mark_and_not_its_name(file, tmp_path):
    for name, text, is_fallback in (("hello", "good day", False), ("sorry", "sing a song", True)):
        file(
            f"agent/intents/{name}.json", json.dumps({"name": name, "fallbackIntent": is_fallback})
        )
        file(f"agent/intents/{name}_usersays_en.json", json.dumps([{"data": [{"text": text}]}]))
    assert parted(tmp_path / "agent", tmp_path / "parts") == OFF_TOPIC


def test_a_tables_own_class_may_be_called_none(file, read):
    assert read(file("a.json", '[{"text": "fine", "intent": "None"}]')) == [("fine", "None")]


@pytest.mark.parametrize("wrap", [lambda rows: rows, lambda rows: {"assets": {"utterances": rows}}])
def test_azures_test_rows_are_read_only_when_asked_for(wrap, file, read, caplog, tmp_path):
    rows = [("good day", "hello", "Train"), ("hi", "hello", "Test"), ("sing a song", "None", None)]
    utterances = [{"text": t, "language": "en-us", "intent": i, "dataset": d} for t, i, d in rows]
    path = file("a.json", json.dumps(wrap(utterances)))
    assert parted(path, tmp_path / "parts") == OFF_TOPIC
    assert "FILE#test" in caplog.text
    assert read(f"{path}#test") == [("hi", "hello")]
