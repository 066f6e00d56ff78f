from samples import random_texts

from ondevice.projection import reference
from ondevice.projection.config import ProjectionSettings
from ondevice.projection.cutting import is_cut
from ondevice.projection.spec import Folding


def test_a_text_is_cut_where_the_projection_cuts_it():
    texts = [text.decode(errors="ignore") for text in random_texts(300, seed=0)]
    for text in [*texts, "เขาไปโรงเรียนะา", "don’t «stop», 今天"]:
        size = len(text.encode())
        read = reference.words(text.encode(), ProjectionSettings(folding=Folding.KANA))
        words = len(list(filter(None, read)))
        assert not is_cut(text, size, words)
        assert is_cut(text, size - 1, words)
        assert is_cut(text, size, words - 1)
