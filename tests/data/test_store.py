from collections import Counter

from ondevice.data.examples import Example
from ondevice.data.store import ExampleStore


def test_the_dev_split_is_stratified_and_seeded():
    sizes = {"big": 200, "mid": 30, "small": 5, "rare": 4}
    examples = [Example(f"é{label}{i}", label) for label, n in sizes.items() for i in range(n)]
    with ExampleStore(iter(examples)) as store:
        train, dev = store.split(seed=1)
        assert [store.example(row) for row in sorted([*train, *dev])] == examples
        assert Counter(store.example(row).label for row in dev) == {"big": 20, "mid": 3, "small": 1}
        assert list(dev) == list(store.split(seed=1)[1]) != list(store.split(seed=2)[1])
