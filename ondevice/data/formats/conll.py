"""CoNLL files, which have a word and its tag on each line, and the tags themselves."""

import itertools
import re
from collections.abc import Iterable, Sequence

from ondevice.data.cells import Row
from ondevice.data.discretion import quoted
from ondevice.data.examples import Span
from ondevice.data.formats.table import Rows, Table
from ondevice.data.formats.text_file import Line
from ondevice.data.limits import MOST_CHARACTERS, too_long
from ondevice.data.markup import SlotError
from ondevice.data.spans import annotated

TAG = re.compile(r"O|[BIESLUM]-.+")

_FIELD = re.compile(r"#\s*+([\w.-]++)\s*+[=:]\s*+(.*)")
# Numbered words below their sentence, or words with tags, an intent and an empty line.
_TAGGED = r"((\S++[ \t]++)+(O|[BIESLUM]-\S++)[ \t]*+\n)"
_SENTENCE = rf"(#.*+\n)*+{_TAGGED}++(\S++[ \t]*+\n)?"
_START = re.compile(
    rf"\s*+((#.*+\n)++1\t\S+\t.*+\n2\t|"
    rf"(?=[\s\S]*\s[BISU]-|#\s*intent){_SENTENCE}\s*\n{_SENTENCE})"
)
_CLASS = ("intent", "label")


def is_conll(start: str) -> bool:
    return bool(_START.match(start))


def spell(tokens: Sequence[str], text: str) -> bool:
    return "".join(tokens) == "".join(text.split())


def tagged(text: str, tokens: Sequence[str], tags: Sequence[str]) -> list[Span]:
    """One rule reads BIO, IOB1, BIOES and BILOU: an inner tag that continues nothing begins."""
    if len(tokens) != len(tags) or not all(map(TAG.fullmatch, tags)):
        raise SlotError(
            f"{len(tokens)} words have the {len(tags)} tags {quoted(' '.join(tags))}. "
            "Give each word one tag: O, B-name or I-name."
        )
    spans: list[Span] = []
    end, open_name = 0, None
    for token, tag in zip(tokens, tags, strict=True):
        start = text.index(token, end)
        end, name = start + len(token), tag[2:]
        if name == open_name and tag[0] in "IMEL":
            spans[-1] = spans[-1]._replace(end=end)
        elif name:
            spans.append(Span(name, start, end))
        open_name = name if tag[0] in "BIM" else None
    return spans


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().split("\t" if "\t" in line.strip() else None)]


def _sentence(table: Table, lines: list[Line]) -> Row:
    fields: dict[str, str] = {}
    rows: list[tuple[int, list[str]]] = []
    for number, line in lines:
        cells = _cells(line)
        if not rows and (field := _FIELD.match(line.strip())):
            fields[field[1].lower()] = field[2].strip()
        elif line.lstrip()[0] != "#" or any(map(TAG.fullmatch, cells[1:])):
            rows.append((number, cells))
    if len(rows) > 1 and len(rows[-1][1]) == 1 and "intent" not in fields:
        fields["intent"] = rows.pop()[1][0]
    if not rows:
        return {}
    is_numbered = len(rows[0][1]) > 2 and any(
        all(cells[0] == str(n) for n, (_, cells) in enumerate(rows, first)) for first in (0, 1)
    )
    width, word = len(rows[0][1]), int(is_numbered)
    places = [i for i in range(word + 1, width) if TAG.fullmatch(rows[0][1][i])]
    for number, cells in rows:
        if not places or len(cells) != width or not TAG.fullmatch(cells[places[-1]]):
            raise table.error(
                f"{quoted(' '.join(cells))} is not a word with its tag, as in CoNLL. Write "
                "`kitchen B-room`, `lights O` and so on, and an empty line after each text.",
                number,
            )
    tokens, tags = ([cells[i] for _, cells in rows] for i in (word, places[-1]))
    text = fields.get("text", "")
    if not spell(tokens, text):
        text = " ".join(tokens)
    row: Row = {"text": annotated(text, tagged(text, tokens, tags))}
    if is_numbered and width == 4 and len({cells[2] for _, cells in rows}) == 1:
        fields.setdefault("intent", rows[0][1][2])  # xSID repeats it beside each word.
    return row | {"label": next((fields[name] for name in _CLASS if name in fields), None)}


def _rows(table: Table, lines: Iterable[Line]) -> Rows:
    is_labelled, is_empty = not table.wanted.labelled, True
    for is_filled, group in itertools.groupby(lines, lambda line: bool(line[1].strip())):
        block, size = [], 0
        for number, line in group if is_filled else ():
            if (size := size + len(line)) > MOST_CHARACTERS:
                raise too_long(table.at(number), "Put an empty line after each text.")
            if not line.startswith("-DOCSTART-"):
                block.append((number, line))
        if row := _sentence(table, block):
            is_labelled, is_empty = is_labelled or bool(row["label"]), False
            yield block[0][0], row
    if is_empty:
        raise table.empty()
    if not is_labelled:
        raise table.error(
            "the texts of this CoNLL file have no class. Put `# intent = NAME` above each, or the "
            "name alone on a line below its last word."
        )


def take_conll(table: Table, lines: Iterable[Line]) -> None:
    table.format, table.rows = "CoNLL", _rows(table, lines)
