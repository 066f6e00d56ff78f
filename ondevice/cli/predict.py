import contextlib
import dataclasses
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ondevice.cli._lines import text_batches, write_lines
from ondevice.cli._options import (
    PATH,
    encoding_option,
    runtime_option,
    text_column_option,
    threshold_option,
)
from ondevice.projection.cutting import folding_of, is_cut
from ondevice.runtime import load_classifier, load_corrector
from ondevice.runtime.answers import Answering, Prediction, Slot
from ondevice.runtime.choice import Runtime
from ondevice.text.decoding import UNDECODED
from ondevice.text.nfc import nfc
from ondevice.text.printing import is_watched, printable

if TYPE_CHECKING:
    from ondevice.runtime.explanation import Explanation

_log = logging.getLogger(__name__)
_QUOTED_CHARACTERS = 40
_FAINT, _STRONG = 0.1, 0.5  # strengths from which a word is coloured, and bold


def _first(text: str) -> str:
    """Points a person at a text. A log gets none."""
    return f" The first begins {text[:_QUOTED_CHARACTERS]!r}." * is_watched(sys.stderr)


@contextlib.contextmanager
def _watching(
    max_bytes: int, max_words: int, folding: int
) -> Iterator[Callable[[list[str]], list[str]]]:
    """Yields a function that passes batches through, and warns once of each kind of loss."""
    count, first, has_warned = 0, "", False

    def watch(texts: list[str]) -> list[str]:
        nonlocal count, first, has_warned
        if not has_warned and (damaged := next(filter(UNDECODED.search, texts), None)):
            has_warned = True
            _log.warning("Ignored bytes that are not UTF-8.%s Give --encoding.", _first(damaged))
        for text in texts:
            if is_cut(nfc(text[: 4 * max_bytes]), max_bytes, max_words, folding):
                count, first = count + 1, first or _first(text)
        return texts

    try:
        yield watch
    finally:
        if count:
            _log.warning(
                "%s",
                f"Texts cut at {max_words:,} words or {max_bytes:,} bytes: {count:,}.{first} "
                "To read more, train with a higher --max-words and --max-bytes.",
            )


def _fields(found: Prediction) -> dict[str, Any]:
    return {"label": found.label, "score": found.score, "sure": found.sure}


def _weighted(explanation: "Explanation", coloured: bool = False) -> str:
    """Each word with its weight: in colour, green for the label and red against it."""
    shown = []
    for word, (_, strength) in zip(explanation, list(explanation.pieces())[1::2], strict=True):
        text = f"{printable(word.text)}[{word.weight:+.2f}]"
        if coloured and abs(strength) >= _FAINT:
            bold = abs(strength) >= _STRONG
            text = click.style(text, "green" if strength > 0 else "red", bold=bold)
        shown.append(text)
    return " ".join(shown)


def _marked(text: str, slots: Sequence[Slot], coloured: bool = False) -> str:
    """The text with each slot as in [kitchn](room:kitchen)."""
    pieces, at = [], 0
    for slot in slots:
        meaning = slot.name if slot.value is None else f"{slot.name}:{slot.value}"
        mark = printable(f"[{slot.text}]({meaning})")
        pieces += [
            printable(text[at : slot.start]),
            click.style(mark, "cyan") if coloured else mark,
        ]
        at = slot.end
    return "".join(pieces) + printable(text[at:])


class _Answers:
    """The three forms of a batch's answers: lines, JSON and a table's new columns."""

    def __init__(
        self, model: Answering, top_k: int | None, only_sure: bool, explain: bool, label: str | None
    ) -> None:
        self._model, self._top_k = model, top_k
        self._explain, self._label = explain, label
        self._only_sure = only_sure or (model.multi_label and top_k is None)
        self._is_list = model.multi_label or top_k is not None

    def _ranked(self, texts: list[str]) -> list[list[Prediction]]:
        if self._is_list:
            return [self._model.rank(text, self._top_k) for text in texts]
        return [[found] for found in self._model.predict_batch(texts)]

    def _shown(self, ranked: list[Prediction]) -> list[Prediction]:
        return [found for found in ranked if found.sure or not self._only_sure]

    def _explained(self, rows: list[Any], texts: list[str]) -> Iterator[tuple[Any, "Explanation"]]:
        if self._explain:
            for row, text in zip(rows, texts, strict=True):
                yield row, self._model.explain(text, self._label)

    def _parsed(
        self, rows: list[Any], texts: list[str]
    ) -> Iterator[tuple[Any, str, tuple[Slot, ...]]]:
        if self._model.slot_names:
            for row, text in zip(rows, texts, strict=True):
                yield row, text, self._model.parse(text).slots

    def lines(self, texts: list[str]) -> list[str]:
        def pair(found: Prediction) -> str:
            label = " ".join(found.label.replace("\t", " ").splitlines())
            return f"{printable(label)}\t{found.score:.4f}"

        lines, on_terminal = [], sys.stdout.isatty()
        for ranked in self._ranked(texts):
            is_remarked = on_terminal and not ranked[0].sure
            lines.append([*map(pair, self._shown(ranked)), *["(not sure)"] * is_remarked])
        # Windows Terminal draws colours, where the older console would print their codes.
        has_colours = on_terminal and (os.name != "nt" or "WT_SESSION" in os.environ)
        coloured = has_colours and not os.environ.get("NO_COLOR")
        for cells, text, slots in self._parsed(lines, texts):
            if cells:  # A line with no label stays empty.
                cells.append(_marked(text, slots, coloured))
        for cells, explanation in self._explained(lines, texts):
            cells.append(_weighted(explanation, coloured))
        return list(map("\t".join, lines))

    def json_lines(self, texts: list[str]) -> list[str]:
        def fields(ranked: list[Prediction]) -> dict[str, Any]:
            listed = {"labels": list(map(_fields, self._shown(ranked)))} if self._is_list else {}
            return _fields(ranked[0]) | listed

        rows = list(map(fields, self._ranked(texts)))
        for row, _, slots in self._parsed(rows, texts):
            row["slots"] = [slot._asdict() for slot in slots]
        for row, explanation in self._explained(rows, texts):
            row["words"] = list(map(dataclasses.asdict, explanation))
        return list(map(json.dumps, rows))

    def columns(self, texts: list[str]) -> list[dict[str, Any]]:
        def row(ranked: list[Prediction]) -> dict[str, Any]:
            if self._model.multi_label:
                shown = self._shown(ranked)
                labels, scores = [f.label for f in shown], [round(f.score, 4) for f in shown]
                return {"prediction": tuple(labels), "score": tuple(scores), "sure": ranked[0].sure}
            cells: dict[str, Any] = {}
            for place, found in enumerate(ranked, 1):
                suffix = f"_{place}" * (place > 1)
                cells[f"prediction{suffix}"] = found.label
                cells[f"score{suffix}"] = round(found.score, 4)
            return cells | {"sure": ranked[0].sure}

        from ondevice.data.markup import PREDICTED_SLOTS, marked_up_with

        rows = list(map(row, self._ranked(texts)))
        for added, text, slots in self._parsed(rows, texts):
            added[PREDICTED_SLOTS] = marked_up_with(text, slots)
        for added, explanation in self._explained(rows, texts):
            added["words"] = _weighted(explanation)
        return rows


