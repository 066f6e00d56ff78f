import sys
from pathlib import Path
from typing import Any

import click

from ondevice.cli._harness import measuring_options
from ondevice.cli._options import PATH, ops_option, slots_option, teacher_option
from ondevice.data.discretion import quoting
from ondevice.export.variants import QUANTIZATIONS
from ondevice.models.architecture import MODELS
from ondevice.text.printing import is_watched


@click.command()
@click.argument("data", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="A folder. A sweep resumes from it.")
@click.option("--dev", type=PATH, help="The table to choose on. [default: a tenth of DATA]")
@click.option("--test", type=PATH, help="A table to report on, and never to choose on.")
@click.option("--model", "models", type=click.Choice(MODELS), multiple=True, help="[default: all]")
@click.option(
    "--bits", type=int, multiple=True, help="The projection's size. [default: 280 and 1120]"
)
@click.option(
    "--width", "widths", type=int, multiple=True, help="Sets the size. [default: 32 and 96]"
)
@click.option(
    "--quantize", type=click.Choice(QUANTIZATIONS), multiple=True, help="[default: int8 and int4]"
)
@click.option("--corrector", type=PATH, help="Also try each model behind this file, or `english`.")
@click.option("--max-size", metavar="SIZE", help="Also fit models to it, and pick the best.")
@click.option("--format", type=click.Choice(["tflite", "onnx"]), default="tflite")
@ops_option
@click.option("--runs", default=2, help="Noisy copies of the data for each condition.")
@click.option("--epochs", type=int, help="The most epochs. [default: by the number of rows]")
@click.option("--seed", default=0, help="Seeds the trainings.")
@teacher_option
@click.option("--jobs", type=int, help="Trainings at a time; -1 for one a core. [default: 1]")
@slots_option
@click.option("--values", type=PATH, help="A file of the slots' values, with their synonyms.")
@measuring_options
def command(data: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Train a grid of models on DATA, and draw robustness against size.

    Repeat --model, --bits, --width and --quantize to set the grid.
    """
    from ondevice.evaluation.sweeps.sweeping import sweep

    with quoting(is_watched(sys.stderr)):
        click.echo(sweep(data, out, **{k: v for k, v in options.items() if v not in (None, ())}))
