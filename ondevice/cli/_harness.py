"""Options that `evaluate`, `check` and `sweep` share."""

from collections.abc import Callable
from typing import Any

import click

from ondevice.cli._options import PATH, reading_options, threshold_option
from ondevice.data.noise import KINDS

data_option = click.option(
    "--data",
    type=PATH,
    required=True,
    help="Test data: texts and labels, or for correctors the columns noisy and clean.",
)
noise_option = click.option(
    "--noise",
    multiple=True,
    callback=lambda _context, _option, names: names or None,
    metavar="KIND[-PERCENT],...",
    help=f"Any of {', '.join(KINDS)} and worst, as in swap,keyboard-30.",
)
misspellings_option = click.option(
    "--misspellings",
    type=PATH,
    help="A TSV table, misspelling and correct, for natural noise. [default: codespell's]",
)
_text_option = click.option(
    "--no-text",
    "quote_text",
    flag_value=False,
    default=True,
    show_default=False,
    help="Quote no sentence of the data.",
)


def marking_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """How `evaluate` and `check` read the test set, mark the answers and quote them."""
    return threshold_option(reading_options(_text_option(command)))
