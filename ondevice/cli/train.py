import dataclasses
import importlib.util
import os
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ondevice.cli._options import PATH, ops_option, reading_options, slots_option, teacher_option
from ondevice.cli.export import describe, quantize_option
from ondevice.data.noise import KINDS
from ondevice.data.reading import summarize
from ondevice.training.pipeline import describe_plan, open_start, train
from ondevice.training.settings import ClassWeights, TrainingSettings

_SUMMARIZED = ["dev", "text_column", "label_column", "label_map", "multi_label", "encoding"]
_SUMMARIZED += ["slots", "values", "max_bytes", "max_words"]


def _plain_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """A flag for each setting that has a help text. Its annotation gives the type."""
    for field in reversed(dataclasses.fields(TrainingSettings)):
        if not field.metadata:
            continue
        name, kinds = field.name.replace("_", "-"), typing.get_args(field.type) or (field.type,)
        flag, kind = f"--{name}", kinds[0]
        if kind is bool:
            flag += f"/--no-{name}" * (field.default is not False)
        elif isinstance(kind, str):
            kind = click.Choice(kinds)
        elif os.PathLike[str] in kinds or kind not in (int, float, str):
            kind = PATH
        elif str in kinds:
            kind = str
        takes: dict[str, Any] = {"is_flag": True} if kind is bool else {"type": kind}
        command = click.option(flag, default=field.default, **takes, **field.metadata)(command)
    return command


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
@click.option("--from", "start", type=PATH, help="Go on from this model.keras, with its settings.")
@reading_options
@slots_option
@click.option("--dry-run", is_flag=True, help="Print a summary of the data and the plan, and stop.")
@click.option(
    "--class-weight",
    "class_weights",
    multiple=True,
    metavar="balanced|LABEL=WEIGHT",
    callback=_class_weights,
    help="Make small classes count as much as large ones, or weigh some by name.",
)
@click.option(
    "--noise",
    multiple=True,
    type=click.Choice(list(KINDS)),
    metavar="KIND",
    help="Also train on this kind of noise.",
)
@teacher_option
@_plain_options
@quantize_option
@ops_option
def command(data: tuple[Path, ...], out: Path | None, dry_run: bool, **options: Any) -> None:
    """Train a classifier on labelled texts.

    DATA is a table of texts and labels (CSV, TSV, xlsx, JSON, Parquet), a fastText or Rasa file, or
    a folder with a folder for each class. A later file's label replaces an earlier one's.
    """
    if dry_run:
        start, settings = open_start(TrainingSettings(**options))
        click.echo(summarize(data, **{name: getattr(settings, name) for name in _SUMMARIZED}))
        if importlib.util.find_spec("tensorflow"):
            click.echo(describe_plan(data, start, settings))
        else:
            click.echo("The plan needs the train extra.", err=True)
        return
    if out is None:
        raise click.UsageError("Missing option '--out'.")
    result = train(data, out, **options)
    if result.dev_accuracy is not None:
        figure = "micro-F1" if result.multi_label else "accuracy"
        click.echo(f"dev {figure}\t{result.dev_accuracy:.1%} after {result.epochs} epochs")
    click.echo("\n".join([str(result.keras), describe(result.tflite), describe(result.onnx)]))
