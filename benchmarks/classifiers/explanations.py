"""Whether explanations are faithful: how far an answer's score falls without its top word.

python -m benchmarks.classifiers.explanations DATA_FOLDER --work FOLDER
"""

import random
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np

from benchmarks.common import data_argument, print_table, split_file, trained_folder, work_option
from ondevice.data.reading import read_examples
from ondevice.runtime import Classifier, load_classifier


def falls(model: Classifier, texts: Sequence[str]) -> list[float]:
    """Mean points lost without the top word, a random one, the top three and a random three.

    Weights come from leaving out one word, so three at once test more than their definition.
    """
    rng, rows = random.Random(0), []
    for explanation in filter(lambda found: len(found) > 3, map(model.explain, texts)):
        best_first = sorted(explanation, key=lambda word: -word.weight)
        drawn = rng.sample(best_first, 3)
        index, row = model.labels.index(explanation.label), []
        for removed in (best_first[:1], drawn[:1], best_first[:3], drawn):
            rest = " ".join(word.text for word in explanation if word not in removed)
            row.append(100 * (explanation.score - model.scores(rest)[index]))
        rows.append(row)
    return [round(float(mean), 1) for mean in np.mean(rows, axis=0)]


@click.command(help=__doc__)
@data_argument
@click.argument("sets", nargs=-1)
@work_option
def main(data: Path, sets: tuple[str, ...], work: Path) -> None:
    rows = []
    for name in sets or ("clinc150", "banking77", "sst2"):
        model = load_classifier(trained_folder(data, work, name, "conv", 0) / "model.tflite")
        texts = [example.text for example in read_examples(split_file(data, name, "test"))]
        rows.append([name, *map(str, falls(model, texts))])
    print_table(["set", "top word", "a random word", "top three", "a random three"], rows)


if __name__ == "__main__":
    main()
