"""Accuracy from five rows a class to all, beside the frozen teacher and fastText.

python -m benchmarks.classifiers.curve DATA_FOLDER [SET]... --picture docs/curve.svg
"""

import random
from functools import partial
from pathlib import Path

import click
from matplotlib.figure import Figure

from benchmarks.classifiers.draws import accuracies, draw_rows
from benchmarks.classifiers.timed import trained
from benchmarks.classifiers.versus import exported
from benchmarks.common import (
    data_argument,
    for_peers,
    print_table,
    remembered,
    split_file,
    trained_folder,
    work_option,
)
from benchmarks.peers.frozen import tuned_frozen
from benchmarks.peers.tuning import tuned_fasttext
from ondevice.data.reading import read_examples
from ondevice.evaluation.report import plots

# Rows a class. With 21, clinc150 is just too large to be cross-validated.
ROWS = {"clinc150": (5, 10, 20, 21, 40, None), "banking77": (5, 10, 20, 40, None)}
PEERS = {"frozen teacher": partial(tuned_frozen, rate=0), "fastText": tuned_fasttext}
CONTESTANTS = ("ondevice", *PEERS)


def measure(data: Path, folder: Path, name: str, each: int | None, who: str) -> dict[str, float]:
    """A larger draw holds each smaller one. Short of all the rows, only peers get a dev file."""
    train, dev, test = (
        list(read_examples(split_file(data, name, part))) for part in ("train", "dev", "test")
    )
    rows, _ = draw_rows(train, each, None, random.Random(0))
    if who in PEERS:
        model = PEERS[who](rows, dev, folder)
    elif each:
        model = exported(trained(rows, folder.with_name(f"{name}-allx{each}-default-0"))[0])
    else:
        model = exported(trained_folder(data, folder.parent, name, "conv", 0) / "model.tflite")
    return {"rows": len(rows) / len({row.label for row in rows})} | accuracies(model.labels, test)


@click.command(help=__doc__)
@data_argument
@click.argument("sets", nargs=-1, type=click.Choice(list(ROWS)))
@work_option
@click.option("--only", multiple=True, type=click.Choice(CONTESTANTS))
@click.option("--picture", type=click.Path(path_type=Path), default="build/curve.svg")
def main(
    data: Path, sets: tuple[str, ...], work: Path, only: tuple[str, ...], picture: Path
) -> None:
    names = sets or tuple(ROWS)
    figure = Figure((5 * len(names), 4), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        table = []
        for color, who in enumerate(only or CONTESTANTS):
            runs = []
            for each in ROWS[name]:
                folder = (for_peers(work) if who in PEERS else work) / f"curve-{name}-{each}-{who}"
                run = partial(measure, data, folder, name, each, who)
                runs.append(remembered(folder.with_suffix(".json"), run))
            table.append([who, *(f"{run['clean']:.1f} / {run['P = 0.6']:.1f}" for run in runs)])
            for key, line in (("clean", "o-"), ("P = 0.6", ".:")):
                points = [run["rows"] for run in runs], [run[key] for run in runs]
                axes.plot(*points, line, color=f"C{color}", label=f"{who}, {key}")
        axes.set(title=name, xlabel="rows a class", ylabel="test accuracy, %", xscale="log")
        axes.set_xticks(ticks := [5, 10, 20, 40, 100], map(str, ticks))
        axes.minorticks_off()
        axes.set_ylim(30, 100)
        print_table([name, *(str(each or "all") for each in ROWS[name])], table)
    axes.legend(loc="center right", frameon=False, fontsize="small")
    picture.parent.mkdir(parents=True, exist_ok=True)
    picture.write_bytes(plots.as_svg(figure))


if __name__ == "__main__":
    main()
