"""Multi-label F1 on goemotions: the default exported file beside fastText's one-against-all.

python -m benchmarks.classifiers.multi_label DATA_FOLDER --work FOLDER
"""

import itertools
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import ondevice
from benchmarks.common import (
    data_argument,
    for_peers,
    print_table,
    remembered,
    split_file,
    work_option,
)
from benchmarks.peers.classifiers import fasttext_scores
from benchmarks.peers.tuning import Peer, fasttext_choices, sized_fasttext, spaced, tune
from ondevice.confidence import threshold_for_f1
from ondevice.data.examples import Example, join_labels
from ondevice.data.f1 import micro_f1
from ondevice.data.options import Reading
from ondevice.data.reading import stream_examples
from ondevice.evaluation.conditions import Condition
from ondevice.evaluation.metrics import label_cells, macro_f1
from ondevice.runtime import load_classifier

NAME = "goemotions"


def figures(peer: Peer, test: Sequence[Example]) -> list[float]:
    """Micro and macro F1 on clean text, then at P = 0.6."""
    texts, truths = [text for text, _ in test], [label for _, label in test]
    said = map(peer.labels, (texts, Condition("all", 60).apply(texts, 0, 0, {})))
    pairs = ((micro_f1(*label_cells(truths, each)), macro_f1(truths, each)) for each in said)
    return [100 * f1 for pair in pairs for f1 in pair]


def ours(train: list[Example], dev: list[Example], folder: Path) -> Peer:
    path = ondevice.train(train, folder, dev=dev, multi_label=True, progress=False).tflite
    answer = load_classifier(path).predict_labels
    return Peer(
        lambda texts: [join_labels(found.label for found in answer(text)) for text in texts],
        path.stat().st_size,
        {},
    )


def fasttext(train: list[Example], dev: list[Example], folder: Path) -> Peer:
    """Its threshold is picked on dev, as ours is."""
    names, tries = np.unique([name for row in train for name in row.labels]), itertools.count()
    truths = np.array([np.isin(names, row.labels) for row in dev])
    folder.mkdir(parents=True, exist_ok=True)

    def build(settings: dict[str, Any]) -> Peer:
        path = sized_fasttext(train, folder / f"{next(tries)}.ftz", loss="ova", **settings)

        def scores(texts: Sequence[str]) -> Any:
            return fasttext_scores(path, list(map(spaced, texts)), names.tolist())

        cut = threshold_for_f1(scores([text for text, _ in dev]).ravel(), truths.ravel())
        return Peer(
            lambda texts: [join_labels(names[row >= cut]) for row in scores(texts)],
            path.stat().st_size,
            settings,
        )

    choices = fasttext_choices(train) | {"lr": (0.3, 1.0), "dim": (24, 48)}
    return tune(build, choices, lambda peer: sum(figures(peer, dev)[::2]))


def measure(data: Path, work: Path, who: str) -> list[float]:
    train, dev, test = (
        list(stream_examples(split_file(data, NAME, part), Reading(multi_label=True)))
        for part in ("train", "dev", "test")
    )
    peer = (ours if who == "conv" else fasttext)(train, dev, work / f"{NAME}-{who}")
    return [*figures(peer, test), peer.size // 1000]


@click.command(help=__doc__)
@data_argument
@work_option
def main(data: Path, work: Path) -> None:
    rows = [
        [who, *remembered(kept / f"{NAME}-{who}.json", partial(measure, data, work, who))]
        for who, kept in (("conv", work), ("fastText", for_peers(work)))
    ]
    print_table(["", "micro F1", "macro F1", "micro, P = 0.6", "macro, P = 0.6", "kB"], rows)


if __name__ == "__main__":
    main()
