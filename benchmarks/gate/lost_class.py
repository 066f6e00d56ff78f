"""Whether `check` catches a banking77 model that has lost one intent and little else.

python -m benchmarks.gate.lost_class DATA_FOLDER --work FOLDER
"""

from pathlib import Path

import click

import ondevice
from benchmarks.common import data_argument, print_table, split_file, trained_file, work_option
from ondevice.data.reading import read_examples

SET = "banking77"
LOST = "lost_or_stolen_card"


def starved_file(data: Path, work: Path) -> Path:
    """Trained as if an export of the data had kept one row of the class, so its label survives."""
    folder = work / f"{SET}-starved"
    if not (folder / "model.onnx").exists():
        examples = list(read_examples(split_file(data, SET, "train")))
        spared = next(example for example in examples if example.label == LOST)
        rows = [spared, *(example for example in examples if example.label != LOST)]
        dev = split_file(data, SET, "dev")
        ondevice.train(rows, folder, dev=dev, model="proseqo", seed=1, ops="custom", progress=False)
    return folder / "model.onnx"


@click.command(help=__doc__)
@data_argument
@work_option
def main(data: Path, work: Path) -> None:
    shipped = trained_file(data, work, SET, "proseqo", 0, "int8-custom.onnx")
    new = starved_file(data, work)
    test, baseline = split_file(data, SET, "test"), work / f"{SET}-baseline.json"
    ondevice.check(shipped, test, baseline=baseline, update=True)
    rows = []
    for mode, verdict in {
        "--against": ondevice.check(new, test, against=shipped),
        "--baseline": ondevice.check(new, test, baseline=baseline),
    }.items():
        details = {finding.name: finding.detail for finding in verdict.findings}
        failed = ", ".join(finding.name for finding in verdict.failures) or "nothing"
        rows.append([mode, details["condition clean"], details[f"class {LOST}"], failed])
    print_table(["mode", "clean", LOST, "failed"], rows)


if __name__ == "__main__":
    main()
