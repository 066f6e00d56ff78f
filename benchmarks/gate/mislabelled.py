"""How many planted wrong labels `evaluate --mislabelled` finds in a model's own training table.

python -m benchmarks.gate.mislabelled DATA_FOLDER

Each draw takes 12 classes of 40 banking77 rows, and gives 14 rows another class's label.
"""

import csv
import random
import tempfile
from pathlib import Path

import click

from benchmarks.common import data_argument, print_table, split_file
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.evaluation.mislabelled import out_of_fold, write_mislabelled
from ondevice.evaluation.testset import TestRows

CLASSES, ROWS, PLANTED, LISTED = 12, 40, 14, 25


def planted_table(examples: list[Example], seed: int) -> tuple[list[Example], set[int]]:
    rng = random.Random(seed)
    by_class: dict[str, list[Example]] = {}
    for example in examples:
        by_class.setdefault(example.label, []).append(example)
    labels = rng.sample(sorted(name for name, own in by_class.items() if len(own) >= ROWS), CLASSES)
    rows = [example for label in labels for example in rng.sample(by_class[label], ROWS)]
    wrong = set(rng.sample(range(len(rows)), PLANTED))
    for row in sorted(wrong):
        others = [label for label in labels if label != rows[row].label]
        rows[row] = rows[row]._replace(label=rng.choice(others))
    return rows, wrong


def found(examples: list[Example], wrong: set[int]) -> int:
    """The list does not depend on the trained model, so none is trained."""
    rows = TestRows("classifier", examples, [("table", "row", row) for row in range(len(examples))])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "doubtful.csv")
        write_mislabelled(out_of_fold(examples, multi_label=False), rows, path, quote_text=False)
        with path.open(encoding="utf-8-sig") as file:
            return sum(int(row["line"]) in wrong for row in list(csv.DictReader(file))[:LISTED])


@click.command(help=__doc__)
@data_argument
@click.option("--draws", default=10)
@click.option("--first-seed", default=0, help="Use other draws while tuning.")
def main(data: Path, draws: int, first_seed: int) -> None:
    examples = list(read_examples(split_file(data, "banking77", "train")))
    seeds = range(first_seed, first_seed + draws)
    counts = [found(*planted_table(examples, seed)) for seed in seeds]
    header = [f"of {PLANTED}, among the first {LISTED}", "mean", "fewest"]
    print_table(header, [[" ".join(map(str, counts)), sum(counts) / draws, min(counts)]])


if __name__ == "__main__":
    main()
