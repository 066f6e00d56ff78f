"""How many planted wrong labels `evaluate --mislabelled` finds in a model's own training table.

python -m benchmarks.gate.mislabelled DATA_FOLDER

Each draw takes 12 classes of 40 banking77 rows, and gives 14 rows another class's label.
The second table has the share of rows that it lists in sets with none planted.
"""

import csv
import random
import tempfile
from pathlib import Path

import click

from benchmarks.common import ROOT, data_argument, print_table, split_file
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.evaluation.mislabelled import write_mislabelled
from ondevice.evaluation.testset import TestRows

CLASSES, ROWS, PLANTED = 12, 40, 14
CLEAN = {name: ROOT / "tests/training/answers" / name / "train.csv" for name in ("home", "shop")}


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


def listed(examples: list[Example]) -> list[int]:
    """The list does not depend on the trained model, so none is trained."""
    rows = TestRows("classifier", examples, [("table", "row", row) for row in range(len(examples))])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "doubtful.csv")
        write_mislabelled(None, rows, path, quote_text=False)
        with path.open(encoding="utf-8-sig") as file:
            return [int(row["line"]) for row in csv.DictReader(file)]


@click.command(help=__doc__)
@data_argument
@click.option("--draws", default=10)
@click.option("--first-seed", default=0, help="Use other draws while tuning.")
def main(data: Path, draws: int, first_seed: int) -> None:
    examples = list(read_examples(split_file(data, "banking77", "train")))
    counts = []
    for seed in range(first_seed, first_seed + draws):
        rows, wrong = planted_table(examples, seed)
        counts.append([len(found := listed(rows)), len(wrong.intersection(found))])
    means = [sum(column) / draws for column in zip(*counts, strict=True)]
    header = ["rows listed", f"of the {PLANTED} planted", "fewest"]
    print_table(header, [[*means, min(found for _, found in counts)]])
    public = {name: split_file(data, name, "train") for name in ("hint3_sofmattress", "banking77")}
    tables = CLEAN | {"the demo": INTENTS} | public
    sets = {name: list(read_examples(path)) for name, path in tables.items()}
    shares = [[name, 100 * len(listed(rows)) / len(rows)] for name, rows in sets.items()]
    print_table(["set", "rows listed, %"], shares)


if __name__ == "__main__":
    main()
