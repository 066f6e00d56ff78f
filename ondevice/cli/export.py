from pathlib import Path
from typing import Any

import click

from ondevice.cli._options import (
    PATH,
    encoding_option,
    label_column_option,
    ops_option,
    text_column_option,
    threshold_option,
)
from ondevice.export import export_model
from ondevice.export.variants import QUANTIZATIONS
from ondevice.runtime import inspect

quantize_option = click.option(
    "--quantize", type=click.Choice(QUANTIZATIONS), default="int8", help="Weights' type."
)


def describe(path: Path) -> str:
    facts = inspect(path)
    needs = facts["oldest_runtime"] + " or later" + " with our op" * (facts["ops"] == "custom")
    return f"{path}\t{facts['bytes'] / 1000:.0f} kB, {facts['quantize']}, needs {needs}"


@click.command()
@click.argument("model", type=PATH)
@click.option("--out", type=PATH, required=True, help="A .tflite or .onnx file.")
@quantize_option
@ops_option
@click.option("--label", "labels", multiple=True, help="For your own model: once for each score.")
@threshold_option
@click.option("--dev", type=PATH, help="For your own model: labelled data to calibrate it on.")
@click.option(
    "--precision", type=float, help="The share of sure answers to be right. [default: 0.95]"
)
@text_column_option
@label_column_option
@encoding_option
def command(model: Path, out: Path, labels: tuple[str, ...], **options: Any) -> None:
    """Write a MODEL.keras as TFLite or ONNX, and check the file against it."""
    click.echo(describe(export_model(model, out, labels=labels or None, **options)))
