"""Options that `evaluate`, `check` and `sweep` share."""

from collections.abc import Callable
from typing import Any

import click

from ondevice.cli._options import PATH, reading_options, runtime_option, threshold_option
from ondevice.data.noise import KINDS


def measuring_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option(
        "--noise",
        multiple=True,
        callback=lambda _context, _option, names: names or None,
        metavar="KIND[-PERCENT],...",
        help=f"Any of {', '.join(KINDS)} and worst, as in swap,keyboard-30.",
    )(runtime_option(reading_options(command)))
    return click.option(
        "--out-of-scope",
        type=PATH,
        help="Texts of no class, of which the model should not be sure.",
    )(command)


def test_set_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """For the commands that are given models, and do not train them."""
    command = click.option(
        "--misspellings",
        type=PATH,
        help="A TSV table, misspelling and correct, for natural noise. [default: codespell's]",
    )(threshold_option(command))
    command = click.option(
        "--slots", is_flag=True, help="Read the slots' markup, even if no FILE has slots."
    )(command)
    return click.option(
        "--data",
        type=PATH,
        required=True,
        help="Test data: texts and labels, or for correctors the columns noisy and clean.",
    )(measuring_options(command))
