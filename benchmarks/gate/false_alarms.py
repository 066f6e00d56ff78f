"""How often `check` raises a false alarm on clinc150, and how often it misses a real regression.

python -m benchmarks.gate.false_alarms DATA_FOLDER --work FOLDER

Each model reads the noisy test set once, and every pairing is then judged by the gate's own rules.
"""

import itertools
import json
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import click
import numpy as np

import ondevice
from benchmarks.common import data_argument, print_table, split_file, trained_file, work_option
from ondevice.data.tables import read_examples
from ondevice.evaluation.answers import Answers, Sheet, sit
from ondevice.evaluation.baseline import make_baseline
from ondevice.evaluation.conditions import CLEAN, parse_conditions
from ondevice.evaluation.exam import Exam, make_exam
from ondevice.evaluation.figures import watched_figures
from ondevice.evaluation.gate import GATE_NOISE, GATE_RUNS
from ondevice.evaluation.judging import judge_against, judge_by_baseline
from ondevice.evaluation.subjects import Subject, open_subject
from ondevice.evaluation.verdict import Verdict

SET = "clinc150"
FILE = "int8-custom.onnx"
DROP = 0.02
DAMAGED_SEEDS = 2
UNAUGMENTED_SEEDS = 1

Measured = tuple[Subject, Sheet]
Judge = Callable[[Measured], Verdict]


def measured(path: Path, exam: Exam) -> Measured:
    subject, cache = open_subject(path), path.with_name(f"answers-{exam.noise_sha256()[:8]}.json")
    if not cache.exists():
        cache.write_text(json.dumps([answers.said for answers in sit(subject, exam).values()]))
    said = zip(exam.texts.items(), json.loads(cache.read_text()), strict=True)
    return subject, {c: Answers(texts, labels, exam.truths) for (c, texts), labels in said}


def with_rows_lost(model: Measured, seed: int) -> Measured:
    """Exactly 2 points lower on clean text: some rows that it got right are now always wrong."""
    subject, sheet = model
    right = sheet[CLEAN].right[0]
    lost = set(random.Random(seed).sample(right.nonzero()[0].tolist(), round(DROP * len(right))))

    def spoil(answers: Answers) -> Answers:
        said = [["" if i in lost else label for i, label in enumerate(r)] for r in answers.said]
        return Answers(answers.texts, said, answers.truths)

    return subject, {condition: spoil(answers) for condition, answers in sheet.items()}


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


def judges(seeds: Sequence[Measured], exam: Exam) -> Iterator[tuple[str, Sequence[int], Judge]]:
    """Each mode, with each choice of the seeds that stand for the shipped model."""
    figures = [watched_figures(sheet, exam) for _, sheet in seeds]

    def against(shipped: Measured) -> Judge:
        return lambda new: judge_against(*new, *shipped, exam)

    def by_baseline(chosen: Sequence[int]) -> Judge:
        stored = make_baseline(exam, [seeds[i][0] for i in chosen], [figures[i] for i in chosen])
        return lambda new: judge_by_baseline(*new, stored, exam)

    for first, shipped in enumerate(seeds):
        yield "--against", [first], against(shipped)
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
    exam = make_exam("classifier", examples, parse_conditions(GATE_NOISE), GATE_RUNS)
    files = [trained_file(data, work, SET, "proseqo", seed, FILE) for seed in range(count)]
    seeds = [measured(path, exam) for path in files]
    dev = split_file(data, SET, "dev")
    candidates = {
        "another seed": seeds,
        "2 points of rows lost": [with_rows_lost(model, i) for i, model in enumerate(seeds)],
        "2 points by damaged weights": [
            measured(damaged_file(path, dev, i), exam)
            for i, path in enumerate(files[:DAMAGED_SEEDS])
        ],
        "--no-augment": [
            measured(unaugmented_file(data, work, seed), exam) for seed in range(UNAUGMENTED_SEEDS)
        ],
    }
    rows = []
    for name, models in candidates.items():
        clean = [100 * float(sheet[CLEAN].right.mean()) for _, sheet in models]
        overall = [100 * watched_figures(sheet, exam)["overall"].value for _, sheet in models]
        rows.append(
            [name, len(models), *(f"{np.mean(v):.2f} ± {np.std(v):.2f}" for v in (clean, overall))]
        )
    print_table(["new model", "models", "clean %", "overall %"], rows)

    failures: dict[str, dict[str, list[list[bool]]]] = {}
    false_alarms: Counter[str] = Counter()
    for mode, shipped, judge in judges(seeds, exam):
        for name, models in candidates.items():
            verdicts = [judge(model) for i, model in enumerate(models) if i not in shipped]
            failures.setdefault(mode, {}).setdefault(name, []).append([not v for v in verdicts])
            if models is seeds:
                false_alarms.update(f.name for v in verdicts for f in v.failures)
    table = []
    for mode, by_name in failures.items():
        pooled = [list(itertools.chain(*by_shipped)) for by_shipped in by_name.values()]
        most = max(by_name["another seed"], key=sum)
        table.append([mode, *(f"{sum(each)} of {len(each)}" for each in [*pooled, most])])
    print_table(["failed", *candidates, "another seed, unluckiest reference"], table)
    print("False alarms:", dict(false_alarms))


if __name__ == "__main__":
    main()
