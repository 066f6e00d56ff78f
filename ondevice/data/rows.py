"""From the rows of one table to their texts and labels."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from ondevice.data.cells import Row, as_text, getter, is_phrase, leaves
from ondevice.data.formats.table import Table
from ondevice.data.limits import MOST_CHARACTERS, MOST_ROWS, too_long, too_many_rows
from ondevice.errors import OndeviceError
from ondevice.text.nfc import nfc

_log = logging.getLogger(__name__)

CellReader = Callable[[Row, int], str | None]
_Numbered = TypeVar("_Numbered", bound=tuple[int, str, Any])
_BATCH_ROWS, _BATCH_CHARACTERS = 4096, 4_000_000


def _are_several_texts(values: list[Any]) -> bool:
    """As where a chatbot's file lists each intent's examples. A list of tokens is one text."""
    return len(values) > 1 and any(is_phrase(as_text(value)) for value in values)


def text_reader(table: Table, columns: list[str]) -> Callable[[Row, int], str]:
    """Gives the text in a row's `columns`, joined by spaces and in Unicode NFC."""
    getters = [getter(column) for column in columns]

    def read(row: Row, number: int) -> str:
        value = getters[0](row)
        if type(value) is str and len(getters) == 1:
            text = value.strip()
        else:
            cells = [list(leaves(get(row))) for get in getters]
            if any(map(_are_several_texts, cells)):
                table.count("joined a list of several texts into one text in {rows}", number)
            values = [value for cell in cells for value in cell]
            if inner := next((value for value in values if isinstance(value, dict)), None):
                raise OndeviceError(
                    f"{table.at(number)}: the text is an object. Give --text-column the path to "
                    f"one of its fields, as in {columns[0]}.{next(iter(inner))}."
                )
            text = " ".join(filter(None, (as_text(value).strip() for value in values)))
        if len(text) > MOST_CHARACTERS:
            raise too_long(table.at(number))
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return text if text.isascii() else nfc(text)

    return read


def numbered_pairs(table: Table, read_label: CellReader) -> Iterator[tuple[int, str, str]]:
    """Each row's number, text and label. The table counts the rows that lack either."""
    read_text, read = text_reader(table, table.text), 0
    for number, row in table.rows:
        text = read_text(row, number)
        label = read_label(row, number) if text else None
        if label is None:
            table.skip(number)
            continue
        read += 1
        if read > MOST_ROWS:
            raise too_many_rows(table.name)
        yield number, text, label
    if not read:
        columns = " and ".join(map(repr, [*table.text, *table.label]))
        raise OndeviceError(f"{table.name} has no row with both {columns}. Add examples.")


def batches(rows: Iterable[_Numbered]) -> Iterator[list[_Numbered]]:
    """Of rows that have their text second. A batch of long texts has fewer."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += len(row[1])
        if len(batch) == _BATCH_ROWS or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def log_warnings(table: Table) -> None:
    for warning in table.warnings():
        _log.warning("%s", warning)
