import dataclasses
import sys
from pathlib import Path
from typing import Any

import click

from ondevice.cli._harness import test_set_options
from ondevice.cli._options import PATH
from ondevice.data.options import require_distinct
from ondevice.errors import OndeviceError
from ondevice.text.printing import is_watched


@click.command()
@click.argument("files", type=PATH, nargs=-1, required=True, metavar="FILE")
@click.option("--baseline", type=PATH, help="Compare with the figures in this JSON file.")
@click.option("--update", is_flag=True, help="Write the baseline, from FILE or from several seeds.")
@click.option("--against", type=PATH, help="Compare with this shipped file, row by row.")
@click.option("--corrector", type=PATH, help="Put this file, or `english`, in front.")
@click.option("--max-size", metavar="SIZE", help="As in 300kB. [default: a tenth more than before]")
@click.option("--min-accuracy", metavar="SHARE", help="On clean text, as in 90%.")
@click.option("--max-drop", metavar="SHARE", help="From clean text to the worst noise, as in 5%.")
@click.option("--min-slot-f1", metavar="SHARE", help="On clean text, as in 80%.")
@click.option(
    "--min-frame-accuracy", metavar="SHARE", help="Of clean texts with class and slots all right."
)
@click.option("--must-pass", type=PATH, help="A table of rows to be right and sure, or `not sure`.")
@click.option("--retire", multiple=True, metavar="NAME", help="A label or slot removed on purpose.")
@click.option("--junit", type=PATH, help="Write JUnit XML to this file.")
@click.option("--markdown", type=PATH, help="Write a Markdown summary to this file.")
@click.option(
    "--quote-text/--no-text",
    default=None,
    help="Quote the data's sentences everywhere, or nowhere. [default: only on a terminal]",
)
@test_set_options
def command(
    files: tuple[Path, ...],
    junit: Path | None,
    markdown: Path | None,
    quote_text: bool | None,
    **options: Any,
) -> None:
    """Exit with 1 if an exported FILE has regressed, and name what did."""
    from ondevice.evaluation.gate.checking import check
    from ondevice.evaluation.gate.verdict import Finding, Verdict

    def publish(verdict: Verdict) -> None:
        if junit:
            verdict.write_junit(junit)
        if markdown:
            verdict.write_markdown(markdown)

    require_distinct([junit, markdown], [*files, *options.values()])
    is_quoted = is_watched(sys.stdout, sys.stderr) if quote_text is None else quote_text
    try:
        verdict = check(files, quote_text=is_quoted, progress=True, **options)
    except OndeviceError:  # No earlier report may pass for this one. The message may quote texts.
        refusal = Finding("input", "failed", "nothing could be checked; the log says why")
        publish(Verdict("ondevice check", [refusal]))
        raise
    click.echo(verdict)
    publish(dataclasses.replace(verdict, quote_text=bool(quote_text)))
    click.get_current_context().exit(0 if verdict.passed else 1)