@click.command()
@click.argument("file", type=PATH)
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print label, score, sure and slots as JSON.")
@click.option("--top-k", type=click.IntRange(1), help="Give this many labels, best first.")
@threshold_option
@click.option("--explain", is_flag=True, help="Add each word's weight for or against the answer.")
@click.option("--label", metavar="NAME", help="With --explain, weigh the words for this label.")
@click.option("--input", "source", type=PATH, help="Label every row of this table.")
@click.option("--output", type=PATH, help="Write the table here, with the labels beside it.")
@text_column_option
@encoding_option
@click.option(
    "--corrector", type=PATH, help="Correct the text first, with this file or with 'english'."
)
@click.option("--samples", default=1, help="Average over this many of the corrector's readings.")
@runtime_option
def command(
    file: Path,
    texts: tuple[str, ...],
    as_json: bool,
    top_k: int | None,
    threshold: float | None,
    explain: bool,
    label: str | None,
    source: Path | None,
    output: Path | None,
    text_column: tuple[str, ...],
    encoding: str | None,
    corrector: Path | None,
    samples: int,
    runtime: Runtime,
) -> None:
    """Label each TEXT, each line of standard input or each row of a table with an exported FILE.

    Each gets one line: its label and score, and on a terminal "(not sure)" if it is not. A
    multi-label FILE gives every sure label. With --threshold, the line has only labels that reach
    it, and so may be empty. A FILE with slots adds the text, with them marked. Put -- before a
    TEXT that starts with a dash.
    """
    if samples != 1 and corrector is None:
        raise click.UsageError("--samples draws from a corrector. Add --corrector english.")
    if source is None and (output or text_column):
        raise click.UsageError("--output and --text-column are for a table. Add --input TABLE.")
    if label is not None and not explain:
        raise click.UsageError("--label names the label to explain. Add --explain.")
    if source and texts:
        raise click.UsageError("There are both TEXT and --input. Give one.")
    if output and as_json:
        raise click.UsageError("--json is for standard output. End --output in .jsonl instead.")
    plain = load_classifier(file, runtime)
    plain = plain if threshold is None else plain.with_threshold(threshold)
    model: Answering = plain
    if corrector:
        from ondevice.runtime.ensembling import CorrectedClassifier  # It needs NumPy.

        model = CorrectedClassifier(plain, load_corrector(corrector), samples)
    answers = _Answers(model, top_k, threshold is not None, explain, label)
    # A classifier reads only the start of a line.
    batches = text_batches(texts, encoding, may_cut=corrector is None)
    with _watching(*model.limits, folding_of(model.metadata)[0]) as watch:
        if source:
            from ondevice.data.formats.table import counted_rows
            from ondevice.data.labelling import label_table, table_texts
            from ondevice.data.markup import has_markup, plain_text
            from ondevice.data.options import require_distinct

            def plain_texts(batch: list[str]) -> list[str]:
                """A table for a model with slots may mark the true ones."""
                return [plain_text(x) if model.slot_names and has_markup(x) else x for x in batch]

            def columns(batch: list[str]) -> list[dict[str, Any]]:
                return answers.columns(watch(plain_texts(batch)))

            if output:
                require_distinct([output], [source, file, corrector])
                rows = label_table(source, output, text_column, columns, encoding)
                click.echo(f"{output}\t{counted_rows(rows)}")
                return
            batches = map(plain_texts, table_texts(source, text_column, encoding))
        for batch in map(watch, batches):
            write_lines(answers.json_lines(batch) if as_json else answers.lines(batch))
