"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ondevice.export.variants import OPS
from ondevice.runtime.choice import RUNTIMES

PATH = click.Path(path_type=Path)
_Command = Callable[..., Any]

ops_option = click.option(
    "--ops",
    type=click.Choice(OPS),
    default="builtin",
    help="builtin runs in any stock runtime; custom is faster and smaller, and needs our op.",
)

runtime_option = click.option(
    "--runtime",
    type=click.Choice(RUNTIMES),
    default="auto",
    help="What runs the file. auto prefers our engine.",
)

teacher_option = click.option(
    "--teacher",
    default="auto",
    metavar="auto|none|NAME|FOLDER",
    help="The sentence encoder that teaches the model. auto may download one.",
)

threshold_option = click.option(
    "--threshold", type=float, help="The score from which a label is sure. [default: the file's]"
)


def _repeatable(flag: str, metavar: str, help: str) -> Callable[[_Command], _Command]:
    return click.option(flag, multiple=True, metavar=metavar, help=help)


text_column_option = _repeatable(
    "--text-column", "NAME", "A column's name or number, or a JSON path. Repeat it to join several."
)
label_column_option = _repeatable(
    "--label-column", "NAME", "The same for the label. Repeat it for columns of 0 and 1."
)
_label_map_option = _repeatable(
    "--label-map", "OLD=NEW|FILE", "Rename or merge labels. FILE is a table, JSON or YAML."
)
_multi_label_option = click.option(
    "--multi-label", is_flag=True, help="A text may have several labels, or none."
)
slots_option = click.option(
    "--slots", is_flag=True, help="Read the slots too: [kitchen](room), or an export's annotations."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of the input, such as cp1254.  [default: detected]"
)


def reading_options(command: _Command) -> _Command:
    """The fields of `ondevice.data.options.Reading`, for every command that reads labelled data."""
    command = _label_map_option(_multi_label_option(encoding_option(command)))
    return text_column_option(label_column_option(command))
