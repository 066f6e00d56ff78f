from pathlib import Path
from typing import Any

import click

from ondevice.cli._options import PATH, reading_options, slots_option


@click.command()
@click.argument("data", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The folder for train, dev and test.")
@click.option("--dev", default="10%", metavar="SHARE", help="Of the texts; 0 for no dev set.")
@click.option("--test", default="10%", metavar="SHARE", help="Of the texts; 0 for no test set.")
@click.option("--format", default="csv", help="csv, tsv, jsonl, json, xlsx, parquet, or csv.gz.")
@reading_options
@slots_option
def command(data: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Split DATA by a hash of each text, so that new rows never move old ones."""
    from ondevice.data.splitting import split

    click.echo(split(data, out, **options))
