"""Ten examples a class: the default exported file beside fastText and model2vec's method.

python -m benchmarks.classifiers.few_shot DATA_FOLDER --work FOLDER
"""

import random
from collections import Counter
from functools import partial
from pathlib import Path

import click

import ondevice
from benchmarks.classifiers.versus import exported, figures
from benchmarks.common import data_argument, print_table, remembered, split_file, work_option
from benchmarks.peers.static import tuned_static
from benchmarks.peers.tuning import tuned_fasttext
from ondevice.data.reading import read_examples

SHOTS = 10


def measure(data: Path, work: Path, name: str, who: str) -> list[float]:
    rows, dev, test = (
        list(read_examples(split_file(data, name, part))) for part in ("train", "dev", "test")
    )
    random.Random(0).shuffle(rows)
    train, taken = [], Counter[str]()
    for row in rows:
        taken[row.label] += 1
        if taken[row.label] <= SHOTS:
            train.append(row)
    folder = work / f"{name}-{SHOTS}-shot-{who}"
    if who == "conv":
        peer = exported(ondevice.train(train, folder, dev=dev, progress=False).tflite)
    elif who == "fastText":
        peer = tuned_fasttext(train, dev, folder)
    else:
        peer = tuned_static(train, dev, work)
    return [*figures(peer.labels, test), peer.size // 1000]


@click.command(help=__doc__)
@data_argument
@work_option
def main(data: Path, work: Path) -> None:
    rows = []
    for name in ("clinc150", "banking77"):
        for who in ("conv", "fastText", "model2vec"):
            kept = work / f"{name}-{SHOTS}-shot-{who}.json"
            rows.append([name, who, *remembered(kept, partial(measure, data, work, name, who))])
    print_table(["set", "model", "clean", "P = 0.6", "unseen noise", "kB"], rows)


if __name__ == "__main__":
    main()
