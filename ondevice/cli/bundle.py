from pathlib import Path
from typing import Any

import click

from ondevice.bundling.bundling import PLATFORMS, bundle
from ondevice.cli._options import PATH


@click.command()
@click.argument("model", type=PATH, required=False)
@click.option("--for", "platform", type=click.Choice(PLATFORMS), required=True)
@click.option("--out", type=PATH, required=True, help="A folder of its own.")
@click.option("--corrector", metavar="english|FILE", help="Add a spelling corrector.")
@click.option("--examples", type=PATH, help="Texts for the web's page to offer, one to a line.")
def command(model: Path | None, out: Path, **options: Any) -> None:
    """Write a folder to drop into an app, with the engine, a MODEL and its labels as constants."""
    click.echo(bundle(model, out, **options))
    click.echo(f"{out / 'README.md'} says how to add it to your app.", err=True)
