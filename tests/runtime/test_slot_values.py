"""A slot's words give the value that they mean, in Python and in the engine alike."""

import random
import unicodedata

import numpy as np
import pytest

import ondevice
from ondevice.export import classifier_exporter
from ondevice.models.architecture import Architecture, TaggerShape
from ondevice.models.networks import Labels, build_classifier
from ondevice.models.tagger import INSIDE, Tagger, with_tagger
from ondevice.projection.config import ProjectionSettings

LISTED = ["kitchen", "living room", "bedroom", "bathroom", "hall", "den", "Iraq", "Thursday"]
LISTED += ["Australia", "gate", "gate 12", "Kinderschlafzimmer", "Küche", "厨房", "Mark", "Mary"]
ROWS = [["room", value, *["the galley"] * (value == "kitchen")] for value in LISTED]
MEANINGS = {
    "kitchen": ["kitchen", "KITCHEN", "kitchn", "ktichen", "kitchem", "kit chen", "the galey"],
    "living room": ["livingroom", "living-room", "livng rom", "Living  Room"],
    "hall": ["hal", "halll", "hlal"],
    "gate 12": ["gate12", "gtae 12"],
    "Kinderschlafzimmer": ["kinderschlafzimer", "Kindershlafzimer"],
    "Küche": ["kuche", "Kueche", unicodedata.normalize("NFD", "Küche")],
    "厨房": ["厨房"],
    "Mark": ["mark"],
    None: [
        *("dining room", "wall", "pen", "de", "Iran", "Tuesday", "Austria", "gate 13", "gate 2"),
        *(
            "gate b",
            "bedroom 2",
            "bedroom2",
            "Kinderschlafzimmer2",
            "书房",
            "mar",
            "cellar",
            "a" * 300,
        ),
    ],
}


def models_listing(rows, folder):
    """They take every text for one slot."""
    reading, shape = ProjectionSettings(8), TaggerShape(8, 1, 1, 1)
    classifier = build_classifier(Architecture("conv", reading, 1, 1), Labels(["a", "b"]))
    model = with_tagger(classifier, tagger := Tagger(["room", "other"], rows, shape, reading))
    tagger.tags.kernel.assign(0 * tagger.tags.kernel)
    tagger.tags.bias.assign(30 * np.eye(5)[[INSIDE, 3]].sum(axis=0))
    metadata, path = classifier_exporter._describe(model, None), folder / "model.onnx"
    classifier_exporter._write(model, metadata, path, "none", "builtin")
    return [ondevice.load(path, runtime) for runtime in ("engine", "onnxruntime")]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return models_listing([["other", "cellar"], *ROWS], tmp_path_factory.mktemp("values"))


def test_typos_keep_a_value_and_other_words_have_none(models):
    wanted = {text: value for value, texts in MEANINGS.items() for text in texts}
    for model in models:
        assert {text: model.parse(text).slots[0].value for text in wanted} == wanted


@pytest.mark.parametrize(
    ("text", "slot"),
    [
        ("  kitchen ", "kitchen"),
        ("'kitchen'", "kitchen"),
        ("\u3000‘Küche’", "Küche"),
        (" Ku\u0308che cafe\u0301 ", "Ku\u0308che cafe\u0301"),
        (" \u1112\u1161\u11ab 👍 ", "\u1112\u1161\u11ab 👍"),
        (" किताबें ", "किताबें"),
        (" a\ud83d b ", "a\ud83d b"),
        ("", None),
        (" \u200b ", None),
    ],
    ids=ascii,
)
def test_a_slot_is_a_part_of_the_text_as_it_was_given(models, text, slot):
    for model in models:
        found = [(each.text, text[each.start : each.end]) for each in model.parse(text).slots]
        assert found == [(slot, slot)] * bool(slot)


def test_the_engine_finds_the_values_that_python_does(tmp_path):
    rng, letters = random.Random(0), "aaabbbcé1- 厨"

    def typed(text):
        for _ in range(rng.randint(0, 3)):
            at = rng.randrange(len(text) + 1)
            new = rng.choice(["", rng.choice(letters), text[at : at + 2][::-1]])
            text = text[:at] + new + text[at + rng.randint(0, 2) :]
        return f"a{text}"

    phrases = ["".join(rng.choices(letters[: rng.randint(7, 12)], k=n)) for n in [*range(22)] * 3]
    engine, stock = models_listing([["room", f"a{x}"] for x in phrases], tmp_path)
    texts = [typed(rng.choice(phrases)) for _ in range(700)]
    found = [engine.parse(text).slots[0].value for text in texts]
    assert found == [stock.parse(text).slots[0].value for text in texts]
    assert sum(value not in (None, text) for value, text in zip(found, texts, strict=True)) > 100
