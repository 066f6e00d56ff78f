"""Projections against lookup tables, after Sankar, Ravi and Kozareva. See docs/papers.md.

python -m benchmarks.papers.projections DATA_FOLDER
python -m benchmarks.papers.projections DATA_FOLDER --augment
python -m benchmarks.papers.projections DATA_FOLDER --bert google-bert/bert-base-uncased
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click
import numpy as np

import ondevice
from benchmarks.common import data_argument, for_peers, print_table, remembered, work_option
from benchmarks.papers.rows import Row, answered, read_rows, sample, trained_by_us, with_interval
from ondevice.data.examples import Example
from ondevice.data.noise.augmentation import INNER_TYPOS
from ondevice.evaluation.conditions import CLEAN, Condition, parse_conditions
from ondevice.evaluation.testset import TestRows, TestSet, add_noise

RUNS = 5
MODELS = {
    "words": "BiLSTM, words",
    "pieces": "BiLSTM, word pieces",
    "sgnn": "SGNN",
    "proseqo": "ProSeqo",
}
_BERT_ROWS, _DEV_ROWS = 300, 1000


@dataclass(frozen=True)
class Plan:
    """How much of a set one core can afford. Every model gets the same."""

    epochs: int
    test_rows: int
    train_rows: int | None = None
    words: int | None = None  # Long texts are cut, and are not for SGNN.


PLANS = {
    "atis": Plan(12, 893),
    "clinc150": Plan(8, 1000),
    "mrda": Plan(2, 2000),
    "swda": Plan(1, 2000, train_rows=80_000),
    "yahoo_answers_20k": Plan(3, 500, words=32),
    "amazon_polarity_mdsd": Plan(2, 500, words=32),
}


@dataclass(frozen=True)
class Trained:
    folder: Path
    weights: int
    predict: Callable[[Sequence[str]], list[str]]
    file: Path | None = None


def split(data: Path, name: str, part: str, plan: Plan) -> list[Row]:
    rows = read_rows(data, name, part)
    return [Row((" ".join(text.split()[: plan.words]),), label) for (text,), label in rows]


def train_model(
    data: Path, work: Path, name: str, model: str, plan: Plan, augment: bool
) -> Trained:
    noise = "typos" if augment else "clean"
    work = for_peers(work) if model in ("words", "pieces") else work
    folder = work / "projections" / f"{name}-{model}-{noise}-{plan.epochs}-{plan.words or 'all'}"
    train = split(data, name, "train", plan)
    if plan.train_rows:
        train = sample(train, plan.train_rows)
        folder = folder.with_name(f"{folder.name}-{plan.train_rows}")
    dev = sample(split(data, name, "dev", plan), _DEV_ROWS)
    if model not in ("words", "pieces"):
        file = trained_by_us(folder, train, dev, model=model, augment=augment, epochs=plan.epochs)
        count = remembered(
            folder / "weights.json",
            lambda: ondevice.load_keras(file.with_suffix(".keras")).count_params(),
        )
        ours = ondevice.load(file)
        return Trained(folder, count, lambda texts: [ours.predict(t).label for t in texts], file)

    @functools.cache
    def load() -> Callable[[Sequence[str]], list[str]]:
        from benchmarks.papers.lookup import Lookup

        return Lookup.load(folder).predict

    def fit() -> dict[str, object]:
        from benchmarks.papers.lookup import train_lookup

        noise = INNER_TYPOS if augment else None
        lookup, accuracies = train_lookup(train, dev, model == "pieces", plan.epochs, noise)
        lookup.save(folder)
        return {"weights": lookup.network.count_params(), "dev accuracy": accuracies}

    return Trained(folder, remembered(folder / "done.json", fit)["weights"], lambda t: load()(t))


def train_bert(data: Path, work: Path, name: str, bert: str, epochs: int) -> Trained:
    from benchmarks.papers.fine_tuning import Recipe, fine_tuned
    from benchmarks.papers.pretrained import Encoder

    recipe = Recipe(epochs, rate=1e-4, frozen_layers=6, most_per_class=300)
    folder = fine_tuned(data, work, name, bert, recipe)
    encoder = Encoder(folder)

    def predict(texts: Sequence[str]) -> list[str]:
        return [encoder.labels[np.argmax(row)] for row in encoder.logits([(t,) for t in texts])]

    return Trained(folder, encoder.size, predict)


def hits(model: Trained, test_set: TestSet) -> dict[Condition, np.ndarray]:
    """For each condition, whether each [run, row] is right."""
    texts = (text for runs in test_set.texts.values() for run in runs for text in run)
    said = answered(model.folder / "said.sqlite", texts, model.predict, step=2000)
    truths = np.char.lower(test_set.truths)
    return {
        condition: np.char.lower([[said[text] for text in run] for run in runs]) == truths
        for condition, runs in test_set.texts.items()
    }


def report(trained: dict[str, Trained], test_set: TestSet) -> None:
    lines = []
    for name, model in trained.items():
        right = hits(model, test_set)
        clean = right.pop(CLEAN)[0]
        size = f"{model.weights / 1e6:.2f} M"
        size += f", {model.file.stat().st_size / 1000:.0f} kB" if model.file else ""
        drop = with_interval(clean - right[Condition("all", 20)].mean(0))
        by_run = (100 * runs.mean(1) for runs in right.values())
        spreads = (f"{runs.mean():.1f} ({runs.std(ddof=1):.1f})" for runs in by_run)
        lines.append([name, size, with_interval(clean), drop, *spreads])
    print_table(["", "weights", "clean", "drop at all-20", *(c.name for c in right)], lines)


@click.command()
@data_argument
@work_option
@click.option("--set", "names", multiple=True, type=click.Choice([*PLANS]))
@click.option("--model", "models", multiple=True, type=click.Choice([*MODELS]))
@click.option("--augment", is_flag=True, help="Every model but BERT trains on the same typos.")
@click.option("--bert", help="A BERT to fine-tune too, by hub name or folder; by default on atis.")
@click.option("--bert-epochs", type=click.IntRange(1), default=2)
@click.option("--epochs", type=click.IntRange(1), help="Instead of each set's own number.")
@click.option("--rows", type=click.IntRange(2), help="The size of the test sample.")
@click.option("--noise", default="all,drop,add,swap", help="As in `ondevice evaluate`.")
def main(
    data: Path,
    work: Path,
    names: tuple[str, ...],
    models: tuple[str, ...],
    augment: bool,
    bert: str | None,
    bert_epochs: int,
    epochs: int | None,
    rows: int | None,
    noise: str,
) -> None:
    """Accuracy ± its 95% interval; under noise, the mean (deviation) of five runs."""
    conditions = parse_conditions(f"all-20,{noise}")
    for name in names or (["atis"] if bert else ["atis", "clinc150"] if augment else PLANS):
        plan = replace(PLANS[name], epochs=epochs or PLANS[name].epochs)
        test = sample(
            split(data, name, "test", plan), rows or (_BERT_ROWS if bert else plan.test_rows)
        )
        examples = [Example(*r.texts, r.label) for r in test]
        test_set = add_noise(TestRows("classifier", examples), conditions, RUNS)
        trained = {
            MODELS[model]: train_model(data, work, name, model, plan, augment)
            for model in models or MODELS
            if model != "sgnn" or not plan.words
        }
        if bert:
            trained["BERT"] = train_bert(data, work, name, bert, bert_epochs)
        print(f"{name}: {len(test)} test rows, {plan.epochs} epochs\n")
        report(trained, test_set)


if __name__ == "__main__":
    main()
