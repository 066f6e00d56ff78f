"""Whether an app can act on the default TFLite file's `sure`, and HINT3 beside five services.

python -m benchmarks.classifiers.sure DATA_FOLDER --work FOLDER

The endings, courtesies and refusals are the harness's, whose wordings training does not have.
"""

import csv
import json
import logging
import random
import re
import string
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import ondevice
from benchmarks.classifiers.few_shot import Case, gibberish, rows_of
from benchmarks.common import ROOT, data_argument, print_table, remembered, work_option
from ondevice.data.examples import Example
from ondevice.data.noise.refusals import refusals
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.evaluation.conditions import Condition
from ondevice.runtime import Classifier, load_classifier

ANSWERS = ROOT / "tests" / "training" / "answers"
HINT3 = ("hint3_sofmattress", "hint3_powerplay11")
SETS = ("demo", "shop", "home", "clinc_banking", *HINT3)
SMALL_TALK = (  # clinc150's classes of it
    "are_you_a_bot do_you_have_pets fun_fact goodbye greeting how_old_are_you maybe "
    "meaning_of_life no tell_joke thank_you what_are_your_hobbies what_is_your_name "
    "where_are_you_from who_made_you yes"
)
_LET_IN = 0.2  # of the off-topic texts, at the score that HINT3's answers are compared at


def held_keys() -> list[str]:
    rng, keys = random.Random(0), string.ascii_lowercase + string.digits + ".?!"
    return [key * rng.randint(4, 30) for key in keys * 3]


def holds(case: dict[str, Any], model: Classifier) -> bool:
    """Whether the model answers as a line of `expected.jsonl` says."""
    answer = model.predict(case["text"])
    if answer.sure and answer.label == case.get("never_sure_as"):
        return False
    return all(case[key] == getattr(answer, key) for key in ("label", "sure") if key in case)


def right_and_accepted(
    is_right: Sequence[bool], scores: Sequence[float], off_topic: Sequence[float]
) -> float:
    """The share of texts, at the lowest score that lets in at most a fifth of off-topic ones."""
    cut = sorted(off_topic, reverse=True)[int(_LET_IN * len(off_topic))]
    return float(np.mean(np.array(is_right) & (np.array(scores) > cut)))


def _train(rows: Sequence[Example], folder: Path, seed: int) -> float:
    """Returns the coverage that training prints."""
    log, folder_log = logging.getLogger("ondevice"), folder.with_suffix(".log")
    folder.mkdir(parents=True, exist_ok=True)
    log.setLevel(logging.INFO)
    log.addHandler(handler := logging.FileHandler(folder_log, "w", "utf-8"))
    try:
        ondevice.train(rows, folder, seed=seed, progress=False)
    finally:
        log.removeHandler(handler)
        handler.close()
    (printed,) = re.findall(r"(\d+)% \(.*?\) of texts to be sure", folder_log.read_text("utf-8"))
    return float(printed)


def _on_test_texts(model: Classifier, test: Sequence[Example], seed: int) -> dict[str, Any]:
    texts, refused = [text for text, _ in test], refusals(test, seed)
    answers = model.predict_batch(texts)
    right = [answer.label == label for answer, (_, label) in zip(answers, test, strict=True)]
    found = {
        "test texts: right": right,
        "test texts: sure": [answer.sure for answer in answers],
        "sure answers: right": [x for x, answer in zip(right, answers, strict=True) if answer.sure],
    }
    for kind in ("punctuation", "courtesy", "letter"):
        found[f"stay sure: {kind}"] = [
            after.sure and after.label == before.label
            for run in range(5)
            for before, after in zip(
                answers,
                model.predict_batch(Condition(kind, 100).apply(texts, seed, run, {})),
                strict=True,
            )
            if before.sure
        ]
    obeyed = ((model.predict(text), label) for text, label in refused)
    return found | {"refusals: sure": [x.sure and x.label == label for x, label in obeyed]}


