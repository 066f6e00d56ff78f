import dataclasses
import json
import re
from pathlib import Path

import click

from ondevice.cli._lines import text_batches, write_lines
from ondevice.cli._options import PATH, encoding_option
from ondevice.runtime import load_corrector
from ondevice.text.casing import prefers_curly
from ondevice.text.decoding import read_text
from ondevice.text.guards import ends_in_hyphen

_WORD = re.compile(r"\w+")


@click.command()
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option("--model", type=PATH, help="An exported corrector.  [default: the English one]")
@click.option("--keep", multiple=True, metavar="WORD", help="A word to leave as it is typed.")
@click.option("--keep-file", type=PATH, multiple=True, help="A file of such words, one a line.")
@click.option(
    "--caution",
    type=click.FloatRange(0, 1),
    default=0.0,
    help="Change a word only if the change is likelier than this, such as 0.9.",
)
@click.option("--typing", is_flag=True, help="Leave a word at the very end alone, as unfinished.")
@click.option("--json", "as_json", is_flag=True, help="Add spans, alternatives and probabilities.")
@encoding_option
def command(
    texts: tuple[str, ...],
    model: Path | None,
    keep: tuple[str, ...],
    keep_file: tuple[Path, ...],
    caution: float,
    typing: bool,
    as_json: bool,
    encoding: str | None,
) -> None:
    """Correct the spelling of each TEXT, or of each line of standard input."""
    corrector = load_corrector(model)
    kept = frozenset(
        [*keep, *(line for path in keep_file for line in read_text(path, encoding).splitlines())]
    )

    is_broken = is_curly = False

    def answer(line: str) -> str:
        nonlocal is_broken, is_curly
        text = line.removesuffix("\r")
        # The line before may have ended in the first half of this one's first word.
        first = _WORD.search(text)
        own = kept | {first[0]} if first and is_broken else kept
        if first:
            is_broken = not texts and ends_in_hyphen(text)
        if has_apostrophes := "'" in text or "’" in text:
            is_curly = not texts and prefers_curly(text.encode(errors="ignore"))
        # A line without any gets those of the lines before it.
        apostrophe = "’" if is_curly and not has_apostrophes else "'"
        corrected = corrector.correct(text, own, caution, typing=typing)
        if not as_json:
            return corrected.replace("'", apostrophe) + line[len(text) :]
        words = map(dataclasses.asdict, corrector.posterior(text, own, caution, typing=typing))
        found = json.dumps({"text": corrected, "words": list(words)})
        return found.replace("'", json.dumps(apostrophe)[1:-1])

    for batch in text_batches(texts, encoding, keep_cr=True):
        write_lines(map(answer, batch))
