"""What `review`'s picks gain beside random ones, how it finds a missing class, and its speed.

python -m benchmarks.classifiers.reviewing DATA_FOLDER [SET]... --work FOLDER
"""

import random
import subprocess
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import click
import numpy as np

import ondevice
from benchmarks.classifiers.draws import accuracies, draw_rows
from benchmarks.classifiers.timed import trained
from benchmarks.classifiers.versus import exported
from benchmarks.common import data_argument, print_table, remembered, split_file, work_option
from ondevice.data.examples import Example
from ondevice.data.noise import misspell
from ondevice.data.reading import read_examples

SETS = ("clinc150", "banking77")
PICKS, MISSING_SHARE, MISSING_CLASSES, LINES = 300, 0.03, 20, 1_000_000
_PEAK = (
    "import sys, ondevice; ondevice.review(*sys.argv[1:]); print(open('/proc/self/status').read())"
)


def gains(data: Path, work: Path, name: str) -> list[float]:
    """The accuracy from five rows a class, with random texts labelled too, and with the picks."""
    train, test = (list(read_examples(split_file(data, name, x))) for x in ("train", "test"))
    rows, logs = draw_rows(train, 5, None, rng := random.Random(0))
    first, labels = trained(rows, work / f"{name}-allx5-default-0")[0], dict(train)
    picks = [pick.text for pick in ondevice.review(first, logs, rows=PICKS).picks]
    paths = [first]
    for kind, texts in (("random", rng.sample(logs, PICKS)), ("picked", picks)):
        added = [Example(text, labels[text]) for text in texts]
        paths.append(trained([*rows, *added], work / f"reviewing-{name}-{kind}")[0])
    return [accuracies(exported(path).labels, test)["clean"] for path in paths]


def missing_class(data: Path, work: Path, name: str) -> list[float]:
    """For a model of 15 classes: another's mean and least share of the picks, and how often it is
    most of one of the five largest groups."""
    train = list(read_examples(split_file(data, name, "train")))
    rows, logs = draw_rows(train, 20, 15, rng := random.Random(0))
    path, shares, shown = trained(rows, work / f"{name}-15x20-default-0")[0], [], []
    others = sorted({row.label for row in train} - {row.label for row in rows})
    for label in rng.sample(others, MISSING_CLASSES):
        own = [text for text, each in train if each == label]
        own = own[: round(len(logs) * MISSING_SHARE / (1 - MISSING_SHARE))]
        found = ondevice.review(path, [*logs, *own])
        shares.append(100 * np.mean([pick.text in own for pick in found.picks]))
        examples = (Counter(x in own for x in group.examples) for group in found.groups[:5])
        shown.append(100 * any(counts[True] > counts[False] for counts in examples))
    return [float(np.mean(shares)), float(min(shares)), float(np.mean(shown))]


def speed(data: Path, work: Path, name: str, lines: int) -> list[float]:
    """Seconds and peak MB of a process of its own. Typos make nearly every line distinct."""
    texts, rng = [x.text for x in read_examples(split_file(data, name, "train"))], random.Random(0)
    logs = work / "reviewing-logs.txt"
    with logs.open("w", encoding="utf-8") as file:
        file.writelines(f"{misspell(rng.choice(texts), 0.4, rng)}\n" for _ in range(lines))
    model, start = work / f"{name}-allx5-default-0" / "model.tflite", time.perf_counter()
    status = subprocess.check_output([sys.executable, "-c", _PEAK, model, logs], text=True)
    return [time.perf_counter() - start, int(status.split("VmHWM:")[1].split()[0]) / 1000]


@click.command(help=__doc__)
@data_argument
@click.argument("sets", nargs=-1)
@work_option
@click.option("--timed/--not-timed", default=True, help="Timing needs an idle machine.")
def main(data: Path, sets: tuple[str, ...], work: Path, timed: bool) -> None:
    names = sets or SETS
    headers = {
        gains: ["5 rows a class", f"and {PICKS} random texts", f"and {PICKS} picks"],
        missing_class: ["share of the picks", "least", "shown as a group"],
    }
    for measure, header in headers.items():
        rows = []
        for name in names:
            kept = work / f"reviewing-{name}-{measure.__name__}.json"
            rows.append([name, *remembered(kept, partial(measure, data, work, name))])
        print_table(["set", *header], rows)
    if timed:
        rows = [[lines, *speed(data, work, names[0], lines)] for lines in (LINES // 4, LINES)]
        print_table(["lines", "seconds", "peak MB"], rows)


if __name__ == "__main__":
    main()
