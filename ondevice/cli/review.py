from pathlib import Path
from typing import Any

import click

from ondevice.cli._options import PATH, encoding_option, text_column_option


@click.command()
@click.argument("model", type=PATH)
@click.argument("logs", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, help="The table to label: csv, tsv, jsonl, json, xlsx, parquet.")
@click.option("--rows", default=50, help="How many texts to pick.")
@text_column_option
@encoding_option
def command(model: Path, logs: tuple[Path, ...], out: Path | None, **options: Any) -> None:
    """Pick the texts of LOGS that are most worth labelling, and show their largest groups."""
    from ondevice.active_learning.reviewing import review

    found = review(model, logs, out, **options)
    click.echo(found)
    if out:
        message = (
            "Fill in their labels, with (fallback) for no class, mend any slots that are marked or "
            "missed, and train on it too."
        )
        click.echo(f"Wrote {len(found.picks):,} texts to {out}. {message}", err=True)
