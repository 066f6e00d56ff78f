"""Accuracy on disguised text: the default file, `--harden`, and fastText on the same noise.

python -m benchmarks.classifiers.disguises DATA_FOLDER [SET]... --work FOLDER
"""

import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.classifiers.versus import exported
from benchmarks.common import (
    data_argument,
    for_peers,
    print_table,
    remembered,
    split_file,
    trained_folder,
    work_option,
)
from benchmarks.peers.tuning import Peer, fasttext_choices, tuned_fasttext
from ondevice.data.examples import Example
from ondevice.data.noise import DISGUISES, KINDS, Noise, disguises
from ondevice.data.noise.augmentation import MIXED_TYPOS
from ondevice.data.reading import read_examples

CONTESTANTS = ("conv", "hardened", "fastText")
RATE = 0.6
_NOISY_ROWS = 5000  # A smaller test set is disguised several times.
# No letter has a stand-in here that it has in training's table.
_OTHER_LEET = {
    "a": "^",
    "b": "6",
    "c": "(",
    "e": "€",
    "g": "6",
    "i": "|",
    "l": "|",
    "o": "*",
    "t": "+",
}
# It gets the most noisy copies, since disguises vary more than typos, and keeps dotted words whole.
_FASTTEXT: dict[str, Sequence[Any]] = {"full": [True], "splits": [False], "minn": [2]}
SEEN: dict[str, Noise] = {name: KINDS[name].function() for name in DISGUISES}
UNSEEN: dict[str, Noise] = {
    "other separators": partial(disguises.spaced, separators="_*/~"),
    "other leet": partial(disguises.leet, table=_OTHER_LEET),
}


def accuracy(peer: Peer, rows: list[Example], noise: Noise | None = None) -> float:
    rng = random.Random(0)
    rows = rows * (max(_NOISY_ROWS // len(rows), 1) if noise else 1)
    said = peer.labels([noise(text, RATE, rng) if noise else text for text, _ in rows])
    return 100 * float(np.mean(np.array(said) == [label for _, label in rows]))


def measure(data: Path, work: Path, name: str, who: str, split: str) -> list[float]:
    train, dev, test = (
        list(read_examples(split_file(data, name, part))) for part in ("train", "dev", split)
    )

    def on_dev(peer: Peer) -> float:
        noises = list(SEEN.values())
        disguised = accuracy(peer, dev, lambda *given: given[2].choice(noises)(*given))
        return accuracy(peer, dev) + disguised

    if who == "fastText":
        folder = work / f"{name}-fasttext-hardened"
        choices = fasttext_choices(train) | _FASTTEXT
        peer = tuned_fasttext(train, dev, folder, MIXED_TYPOS.hardened(), on_dev, choices)
    else:
        peer = exported(trained_folder(data, work, name, who, 0) / "model.tflite")
    return [accuracy(peer, test, noise) for noise in (None, *SEEN.values(), *UNSEEN.values())]


@click.command(help=__doc__)
@data_argument
@click.argument("sets", nargs=-1)
@work_option
@click.option("--only", multiple=True, type=click.Choice(CONTESTANTS))
@click.option("--split", default="test", help="Use dev while tuning.")
def main(data: Path, sets: tuple[str, ...], work: Path, only: tuple[str, ...], split: str) -> None:
    rows = []
    for name in sets or ("clinc150", "sst2"):
        for who in only or CONTESTANTS:
            figures = remembered(
                (for_peers(work) if who == "fastText" else work)
                / f"{name}-{who}-disguises-{split}.json",
                partial(measure, data, work, name, who, split),
            )
            rows.append([name, who, *figures])
    print_table(["set", "model", "clean", *SEEN, *UNSEEN], rows)


if __name__ == "__main__":
    main()
