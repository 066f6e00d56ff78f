from pathlib import Path
from typing import Any

import click

from ondevice.cli._options import PATH, ops_option
from ondevice.cli.export import describe
from ondevice.models.settings import MODELS, TrainingSettings
from ondevice.training import train

_DEFAULTS = TrainingSettings()


@click.command()
@click.argument("data", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The folder for the three model files.")
@click.option("--dev", type=PATH, help="A table to stop early on. [default: a tenth of DATA]")
@click.option("--model", type=click.Choice(MODELS), default=_DEFAULTS.model)
@click.option("--seed", default=_DEFAULTS.seed)
@click.option("--augment/--no-augment", default=True, help="Add fresh typos every epoch.")
@click.option("--bits", default=_DEFAULTS.bits, help="The projection's size, up to 1280.")
@click.option("--width", type=int, help="Units in each layer. [default: by model]")
@click.option("--epochs", type=int, help="The most epochs. [default: by the number of rows]")
@click.option("--max-bytes", default=_DEFAULTS.max_bytes, help="Bytes read of each text.")
@click.option("--max-words", default=_DEFAULTS.max_words, help="Words read of each text.")
@ops_option
def command(data: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Train a classifier on CSV or TSV tables with the columns text and label."""
    result = train(data, out, **options)
    if result.dev_accuracy is not None:
        click.echo(f"dev accuracy\t{result.dev_accuracy:.1%} after {result.epochs} epochs")
    click.echo("\n".join([str(result.keras), describe(result.tflite), describe(result.onnx)]))
