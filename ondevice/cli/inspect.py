import json
import logging
from pathlib import Path

import click

from ondevice.cli._options import PATH
from ondevice.runtime import inspect
from ondevice.text.printing import printable

_log = logging.getLogger(__name__)


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{_shown(key)}={_shown(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    return printable(str(value))


@click.command()
@click.argument("file", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(file: Path, as_json: bool) -> None:
    """Show an exported FILE's labels, settings, size by part, operators and oldest runtime."""
    facts = inspect(file)
    record = facts.get("training")
    if has_sketch := isinstance(record, dict) and "text_sketch" in record:
        _log.warning(
            "This file holds a sketch of its training texts, with which guesses at them can be "
            "tested. Export its Keras file again before you ship it."
        )
    if as_json:
        click.echo(json.dumps(facts))
        return
    facts["engine"] = "runs it" if facts.pop("engine", None) else "does not run it"
    parts = facts.pop("bytes_by_part", {})
    if has_sketch:
        del facts["training"]["text_sketch"]
    for name, value in facts.items():
        if value is not None and _shown(value):
            click.echo(f"{_shown(name).replace('_', ' '):<15} {_shown(value)}")
    click.echo("bytes by part")
    for name, size in {**parts, "graph and metadata": facts["bytes"] - sum(parts.values())}.items():
        click.echo(f"  {_shown(name):<24}{size:>10,}")
