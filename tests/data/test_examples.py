from samples import random_texts

from ondevice.data.examples import seen_words, text_key
from ondevice.projection import reference
from ondevice.projection.config import ProjectionSettings
from ondevice.text.nfc import nfc


def test_a_text_is_keyed_on_the_words_that_the_projection_reads():
    texts = [text.decode(errors="ignore") for text in random_texts(300, seed=0)]
    for text in [*texts, "é" * 3000, "a " * 3000, "word" * 2000, "เขาไปโรงเรียนะา"]:
        expected = reference.words(nfc(text).encode(), ProjectionSettings())
        assert (seen_words(text) or [""]) == expected


def test_texts_that_a_model_cannot_tell_apart_have_one_key():
    assert text_key("It doesn't  work, café") == text_key("it doesn’t work , CAFE\u200b")
    assert text_key("it does not work") != text_key("it does not work?")
