from pathlib import Path
from typing import Any

import click

from ondevice.cli._harness import test_set_options
from ondevice.cli._options import PATH
from ondevice.data.options import require_distinct


@click.command()
@click.argument("files", type=PATH, nargs=-1, required=True)
@click.option("--corrector", type=PATH, help="Also put this file, or `english`, in front.")
@click.option("--runs", default=5, help="Noisy copies of the data for each condition.")
@click.option("--seed", default=0, help="Seeds the noise.")
@click.option("--json", type=PATH, help="Write every figure to this file.")
@click.option("--html", type=PATH, help="Write a self-contained page to this file.")
@click.option(
    "--mislabelled", type=PATH, help="Write the likeliest mislabelled rows to this table."
)
@click.option(
    "--no-text",
    "quote_text",
    flag_value=False,
    default=True,
    show_default=False,
    help="Quote no sentence of the data.",
)
@test_set_options
def command(files: tuple[Path, ...], json: Path | None, html: Path | None, **options: Any) -> None:
    """Measure exported FILES: accuracy under every random noise, size and latency."""
    from ondevice.evaluation.evaluating import evaluate

    require_distinct([json, html], [*files, *options.values()])
    if html:
        from ondevice.evaluation.report import require_drawing

        require_drawing("--html")
    evaluation = evaluate(files, progress=True, **options)
    click.echo(evaluation)
    if json:
        evaluation.write_json(json)
    if html:
        evaluation.write_html(html)
