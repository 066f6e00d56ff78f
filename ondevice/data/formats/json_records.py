"""JSON and JSON Lines. Lines and lists are read item by item, so they may be of any length."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ondevice.data.cells import Row, Shown, as_text, leaves
from ondevice.data.columns import SPLITS, is_bookkeeping, is_text_name, names_in
from ondevice.data.discretion import quoted
from ondevice.data.formats.annotations import is_label_studio_task
from ondevice.data.formats.chatbots import azure_rows, exported_intents
from ondevice.data.formats.choosing import take_records
from ondevice.data.formats.grid import take_grid
from ondevice.data.formats.memory import column_rows, spacy_row
from ondevice.data.formats.table import Rows, Table, some
from ondevice.data.formats.text_file import up_to_limit
from ondevice.data.formats.utterances import is_intent, is_labelled, name_column
from ondevice.data.formats.value_lists import take_lists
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
                f"{quoted(text[max(0, end - 15) : end + 15])}). Mend it, or export again."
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


def _keyed_intents(value: Any) -> list[Row]:
    """Under an intent's name and with no label beside it, a list of texts is its examples."""
    intents = []
    for name, inner in value.items() if isinstance(value, dict) else ():
        fields = inner if isinstance(inner, dict) else {"examples": inner}
        lists = [key for key in fields if is_text_name(key) and isinstance(fields[key], list)]
        if len(lists) == 1 and not is_intent(fields) and not is_labelled(fields):
            fields = {"examples" if key in lists else key: fields[key] for key in fields}
        intents.append({"intent": name} | fields)
    return intents if any(map(is_intent, intents)) else []


def _lists(value: Row, depth: int = 3) -> Iterator[tuple[str, list[Any]]]:
    for key, inner in value.items():
        inner = (key == "intents" and _keyed_intents(inner)) or inner
        if isinstance(inner, list) and inner and isinstance(inner[0], dict | list):
            yield key, inner
        elif isinstance(inner, dict) and depth:
            yield from _lists(inner, depth - 1)


def _are_utterances(document: Row) -> bool:
    """Whether each key is an intent, over objects that have nothing that could be a label."""
    items = [item for each in document.values() for item in itertools.islice(leaves(each), 9)]
    if not all(isinstance(item, dict) for item in items):
        return False
    fields = {key for item in items for key in item if not isinstance(item[key], list)}
    is_several = sum(map(bool, document.values())) > 1 or any("data" in item for item in items)
    is_split = len(SPLITS & set(map(str.lower, document))) > 1
    return is_several and not is_split and all(is_text_name(k) or is_bookkeeping(k) for k in fields)


def _rank(name: str, rows: list[Any], table: Table) -> int:
    """Intents come before rows, and those by how many of the two columns they name."""
    if any(map(is_intent, rows[:100])):
        return 3 + (name == "intents")
    fields = [key for row in rows[:100] if isinstance(row, dict) for key in row]
    return 2 if isinstance(rows[0], list) else names_in(fields, table.wanted)


def _are_columns(document: Row, table: Table) -> bool:
    """Or else each key is a label, one of them with a column's name such as `question`."""
    values = list(document.values())
    if table.wanted.text or not table.wanted.labelled or {"text", "label"} & set(document):
        return True
    has_repeats = any(len(set(map(as_text, value))) < len(value) * 0.8 for value in values)
    return isinstance(values[0], dict) or (has_repeats and len(set(map(len, values))) == 1)


def _unwrapped(document: Row, table: Table) -> Iterable[Any]:
    """The rows in a file that is one object."""
    values, named = list(document.values()), names_in(list(document), table.wanted)
    lists = dict(_lists(document))
    if table.wanted.slots:
        take_lists(table, document)
    if table.part in lists:
        part, table.part = table.part, None
        return lists[part]
    if intents := exported_intents(document, table):
        return intents
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return [document["columns"], *document["data"]]  # pandas' "split"
    is_row = named and any(isinstance(value, str) for value in values)
    if is_label_studio_task(document) or (is_row and (not lists or table.format == "JSON Lines")):
        return [document]
    if "intents" not in lists and is_intent(document) and name_column([document]):
        return [document]
    if not lists and values and all(isinstance(value, dict | list) for value in values):
        if named == 2 or (named and _are_columns(document, table)):
            return column_rows(document, table.name)
        if all(isinstance(value, dict) for value in values):
            return _keyed_intents(document) or values  # or else pandas' "index"
        return [{"text": text, "label": label} for label in document for text in document[label]]
    if (intents := _keyed_intents(document)) and _are_utterances(document):
        return intents
    ranks = {key: _rank(key, rows, table) for key, rows in lists.items()}
    if len(best := [key for key in ranks if ranks[key] == max(ranks.values())]) > 1:
        raise OndeviceError(f"{table.name} holds the lists {some(best)}. Name one: FILE#{best[0]}")
    return lists[best[0]] if best else [document]


def _records(items: Iterator[tuple[int, Any]], table: Table) -> Rows:
    for number, item in items:
        if isinstance(item, dict):
            yield number, item
        elif isinstance(item, str) or item is None:
            yield number, {"text": item}
        else:
            remedy = 'Write each row as {"text": ..., "label": ...}.'
            raise table.error(f"{quoted(as_text(item))} is not an object. {remedy}", number)


def take_json(table: Table, pieces: Iterator[str], lines: bool) -> None:
    table.format = "JSON Lines" if lines else "JSON"
    items = _values(pieces, table)
    head = list(itertools.islice(items, 2))
    if len(head) == 1 and table.unit == "line" and isinstance(head[0][1], dict):
        table.unit, head = "item", list(enumerate(_unwrapped(head[0][1], table), 1))
    items = ((number, spacy_row(item) or item) for number, item in itertools.chain(head, items))
    if head and isinstance(head[0][1], list) and not spacy_row(head[0][1]):
        rows = ((number, item if isinstance(item, list) else [item]) for number, item in items)
        take_grid(table, ((number, list(map(as_text, cells))) for number, cells in rows))
    else:
        records = _records(items, table)
        take_records(table, records if lines else azure_rows(table, records))
