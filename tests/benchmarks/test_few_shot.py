from collections import Counter

from benchmarks.classifiers import few_shot
from ondevice.data.examples import Example

ROWS = [Example(f"text {i}", f"class {i % 10}") for i in range(1000)]


def test_a_draw_has_the_rows_asked_for_and_the_rest_of_their_classes():
    rows, others = few_shot.rows_of(ROWS, few_shot.Case("any", rows=20, classes=5), draw=0)
    sizes = Counter(label for _, label in rows)
    assert list(sizes.values()) == [20] * 5
    assert sorted([*others, *dict(rows)]) == sorted(text for text, label in ROWS if label in sizes)
    assert rows != few_shot.rows_of(ROWS, few_shot.Case("any", 20, 5), draw=1)[0]
    wrong, _ = few_shot.rows_of(ROWS, few_shot.Case("any", 20, 5, "wrong labels"), draw=0)
    assert [*dict(wrong)] == [*dict(rows)]
    assert len(set(wrong) - set(rows)) == 3
