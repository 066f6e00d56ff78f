"""Checks a classifier and a corrector, and puts them where both builds of the app find them."""

import shutil
from pathlib import Path

import click

import ondevice
from ondevice.files import staged
from ondevice.runtime import ENGLISH_CORRECTOR


def place(given: Path, kind: str, folder: Path) -> None:
    """Takes a `.tflite` file, a `.keras` file to export, or the folder that training wrote."""
    source, target = given.expanduser(), folder / f"{kind}.tflite"
    if source.is_dir():
        source /= "model.tflite" if kind == "classifier" else "corrector.tflite"
    if source.suffix == ".keras":
        source = ondevice.export_model(source, target)
    facts = ondevice.inspect(source)
    if facts["kind"] != kind:
        raise ondevice.OndeviceError(
            f"{given} is a {facts['kind']}, not a {kind}. "
            "Give a classifier as MODEL and a corrector as CORRECTOR."
        )
    if facts["format"] != "tflite":
        raise ondevice.OndeviceError(
            f"{given} is an ONNX file, and the app has only TFLite. "
            "Give the .tflite or .keras file from the same training."
        )
    if source != target:
        shutil.copyfile(source, target)


@click.command(help=__doc__)
@click.argument("classifier", type=Path)
@click.argument("corrector", type=Path)
@click.argument("out", type=Path)
def main(classifier: Path, corrector: Path, out: Path) -> None:
    try:
        with staged(out) as scratch:
            place(classifier, "classifier", scratch)
            place(corrector, "corrector", scratch)
            # The English word lists ask for this, and an adapted corrector still holds them.
            shutil.copy(ENGLISH_CORRECTOR.with_name("corrector-notice.txt"), scratch)
    except ondevice.OndeviceError as error:
        click.echo(f"Error: {error}", err=True)
        raise SystemExit(2) from None


if __name__ == "__main__":
    main()
