"""The perturbation analysis of Sankar, Ravi and Kozareva. See docs/papers.md.

python -m benchmarks.papers.bit_distances DATA_FOLDER
"""

from pathlib import Path

import click

from benchmarks.common import data_argument, print_table
from benchmarks.papers.rows import read_corpus
from ondevice.projection.perturbation import perturbation


@click.command()
@data_argument
@click.option("--files", default="wiki*", help="Which of DATA_FOLDER/corpus/*.txt.gz to read.")
def main(data: Path, files: str) -> None:
    """Mean bits changed: per word / per misspelled word."""
    lines, rows = read_corpus(data, files), []
    for rate, per in ((0.2, "word"), (0.05, "character"), (0.1, "character")):
        found = perturbation(lines, rate=rate, per=per)
        moved = (f"{f.per_word:.1f} / {f.per_misspelled_word:.1f}" for f in found)
        rows.append([f"{rate:.0%} of {per}s", f"{found[0].misspelled:.1%}", *moved])
    apart = ["between different words", "", *(f"{f.between_words:.1f}" for f in found)]
    print_table(["", "words changed", *(f"K = {f.bits}" for f in found)], [apart, *rows])


if __name__ == "__main__":
    main()
