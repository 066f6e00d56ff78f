"""Options that `evaluate`, `check` and `sweep` share."""

import click

from ondevice.cli._options import PATH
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
out_of_scope_option = click.option(
    "--out-of-scope", type=PATH, help="Texts of no class, of which the model should not be sure."
)
