from collections import Counter

import pytest

from ondevice.data.examples import Example
from ondevice.data.store import ExampleStore, sample


def test_the_dev_split_is_stratified_and_seeded():
    sizes = {"big": 200, "mid": 30, "small": 5, "rare": 4}
    examples = [Example(f"é{label}{i}", label) for label, n in sizes.items() for i in range(n)]
    with ExampleStore(iter(examples)) as store:
        train, dev = store.split(seed=1)
        assert [store.example(row) for row in sorted([*train, *dev])] == examples
        assert Counter(store.example(row).label for row in dev) == {"big": 20, "mid": 3, "small": 1}
        assert list(dev) == list(store.split(seed=1)[1]) != list(store.split(seed=2)[1])


def held_out(examples, seed=0):
    with ExampleStore(examples) as store:
        return [list(map(store.example, rows)) for rows in store.split(seed)]


def test_dev_shares_no_text_with_training():
    rows = [Example(f"it's number {i}", "ab"[i % 2]) for i in range(200)]
    train, dev = held_out([*rows, *(Example(t.upper().replace("'", "’"), y) for t, y in rows)])
    assert Counter(row.label for row in dev) == {"a": 20, "b": 20}
    assert {row.text.split()[-1] for row in dev}.isdisjoint(row.text.split()[-1] for row in train)


def test_training_keeps_its_commonest_text_and_every_class():
    rows = [Example(f"text {i}", "a") for i in range(5)]
    for seed in range(20):
        assert len(held_out([*rows, *[Example("yeah", "a")] * 20], seed)[1]) == 2
        shared = [*rows, *(Example(text, f"only {text}") for text, _ in rows)]
        assert len({row.label for row in held_out(shared, seed)[0]}) == 6


def test_a_sample_of_alternating_rows_has_both_kinds():
    kept = sample(range(25_000), 10_000)
    assert kept == sorted(set(kept)) == sample(iter(range(25_000)), 10_000)
    assert Counter(n % 2 for n in kept) == pytest.approx({0: 5000, 1: 5000}, abs=200)
    assert sum(n >= 12_500 for n in kept) == pytest.approx(5000, abs=200)
    assert sample(range(5), 5) == [0, 1, 2, 3, 4]
