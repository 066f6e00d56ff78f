import pytest

from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.training.invention import Inventor, covers_all_text, english_words

ROWS = list(read_examples(INTENTS))


@pytest.mark.parametrize(
    ("names", "covered"),
    [
        ("billing shipping Other", True),
        ("greet out_of_scope", True),
        ("greet nlu_fallback", True),
        ("positive negative", True),
        ("0 1", True),
        ("-1.0 0.0 1.0", True),
        ("1_star 2_stars 3_stars", True),
        ("toxic non-toxic", True),
        ("lights_on lights_off", False),
        ("yes no book_table", False),
        ("card_working card_not_working other_card", False),
        ("0 1 2 3 4 5 6 7", False),
    ],
)
def test_the_names_say_whether_every_text_has_a_class(names, covered):
    assert covers_all_text(names.split()) == covered


def test_negatives_keep_the_rows_wording_but_not_their_topics():
    negatives = Inventor(ROWS, seed=0).negatives(1000, english_words())
    assert negatives == Inventor(ROWS, seed=0).negatives(1000, english_words())
    assert negatives != Inventor(ROWS, seed=1).negatives(1000, english_words())
    assert not set(negatives) & {text.lower() for text, _ in ROWS}
    assert sum(text.startswith(("how ", "what's ", "will ")) for text in negatives) > 15
    assert sum(bool({"weather", "alarm", "lights"} & {*text.split()}) for text in negatives) < 10


def test_negatives_include_texts_without_words_but_no_sign_that_the_rows_rely_on():
    def wordless(rows):
        negatives = Inventor(rows, seed=0).negatives(8000, english_words())
        return [text for text in negatives if not any(map(str.isalnum, text))]

    found = wordless(ROWS)
    assert {"", "?"} <= set(found)
    assert any(not text.isascii() for text in found)
    faces = "".join(map(chr, range(0x1F600, 0x1F650)))
    found = wordless([*ROWS, Example("?", "help"), Example(f"so {faces}", "mood")])
    assert found
    assert set("".join(found)).isdisjoint(f"?{faces}")


def test_another_language_gets_negatives_in_its_own_letters():
    topics = {"погода": "a", "музыка": "b", "будильник": "c"}
    inventor = Inventor([Example(f"мне нужна {word}", label) for word, label in topics.items()], 0)
    assert not inventor.is_english
    worded = [text for text in inventor.negatives(100, ()) if text.startswith("мне нужна ")]
    assert len(worded) > 20
    assert not any(text.split()[2].isascii() or text.split()[2] in topics for text in worded)


def test_a_variant_draws_only_on_the_rows_that_it_names():
    like_rows = [[(row + 1) % len(ROWS), (row + 50) % len(ROWS)] for row in range(len(ROWS))]
    variants = Inventor(ROWS, seed=0).variants(2000, like_rows, {"weather": ["climate"]})
    for text, (row, other) in variants.items():
        known = f"{ROWS[row].text} {ROWS[other].text} climate".lower().split()
        assert set(text.split()) <= set(known)
        assert other in (row, *like_rows[row])
    assert len(variants) > 1200
    assert any("climate" in text for text in variants)
