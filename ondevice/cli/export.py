from pathlib import Path

import click

from ondevice.cli._options import PATH, ops_option
from ondevice.export import export_model
from ondevice.export.options import QUANTIZATIONS, Ops, Quantize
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
def command(model: Path, out: Path, quantize: Quantize, ops: Ops, labels: tuple[str, ...]) -> None:
    """Write a MODEL.keras as TFLite or ONNX, and check the file against it."""
    click.echo(
        describe(export_model(model, out, quantize=quantize, ops=ops, labels=labels or None))
    )
