"""The default exported file against fastText and a linear model of its size, on every set.

python -m benchmarks.classifiers.versus DATA_FOLDER [SET]... --work FOLDER
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.common import (
    data_argument,
    for_peers,
    print_table,
    remembered,
    split_file,
    trained_folder,
    work_option,
)
from benchmarks.peers.tuning import Peer, tuned_fasttext, tuned_linear
from ondevice.data.examples import Example
from ondevice.data.noise import load_misspellings
from ondevice.data.reading import read_examples
from ondevice.evaluation.conditions import Condition
from ondevice.runtime import load_classifier

SMALL_SETS = ("atis", "clinc150", "banking77")
LARGE_SETS = ("mrda", "swda", "sst2", "yahoo_answers_20k", "amazon_polarity_mdsd")
OTHER_SCRIPTS = ("ru_chatbot_intents", "ko_3i4k")
CONTESTANTS = ("conv", "fastText", "linear")
UNSEEN = ("natural", "stretch", "clip", "vowels")
_NOISY_BYTES = 400_000  # A test set smaller than this is misspelled several times, up to five.
_UNSEEN_BYTES = 150_000


def figures(labels: Callable[[Sequence[str]], Sequence[str]], test: list[Example]) -> list[float]:
    """Accuracy on clean text, at P = 0.6, and under the unseen kinds at 50% of words."""
    texts, truths = [text for text, _ in test], np.array([label for _, label in test])
    size, listed = sum(map(len, texts)), load_misspellings(None)

    def under(condition: Condition, run: int, rows: slice = slice(None)) -> Any:
        return np.array(labels(condition.apply(texts[rows], 0, run, listed))) == truths[rows]

    noisy = [under(Condition("all", 60), run) for run in range(min(1 + _NOISY_BYTES // size, 5))]
    # On a large set the kinds share the rows out among them.
    step = min(math.ceil(size / _UNSEEN_BYTES), len(UNSEEN))
    unseen = [
        under(Condition(kind, 50), 0, slice(i % step, None, step)) for i, kind in enumerate(UNSEEN)
    ]
    clean = np.array(labels(texts)) == truths
    return [100 * float(np.concatenate(right).mean()) for right in ([clean], noisy, unseen)]


def exported(path: Path) -> Peer:
    model = load_classifier(path)
    return Peer(
        lambda texts: [found.label for found in model.predict_batch(texts, cores=1)],
        path.stat().st_size,
        {},
    )


def measure(data: Path, work: Path, name: str, who: str, seed: int, split: str) -> dict[str, Any]:
    train, dev, test = (
        list(read_examples(split_file(data, name, part))) for part in ("train", "dev", split)
    )
    if who == "fastText":
        peer = tuned_fasttext(train, dev, work / f"{name}-fasttext")
    elif who == "linear":
        peer = tuned_linear(train, dev)
    else:
        peer = exported(trained_folder(data, work, name, who, seed) / "model.tflite")
    return {"figures": figures(peer.labels, test), "size": peer.size, "settings": peer.settings}


@click.command(help=__doc__)
@data_argument
@click.argument("sets", nargs=-1)
@work_option
@click.option("--only", multiple=True, help="fastText, linear, or ours: sgnn, conv-64...")
@click.option("--seeds", default=3, help="For our models on atis, clinc150 and banking77.")
@click.option("--split", default="test", help="Use dev while tuning.")
def main(
    data: Path, sets: tuple[str, ...], work: Path, only: tuple[str, ...], seeds: int, split: str
) -> None:
    rows = []
    for name in sets or (*SMALL_SETS, *LARGE_SETS, *OTHER_SCRIPTS):
        for who in only or CONTESTANTS:
            runs = [
                remembered(
                    (for_peers(work) if who in CONTESTANTS[1:] else work)
                    / f"{name}-{who}-{seed}-{split}.json",
                    partial(measure, data, work, name, who, seed, split),
                )
                for seed in range(seeds if name in SMALL_SETS and who not in CONTESTANTS[1:] else 1)
            ]
            means = np.mean([run["figures"] for run in runs], axis=0)
            rows.append([name, who, *means, max(run["size"] for run in runs) // 1000])
    print_table(["set", "model", "clean", "P = 0.6", "unseen noise", "kB"], rows)


if __name__ == "__main__":
    main()
