"""Options that several commands share."""

from pathlib import Path

import click

from ondevice.export.options import OPS

PATH = click.Path(path_type=Path)

ops_option = click.option(
    "--ops",
    type=click.Choice(OPS),
    default="builtin",
    help="builtin runs in any stock runtime; custom is faster and smaller, and needs our op.",
)
