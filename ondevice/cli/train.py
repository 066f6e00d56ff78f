from pathlib import Path
from typing import Any

import click

from ondevice.cli._options import PATH, ops_option, reading_options, teacher_option
from ondevice.cli.export import describe, quantize_option
from ondevice.data.noise import KINDS
from ondevice.data.reading import summarize
from ondevice.models.architecture import MODELS
from ondevice.training.pipeline import train
from ondevice.training.settings import TrainingSettings
from ondevice.training.task import ClassWeights

_DEFAULTS = TrainingSettings()
_SUMMARIZED = ("dev", "text_column", "label_column", "label_map", "multi_label", "encoding")


def _class_weights(_context: object, _option: object, given: tuple[str, ...]) -> ClassWeights:
    if given == ("balanced",):
        return "balanced"
    try:
        return {label: float(weight) for label, weight in (each.rsplit("=", 1) for each in given)}
    except ValueError:
        raise click.BadParameter("Give balanced alone, or a label's weight as in spam=3.") from None


@click.command()
@click.argument("data", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, help="The folder for the three model files.  [required]")
@click.option("--dev", type=PATH, help="Data to stop and calibrate on. [default: a tenth of DATA]")
@reading_options
@click.option("--dry-run", is_flag=True, help="Print a summary of the data, and train nothing.")
@click.option(
    "--class-weight",
    "class_weights",
    multiple=True,
    metavar="balanced|LABEL=WEIGHT",
    callback=_class_weights,
    help="Make small classes count as much as large ones, or weigh some by name.",
)
@click.option(
    "--precision",
    type=float,
    help="The share of sure answers to be right. [default: 0.95; multi-label, the best F1]",
)
@click.option("--threshold", type=float, help="Set the score from which an answer is sure.")
@click.option("--out-of-scope", type=PATH, help="Texts of no class, on which not to be sure.")
@click.option("--unlabelled", type=PATH, help="Texts such as the app's logs, for the teacher.")
@teacher_option
@click.option(
    "--negatives/--no-negatives",
    default=None,
    help="Invent off-topic texts, not to be sure of. [default: unless every text has a class]",
)
@click.option("--name", help="Your name or version for the model, which `inspect` shows.")
@click.option(
    "--model",
    type=click.Choice(MODELS),
    default=_DEFAULTS.model,
    help="conv is the most accurate, sgnn the fastest.",
)
@click.option("--seed", default=_DEFAULTS.seed, help="The same seed gives the same files.")
@click.option("--augment/--no-augment", default=True, help="Add fresh typos every epoch.")
@click.option("--harden", is_flag=True, help="Also withstand disguises, such as f.r.e.e and fr33.")
@click.option(
    "--noise",
    multiple=True,
    type=click.Choice(list(KINDS)),
    metavar="KIND",
    help="Also train on this kind of noise.",
)
@click.option("--bits", type=int, help="The projection's size, up to 1280. [default: 1120]")
@click.option("--width", type=int, help="Sets the model's size. [default: by model]")
@click.option("--epochs", type=int, help="The most epochs. [default: by the size of DATA]")
@click.option("--max-bytes", default=_DEFAULTS.max_bytes, help="Bytes read of each text.")
@click.option("--max-words", default=_DEFAULTS.max_words, help="Words read of each text.")
@click.option("--max-size", metavar="SIZE", help="Fit each exported file to this, such as 100kB.")
@quantize_option
@ops_option
def command(data: tuple[Path, ...], out: Path | None, dry_run: bool, **options: Any) -> None:
    """Train a classifier on labelled texts.

    DATA is a table of texts and labels (CSV, TSV, xlsx, JSON, Parquet), a fastText or Rasa file, or
    a folder with a folder for each class. A later file's label replaces an earlier one's.
    """
    if dry_run:
        wanted = {name: options[name] for name in (*_SUMMARIZED, "max_bytes", "max_words")}
        click.echo(summarize(data, **wanted))
        return
    if out is None:
        raise click.UsageError("Missing option '--out'.")
    result = train(data, out, **options)
    if result.dev_accuracy is not None:
        figure = "micro-F1" if options["multi_label"] else "accuracy"
        click.echo(f"dev {figure}\t{result.dev_accuracy:.1%} after {result.epochs} epochs")
    click.echo("\n".join([str(result.keras), describe(result.tflite), describe(result.onnx)]))
