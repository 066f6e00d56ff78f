import json
import random

import pytest
from scipy.stats import binom

from ondevice.data.overlap import _chance_of, overlap, sketch_texts


def texts(count, start=0):
    return [f"my pin is {n}" for n in range(start, start + count)]


@pytest.mark.parametrize(
    ("trained", "shared", "fresh"),
    [(200, 3, 0), (200, 8, 72), (1500, 20, 480), (20_000, 50, 2950), (99_000, 90, 0)],
)
def test_an_overlap_is_noticed_and_sized(trained, shared, fresh):
    sketch = sketch_texts(texts(trained))
    assert len(json.dumps(sketch)) < 70_000
    found = overlap(sketch, texts(shared) + texts(fresh, trained))
    assert found == pytest.approx(shared / (shared + fresh), rel=0.5)


def test_fresh_texts_raise_no_alarm_and_one_guess_proves_nothing():
    sketch = sketch_texts(texts(300))
    assert not any(overlap(sketch, texts(100, 1000 * n)) for n in range(1, 100))
    assert not overlap(sketch, texts(1))


def test_a_sketch_sees_texts_as_a_model_does_and_in_any_order():
    shuffled = random.Random(0).sample([text.upper() for text in texts(50)] * 2, 100)
    assert sketch_texts(shuffled) == sketch_texts(texts(50))


@pytest.mark.parametrize("change", [{"bits": 0}, {"salt": 1}, {"bitmap": "AAAA"}, {"bitmap": 1}])
def test_a_damaged_sketch_is_an_error(change):
    with pytest.raises(ValueError, match=r"\w"):
        overlap(sketch_texts(texts(9)) | change, texts(99))


@pytest.mark.parametrize(("matches", "tries"), [(0, 0), (3, 3), (5, 80), (30, 2000), (900, 10**5)])
def test_the_chance_equals_scipys(matches, tries):
    expected = binom.sf(matches - 1, tries, 1 / 128)
    assert _chance_of(matches, tries, 1 / 128) == pytest.approx(expected, abs=1e-7)


def test_a_stored_sketch_always_matches():
    stored = {"salt": "b37ffdbb63c220e6", "bits": 384, "bitmap": "eNpjYGLACZClGqA0AAS2AIU="}
    assert overlap(stored, ["will it rain", "play jazz", "Où est la gare ?"]) == 1