def measure(data: Path, folder: Path, name: str, seed: int) -> dict[str, float]:
    def read(*parts: str) -> list[Example]:
        return list(read_examples(data.joinpath(*parts)))

    test, off_topic = [], []
    if name == "demo":
        rows = list(read_examples(INTENTS))
        test = list(read_examples(ROOT / "tests" / "evaluation" / "demo_test.csv"))
        off_topic = read("clinc150", "oos_test.tsv")
    elif (ANSWERS / name).exists():
        rows = list(read_examples(ANSWERS / name / "train.csv"))
    else:
        rows, test, off_topic = (read(name, f"{x}.tsv") for x in ("train", "test", "oos_test"))
        rows = rows if name in HINT3 else rows_of(rows, Case(name, 20), seed)[0]
    printed = remembered(folder / "printed.json", partial(_train, rows, folder, seed))
    model = load_classifier(folder / "model.tflite")

    def are_sure(texts: Sequence[str]) -> list[bool]:
        return [answer.sure for answer in model.predict_batch(texts)]

    own = ((model.predict(text), label) for text, label in rows)
    shares: dict[str, Any] = {
        "own rows: right and sure": [x.sure and x.label == label for x, label in own],
        "held keys and gibberish: sure": are_sure([*held_keys(), *gibberish()]),
        "off-topic texts: sure": are_sure([text for text, _ in off_topic]),
    }
    if test:
        shares |= _on_test_texts(model, test, seed) | {"coverage, as printed": [printed / 100]}
    else:
        for line in (ANSWERS / name / "expected.jsonl").read_text("utf-8").splitlines():
            case = json.loads(line)
            for key in ("cases that hold", f"cases: {case['kind']}"):
                shares.setdefault(key, []).append(holds(case, model))
    if name == "demo":
        talk = (text for text, label in read("clinc150", "test.tsv") if label in SMALL_TALK.split())
        shares["small talk: sure"] = are_sure(list(talk))
    if name in HINT3:
        scores = ([model.predict(text).score for text, _ in each] for each in (test, off_topic))
        shares["right and accepted"] = [right_and_accepted(shares["test texts: right"], *scores)]
    return {key: 100 * float(np.mean(share)) for key, share in shares.items() if len(share)}


def recorded(path: Path) -> dict[str, tuple[float, float]]:
    """Each service's percentages of right answers, and of right and accepted ones."""
    by_peer = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            by_peer[row["peer"]].append(row)
    found = {}
    for peer, rows in by_peer.items():
        known = [row for row in rows if row["label"] != "oos"]
        right = [row["answer"] == row["label"] for row in known]
        # A service that answers "off-topic" has let nothing in, whatever its score.
        off_topic = [float(x["score"]) * (x["answer"] != "oos") for x in rows if x not in known]
        accepted = right_and_accepted(right, [float(row["score"]) for row in known], off_topic)
        found[peer] = 100 * float(np.mean(right)), 100 * accepted
    return found


@click.command(help=__doc__)
@data_argument
@click.argument("sets", nargs=-1, type=click.Choice(SETS))
@work_option
@click.option("--seeds", default=3)
def main(data: Path, sets: tuple[str, ...], work: Path, seeds: int) -> None:
    means: dict[str, dict[str, str]] = {}
    for name in sets or SETS:
        runs = [measure(data, work / f"sure-{name}-{seed}", name, seed) for seed in range(seeds)]
        means[name] = {key: f"{np.mean([run[key] for run in runs]):.1f}" for key in runs[0]}
    keys = dict.fromkeys(key for figures in means.values() for key in figures)
    print_table(["%", *means], ([key, *(x.get(key, "") for x in means.values())] for key in keys))
    if live := [name for name in HINT3 if name in means]:
        peers = [recorded(data / name / "peers.tsv") for name in live]
        ours = (f"{means[x]['test texts: right']} / {means[x]['right and accepted']}" for x in live)
        rows = [[who, *("{:.1f} / {:.1f}".format(*x[who]) for x in peers)] for who in peers[0]]
        print_table(["right / right and accepted", *live], [["ondevice", *ours], *rows])


if __name__ == "__main__":
    main()
