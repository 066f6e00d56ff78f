"""The size frontier of `sweep`, with quantized fastText on the same texts and the same plot.

python -m benchmarks.classifiers.frontier DATA_FOLDER [SET]... --picture docs/frontier.svg
"""

import dataclasses
from pathlib import Path
from typing import Any

import click
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import ondevice
from benchmarks.common import data_argument, print_table, split_file, work_option
from benchmarks.peers.classifiers import load_fasttext, train_fasttext
from ondevice.data.reading import read_examples
from ondevice.evaluation.evaluating import Evaluation
from ondevice.evaluation.report import plots

NOISE = "all-60 stretch-50 clip-50 vowels-50"
SETS = ("atis", "clinc150")
RUNS = 1
# A diagonal of the grid covers its range of sizes in few trainings.
GRIDS: tuple[dict[str, Any], ...] = (
    {"models": ["conv"], "bits": [280], "widths": [24]},
    {"models": ["conv"], "bits": [560], "widths": [48]},
    {"models": ["conv"], "bits": [1120], "widths": [96]},
)
FASTTEXT = (
    (16, 1000),
    (16, 3000),
    (32, 1000),
    (32, 3000),
    (32, 10_000),
    (32, 30_000),
)

Pair = tuple[Evaluation, Evaluation]  # dev and test


def merged(parts: list[Evaluation]) -> Evaluation:
    return dataclasses.replace(parts[0], models=[m for part in parts for m in part.models])


def ours(data: Path, work: Path, name: str) -> Pair:
    train, dev, test = (split_file(data, name, split) for split in ("train", "dev", "test"))
    out = work / f"{name}-sweep"
    results = [
        ondevice.sweep(train, out, dev=dev, test=test, ops="custom", noise=NOISE, runs=RUNS, **grid)
        for grid in GRIDS
    ]
    return merged([r.dev for r in results]), merged([r.test for r in results if r.test])


def fasttext(data: Path, work: Path, name: str) -> Pair:
    """With character n-grams and typos in training, at each dimension and number of rows kept."""
    examples = list(read_examples(split_file(data, name, "train")))
    files = {f"fastText-d{d}-n{n}": work / f"{name}-d{d}-n{n}.ftz" for d, n in FASTTEXT}
    for (dim, cutoff), path in zip(FASTTEXT, files.values(), strict=True):
        if not path.exists():
            train_fasttext(examples, path, cutoff=cutoff, dim=dim)
    models = {key: load_fasttext(path) for key, path in files.items()}

    def measure(split: str) -> Evaluation:
        found: Evaluation = ondevice.evaluate(
            models, split_file(data, name, split), noise=NOISE, runs=RUNS
        )
        results = []
        for model in found.models:
            # A function cannot say what it was trained on, or how large it is.
            conditions = {
                key: dataclasses.replace(c, trained_on=c.kind == "all")
                for key, c in model.conditions.items()
            }
            size = files[model.name].stat().st_size
            results.append(dataclasses.replace(model, bytes=size, conditions=conditions))
        return dataclasses.replace(found, models=results)

    return measure("dev"), measure("test")


@click.command(help=__doc__)
@data_argument
@click.argument("sets", nargs=-1)
@work_option
@click.option("--picture", type=click.Path(path_type=Path), default="build/frontier.svg")
def main(data: Path, sets: tuple[str, ...], work: Path, picture: Path) -> None:
    names = sets or SETS
    figure = Figure((5 * len(names), 4), layout="constrained")
    styles = {"ondevice": ("C0", "o"), "fastText": ("C1", "s")}
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        rows = []
        measured = ours(data, work, name), fasttext(data, work, name)
        for (dev, test), style in zip(measured, styles.values(), strict=True):
            chosen = [model.name for model in dev.front()]
            front = [model for key in chosen for model in test.models if model.name == key]
            plots.draw_front(axes, test, front, *style)
            for model in front:
                shares = [model.conditions[key].accuracy.mean for key in ("clean", "all-60")]
                cells = [f"{100 * share:.1f}" for share in (*shares, test.robustness(model))]
                rows.append([model.name, f"{(model.bytes or 0) / 1000:.0f}", *cells])
        axes.set_title(name)
        print_table([name, "kB", "clean", "all-60", "unseen noise"], rows)
        marks = [Line2D([], [], color=color, marker=marker) for color, marker in styles.values()]
        axes.legend(marks, list(styles), loc="lower right", frameon=False)
    picture.parent.mkdir(parents=True, exist_ok=True)
    picture.write_bytes(plots.as_svg(figure))


if __name__ == "__main__":
    main()
