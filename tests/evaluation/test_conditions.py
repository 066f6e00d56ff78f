import random
import unicodedata

import pytest
from rapidfuzz.distance import OSA

from ondevice import OndeviceError
from ondevice.data.noise import everyday as everyday_noise
from ondevice.evaluation.conditions import KINDS, Condition, load_misspellings, parse_conditions
from ondevice.evaluation.worst_case import typos, worst_texts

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


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "worst"])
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


def test_neighbours_are_mutual_and_keep_case_and_script():
    assert set(everyday_noise.neighbours("s")) == set("weadzx")
    assert set(everyday_noise.neighbours("É")) == set("WRSD")
    assert set(everyday_noise.neighbours("ы")) == set("цуфвяч")
    assert everyday_noise.neighbours("한") == ""
    for letter in "qpazmйъфюςπαζμ":
        assert all(
            letter in everyday_noise.neighbours(k) for k in everyday_noise.neighbours(letter)
        )


def test_lost_accents_spare_marks_that_make_another_letter():
    assert everyday_noise.without_accents("Việt Łódź άλφα ёж") == "Viet Lodz αλφα еж"
    assert everyday_noise.without_accents("мой हिंदी が 한글") == "мой हिंदी が 한글"


def test_split_and_join_move_only_spaces():
    rng, text = random.Random(0), "नमस्कार दुनिया, hello there 42"
    for _ in range(50):
        cut = everyday_noise.split(text, 1, rng)
        assert cut.replace(" ", "") == text.replace(" ", "")
        assert not any(unicodedata.category(word[0])[0] == "M" for word in cut.split())
    assert everyday_noise.join(text, 1, rng) == "नमस्कारदुनिया, hellothere 42"


def test_names_expand_without_repeats():
    names = [c.name for c in parse_conditions(["swap,swap-20", "Keyboard-35", "clean"])]
    assert names == ["swap-20", "swap-40", "swap-60", "keyboard-35"]


@pytest.mark.parametrize("name", ["swop", "swap-0", "swap-101", "swap-0.2", "worst-3"])
def test_bad_names_are_refused(name):
    with pytest.raises(OndeviceError, match=name):
        parse_conditions(name)


def test_misspellings_come_from_codespell_or_a_table(tmp_path):
    assert "recieve" in load_misspellings(None)["receive"]
    (tmp_path / "list.tsv").write_text("misspelling\tcorrect\nwether\tweather\n")
    assert load_misspellings(tmp_path / "list.tsv") == {"weather": ["wether"]}


def test_each_searched_typo_is_one_edit():
    assert {OSA.distance("letter", typo) for typo in typos("letter") if typo != "letter"} == {1}


def test_the_search_finds_the_words_that_matter_and_stops_at_a_flip():
    text = "kindly would somebody block another card tomorrow morning"

    def margin(needed):
        return lambda typed: len({"block", "card"} & {*typed.split()}) - needed + 0.5

    one, two = worst_texts(text, margin(1), 2)
    assert (margin(1)(one), margin(1)(two)) == (0.5, -0.5)
    assert (OSA.distance(text, one), OSA.distance(text, two)) == (1, 2)
    one, two = worst_texts(text, margin(2), 2)
    assert one == two != text
    assert worst_texts(text, margin(3), 2) == [text, text]


def test_stretch_clip_and_vowels_do_what_they_say():
    def results(kind, word):
        return set(Condition(kind, 100).apply([word] * 200, 0, 0, {}))

    assert results("stretch", "no") == {"nnno", "nnnno", "nnnnno", "nooo", "noooo", "nooooo"}
    assert results("stretch", "कि") == {"कि" * n for n in (3, 4, 5)}
    assert results("clip", "погода four") == {f"{kept} four" for kept in ("пог", "пого", "погод")}
    assert results("vowels", "Tomorrow I see καλημέρα, чайник 한국어") == {
        "Tmrrw I se κλμρα, чйнк 한국어"
    }
