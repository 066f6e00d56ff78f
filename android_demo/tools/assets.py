"""Checks a classifier and a corrector, and puts them where both builds of the app find them."""

import shutil
import tempfile
from pathlib import Path

import click

import ondevice
from ondevice.files import staged
from ondevice.runtime import ENGLISH_CORRECTOR


def place(given: Path, kind: str, folder: Path) -> bool:
    """Takes an exported file, a `.keras` file, or the folder that training wrote.

    Returns whether the engine runs it.
    """
    source = given.expanduser()
    if source.is_dir():
        source /= "model.tflite" if kind == "classifier" else "corrector.tflite"
    with tempfile.TemporaryDirectory() as work:
        if source.suffix == ".keras":
            source = ondevice.export_model(source, Path(work, "model.tflite"))
        facts = ondevice.inspect(source)
        if facts["kind"] != kind:
            raise ondevice.OndeviceError(
                f"{given} is a {facts['kind']}, not a {kind}. "
                "Give a classifier as MODEL and a corrector as CORRECTOR."
            )
        has_index = "engine" in facts
        if not has_index and facts["format"] != "tflite":
            raise ondevice.OndeviceError(
                f"{given} needs onnxruntime, and the app has only the engine and TFLite. "
                "Give the .tflite or .keras file from the same training."
            )
        # Gradle would store a name that ends in .tflite uncompressed.
        shutil.copyfile(source, folder / f"{kind}.model")
    if not has_index:
        click.echo(
            f"The engine cannot run {given}, so the app gets TFLite, which is several megabytes. "
            "If 0.3.0 wrote this classifier, give its model.keras to avoid that.",
            err=True,
        )
    return has_index


@click.command(help=__doc__)
@click.argument("classifier", type=Path)
@click.argument("corrector", type=Path)
@click.argument("out", type=Path)
def main(classifier: Path, corrector: Path, out: Path) -> None:
    try:
        with staged(out) as scratch:
            on_engine = [
                place(classifier, "classifier", scratch),
                place(corrector, "corrector", scratch),
            ]
            (scratch / "runtime.txt").write_text("engine" if all(on_engine) else "tflite")
            # The English word lists ask for this, and an adapted corrector still holds them.
            shutil.copy(ENGLISH_CORRECTOR.with_name("corrector-notice.txt"), scratch)
    except ondevice.OndeviceError as error:
        click.echo(f"Error: {error}", err=True)
        raise SystemExit(2) from None


if __name__ == "__main__":
    main()
