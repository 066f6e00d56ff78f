"""How often `check` raises a false alarm on clinc150, and how often it misses a real regression.

python -m benchmarks.gate.false_alarms DATA_FOLDER --work FOLDER

Each model reads the noisy test set once, and every pairing is then judged by the gate's own rules.
"""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click
import numpy as np

import ondevice
from benchmarks.common import data_argument, print_table, split_file, trained_file, work_option
from ondevice.data.reading import read_examples
from ondevice.evaluation.conditions import CLEAN, parse_conditions
from ondevice.evaluation.gate.baseline import make_baseline
from ondevice.evaluation.gate.checking import GATE_NOISE, GATE_RUNS
from ondevice.evaluation.gate.figures import watched_figures
from ondevice.evaluation.gate.rules import judge_against, judge_by_baseline
from ondevice.evaluation.gate.verdict import Verdict
from ondevice.evaluation.predictions import ByCondition, Predictions, predict_test_set
from ondevice.evaluation.predictors import Output, Predictor, open_predictor
from ondevice.evaluation.testset import TestSet, add_noise

SET = "clinc150"
FILE = "int8-custom.onnx"
DROP = 0.02
DAMAGED_SEEDS = 2
UNAUGMENTED_SEEDS = 1

Measured = tuple[Predictor, ByCondition]
Judge = Callable[[Measured], Verdict]


def measured(path: Path, test_set: TestSet) -> Measured:
    predictor = open_predictor(path)
    return predictor, predict_test_set(predictor, test_set)


def with_rows_lost(model: Measured, seed: int) -> Measured:
    """Exactly 2 points lower on clean text: some rows that it got right are now always wrong."""
    predictor, by_condition = model
    right = by_condition[CLEAN].right[0]
    lost = set(random.Random(seed).sample(right.nonzero()[0].tolist(), round(DROP * len(right))))

    def spoil(predictions: Predictions) -> Predictions:
        outputs = [
            [Output("") if row in lost else output for row, output in enumerate(run)]
            for run in predictions.outputs
        ]
        return Predictions(predictions.texts, outputs, predictions.truths)

    return predictor, {
        condition: spoil(predictions) for condition, predictions in by_condition.items()
    }


def damaged_file(healthy: Path, dev: Path, seed: int) -> Path:
    """The model with just enough noise in its last layer to lose 2 points on clean dev text."""
    path = healthy.parent / "damaged" / FILE
    if path.exists():
        return path
    model = ondevice.load_keras(healthy.with_name("model.keras"))
    texts, truths = zip(*read_examples(dev), strict=True)
    labels, kernel = np.array(model.get_layer("labels").labels), model.get_layer("logits").kernel
    weights = kernel.numpy()
    noise = np.random.default_rng(seed).normal(0, weights.std(), weights.shape)

    def accuracy(strength: float) -> float:
        kernel.assign(weights + strength * noise)
        scores = model.predict(np.array(texts, dtype=object), batch_size=256, verbose=0)
        return float(np.mean(labels[scores.argmax(axis=1)] == truths))

    target, low, high = accuracy(0) - DROP, 0.0, 2.0
    for _ in range(8):
        middle = (low + high) / 2
        low, high = (middle, high) if accuracy(middle) > target else (low, middle)
    accuracy(high)
    return ondevice.export_model(model, path, ops="custom")


def unaugmented_file(data: Path, work: Path, seed: int) -> Path:
    folder = work / f"{SET}-no-augment-{seed}"
    if not (folder / "model.onnx").exists():
        train, dev = split_file(data, SET, "train"), split_file(data, SET, "dev")
        ondevice.train(
            train,
            folder,
            dev=dev,
            model="proseqo",
            seed=seed,
            augment=False,
            ops="custom",
            progress=False,
        )
    return folder / "model.onnx"


def judges(
    seeds: Sequence[Measured], test_set: TestSet
) -> Iterator[tuple[str, Sequence[int], Judge]]:
    """Each mode, with each choice of the seeds that stand for the reference model."""
    figures = [watched_figures(by_condition, test_set) for _, by_condition in seeds]

    def against(reference: Measured) -> Judge:
        return lambda new: judge_against(*new, *reference, test_set)

    def by_baseline(chosen: Sequence[int]) -> Judge:
        stored = make_baseline(
            test_set, [seeds[i][0] for i in chosen], [figures[i] for i in chosen]
        )
        return lambda new: judge_by_baseline(*new, stored, test_set)

    for first, reference in enumerate(seeds):
        yield "--against", [first], against(reference)
        yield "--baseline, 1 file", [first], by_baseline([first])
        three = [(first + i) % len(seeds) for i in range(3)]
        yield "--baseline, 3 seeds", three, by_baseline(three)


@click.command(help=__doc__)
@data_argument
@work_option
@click.option("--seeds", "count", default=10)
@click.option("--split", default="test", help="Use dev while tuning.")
def main(data: Path, work: Path, count: int, split: str) -> None:
    examples = read_examples(split_file(data, SET, split))
    test_set = add_noise("classifier", examples, parse_conditions(GATE_NOISE), GATE_RUNS)
    files = [trained_file(data, work, SET, "proseqo", seed, FILE) for seed in range(count)]
    seeds = [measured(path, test_set) for path in files]
    dev = split_file(data, SET, "dev")
    candidates = {
        "another seed": seeds,
        "2 points of rows lost": [with_rows_lost(model, i) for i, model in enumerate(seeds)],
        "2 points by damaged weights": [
            measured(damaged_file(path, dev, i), test_set)
            for i, path in enumerate(files[:DAMAGED_SEEDS])
        ],
        "--no-augment": [
            measured(unaugmented_file(data, work, seed), test_set)
            for seed in range(UNAUGMENTED_SEEDS)
        ],
    }
    rows = []
    for name, models in candidates.items():
        clean = [100 * float(by_condition[CLEAN].right.mean()) for _, by_condition in models]
        overall = [
            100 * watched_figures(by_condition, test_set)["overall"].value
            for _, by_condition in models
        ]
        rows.append(
            [name, len(models), *(f"{np.mean(v):.2f} ± {np.std(v):.2f}" for v in (clean, overall))]
        )
    print_table(["new model", "models", "clean %", "overall %"], rows)

    failures: dict[str, dict[str, list[list[bool]]]] = {}
    false_alarms: Counter[str] = Counter()
    for mode, reference, judge in judges(seeds, test_set):
        for name, models in candidates.items():
            verdicts = [judge(model) for i, model in enumerate(models) if i not in reference]
            failures.setdefault(mode, {}).setdefault(name, []).append([not v for v in verdicts])
            if models is seeds:
                false_alarms.update(f.name for v in verdicts for f in v.failures)
    table = []
    for mode, by_name in failures.items():
        pooled = [list(itertools.chain(*by_reference)) for by_reference in by_name.values()]
        most = max(by_name["another seed"], key=sum)
        table.append([mode, *(f"{sum(each)} of {len(each)}" for each in [*pooled, most])])
    print_table(["failed", *candidates, "another seed, unluckiest reference"], table)
    print("False alarms:", dict(false_alarms))


if __name__ == "__main__":
    main()
