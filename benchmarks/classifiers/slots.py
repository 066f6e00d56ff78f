"""Slot F1 of the default TFLite file beside a tuned CRF, and what slots cost its classes.

python -m benchmarks.classifiers.slots DATA_FOLDER --work FOLDER
"""

import random
import timeit
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click

from benchmarks.classifiers.draws import accuracies, draw_rows
from benchmarks.classifiers.timed import trained
from benchmarks.common import (
    data_argument,
    for_peers,
    print_table,
    remembered,
    split_file,
    work_option,
)
from benchmarks.peers.crf import Finder, tuned_crf
from ondevice.data.examples import Example
from ondevice.data.noise.alignment import moved_spans
from ondevice.data.options import Reading
from ondevice.data.reading import stream_examples
from ondevice.engine import DEFAULT_CACHE_BYTES, Engine
from ondevice.evaluation.conditions import Condition
from ondevice.evaluation.slots import SlotMatches, marks_of
from ondevice.runtime import load_classifier

ROWS = {"snips_2017": 70, "xsid_de": None, "xsid_zh": None, "atis": None}  # an intent
WHO = ("ondevice", "without slots", "CRF")


def read_splits(data: Path, name: str) -> dict[str, list[Example]]:
    """Without a dev file, the rows that were not drawn serve. xSID has none, and lends its test."""
    files = {split: split_file(data / "slots", name, split) for split in ("train", "dev", "test")}
    read = partial(stream_examples, reading=Reading(slots=True))
    splits = {split: list(read(path)) for split, path in files.items() if path.exists()}
    rows, _ = draw_rows(splits["train"], ROWS.get(name), None, random.Random(0))
    others = [row for row in splits["train"] if row not in rows] if ROWS.get(name) else []
    return {"dev": others or splits["test"], **splits, "train": rows}


def slot_f1(find: Finder, test: Sequence[Example]) -> dict[str, float]:
    clean, figures = [text for text, _ in test], {}
    for name, texts in {
        "F1": clean,
        "F1, P = 0.6": Condition("all", 60).apply(clean, 0, 0, {}),
    }.items():
        true = map(moved_spans, (row.spans for row in test), clean, texts)
        matches = SlotMatches([list(map(marks_of, true))], [list(map(marks_of, find(texts)))])
        wanted, found, hits = matches.counts().sum(axis=(1, 2))
        figures[name] = float(200 * hits / (wanted + found))
    return figures


def measure(data: Path, folder: Path, name: str, who: str, split: str) -> dict[str, float]:
    splits = read_splits(data, name)
    rows, dev, test = splits["train"], splits["dev"], splits[split]
    if who == "CRF":
        peer = tuned_crf(rows, dev, folder, lambda find: sum(slot_f1(find, dev).values()))
        return slot_f1(peer.labels, test) | {"kB": peer.size / 1000}
    has_slots = who == "ondevice"
    path, seconds = trained(
        rows if has_slots else [Example(*row) for row in rows], folder, slots=has_slots
    )
    model = load_classifier(path)
    figures = accuracies(lambda texts: [model.predict(text).label for text in texts], test)
    figures |= {"kB": path.stat().st_size / 1000, "CPU s": seconds}
    if has_slots:
        figures |= slot_f1(lambda texts: [model.parse(text).slots for text in texts], test)
    return figures


def time_ratio(path: Path, texts: Sequence[str], cache_bytes: int) -> float:
    """Of `parse` to `predict`, by the best of passes that take turns."""
    model = load_classifier(path)
    model._model = Engine(path.read_bytes(), cache_bytes)
    passes = [
        [
            timeit.timeit(lambda f=f: list(map(f, texts)), number=1)
            for f in (model.parse, model.predict)
        ]
        for _ in range(15)
    ]
    parse, predict = map(min, zip(*passes, strict=True))
    return parse / predict


@click.command(help=__doc__)
@data_argument
@work_option
@click.option("--split", default="test", help="Use dev while tuning.")
@click.option("--sets", multiple=True, default=tuple(ROWS))
@click.option("--who", "contestants", multiple=True, default=WHO, type=click.Choice(WHO))
def main(
    data: Path, work: Path, split: str, sets: Sequence[str], contestants: Sequence[str]
) -> None:
    columns = "F1", "F1, P = 0.6", "clean", "P = 0.6", "kB", "CPU s", "parse, cold", "parse, warm"
    table = []
    for name in sets:
        for who in contestants:
            folder = (for_peers(work) if who == "CRF" else work) / f"slots-{name}-{who}"
            run = partial(measure, data, folder, name, who, split)
            figures = remembered(folder / f"{split}.json", run)
            if who == "ondevice":
                ratio = partial(
                    time_ratio, folder / "model.tflite", [*dict(read_splits(data, name)[split])]
                )
                figures |= {"parse, cold": ratio(0), "parse, warm": ratio(DEFAULT_CACHE_BYTES)}
            table.append([name, who, *(figures.get(column, "") for column in columns)])
    print_table(["set", "model", *columns], table)


if __name__ == "__main__":
    main()
