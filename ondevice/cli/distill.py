from pathlib import Path
from typing import Any

import click

from ondevice.cli._lines import write_lines
from ondevice.cli._options import PATH, encoding_option, ops_option, text_column_option
from ondevice.cli.export import describe
from ondevice.distillation.distilling import distill
from ondevice.red.parameters import DEFAULT_TEACHER, DistillSettings

_DEFAULTS = DistillSettings()


@click.command()
@click.argument("corpus", type=PATH, nargs=-1, required=True)
@click.option("--out", type=PATH, required=True, help="The folder for the corrector's files.")
@click.option("--from", "start", help="Adapt this corrector.keras, or 'english', the bundled one.")
@click.option("--words", type=PATH, multiple=True, help="A list of words, with or without counts.")
@click.option(
    "--misspellings",
    type=PATH,
    multiple=True,
    help="A table of real ones, to learn how people err.",
)
@click.option(
    "--foreign", type=PATH, multiple=True, help="Text in other languages, to learn to leave alone."
)
@click.option(
    "--teacher",
    help=f"A BERT, by hub name or folder.  [default: {DEFAULT_TEACHER}; none with --from]",
)
@click.option("--no-teacher", is_flag=True, help="Learn from the text alone.")
@click.option("--positions", default=_DEFAULTS.positions, help="Words for the teacher to label.")
@click.option(
    "--min-count",
    default=_DEFAULTS.min_count,
    help="A word on no list must be in this many lines, in lower case, to be learned.",
)
@click.option("--vocabulary", default=_DEFAULTS.vocabulary, help="The most words to suggest from.")
@click.option("--steps", default=_DEFAULTS.steps, help="Training steps; 0 goes by the text's size.")
@click.option("--seed", default=_DEFAULTS.seed)
@click.option("--cache", type=PATH, help="Where a stopped run goes on from.  [default: OUT/cache]")
@text_column_option
@encoding_option
@ops_option
def command(
    corpus: tuple[Path, ...], teacher: str | None, no_teacher: bool, **options: Any
) -> None:
    """Train a spelling corrector on CORPUS: files of one sentence a line, or training tables."""
    if teacher and no_teacher:
        raise click.UsageError("--teacher and --no-teacher contradict each other. Give one.")
    settings = DistillSettings(**{name: options.pop(name) for name in vars(_DEFAULTS)})
    teacher = None if no_teacher else teacher or "default"
    result = distill(corpus, teacher=teacher, settings=settings, **options)
    words_line = f"{len(result.new_words):,} words, {result.teacher_positions:,} teacher positions"
    if options["start"] is not None:
        listed = " ".join(sorted(result.new_words)) or "none"
        words_line = f"New words, which anyone with the file can read: {listed}"
    write_lines([words_line, str(result.keras), describe(result.tflite), describe(result.onnx)])
