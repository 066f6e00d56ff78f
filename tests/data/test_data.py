import random
import unicodedata
from collections import Counter

import pytest
from samples import random_texts

from ondevice.data.examples import Example
from ondevice.data.noise.typos import misspell, typo
from ondevice.data.store import ExampleStore
from ondevice.projection import reference
from ondevice.projection.cutting import is_cut
from ondevice.projection.settings import ProjectionSettings
from ondevice.text.nfc import nfc


def test_composing_in_pieces_equals_nfc():
    rng = random.Random(0)
    for _ in range(20):
        text = unicodedata.normalize("NFD", "".join(rng.choices("aệ한йが\u0316\u0b4b", k=2500)))
        assert nfc(text) == unicodedata.normalize("NFC", text)


def test_a_text_is_cut_where_the_projection_cuts_it():
    texts = [text.decode(errors="ignore") for text in random_texts(300, seed=0)]
    for text in [*texts, "เขาไปโรงเรียนะา", "don’t «stop», 今天"]:
        size = len(text.encode())
        words = len([word for word in reference.words(text.encode(), ProjectionSettings()) if word])
        assert not is_cut(text, size, words)
        assert is_cut(text, size - 1, words)
        assert is_cut(text, size, words - 1)


def test_the_dev_split_is_stratified_and_seeded():
    sizes = {"big": 200, "mid": 30, "small": 5, "rare": 4}
    examples = [Example(f"é{label}{i}", label) for label, n in sizes.items() for i in range(n)]
    with ExampleStore(iter(examples)) as store:
        train, dev = store.split(seed=1)
        assert [store.example(row) for row in sorted([*train, *dev])] == examples
        assert Counter(store.example(row).label for row in dev) == {"big": 20, "mid": 3, "small": 1}
        assert list(dev) == list(store.split(seed=1)[1]) != list(store.split(seed=2)[1])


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
