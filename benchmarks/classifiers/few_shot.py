"""A few rows a class: the default TFLite file's accuracy beside two peers', and its `sure`.

python -m benchmarks.classifiers.few_shot DATA_FOLDER --work FOLDER
"""

import random
import string
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
from benchmarks.peers.frozen import tuned_frozen
from benchmarks.peers.static import tuned_static
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.evaluation.conditions import Condition
from ondevice.runtime import load_classifier
from ondevice.training.teacher.encoder import MULTILINGUAL

PEERS = {"frozen teacher": tuned_frozen, "model2vec": tuned_static}
SURE = ("sure", "precision", "off-topic", "gibberish")


@dataclass(frozen=True)
class Case:
    """`who` is one of `PEERS`, or says how ondevice is trained. No run of ours gets a dev file."""

    name: str
    rows: int  # a class
    classes: int | None = None
    who: str = "default"

    def __str__(self) -> str:
        return f"{self.name}, {self.classes or 'all'} x {self.rows}"


CLINC, BANKING, FIFTEEN = Case("clinc150", 10), Case("banking77", 10), Case("clinc150", 20, 15)
RUSSIAN = Case("ru_chatbot_intents", 10)
ACCURACY = [
    *(replace(c, who=w) for c in (CLINC, BANKING) for w in ("default", "unlabelled", *PEERS)),
    *(replace(FIFTEEN, who=who) for who in ("default", *PEERS)),
    *(replace(RUSSIAN, who=who) for who in ("default", "multilingual")),
]
CONFIDENCE = [
    *(replace(FIFTEEN, who=who) for who in ("default", "wrong labels", "no teacher")),
    Case("clinc150", 10, 7),
]


def draw_rows(rows: Sequence[Example], case: Case, draw: int) -> tuple[list[Example], list[str]]:
    """The labelled rows, and the other texts of their classes."""
    rng, names = random.Random(draw), sorted({row.label for row in rows})
    classes = rng.sample(names, case.classes or len(names))
    labelled, others, taken = [], [], Counter[str]()
    for row in rng.sample(rows, len(rows)):
        taken[row.label] += 1
        if row.label in classes and taken[row.label] <= case.rows:
            labelled.append(row)
        elif row.label in classes:
            others.append(row.text)
    if case.who == "wrong labels":
        for i in rng.sample(range(len(labelled)), round(0.03 * len(labelled))):
            text, label = labelled[i]
            labelled[i] = Example(text, rng.choice([name for name in classes if name != label]))
    return labelled, others


def gibberish() -> list[str]:
    """Runs of random letters, and of keys that lie near each other."""
    rng, keys = random.Random(0), "qwertyuiopasdfghjklzxcvbnm"

    def word() -> str:
        first = rng.randrange(len(keys) - 6)
        letters = rng.choice([string.ascii_lowercase, keys[first : first + 7]])
        return "".join(rng.choices(letters, k=rng.randint(3, 12)))

    return [" ".join(word() for _ in range(rng.randint(1, 8))) for _ in range(500)]


def measure(data: Path, folder: Path, case: Case, draw: int, split: str) -> dict[str, float]:
    train, dev, test = (
        list(read_examples(split_file(data, case.name, part))) for part in ("train", "dev", split)
    )
    rows, others = draw_rows(train, case, draw)
    classes = {row.label for row in rows}
    dev, test = ([row for row in part if row.label in classes] for part in (dev, test))
    texts, truths = [text for text, _ in test], np.array([label for _, label in test])
    noisy = Condition("all", 60).apply(texts, 0, 0, {})
    if case.who in PEERS:
        peer = PEERS[case.who](rows, dev, folder.parent)
        clean, misspelled = (100 * np.mean(peer.labels(x) == truths) for x in (texts, noisy))
        return {"clean": clean, "P = 0.6": misspelled, "kB": peer.size / 1000}

    options: dict[str, dict[str, Any]] = {
        "unlabelled": {"unlabelled": others},
        "no teacher": {"teacher": "none"},
        "multilingual": {"teacher": MULTILINGUAL},
    }

    def seconds() -> float:
        start = time.process_time()
        ondevice.train(rows, folder, progress=False, **options.get(case.who, {}))
        return time.process_time() - start

    figures, path = {"CPU s": remembered(folder / "seconds.json", seconds)}, folder / "model.tflite"
    figures["kB"] = path.stat().st_size / 1000
    predict = partial(load_classifier(path).predict_batch, cores=1)
    answers = predict(texts)
    right, sure = [a.label for a in answers] == truths, np.array([a.sure for a in answers])
    off_topic = [text for text, _ in read_examples(data / "clinc150" / f"oos_{split}.tsv")]
    shares = {
        "clean": right,
        "P = 0.6": [answer.label for answer in predict(noisy)] == truths,
        "sure": sure,
        "precision": right[sure],
        "off-topic": [answer.sure for answer in predict(off_topic)],
        "gibberish": [answer.sure for answer in predict(gibberish())],
    }
    return figures | {name: 100 * float(np.mean(share)) for name, share in shares.items()}


@click.command(help=__doc__)
@data_argument
@work_option
@click.option("--draws", default=3)
@click.option("--split", default="test", help="Use dev while tuning.")
@click.option("--only", multiple=True, help="Measure the cases whose name holds this.")
def main(data: Path, work: Path, draws: int, split: str, only: tuple[str, ...]) -> None:
    runs: dict[Case, list[dict[str, float]]] = {}
    for draw in range(draws):
        for case in dict.fromkeys([*ACCURACY, *CONFIDENCE]):
            name = f"{case.name}-{case.classes or 'all'}x{case.rows}-{case.who}-{draw}"
            if not only or any(part in name for part in only):
                run = partial(measure, data, work / name, case, draw, split)
                kept = (for_peers(work) if case.who in PEERS else work) / f"{name}-{split}.json"
                runs.setdefault(case, []).append(remembered(kept, run))

    def mean(case: Case, figure: str) -> str:
        found = [run[figure] for run in runs[case] if figure in run]
        return f"{np.mean(found):.1f}" if found else ""

    def spread(case: Case, figure: str) -> str:
        found = [run[figure] for run in runs[case]]
        return f"{mean(case, figure)} ({min(found):.1f} to {max(found):.1f})"

    tables = (ACCURACY, ("clean", "P = 0.6", "kB", "CPU s"), mean), (CONFIDENCE, SURE, spread)
    for cases, figures, show in tables:
        rows = [
            [case, case.who, len(runs[case]), *(show(case, figure) for figure in figures)]
            for case in cases
            if case in runs
        ]
        print_table(["set", "model", "draws", *figures], rows)


if __name__ == "__main__":
    main()
