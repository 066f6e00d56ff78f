"""A few rows a class: the default TFLite file's accuracy beside its peers', and its `sure`.

python -m benchmarks.classifiers.few_shot DATA_FOLDER --work FOLDER
"""

import random
import re
import string
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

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
from benchmarks.peers.frozen import tuned_frozen
from benchmarks.peers.letters import tuned_svm
from benchmarks.peers.static import tuned_static
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples, stream_texts
from ondevice.runtime import load_classifier

PEERS = {
    "SVM on letters": tuned_svm,
    "frozen teacher": tuned_frozen,
    "frozen teacher, tuned for clean text": partial(tuned_frozen, rate=0),
    "model2vec": tuned_static,
}
SURE = ("sure", "precision", "off-topic", "gibberish")
_SLOT = re.compile(r"\[(.*?)\]\(.*?\)")


@dataclass(frozen=True)
class Case:
    """`who` is one of `PEERS`, or says how ondevice is trained. No run of ours gets a dev file."""

    name: str
    rows: int | None = None  # a class
    classes: int | None = None
    who: str = "default"

    def __str__(self) -> str:
        return f"{self.name}, {self.classes or 'all'} x {self.rows or 'all'}"


CLINC, BANKING, FIFTEEN = Case("clinc150", 10), Case("banking77", 10), Case("clinc150", 20, 15)
LANGUAGES = [Case("ru_chatbot_intents", 10), *map(Case, ("xsid_de", "xsid_zh", "xsid_tr", "mixed"))]
ACCURACY = [
    *(replace(c, who=w) for c in (CLINC, BANKING) for w in ("default", "unlabelled", *PEERS)),
    *(replace(FIFTEEN, who=who) for who in ("default", "off-topic unlabelled", *PEERS)),
    *(replace(case, who=who) for case in LANGUAGES for who in ("default", "SVM on letters")),
]
CONFIDENCE = [
    *(replace(FIFTEEN, who=who) for who in ("default", "wrong labels", "no teacher")),
    Case("clinc150", 10, 7),
    Case("mixed"),
]


def read_split(data: Path, name: str, split: str) -> list[Example]:
    """xSID, without its slots, and our own mixed set have no dev split. Peers get the test's."""
    if name != "mixed" and not name.startswith("xsid"):
        return list(read_examples(split_file(data, name, split)))
    folder = Path(__file__).parent if name == "mixed" else data / "slots"
    rows = read_examples(split_file(folder, name, split.replace("dev", "test")))
    return [Example(_SLOT.sub(r"\1", text), label) for text, label in rows]


def rows_of(train: list[Example], case: Case, draw: int) -> tuple[list[Example], list[str]]:
    """The labelled rows, and the other texts of their classes."""
    labelled, others = draw_rows(train, case.rows, case.classes, rng := random.Random(draw))
    if case.who == "wrong labels":
        classes = sorted({row.label for row in labelled})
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
    train, dev, test = (read_split(data, case.name, part) for part in ("train", "dev", split))
    rows, others = rows_of(train, case, draw)
    if case.classes:
        classes = {row.label for row in rows}
        dev, test = ([row for row in part if row.label in classes] for part in (dev, test))
    if case.who in PEERS:
        peer = PEERS[case.who](rows, dev, folder.parent)
        return accuracies(peer.labels, test) | {"kB": peer.size / 1000}

    options: dict[str, dict[str, Any]] = {
        "unlabelled": {"unlabelled": others},
        "off-topic unlabelled": {"unlabelled": stream_texts(sorted(data.glob("corpus/*.gz")))},
        "no teacher": {"teacher": "none"},
    }
    path, seconds = trained(rows, folder, **options.get(case.who, {}))
    predict = partial(load_classifier(path).predict_batch, cores=1)
    figures = accuracies(lambda texts: [answer.label for answer in predict(texts)], test)
    figures |= {"CPU s": seconds, "kB": path.stat().st_size / 1000}
    answers = predict([text for text, _ in test])
    right = np.array([a.label == label for a, (_, label) in zip(answers, test, strict=True)])
    sure = np.array([answer.sure for answer in answers])
    off_topic = [text for text, _ in read_examples(data / "clinc150" / f"oos_{split}.tsv")]
    shares = {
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
            name = f"{case.name}-{case.classes or 'all'}x{case.rows or 'all'}-{case.who}-{draw}"
            is_new = case.rows or not draw  # All the rows can be drawn in only one way.
            if is_new and (not only or any(part in name for part in only)):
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
