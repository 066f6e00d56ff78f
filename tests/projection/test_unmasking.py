"""How a hardened model reads. test_implementations.py holds the other forms to this reference."""

import pytest

from ondevice.projection import reference
from ondevice.projection.config import ProjectionSettings
from ondevice.projection.cutting import word_spans


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a f.r.e.e c-a-r", "a free car"),
        ("(f r e e)  c a r? now", "( free ) car ? now"),
        ("f_r*e🔥e 𝐜 а r", "free car"),
        ("sooo good!!! freeee", "so good ! ! ! fre"),
        ("c@sh, $ale... a b", "csh , $ ale . . . ab"),
        ("a\0\0b c\0d", "abcd"),
        ("it is a ﬁ b", "it is a fi b"),
    ],
)
def test_fillers_and_gaps_are_left_out(text, words):
    assert reference.words(text.encode(), ProjectionSettings(unmask=True)) == words.split()


def test_a_disguised_word_has_one_span():
    text = "geeet f.r.e.e c a s hhh! nowww\u200b"
    spans = word_spans(text, unmask=True)
    assert [text[start:end] for start, end in spans] == [
        "geeet",
        "f.r.e.e",
        "c a s hhh",
        "!",
        "nowww\u200b",
    ]
