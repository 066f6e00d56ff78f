"""JSON and JSON Lines. A list is read item by item, so it may be of any length."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from ondevice.data.cells import Row, Shown, as_text
from ondevice.data.columns import is_label_studio_task, names_in
from ondevice.data.formats.decoding import Text
from ondevice.data.formats.grid import take_grid
from ondevice.data.formats.memory import column_rows
from ondevice.data.formats.table import Table
from ondevice.data.limits import MOST_CHARACTERS, too_long
from ondevice.errors import OndeviceError

Item = tuple[int, Any]

_CHUNK = 1 << 16
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_float=lambda text: Shown.of(text, float(text)))


class _Scanner:
    def __init__(self, text: Text, table: Table) -> None:
        self._pieces, self._table = text.pieces(_CHUNK), table
        self._buffer, self._at, self.line = "", 0, 1

    def _read(self, least: int) -> bool:
        parts, size = [self._buffer[self._at :]], 0
        while size < least and (piece := next(self._pieces, None)) is not None:
            parts.append(piece)
            size += len(piece)
        if size:
            self._buffer, self._at = "".join(parts), 0
        return bool(size)

    def _advance(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to

    def next_character(self) -> str:
        while True:
            if space := _SPACE.match(self._buffer, self._at):
                self._advance(space.end())
            if self._at < len(self._buffer) or not self._read(_CHUNK):
                return self._buffer[self._at : self._at + 1]

    def skip(self, character: str) -> bool:
        found = self.next_character() == character
        self._at += found
        return found

    def invalid(self, cause: str, lines_on: int = 0) -> OndeviceError:
        where = self._table.at(self.line + lines_on)
        return OndeviceError(
            f"{where}: this is not valid JSON ({cause}). Mend it, or export again."
        )

    def item(self) -> Item:
        self.next_character()
        line = self.line
        while True:
            held = len(self._buffer) - self._at
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                # Only an error in the last line can be a value that goes on in the next chunk.
                if self._buffer.find("\n", error.pos, -1) < 0:
                    if held > MOST_CHARACTERS:
                        remedy = "Save the rows as JSON Lines, or as one list."
                        raise too_long(self._table.at(line), remedy) from None
                    if self._read(min(max(held, _CHUNK), MOST_CHARACTERS + 1 - held)):
                        continue
                lines_on = self._buffer.count("\n", self._at, error.pos)
                raise self.invalid(error.msg.removesuffix(" at"), lines_on) from None
            except ValueError:
                raise self.invalid("a number has too many digits") from None
            self._advance(end)
            return line, value

    def items(self) -> Iterator[Item]:
        """Values one after another, and the items of those that are lists of rows."""
        while first := self.next_character():
            if first != "[" or not self._opens_rows():
                yield self.item()
                self.skip(",")
                continue
            self.skip("[")
            while not self.skip("]"):
                yield self.item()
                if not self.skip(",") and self.next_character() != "]":
                    raise self.invalid("a comma or the closing bracket is missing")

    def _opens_rows(self) -> bool:
        """In JSON Lines, `["a text", "its label"]` is one row."""
        if self._table.format != "JSON Lines":
            return True
        return bool(re.compile(r"\[\s*[\[{]").match(self._buffer, self._at))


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
        if is_row and (not lists or table.format == "JSON Lines"):
            return [document]
        if is_label_studio_task(document):
            return [document]
        if not lists and values and all(isinstance(value, dict | list) for value in values):
            if is_named == 2 or (is_named and _are_columns(document, table)):
                return list(column_rows(document, table.name))
            if all(isinstance(value, dict) for value in values):
                return values
            return [{"text": t, "label": label} for label in document for t in document[label]]
        if len(lists) > 1:
            named = {
                key: rows
                for key, rows in lists.items()
                if isinstance(rows[0], list) or names_in(list(rows[0]), table.wanted)
            }
            lists = named or lists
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
                f"{table.at(number)}: {as_text(item)[:40]} is not an object. "
                'Write each row as {"text": ..., "label": ...}.'
            )


def take_json(table: Table, text: Text, lines: bool) -> None:
    table.format = "JSON Lines" if lines else "JSON"
    scanner = _Scanner(text, table)
    is_object = scanner.next_character() == "{"
    items = scanner.items()
    head = list(itertools.islice(items, 2))
    if is_object and len(head) == 1:
        table.unit, items = "item", enumerate(_unwrapped(head[0][1], table), 1)
        head = list(itertools.islice(items, 1))
    items = itertools.chain(head, items)
    if head and isinstance(head[0][1], list):
        rows = ((number, item if isinstance(item, list) else [item]) for number, item in items)
        take_grid(table, ((number, list(map(as_text, cells))) for number, cells in rows))
    else:
        table.take_records(_records(items, table))
