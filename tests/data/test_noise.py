import random
import re
import unicodedata

import pytest

from ondevice.data.noise import DISGUISES, KINDS, disguises, everyday, load_misspellings
from ondevice.data.noise.augmentation import MIXED_TYPOS
from ondevice.data.noise.custom import custom_kind
from ondevice.data.noise.typos import misspell, typo


@pytest.mark.parametrize(("kind", "growth"), [("drop", -1), ("add", 1), ("swap", 0)])
@pytest.mark.parametrize("word", ["weather", "погода", "किताब"])
def test_a_typo_is_one_internal_edit(kind, growth, word):
    rng = random.Random(0)
    for wrong in (typo(word, rng, kind) for _ in range(50)):
        assert wrong != word
        assert (wrong[0], wrong[-1], len(wrong)) == (word[0], word[-1], len(word) + growth)


def test_the_rate_is_the_share_of_words_that_change():
    rng = random.Random(0)
    noisy = misspell("the weather " * 2000, 0.6, rng).split()
    assert sum(word not in ("the", "weather") for word in noisy) / 4000 == pytest.approx(0.6, 0.05)
    assert misspell("to be, 12345 👍", 1, rng) == "to be, 12345 👍"


def test_neighbours_are_mutual_and_keep_case_and_script():
    assert set(everyday.neighbours("s")) == set("weadzx")
    assert set(everyday.neighbours("É")) == set("WRSD")
    assert set(everyday.neighbours("ы")) == set("цуфвяч")
    assert everyday.neighbours("한") == ""
    for letter in "qpazmйъфюςπαζμ":
        assert all(letter in everyday.neighbours(k) for k in everyday.neighbours(letter))


def test_lost_accents_spare_marks_that_make_another_letter():
    assert everyday.without_accents("Việt Łódź άλφα ёж") == "Viet Lodz αλφα еж"
    assert everyday.without_accents("мой हिंदी が 한글") == "мой हिंदी が 한글"


def test_split_and_join_move_only_spaces():
    rng, text = random.Random(0), "नमस्कार दुनिया, hello there 42"
    for _ in range(50):
        cut = everyday.split(text, 1, rng)
        assert cut.replace(" ", "") == text.replace(" ", "")
        assert not any(unicodedata.category(word[0])[0] == "M" for word in cut.split())
    assert everyday.join(text, 1, rng) == "नमस्कारदुनिया, hellothere 42"


def test_misspellings_come_from_codespell_or_a_table(tmp_path):
    assert "recieve" in load_misspellings(None)["receive"]
    (tmp_path / "list.tsv").write_text("misspelling\tcorrect\nwether\tweather\n")
    assert load_misspellings(tmp_path / "list.tsv") == {"weather": ["wether"]}
    (tmp_path / "list.csv").write_text('Typos\n"Correct"; misspelling\ncafe\u0301; cafee', "utf-16")
    assert load_misspellings(tmp_path / "list.csv") == {"café": ["cafee"]}


def test_stretch_clip_and_vowels_do_what_they_say():
    def results(kind, word):
        rng = random.Random(0)
        return {KINDS[kind].function()(word, 1, rng) for _ in range(200)}

    assert results("stretch", "no") == {"nnno", "nnnno", "nnnnno", "nooo", "noooo", "nooooo"}
    assert results("stretch", "कि") == {"कि" * n for n in (3, 4, 5)}
    assert results("clip", "погода four") == {f"{kept} four" for kept in ("пог", "пого", "погод")}
    assert results("vowels", "Tomorrow I see καλημέρα, чайник 한국어") == {
        "Tmrrw I se κλμρα, чйнк 한국어"
    }


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("lookalike", "fr[eе]{2}"),
        ("leet", "fr[e3]{2}"),
        ("spaced", r"f([-. ])r\1e\1e"),
        ("invisible", r"f\W?r\W?e\W?e"),
        ("styled", r"[^\0-\x7f]{4}"),
        ("stretched", "fre{4,12}"),
    ],
)
def test_a_disguise_changes_its_share_of_words_as_it_says(kind, shape):
    rng = random.Random(0)
    words = [KINDS[kind].function()("free", 0.6, rng) for _ in range(1000)]
    changed = [word for word in words if word != "free"]
    assert len(changed) == pytest.approx(600, abs=50)
    assert all(re.fullmatch(shape, word) for word in changed)
    assert kind in DISGUISES
    assert not KINDS[kind].default


def test_styled_and_invisible_change_only_the_looks():
    rng, text = random.Random(0), "The Quick brown fox jumps over the lazy dog, किताब"
    for _ in range(30):
        assert unicodedata.normalize("NFKC", disguises.styled(text, 1, rng)) == text
        hidden = disguises.invisible(text, 1, rng)
        assert "".join(c for c in hidden if unicodedata.category(c) != "Cf") == text


def test_disguises_take_other_separators_and_tables():
    rng = random.Random(0)
    assert disguises.spaced("win किताब", 1, rng, separators=["_"]) == "w_i_n कि_ता_ब"
    assert disguises.leet("win", 1, rng, table={"w": ["\\/\\/"]}) == "\\/\\/in"


def test_training_gives_half_of_the_texts_to_a_function_that_takes_no_rate():
    noise, rng = MIXED_TYPOS.with_kinds([custom_kind(lambda text: "X")]), random.Random(0)
    assert sum(noise("a text", rng) == "X" for _ in range(2000)) == pytest.approx(1000, abs=70)
