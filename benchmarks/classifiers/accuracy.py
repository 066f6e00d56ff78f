"""Accuracy of exported files on clean and misspelled text, by quantization, beside Keras.

python -m benchmarks.classifiers.accuracy DATA_FOLDER [SET:MODEL]... --work FOLDER
"""

import random
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

import ondevice
from benchmarks.common import (
    data_argument,
    print_table,
    split_file,
    trained_file,
    trained_folder,
    work_option,
)
from ondevice.data.noise import misspell
from ondevice.data.reading import read_examples
from ondevice.runtime import load_classifier

RUNS = ("atis:proseqo", "clinc150:proseqo", "atis:sgnn")
TYPO_RATE = 0.6
NOISE_RUNS = 5


def keras_labels(folder: Path, texts: Sequence[str]) -> list[str]:
    model = ondevice.load_keras(folder / "model.keras")
    scores = model.predict(np.array(texts, dtype=object), batch_size=256, verbose=0)
    return [model.get_layer("labels").labels[best] for best in scores.argmax(axis=1)]


@click.command(help=__doc__)
@data_argument
@click.argument("runs", nargs=-1)
@work_option
@click.option("--seeds", default=3)
@click.option("--split", default="test", help="Use dev while tuning.")
def main(data: Path, runs: tuple[str, ...], work: Path, seeds: int, split: str) -> None:
    rows = []
    for name, model in (run.split(":") for run in runs or RUNS):
        examples = list(read_examples(split_file(data, name, split)))
        texts = [example.text for example in examples]
        for rng in map(random.Random, range(NOISE_RUNS)):
            texts += [misspell(example.text, TYPO_RATE, rng) for example in examples]
        truth = np.array([example.label for example in examples])
        for weights in ("Keras", "int8", "int4"):
            figures, size = [], None
            for seed in range(seeds):
                if weights == "Keras":
                    labels = keras_labels(trained_folder(data, work, name, model, seed), texts)
                else:
                    path = trained_file(data, work, name, model, seed, f"{weights}-custom.tflite")
                    labels = [found.label for found in load_classifier(path).predict_batch(texts)]
                    size = path.stat().st_size // 1000
                right = np.reshape(labels, (-1, len(truth))) == truth
                figures.append([100 * right[0].mean(), 100 * right[1:].mean()])
            cells = [f"{np.mean(f):.2f} ± {np.std(f):.2f}" for f in np.transpose(figures)]
            rows.append([name, model, weights, *cells, size or ""])
    print_table(["set", "model", "weights", "clean", f"P = {TYPO_RATE}", "file kB"], rows)


if __name__ == "__main__":
    main()
