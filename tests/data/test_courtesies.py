import random

import pytest

from ondevice.data.examples import Example
from ondevice.data.noise import KINDS, split_noise
from ondevice.data.noise.courtesies import unsuited_kinds

AROUND = ("punctuation", "courtesy", "letter")


def copies(kind, text, rate=1):
    rng = random.Random(0)
    return [KINDS[kind].function()(text, rate, rng) for _ in range(500)]


@pytest.mark.parametrize("kind", AROUND)
@pytest.mark.parametrize("text", ["dim the lamp", "Где вокзал?", "ok.", "?", ""])
def test_the_rate_is_the_share_of_texts_and_their_words_stay(kind, text):
    assert all(copy != text and text.rstrip("?.") in copy for copy in copies(kind, text))
    assert copies(kind, text, 0.4).count(text) == pytest.approx(300, abs=40)


def test_a_question_stays_one_and_nothing_else_becomes_one():
    for text in ("you did?", "真的？", "it broke?!"):
        assert all("?" in copy or "？" in copy for copy in copies("punctuation", text))
    for text in ("you did.", "da", "isolate the fault", "do the dishes"):
        assert not any("?" in copy for copy in copies("punctuation", text))
    assert "where is it?" in copies("punctuation", "where is it")


def test_courtesies_are_short_and_letters_long_and_both_vary():
    short, long = (copies(kind, "x") for kind in ("courtesy", "letter"))
    assert max(len(copy.split()) for copy in short) <= 12
    assert sorted(len(copy.split()) for copy in long)[250] > 25
    assert min(len(set(short)), len(set(long))) > 200


@pytest.mark.parametrize(
    ("rows", "unsuited"),
    [
        ([("play a song", "music"), ("will it rain?", "weather")], ()),
        ([("play it.", "a"), ("play it?", "a"), ("stop it.", "b"), ("stop it?", "b")] * 9, ()),
        ([("spiel ein Lied", "music"), ("wird es regnen", "weather")] * 9, AROUND[1:]),
        ([("放音乐", "music"), ("会下雨吗", "weather")], AROUND[1:]),
        ([("you did.", "statement"), ("you did?", "question")] * 9, AROUND),
    ],
)
def test_kinds_that_would_change_the_class_or_the_language_are_unsuited(rows, unsuited):
    assert unsuited_kinds([Example(*row) for row in rows])[0] == unsuited


def test_names_are_split_at_commas_and_blanks():
    assert split_noise(["Swap, drop-20 add", str.upper]) == ["swap", "drop-20", "add", str.upper]
    assert (split_noise("leet"), split_noise(str.upper)) == (["leet"], [str.upper])
