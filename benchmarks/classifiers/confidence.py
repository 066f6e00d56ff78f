"""Calibration and out-of-scope rejection of the default exported file, on clinc150.

python -m benchmarks.classifiers.confidence DATA_FOLDER --work FOLDER
"""

from pathlib import Path

import click
import numpy as np

from benchmarks.common import data_argument, print_table, split_file, trained_folder, work_option
from ondevice.data.reading import read_examples
from ondevice.evaluation.conditions import Condition
from ondevice.evaluation.metrics import calibration_error
from ondevice.runtime import load_classifier

NAME = "clinc150"


def measure(path: Path, data: Path, split: str) -> dict[str, float]:
    model, test = load_classifier(path), list(read_examples(split_file(data, NAME, split)))
    texts, truths = [text for text, _ in test], np.array([label for _, label in test])
    clean, noisy = map(model.predict_batch, (texts, Condition("all", 20).apply(texts, 0, 0, {})))
    strangers = [text for text, _ in read_examples(data / NAME / f"oos_{split}.tsv")]
    figures = {}
    for name, answers in {"P = 0.2": noisy, "clean": clean}.items():
        right = np.array([found.label for found in answers]) == truths
        figures[f"calibration error, {name}"] = calibration_error([a.score for a in answers], right)
    sure = np.array([found.sure for found in clean])
    return figures | {
        "threshold": model.threshold,
        "in scope: sure": sure.mean(),
        "in scope: sure and right": (sure & right).mean(),
        "in scope: right, of the sure": right[sure].mean(),
        "out of scope: not sure": np.mean([not a.sure for a in model.predict_batch(strangers)]),
    }


@click.command(help=__doc__)
@data_argument
@work_option
@click.option("--seeds", default=3)
@click.option("--split", default="test", help="Use dev while tuning.")
def main(data: Path, work: Path, seeds: int, split: str) -> None:
    folders = [trained_folder(data, work, NAME, "conv", seed) for seed in range(seeds)]
    runs = [measure(folder / "model.tflite", data, split) for folder in folders]
    rows = [
        [name, *(f"{f([run[name] for run in runs]):.3f}" for f in (np.mean, min, max))]
        for name in runs[0]
    ]
    print_table(["", "mean", "lowest", "highest"], rows)


if __name__ == "__main__":
    main()
