from pathlib import Path

import click

from ondevice.cli._options import PATH
from ondevice.demonstration import demo


@click.command()
@click.option("--out", type=PATH, default="demo-model", help="The folder for the model files.")
def command(out: Path) -> None:
    """Train on the bundled example, export, and classify misspelled sentences."""
    click.echo(demo(out))
