"""JSON and JSON Lines. Lines and lists are read item by item, so they may be of any length."""

import decimal
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ondevice.data.cells import Row, Shown, as_text
from ondevice.data.columns import names_in
from ondevice.data.formats.annotations import is_label_studio_task
from ondevice.data.formats.grid import take_grid
from ondevice.data.formats.memory import column_rows
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import TextFile
from ondevice.data.formats.utterances import find_intents
from ondevice.data.limits import MOST_CHARACTERS, too_long
from ondevice.errors import OndeviceError

Item = tuple[int, Any]

_CHUNK = 1 << 16
_VALUE_START = re.compile(r"[^\s,]")
_DECODER = json.JSONDecoder(parse_float=lambda text: Shown.of(text, float(text)))


def _invalid(where: str, cause: object) -> OndeviceError:
    return OndeviceError(f"{where}: this is not valid JSON ({cause}). Mend it, or export again.")


def _values(text: str, first_line: int, table: Table) -> Iterator[Item]:
    """The values in a text, one after another, each with the line that it starts on."""
    line, start, end = first_line, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = table.at(first_line + error.lineno - 1)
            near = text[max(0, error.pos - 15) : error.pos + 15]
            raise _invalid(where, f"{error.msg.removesuffix(' at')}, near {near!r}") from None
        except ValueError:
            raise _invalid(table.at(line), "a number has too many digits") from None
        yield line, value


def _line_items(pieces: Iterable[str], table: Table) -> Iterator[Item]:
    number, line = 1, ""
    for piece in itertools.chain(pieces, ["\n"]):
        line += piece
        if len(line) > MOST_CHARACTERS:
            raise too_long(table.at(number))
        if line.endswith("\n"):
            yield from _values(line[:-1], number, table)
            number, line = number + 1, ""


def _spelt(event: str, value: Any) -> tuple[str, Any]:
    is_decimal = isinstance(value, decimal.Decimal)
    return event, Shown.of(str(value), float(value)) if is_decimal else value


def _streamed_list(pieces: Iterable[str], table: Table) -> Iterator[Item]:
    import ijson

    number = held = 0

    def chunks() -> Iterator[bytes]:
        nonlocal held
        for piece in filter(None, pieces):
            held += len(piece)
            if held > MOST_CHARACTERS:
                raise too_long(table.at(number + 1))
            yield piece.encode()

    table.unit = "item"
    events = itertools.starmap(_spelt, ijson.basic_parse(ijson.from_iter(chunks())))
    try:
        for number, item in enumerate(ijson.items(ijson.parse(events), "item"), 1):
            held = 0
            yield number, item
    except ijson.JSONError as error:
        raise _invalid(table.at(number + 1), str(error).splitlines()[0]) from None


def _is_value(line: str) -> bool:
    try:
        _DECODER.raw_decode(line.lstrip())
    except ValueError:
        return False
    return True


def _items(text: TextFile, table: Table) -> Iterator[Item]:
    """The rows of a file, whether they stand one after another, in lists or inside an object."""
    pieces, start = text.pieces(_CHUNK), io.StringIO()
    while start.tell() <= MOST_CHARACTERS and (piece := next(pieces, None)) is not None:
        start.write(piece)
    head = start.getvalue()
    first_line, _, more = head.lstrip().partition("\n")
    rest = itertools.chain(iter(lambda: start.readline(_CHUNK), ""), pieces)
    start.seek(0)
    if len(head) <= MOST_CHARACTERS:  # `json` also reads NaN, which Python writes.
        values = _values(head, 1, table)
    elif more and _is_value(first_line):
        values = _line_items(rest, table)
    elif first_line.startswith("["):
        yield from _streamed_list(rest, table)
        return
    else:
        raise too_long(table.name, "Save the rows as JSON Lines, or as one list.")
    first = list(itertools.islice(values, 2))
    if len(first) == 1 and (isinstance(only := first[0][1], dict) or _is_rows(only, table)):
        table.unit = "item"
        yield from enumerate(_unwrapped(only, table) if isinstance(only, dict) else only, 1)
        return
    for line, value in itertools.chain(first, values):
        yield from ((line, item) for item in (value if _is_rows(value, table) else [value]))


def _is_rows(value: Any, table: Table) -> bool:
    """In JSON Lines, `["a text", "its label"]` is one row."""
    if not isinstance(value, list):
        return False
    return table.format != "JSON Lines" or any(isinstance(v, list | dict) for v in value[:1])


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


def _records(items: Iterator[Item], table: Table) -> Iterator[tuple[int, Row]]:
    for number, item in items:
        if isinstance(item, dict):
            yield number, item
        elif isinstance(item, str) or item is None:
            yield number, {"text": item}
        else:
            raise OndeviceError(
                f"{table.at(number)}: {as_text(item)[:40]!r} is not an object. "
                'Write each row as {"text": ..., "label": ...}.'
            )


def take_json(table: Table, text: TextFile, lines: bool) -> None:
    table.format = "JSON Lines" if lines else "JSON"
    items = _items(text, table)
    head = list(itertools.islice(items, 1))
    items = itertools.chain(head, items)
    if head and isinstance(head[0][1], list):
        rows = ((number, item if isinstance(item, list) else [item]) for number, item in items)
        take_grid(table, ((number, list(map(as_text, cells))) for number, cells in rows))
    else:
        table.take_records(_records(items, table))
