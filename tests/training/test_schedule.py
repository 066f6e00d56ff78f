import random
import re

from rapidfuzz.distance import OSA
from samples import SENTENCES

from ondevice.data.noise.augmentation import excerpt, mixed
from ondevice.training.schedule import Schedule


def test_mixed_noise_makes_one_edit_a_word_of_every_kind():
    rng = random.Random(0)
    found = {mixed("planet", 1, rng) for _ in range(3000)} - {"planet"}
    assert {OSA.distance(word, "planet") for word in found} == {1}
    assert {"lanet", "plane", "plnet", "lpanet", "palnet", "plante", "pla net", "xlanet"} <= found
    assert "ato" in {mixed("a to", 1, rng) for _ in range(100)}
    assert all(re.fullmatch("[привет ]+", mixed("привет", 1, rng)) for _ in range(200))
    assert all(mixed(text, 0, rng) == " ".join(text.split()) for text in SENTENCES)


def test_excerpts_are_whole_runs_that_reach_both_ends():
    rng, words = random.Random(0), list(map(str, range(30)))
    found = {excerpt(words, 8, rng) for _ in range(500)}
    assert found == {" ".join(map(str, range(i, i + 8))) for i in range(23)}
    assert excerpt(words, 30, rng).split() == words


def test_a_plateau_stops_training_early_after_annealing():
    schedule, epoch = Schedule(40, dev_rows=1000), 0
    while epoch < schedule.epochs:
        epoch += 1
        schedule.record(epoch, loss=1.0, accuracy=0.5)
        assert schedule.rate(epoch - 0.5) > 0
    assert epoch < 30
    assert schedule.rate(epoch) == 0


def test_later_weights_are_kept_unless_clearly_worse():
    schedule = Schedule(10, dev_rows=1000)
    kept = [schedule.record(i, 1.0, accuracy) for i, accuracy in enumerate([0.9, 0.895, 0.88], 1)]
    assert kept == [True, True, False]
