import itertools
import random
from statistics import fmean

import pytest

from ondevice import OndeviceError
from ondevice.projection import reference
from ondevice.projection.config import ProjectionSettings
from ondevice.projection.perturbation import perturbation


def distance(first, second, bits):
    a, b = (reference.project(w.encode(), ProjectionSettings(bits))[0] for w in (first, second))
    return sum(x != y for x, y in zip(a, b, strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_distances_between_words_are_those_of_the_reference(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdeжяλ", k=length)) for length in (1, 3, 5, 9, 30)]
    for found in perturbation(words * 2, rate=1, bits=[33, 200]):
        pairs = itertools.combinations(words, 2)
        assert found.between_words == pytest.approx(fmean(distance(*p, found.bits) for p in pairs))


def test_untouched_words_count_only_in_the_mean_per_word():
    # "form" has one swap and "of" none. Numbers and punctuation are no words.
    (found,) = perturbation("Form, of FORM 42 of of!", rate=1, kind="swap", bits=1120)
    assert found.misspelled == 2 / 5
    assert found.per_misspelled_word == distance("form", "from", 1120)
    assert found.per_word == pytest.approx(found.per_misspelled_word * 2 / 5)


@pytest.mark.parametrize(("per", "share"), [("word", 0.1), ("character", 1 - 0.9**8)])
def test_the_rate_is_per_word_or_per_character(per, share):
    def run(seed):
        return perturbation(["question mountain"] * 1000, rate=0.1, per=per, kind="add", seed=seed)

    assert run(0)[0].misspelled == pytest.approx(share, abs=0.03)
    assert run(0) == run(0) != run(1)


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        ([], {}, "0 different words"),
        ("word Word 12", {}, "1 different words"),
        ("of it", {"rate": 1}, "changed no word"),
        ([b"two words"], {}, "Give strings"),
        ("two words", {"rate": 20}, "rate is 20"),
        ("two words", {"bits": 2000}, "bits is 2000"),
        ("two words", {"per": "line"}, "line"),
        ("two words", {"kind": "keyboard"}, "keyboard"),
    ],
)
def test_bad_input_is_explained(texts, options, message):
    with pytest.raises(OndeviceError, match=message):
        perturbation(texts, **options)
