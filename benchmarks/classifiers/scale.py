"""Peak memory and time of one epoch of `ondevice train`, on a set and on ten times its rows.

python -m benchmarks.classifiers.scale DATA_FOLDER [--set NAME] [TRAIN OPTION]...
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from benchmarks.common import data_argument, print_table, split_file
from ondevice.data.reading import read_examples


def measure(source: Path, times: int, options: tuple[str, ...]) -> list[float]:
    """Rows, CPU seconds, CPU microseconds a row, and peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        table, rows = Path(folder, "train.tsv"), 0
        with table.open("w", encoding="utf-8") as file:
            file.write("text\tlabel\n")
            for _ in range(times):
                for text, label in read_examples(source):
                    rows += 1  # The number makes every text distinct, which costs the most memory.
                    file.write(f"{text} {rows}\t{label}\n")
        command = [sys.executable, "-m", "ondevice", "train", table, "--out", folder, *options]
        process = subprocess.Popen([*command, "--epochs", "1"], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException("Training failed.")
    seconds = usage.ru_utime + usage.ru_stime
    return [rows, round(seconds), round(1e6 * seconds / rows), round(usage.ru_maxrss * 1024 / 1e6)]


@click.command(help=__doc__, context_settings={"ignore_unknown_options": True})
@data_argument
@click.option("--set", "name", default="swda")
@click.argument("options", nargs=-1)
def main(data: Path, name: str, options: tuple[str, ...]) -> None:
    rows = [measure(split_file(data, name, "train"), times, options) for times in (1, 10)]
    print_table(["rows", "CPU seconds", "us a row", "peak MB"], rows)


if __name__ == "__main__":
    main()
