"""Finds the header in rows of cells, as CSV and spreadsheets have them, and names each cell."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ondevice.data.columns import bare, names_in
from ondevice.data.formats.choosing import choose_columns
from ondevice.data.formats.table import Rows, Table, counted_rows, peek
from ondevice.errors import OndeviceError

Cells = tuple[int, list[str]]

MOST_TITLE_ROWS = 30
_MOST_FOOTER_ROWS = 5
_MADE_UP_NAME = re.compile(r"(v|x|c|col|column|field|var)_?[0-9]+|unnamed_[0-9]+|")
_NUMBER = re.compile(r"\s*[-+]?[0-9][0-9.,]*\s*")


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _column(rows: Sequence[list[str]], i: int) -> list[str]:
    return [cells[i].strip() for cells in rows if i < len(cells) and cells[i].strip()]


def _recurs(cells: list[str], below: Sequence[list[str]]) -> bool:
    """A label comes again further down, and a column's name does not."""
    others = [row for row in below if row != cells]
    return any(cell.strip() in _column(others, i) for i, cell in enumerate(cells[:100]))


def _stands_out(cells: list[str], below: Sequence[list[str]]) -> bool:
    """Whether these are a few words each, one of them above numbers or values that all repeat."""
    if any(len(cell.split()) > 4 or _NUMBER.fullmatch(cell) for cell in cells):
        return False
    for values in filter(None, (_column(below, i) for i in range(min(len(cells), 100)))):
        # With the row's own cell: among a handful, a label that stands only once is no surprise.
        alone = 1 + sum(count == 1 for count in Counter(values).values())
        if all(map(_NUMBER.fullmatch, values)) or 10 * alone <= len(values):
            return True
    return False


def _find_header(table: Table, sample: Sequence[Cells]) -> tuple[int, bool]:
    """The first row after any title, and whether it is a header."""
    rows = [cells for _, cells in sample]
    usual = Counter(map(_filled, rows)).most_common(1)[0][0]
    top = rows[:MOST_TITLE_ROWS]
    first = next((i for i, cells in enumerate(top) if _filled(cells) >= min(usual, 2)), 0)
    named = [names_in(cells, table.wanted) for cells in top]
    for i, cells in enumerate(top):
        if named[i] == 2 and (i <= first or not _recurs(cells, rows[:i] + rows[i + 1 :])):
            return i, True
    if named[0] and _filled(top[0]) == 1 and not table.wanted.labelled:
        return 0, True
    # A title may have two cells, as in "Exported:, 1 May", above a wider table.
    first = next((i for i, cells in enumerate(top) if len(cells) >= usual and i >= first), first)
    cells, below = rows[first], rows[first + 1 :]
    names = [bare(cell) for cell in cells if cell.strip()]
    if all(map(_MADE_UP_NAME.fullmatch, names)) or names == [
        str(i) for i in range(max(2, len(names)))
    ]:
        return first, True
    if _recurs(cells, below) and not (named[first] and "text" in names):
        return first, False
    if not named[first] and _stands_out(cells, below):
        table.notes.append(f"took {table.unit} {sample[first][0]} as the header")
        return first, True
    return first, bool(named[first])


def _columns(header: Sequence[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for number, name in enumerate(map(str.strip, header), 1):
        key = name or f"column {number}"
        while key in columns:
            key += f" ({number})"
        columns[key] = name
    return columns


def take_grid(table: Table, cells: Iterable[Cells]) -> None:
    sample, rows = peek(row for row in cells if any(map(str.strip, row[1])))
    if not sample:
        raise table.empty()
    for number, row in sample:
        table.require_narrow(len(row), number)
    if table.wanted.as_cells:
        table.rows = ((number, {"cells": row}) for number, row in rows)
        return
    first, has_header = _find_header(table, sample)
    number, header = sample[first]
    if first:
        table.notes.append(
            f"skipped {counted_rows(first)} above the table, which starts on {table.unit} {number}"
        )
    below = [row for _, row in sample[first + has_header :]]
    if has_header:
        width = max(i for i, cell in enumerate(header, 1) if cell.strip())
        names = header[:width]
    else:
        ends = (max(i for i, cell in enumerate(row, 1) if cell.strip()) for row in below)
        widths = Counter(ends)
        # Commas in an unquoted text make some rows wider, and a lost label makes a few narrower.
        common = [width for width, count in widths.items() if 5 * count >= len(below)]
        fitting = [width for width in common if width > table.wanted.labelled]
        names = [""] * min(fitting or [widths.most_common(1)[0][0]])
        table.notes.append(f"found no header, so {table.unit} {number} is an example")
    table.number, table.columns = number, _columns(names)
    table.sample = [dict(zip(table.columns, row, strict=False)) for row in below]
    body = itertools.islice(rows, first + has_header, None)
    table.rows = _records(table, body, header if has_header else [], list(table.columns))
    choose_columns(table)


def _records(table: Table, body: Iterator[Cells], header: list[str], keys: list[str]) -> Rows:
    width, names = len(keys), header[: len(keys)]
    needed = max(
        (keys.index(key) + 1 for key in [*table.text, *table.label] if key in keys), default=1
    )
    # In `a,b,hello` it may as well be the labels that spilled, unless the header left room.
    can_spill = keys[-1] in table.text and (len(header) > width or not table.wanted.multi_label)
    is_sheet = table.format == "xlsx"
    short: list[Cells] = []
    for number, cells in body:
        if len(cells) < needed and not is_sheet and len(short) < _MOST_FOOTER_ROWS:
            short.append((number, cells))
            continue
        if short:
            raise _misshapen(table, *short[0], width)
        if len(cells) != width:
            table.require_narrow(len(cells), number)
            while len(cells) > width and not cells[-1].strip():
                cells.pop()
            if len(cells) > width and can_spill:
                table.count("joined text that spilled into further cells in {rows}", number)
                cells[width - 1 :] = [table.delimiter.join(cells[width - 1 :])]
            elif len(cells) > width and is_sheet:
                table.count("ignored cells that have no header in {rows}", number)
            elif len(cells) > width:
                raise _misshapen(table, number, cells, width)
            cells = cells[:width] + [""] * (width - len(cells))
        if cells != names or width == 1:  # The header comes again where files were joined
            yield number, dict(zip(keys, cells, strict=True))
    for number, cells in short:  # a footer, or the last rows not labelled yet
        yield number, dict(zip(keys, cells, strict=False))


def _misshapen(table: Table, number: int, cells: list[str], width: int) -> OndeviceError:
    return table.error(
        f"{len(cells)} cell{'s' * (len(cells) != 1)}, but the table has {width} columns. Put "
        "quotes around a cell that has a separator or a line break in it, and double those inside.",
        number,
    )
