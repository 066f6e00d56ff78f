"""`train --from` beside a fresh training, on 20 rows each of 15 classes.

python -m benchmarks.classifiers.updating DATA_FOLDER [SET]... --work FOLDER

The rows that are corrected are the split's other texts on which the model does worst.
"""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from benchmarks.classifiers.draws import draw_rows
from benchmarks.classifiers.timed import trained
from benchmarks.common import data_argument, print_table, remembered, split_file, work_option
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.runtime import load_classifier

SETS = ("clinc150", "banking77")
CLASSES, ROWS, CORRECTED, UPDATES = 15, 20, 5, 10


def outcomes(path: Path, rows: Sequence[Example]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which rows are right, and which are sure."""
    answers = load_classifier(path).predict_batch([text for text, _ in rows], cores=1)
    right = [answer.label == label for answer, (_, label) in zip(answers, rows, strict=True)]
    return np.array(right), np.array([answer.sure for answer in answers])


def corrections(path: Path, logs: Sequence[Example], rng: random.Random) -> list[Example]:
    """Wrong answers, and once there are too few, those that are not sure."""
    logs = rng.sample(logs, len(logs))
    right, sure = outcomes(path, logs)
    return [logs[i] for i in np.lexsort((sure & right, right))[:CORRECTED]]


def measure(
    data: Path, work: Path, name: str, draw: int, split: str
) -> dict[str, tuple[float, float]]:
    """Each figure for updates, and for a fresh training."""
    rng, train = random.Random(draw), list(read_examples(split_file(data, name, "train")))
    rows, _ = draw_rows(train, ROWS, CLASSES, rng)
    classes, every = {row.label for row in rows}, list(read_examples(split_file(data, name, split)))
    test = [row for row in every if row.label in classes]
    logs = [row for row in train if row.label in classes]
    base, _ = trained(rows, work / f"{name}-{CLASSES}x{ROWS}-default-{draw}")
    was_right = outcomes(base, test)[0]

    def both(step: str, rows: list[Example], start: Path) -> list[tuple[Path, float]]:
        folder = work / f"updating-{name}-{draw}" / step
        updated = trained(rows, folder, start=start.with_suffix(".keras"))
        return [updated, trained(rows, folder / "afresh")]

    def new_rows_hold(path: Path, added: list[Example]) -> float:
        return 100 * float(np.mean(np.logical_and(*outcomes(path, added))))

    added = corrections(base, [row for row in logs if row not in rows], rng)
    first = both("1", [*rows, *added], base)
    figures = {
        "five corrected rows: CPU s": [seconds for _, seconds in first],
        "those rows, right and sure": [new_rows_hold(path, added) for path, _ in first],
        "right answers that turn wrong": [
            100 * np.mean(~outcomes(path, test)[0][was_right]) for path, _ in first
        ],
    }
    last = first[0][0]
    for step in range(2, UPDATES + 1):
        added += corrections(last, [row for row in logs if row not in [*rows, *added]], rng)
        if step < UPDATES:
            folder = work / f"updating-{name}-{draw}" / str(step)
            last, _ = trained([*rows, *added], folder, start=last.with_suffix(".keras"))
    ends = [outcomes(path, test) for path, _ in both(str(UPDATES), [*rows, *added], last)]
    figures |= {
        "ten updates: right": [100 * right.mean() for right, _ in ends],
        "sure": [100 * sure.mean() for _, sure in ends],
        "sure answers that are right": [100 * right[sure].mean() for right, sure in ends],
    }
    label = rng.choice(sorted({row.label for row in train} - classes))
    own = rng.sample([row for row in train if row.label == label], ROWS)
    unseen = [row for row in [*train, *every] if row.label == label and row not in own]
    grown = both("new class", [*rows, *own], base)
    figures |= {
        "a new class: CPU s": [seconds for _, seconds in grown],
        "its rows, right and sure": [new_rows_hold(path, own) for path, _ in grown],
        "its recall": [100 * outcomes(path, unseen)[0].mean() for path, _ in grown],
    }
    return {key: (float(updated), float(fresh)) for key, (updated, fresh) in figures.items()}


@click.command(help=__doc__)
@data_argument
@click.argument("sets", nargs=-1)
@work_option
@click.option("--draw", default=0, help="Use another while tuning.")
@click.option("--split", default="test", help="Use dev while tuning.")
def main(data: Path, sets: tuple[str, ...], work: Path, draw: int, split: str) -> None:
    runs = {
        name: remembered(
            work / f"updating-{name}-{draw}-{split}.json",
            partial(measure, data, work, name, draw, split),
        )
        for name in sets or SETS
    }
    rows = [
        [key, *("{:.1f} / {:.1f}".format(*run[key]) for run in runs.values())]
        for key in next(iter(runs.values()))
    ]
    print_table(["updated / afresh", *runs], rows)


if __name__ == "__main__":
    main()
