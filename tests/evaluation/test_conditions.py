import re
from pathlib import Path

import pytest

from ondevice import OndeviceError
from ondevice.data.examples import Example
from ondevice.data.noise import KINDS
from ondevice.data.noise.refusals import refusals
from ondevice.evaluation.conditions import Condition, parse_conditions
from ondevice.evaluation.testset import digest

TEXT = "Please reserve the café, ещё раз"
GOLDEN = {
    "drop": "Plase resere te cfé, её рз",
    "add": "Pleasae resserve tahe ccafé, ещщё рааз",
    "swap": "Plesae reesrve the cfaé, ещё раз",
    "all": "Pluease resrve te cacfé, её рз",
    "synthetic": "Pulease veserre thc cfé, еща раё",
    "natural": "pleas reserve teh café, ещё раз",
    "keyboard": "Llease resdrve tbe cadé, езё рез",
    "split": "Plea se r eserve the caf é, ещё раз",
    "join": "Pleasereservethecafé, ещёраз",
    "stretch": "Pleaseee rrrrreserve theeeee cafffffé, ещщщщё раааааз",
    "clip": "Ple reser the café, ещё раз",
    "vowels": "Plse rsrve the cfé, ещё рз",
    "accents": "Please reserve the cafe, еще раз",
    "case": "PLEASE RESERVE The CAFÉ, Ещё Раз",
}


@pytest.mark.parametrize("kind", GOLDEN)
def test_noise_is_frozen_since_baselines_depend_on_it(kind):
    listed = {"please": ["plese", "pleas"], "the": ["teh"]}
    assert Condition(kind, 100).apply([TEXT], 0, 0, listed) == [GOLDEN[kind]]


@pytest.mark.parametrize("kind", ["drop", "add", "swap", "all", "synthetic", "keyboard", "split"])
@pytest.mark.parametrize("word", ["planet", "дорога"])
def test_the_level_is_the_share_of_words_hit(kind, word):
    noisy = Condition(kind, 40).apply([word] * 2000, 0, 0, {})
    assert sum(text != word for text in noisy) / 2000 == pytest.approx(0.4, abs=0.04)


def test_runs_and_seeds_differ():
    noise = Condition("all", 60)
    copies = {tuple(noise.apply([TEXT] * 9, seed, run, {})) for seed in (0, 1) for run in (0, 1)}
    assert len(copies) == 4


def test_names_expand_without_repeats():
    names = [c.name for c in parse_conditions(["swap,swap-20", "Keyboard-35", "clean"])]
    assert names == ["swap-20", "swap-40", "swap-60", "keyboard-35"]


@pytest.mark.parametrize("name", ["swop", "swap-0", "swap-101", "swap-0.2", "worst-3"])
def test_bad_names_are_refused(name):
    with pytest.raises(OndeviceError, match=name):
        parse_conditions(name)


@pytest.mark.parametrize(
    ("trained_on", "also_seen"),
    [
        ("drop add swap", "all"),
        ("drop add swap keyboard join", "all synthetic"),
        ("synthetic", "drop add swap all keyboard"),
        ("keyboard ends", ""),
    ],
)
def test_noise_is_seen_under_any_of_its_names(trained_on, also_seen):
    seen = {kind for kind in KINDS if Condition(kind, 20).is_among(trained_on.split())}
    assert seen == {*trained_on.split(), *also_seen.split()} - {"ends"}


def test_no_model_counts_as_trained_on_an_unnamed_function():
    assert not parse_conditions(lambda text: text)[0].is_among(["custom"])


def test_the_manual_lists_each_kind_as_the_registry_has_it():
    page = (Path(__file__).parents[2] / "docs" / "robustness.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| (`.*?`) \| ([\d, ]+) \|", page)
    listed = {name.strip("`"): levels for names, levels in rows for name in names.split(", ")}
    for name, kind in KINDS.items():
        assert listed[name] == ", ".join(map(str, kind.levels))


def test_courtesies_and_refusals_are_frozen_too():
    texts = [f"{opening} the lamp {n}" for opening in ("dim", "is", "I want") for n in range(300)]
    texts += [f"I want to see {n}" for n in range(300)]
    kinds = ("punctuation", "courtesy", "letter")
    found = [digest(Condition(kind, 100).apply(texts, 0, 0, {}))[:8] for kind in kinds]
    found.append(digest(refusals(Example(text, "a") for text in texts))[:8])
    assert found == ["7399634c", "971fc0bf", "aa5f1c74", "94bbe3ad"]
