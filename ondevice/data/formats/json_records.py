"""JSON and JSON Lines. Lines and lists are read item by item, so they may be of any length."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from ondevice.data.cells import Row, Shown, as_text
from ondevice.data.columns import names_in
from ondevice.data.formats.annotations import is_label_studio_task
from ondevice.data.formats.grid import take_grid
from ondevice.data.formats.memory import column_rows
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import up_to_limit
from ondevice.data.formats.utterances import find_intents
from ondevice.data.limits import MOST_CHARACTERS, too_long
from ondevice.errors import OndeviceError

_GAP = re.compile(r"[\s,]+")
_LIST_OF_ROWS = re.compile(r"\[\s*[\[{]")  # In JSON Lines, `["a text", "its label"]` is one row.
_DECODER = json.JSONDecoder(parse_float=lambda text: Shown.of(text, float(text)))


def _value(text: str, at: int, line: int, name: str) -> tuple[Any, int]:
    """The value that starts `at` a place on that line, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, at)
    except ValueError as error:  # Only that for a number of too many digits has no place.
        cause, end = getattr(error, "msg", "Too many digits"), getattr(error, "pos", at)
        if (len(text) if cause.startswith("Unterminated") else end) - at <= MOST_CHARACTERS:
            line += text.count("\n", at, end)
            raise OndeviceError(
                f"{name}, line {line}: this is not valid JSON ({cause.removesuffix(' at')}, near "
                f"{text[max(0, end - 15) : end + 15]!r}). Mend it, or export again."
            ) from None
        value, end = None, len(text)
    if end - at > MOST_CHARACTERS:
        raise too_long(f"{name}, line {line}", "Save the rows as JSON Lines, or as one list.")
    return value, end


def _values(pieces: Iterator[str], table: Table) -> Iterator[tuple[int, Any]]:
    """Each value with its line, or if the file is a list of rows, each item with its number."""
    text, at, line, in_list, numbers = "", 0, 1, False, itertools.count(1)
    opening = _LIST_OF_ROWS if table.format == "JSON Lines" else re.compile(r"\[")
    while True:
        if len(text) - at <= MOST_CHARACTERS and (more := up_to_limit(pieces)):
            text, at = text[at:] + more, 0
        if at == len(text) and not in_list:
            return
        if gap := _GAP.match(text, at):
            end = gap.end()
        elif text.startswith("]", at) if in_list else opening.match(text, at):
            end, in_list, table.unit = at + 1, not in_list, "item"
        else:
            value, end = _value(text, at, line, table.name)
            yield line if table.unit == "line" else next(numbers), value
        line, at = line + text.count("\n", at, end), end


def _lists(value: dict[str, Any], depth: int = 3) -> Iterator[tuple[str, list[Any]]]:
    for key, inner in value.items():
        if isinstance(inner, list) and inner and isinstance(inner[0], dict | list):
            yield key, inner
        elif isinstance(inner, dict) and depth:
            yield from _lists(inner, depth - 1)


def _are_columns(document: dict[str, Any], table: Table) -> bool:
    """Or else each key is a label, one of them with a column's name such as `question`."""
    if table.wanted.text or not table.wanted.labelled or {"text", "label"} & set(document):
        return True
    values = list(document.values())
    if any(isinstance(value, dict) for value in values):
        return True
    has_repeats = any(len(set(map(as_text, value))) < len(value) * 0.8 for value in values)
    return has_repeats and len(set(map(len, values))) == 1


def _unwrapped(document: dict[str, Any], table: Table) -> list[Any]:
    """The rows in a file that is one object."""
    values, is_named = list(document.values()), names_in(list(document), table.wanted)
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]  # pandas' "split"
    lists = dict(_lists(document))
    if table.part is None:
        is_row = is_named and any(isinstance(value, str) for value in values)
        if "intents" in document and (intents := find_intents(document)):
            return intents
        if is_row and (not lists or table.format == "JSON Lines"):
            return [document]
        if is_label_studio_task(document):
            return [document]
        if not lists and values and all(isinstance(value, dict | list) for value in values):
            if is_named == 2 or (is_named and _are_columns(document, table)):
                return list(column_rows(document, table.name))
            if all(isinstance(value, dict) for value in values):
                return find_intents(document) or values
            return [{"text": t, "label": label} for label in document for t in document[label]]
        if intents := find_intents(document):
            return intents
        if len(lists) > 1:
            named = {  # how many of the two columns each list names
                key: 2 if isinstance(rows[0], list) else names_in(list(rows[0]), table.wanted)
                for key, rows in lists.items()
            }
            lists = {key: lists[key] for key in lists if named[key] == max(named.values())}
        if len(lists) <= 1:
            return next(iter(lists.values()), [document])
    elif table.part in lists:
        part, table.part = table.part, None
        return lists[part]
    raise OndeviceError(
        f"{table.name} holds the lists {', '.join(map(repr, list(lists)[:12]))}. "
        f"Name one, as in FILE#{next(iter(lists), 'NAME')}."
    )


def _records(items: Iterator[tuple[int, Any]], table: Table) -> Iterator[tuple[int, Row]]:
    for number, item in items:
        if isinstance(item, dict):
            yield number, item
        elif isinstance(item, str) or item is None:
            yield number, {"text": item}
        else:
            raise OndeviceError(
                f"{table.at(number)}: {as_text(item)[:40]} is not an object. "
                'Write each row as {"text": ..., "label": ...}.'
            )


def take_json(table: Table, pieces: Iterator[str], lines: bool) -> None:
    table.format = "JSON Lines" if lines else "JSON"
    items = _values(pieces, table)
    head = list(itertools.islice(items, 2))
    if len(head) == 1 and table.unit == "line" and isinstance(head[0][1], dict):
        table.unit, head = "item", list(enumerate(_unwrapped(head[0][1], table), 1))
    items = itertools.chain(head, items)
    if head and isinstance(head[0][1], list):
        rows = ((number, item if isinstance(item, list) else [item]) for number, item in items)
        take_grid(table, ((number, list(map(as_text, cells))) for number, cells in rows))
    else:
        table.take_records(_records(items, table))
