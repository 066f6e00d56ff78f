import itertools
from types import SimpleNamespace

import pytest

from ondevice.training.settings import TrainingSettings
from ondevice.training.sizing import choose_architecture


def architecture(classes, rows, words_per_text, distinct_words, multi_label=False):
    task = SimpleNamespace(
        classes=[f"{i:015}" for i in range(classes)],
        rows=range(rows),
        multi_label=multi_label,
        words_read=lambda _: words_per_text,
        distinct_words=lambda _: distinct_words,
    )
    return choose_architecture(TrainingSettings(), task)


def test_the_weights_fit_the_budget_for_any_shape_of_data():
    shapes = itertools.product((2, 5, 13, 150, 256, 1000), (6, 90), (False, True))
    for classes, words, multi in shapes:
        found = architecture(classes, 50_000, words, 20_000 * multi, multi)
        size = found.width * (1120 + classes + 3 * found.filters) + found.filters * classes
        if table := found.table:
            size += table.slots * (table.columns * (1 + table.sparse) + 1)
        assert 135_000 < size + 20 * classes <= 216_000


@pytest.mark.parametrize(
    ("rows", "distinct", "has_table"),
    [(200, 700, False), (1500, 1800, True), (15_000, 5000, False), (50_000, 18_000, True)],
)
def test_a_vocabulary_that_is_large_for_its_data_gets_a_table(rows, distinct, has_table):
    assert bool(architecture(80, rows, 8, distinct).table) == has_table
