"""How often `check` raises a false alarm, and how often it misses a real regression.

python -m benchmarks.gate.false_alarms DATA_FOLDER --work FOLDER

The default model is trained with several seeds, and no teacher, on some classes of clinc150. Each
reads the noisy test set once, and every pairing is then judged by the gate's own rules.
"""

import dataclasses
import functools
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import ondevice
from benchmarks.common import data_argument, print_table, split_file, work_option
from ondevice.data.examples import Example
from ondevice.data.options import Reading
from ondevice.data.reading import read_examples
from ondevice.evaluation.conditions import parse_conditions
from ondevice.evaluation.gate.baseline import make_baseline
from ondevice.evaluation.gate.checking import GATE_NOISE, GATE_RUNS
from ondevice.evaluation.gate.comparison import judge_against, judge_by_baseline
from ondevice.evaluation.gate.verdict import Verdict
from ondevice.evaluation.predictions import ModelPredictions, predict_test_set
from ondevice.evaluation.predictors import Output, open_predictor
from ondevice.evaluation.testset import TestRows, TestSet, add_noise, read_out_of_scope

SET = "clinc150"
CLASSES, TRAINING_ROWS, FEW_TEST_ROWS = 15, 30, 3  # Seeds differ most on a small set.
LOST_SHARE = 0.03

Judge = Callable[[ModelPredictions], Verdict]


def trained(rows: list[Example], folder: Path, **options: Any) -> Path:
    if not (folder / "model.tflite").exists():
        ondevice.train(rows, folder, teacher="none", progress=False, **options)
    return folder / "model.tflite"


def measured(path: Path, test_set: TestSet) -> ModelPredictions:
    model = predict_test_set(open_predictor(path), test_set)
    return model.without(list(filter(model.cannot_see, model.conditions)))


def with_rows_lost(model: ModelPredictions, seed: int) -> ModelPredictions:
    """Some of the rows that it got right are now always wrong."""
    right = model.clean.right[0]
    lost = random.Random(seed).sample(right.nonzero()[0].tolist(), round(LOST_SHARE * len(right)))

    def spoil(run: list[Output]) -> list[Output]:
        return [Output("") if row in lost else output for row, output in enumerate(run)]

    conditions = {
        condition: dataclasses.replace(each, outputs=list(map(spoil, each.outputs)))
        for condition, each in model.conditions.items()
    }
    return dataclasses.replace(model, conditions=conditions)


def judges(seeds: Sequence[ModelPredictions]) -> Iterator[tuple[str, Sequence[int], Judge]]:
    """Each mode, with each choice of the seeds that stand for the shipped model."""
    for first, reference in enumerate(seeds):
        yield "--against", [first], functools.partial(judge_against, reference=reference)
        for count in (1, 3):
            chosen = [(first + i) % len(seeds) for i in range(count)]
            stored = make_baseline([seeds[i] for i in chosen])
            judge = functools.partial(judge_by_baseline, stored=stored)
            yield f"--baseline of {count}", chosen, judge


def report(test_set: TestSet, files: Sequence[Path], worse: dict[str, Path]) -> None:
    seeds = [measured(path, test_set) for path in files]
    of_seeds = {
        "another seed": seeds,
        f"{LOST_SHARE:.0%} of rows lost": [with_rows_lost(m, i) for i, m in enumerate(seeds)],
    }
    others = {name: measured(path, test_set) for name, path in worse.items()}
    failed: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    false_alarms: Counter[str] = Counter()
    for mode, shipped, judge in judges(seeds):
        for name, models in of_seeds.items():
            verdicts = [judge(model) for i, model in enumerate(models) if i not in shipped]
            failed[name][mode] += [not verdict for verdict in verdicts]
            if models is seeds:
                false_alarms.update(f.name for verdict in verdicts for f in verdict.failures)
        for name, model in others.items():
            failed[name][mode].append(not judge(model))
    print_table(
        [f"failed, on {len(test_set.truths)} rows", *failed["another seed"]],
        [
            [name, *(f"{sum(f)} of {len(f)}" for f in each.values())]
            for name, each in failed.items()
        ],
    )
    print("False alarms:", dict(false_alarms), end="\n\n")


@click.command(help=__doc__)
@data_argument
@work_option
@click.option("--seeds", "count", default=5)
@click.option("--split", default="test", help="Use dev while tuning.")
def main(data: Path, work: Path, count: int, split: str) -> None:
    train, test = (list(read_examples(split_file(data, SET, part))) for part in ("train", split))
    labels = random.Random(0).sample(sorted({row.label for row in train}), CLASSES)
    by_label = ([row for row in train if row.label == label] for label in labels)
    train = [row for own in by_label for row in random.Random(0).sample(own, TRAINING_ROWS)]
    spared = next(row for row in train if row.label == labels[0])
    starved = [spared, *(row for row in train if row.label != spared.label)]
    files = [trained(train, work / f"gate-{seed}", seed=seed) for seed in range(count)]
    worse = {
        "`--no-augment`": trained(train, work / "gate-no-augment", augment=False),
        "a class left with one training row": trained(starved, work / "gate-starved"),
    }
    off_topic = read_out_of_scope(split_file(data, SET, f"oos_{split}"), Reading())
    by_class = [[row for row in test if row.label == label] for label in labels]
    for most in (len(test), FEW_TEST_ROWS):
        examples = [row for own in by_class for row in own[:most]]
        rows = TestRows("classifier", examples, out_of_scope=off_topic)
        report(add_noise(rows, parse_conditions(GATE_NOISE), GATE_RUNS), files, worse)


if __name__ == "__main__":
    main()
