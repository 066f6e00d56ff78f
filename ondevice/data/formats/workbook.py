"""Excel's xlsx, with each cell as Excel shows it."""

import contextlib
import decimal
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from ondevice.data.cells import Shown, as_text
from ondevice.data.columns import names_in
from ondevice.data.formats.grid import MOST_TITLE_ROWS, Cells, take_grid
from ondevice.data.formats.table import Table
from ondevice.data.limits import MOST_SHEET_ROWS, MOST_UNPACKED_BYTES, require_modest
from ondevice.errors import OndeviceError, missing_extra

_DIGITS = re.compile(r"(0{1,30})(?:\.(0{1,30}))?(%?)")
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")  # how xlsx holds a control character


def _shown_number(value: float, number_format: str) -> str:
    spelt = f"{value:.15g}" if isinstance(value, float) else str(value)  # Excel keeps 15 digits.
    if not (digits := _DIGITS.fullmatch(number_format)):
        return spelt
    decimals, percent = len(digits[2] or ""), digits[3]
    width = len(digits[1]) + (decimals + 1 if decimals else 0) + len(percent)
    # A spreadsheet rounds those decimal digits, and a half away from zero: 2.675 shows as 2.68.
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        size = format(decimal.Decimal(spelt).copy_abs(), f"0{width}.{decimals}{percent or 'f'}")
    return "-" * (value < 0 and bool(size.strip("0.%"))) + size


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":  # such as #N/A
        return ""
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if type(value) in (int, float):
        return Shown.of(_shown_number(value, cell.number_format or ""), value)
    return Shown.of(str(value).upper() if isinstance(value, bool) else as_text(value), value)


@contextlib.contextmanager
def _quietly(table: Table) -> Iterator[None]:
    """openpyxl warns of drop-down lists and the like, and has no error of its own."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except OndeviceError:
        raise
    except Exception as error:
        raise OndeviceError(
            f"Cannot read {table.name} as an xlsx workbook ({error}). "
            "Save it again as xlsx or CSV; unpack an archive first."
        ) from None


def _cells(sheet: Any, table: Table) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some programs write a wrong size, and rows would be lost.
    rows = enumerate((list(map(_shown, row)) for row in sheet.iter_rows()), 1)
    while True:
        with _quietly(table):
            if (row := next(rows, None)) is None:
                return
            if row[0] > MOST_SHEET_ROWS:
                raise ValueError("it has more rows than a sheet can")
        yield row


def _sheet(book: Any, table: Table) -> Any:
    if table.part is not None:
        part, table.part = table.part, None
        for sheet in book.worksheets:
            if sheet.title.casefold() == part.casefold():
                return sheet
        raise OndeviceError(f"{table.name}: there is no such sheet. Use one of {book.sheetnames}.")
    named = {}
    for sheet in book.worksheets:
        filled = (cells for _, cells in _cells(sheet, table) if any(cells))
        top = [cells for _, cells in zip(range(MOST_TITLE_ROWS), filled, strict=False)]
        if top and sheet.sheet_state == "visible":
            named[sheet] = max(names_in(cells, table.wanted) for cells in top)
    if not named:
        raise table.empty()
    best = max(named, key=named.__getitem__)
    if others := [repr(sheet.title) for sheet in named if sheet is not best]:
        table.notes.append(
            f"read the sheet {best.title!r}, and not {', '.join(others)}. "
            "To read another, give FILE.xlsx#SHEET"
        )
    return best


def take_workbook(table: Table, file: io.BufferedReader) -> None:
    table.format, table.unit = "xlsx", "row"
    try:
        import openpyxl
    except ImportError:
        raise missing_extra(f"Reading {table.name}", "openpyxl", "data") from None
    with _quietly(table):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
        require_modest(table.name, file.seek(0, io.SEEK_END), unpacked)
        if unpacked > MOST_UNPACKED_BYTES:
            raise ValueError(f"it unpacks to more than {MOST_UNPACKED_BYTES:,} bytes")
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    take_grid(table, _cells(_sheet(book, table), table))
