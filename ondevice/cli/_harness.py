"""Options that `evaluate`, `check` and `sweep` share."""

import click

from ondevice.cli._options import PATH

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
    help="Any of drop, add, swap, all, synthetic, natural, keyboard, split, join, stretch, "
    "clip, vowels, accents, case and worst, as in swap,keyboard-30.",
)
misspellings_option = click.option(
    "--misspellings",
    type=PATH,
    help="A TSV table, misspelling and correct, for natural noise. [default: codespell's]",
)
text_option = click.option(
    "--no-text", "quote_text", flag_value=False, default=True, help="Quote no sentence of the data."
)
