"""Writes rows as a table, in the format that the file's name asks for."""

import contextlib
import csv
import gzip
import importlib.util
import io
import itertools
import json
import math
import pickle
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from ondevice.data.cells import Row, as_text, plain
from ondevice.data.formats.delimited import FORMULA
from ondevice.data.formats.text_file import suffix_of
from ondevice.data.labels import SEPARATORS
from ondevice.data.limits import MOST_COLUMNS, MOST_SHEET_ROWS
from ondevice.errors import OndeviceError, missing_extra

TABLE_FORMATS = ("csv", "tsv", "jsonl", "json", "xlsx", "parquet")

_PACKAGES = {"xlsx": "openpyxl", "parquet": "pyarrow"}
_NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]+)?([eE][-+]?[0-9]+)?")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f]")
_OTHER_SEPARATOR = {",": ";", ";": ",", "\t": ""}
_LONGEST_SHEET_CELL = 32_767
_BATCH = 10_000


def table_format(path: Path) -> str:
    """Refuses, before any work is done, a name whose format cannot be written."""
    format = suffix_of(path)[1:]
    if format not in TABLE_FORMATS or (format in _PACKAGES and path.suffix.lower() == ".gz"):
        names = ", ".join(f".{each}" for each in TABLE_FORMATS)
        raise OndeviceError(f"Cannot tell the format of {path}. End its name in one of {names}.")
    if format in _PACKAGES and not importlib.util.find_spec(_PACKAGES[format]):
        raise missing_extra(f"Writing {path}", _PACKAGES[format], "data")
    return format


def _flat(value: Any) -> str:
    """A tuple is a row's labels or scores, and is joined so that reading splits it again."""
    if isinstance(value, tuple):
        names = list(map(as_text, value))
        if not any(SEPARATORS.search(name) or name[:1] in "[{(" for name in names):
            return ",".join(names)
    return as_text(value)


def _is_formula(text: str) -> bool:
    return bool(FORMULA.match(text)) and not _NUMBER.fullmatch(text)


def _encodable(text: str) -> str:
    return text if text.isascii() else text.encode(errors="replace").decode()


def _json_value(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else plain(value)


class TableWriter:
    """Rows wait on disk until `write`, as a later row may bring a column that the first lacks."""

    def __init__(self, spool: IO[bytes], columns: Iterable[str] = ()) -> None:
        self._spool, self._columns = spool, dict.fromkeys(columns)
        self.count = 0

    def add_columns(self, columns: Iterable[str]) -> None:
        self._columns.update(dict.fromkeys(columns))
        if len(self._columns) > MOST_COLUMNS:
            raise OndeviceError(f"The rows have over {MOST_COLUMNS:,} fields. Give fewer.")

    def add(self, row: Row) -> None:
        if not row.keys() <= self._columns.keys():
            self.add_columns(row)
        pickle.dump(row, self._spool)
        self.count += 1

    def _rows(self) -> Iterator[Row]:
        self._spool.seek(0)
        return (pickle.load(self._spool) for _ in range(self.count))

    def _grid(self) -> Iterator[list[Any]]:
        yield list(self._columns)
        yield from ([row.get(column) for column in self._columns] for row in self._rows())

    def write(self, path: Path, delimiter: str = ",") -> None:
        format = table_format(path)
        if format in _PACKAGES:
            return self._write_xlsx(path) if format == "xlsx" else self._write_parquet(path)
        with contextlib.ExitStack() as stack:
            raw: Any = stack.enter_context(path.open("wb"))
            if path.suffix.lower() == ".gz":
                raw = stack.enter_context(gzip.GzipFile("", "wb", 6, raw, mtime=0))
            file = stack.enter_context(io.TextIOWrapper(raw, "utf-8", "replace", newline=""))
            if format == "csv":
                # Without the mark, Excel reads anything but ASCII wrongly.
                is_ascii = all(_flat(cell).isascii() for cells in self._grid() for cell in cells)
                file.write("" if is_ascii else "\ufeff")
                self._write_delimited(file, ";" if delimiter == ";" else ",")
            elif format == "tsv":
                self._write_delimited(file, "\t")
            else:
                file.writelines(self._json(format))
        return None

    def _write_delimited(self, file: IO[str], delimiter: str) -> None:
        minimal, quoting = (
            csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=style)
            for style in (csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
        )
        # A spreadsheet may also cut at the other separator, and find a formula behind it.
        risky = re.compile(f"[\t\r\n{_OTHER_SEPARATOR[delimiter]}]")

        def needs_quotes(cells: list[Any]) -> bool:
            return any(_is_formula(text) or risky.search(text) for text in map(_flat, cells))

        # In TSV, only a quoted header says for certain that quotes are no part of a text.
        quote_header = delimiter == "\t" and any(map(needs_quotes, self._grid()))
        for i, cells in enumerate(self._grid()):
            writer = quoting if (quote_header and not i) or needs_quotes(cells) else minimal
            writer.writerow("'" * _is_formula(text) + text for text in map(_flat, cells))

    def _json(self, format: str) -> Iterator[str]:
        yield "[\n" * (format == "json")
        for left, row in zip(range(self.count - 1, -1, -1), self._rows(), strict=True):
            fields = {key: _json_value(value) for key, value in row.items()}
            yield json.dumps(fields, ensure_ascii=False, default=as_text)
            yield ",\n" if left and format == "json" else "\n"
        yield "]\n" * (format == "json")

    def _write_xlsx(self, path: Path) -> None:
        import openpyxl
        from openpyxl.cell import WriteOnlyCell

        longest = max(len(_flat(cell)) for cells in self._grid() for cell in cells)
        if self.count >= MOST_SHEET_ROWS or longest > _LONGEST_SHEET_CELL:
            raise OndeviceError(
                f"A sheet holds {MOST_SHEET_ROWS:,} rows and {_LONGEST_SHEET_CELL:,} characters a "
                f"cell, and {path.name} needs {self.count + 1:,} and {longest:,}. Write CSV."
            )
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()

        def cell(value: Any) -> Any:
            own = _json_value(value)
            # Excel keeps 15 digits, and 007 would become 7.
            is_exact = isinstance(own, int | float) and abs(own) < 1e15
            is_date = hasattr(own, "isoformat") and not getattr(own, "tzinfo", None)
            if own is None or is_date or (is_exact and str(own).lower() == str(value).lower()):
                return own
            text = _CONTROL.sub(lambda c: f"_x{ord(c[0]):04X}_", _encodable(_flat(value)))
            typed = WriteOnlyCell(sheet, re.sub("[\ufffe\uffff]", "\ufffd", text))
            typed.data_type = "s"  # not a formula, whatever it starts with
            return typed

        for cells in self._grid():
            sheet.append(list(map(cell, cells)))
        book.save(path)

    def _batches(self) -> Iterator[dict[str, list[Any]]]:
        rows = self._rows()
        while batch := list(itertools.islice(rows, _BATCH)):
            yield {column: [row.get(column) for row in batch] for column in self._columns}

    def _write_parquet(self, path: Path) -> None:
        import pyarrow
        import pyarrow.parquet

        types = dict.fromkeys(self._columns, pyarrow.null())
        mixed = set()  # columns that have no one type, and so become text
        for batch in self._batches():
            for column, values in batch.items():
                try:
                    kinds = (types[column], pyarrow.array(plain(values)).type)
                    schemas = [pyarrow.schema([(column, kind)]) for kind in kinds]
                    types[column] = pyarrow.unify_schemas(
                        schemas, promote_options="permissive"
                    ).types[0]
                except (pyarrow.ArrowException, OverflowError, UnicodeError):
                    mixed.add(column)
        mixed |= {column for column, kind in types.items() if "struct<>" in str(kind)}
        schema = pyarrow.schema(types | dict.fromkeys(mixed, pyarrow.string()))
        with pyarrow.parquet.ParquetWriter(path, schema) as writer:
            for batch in self._batches():
                typed = plain(batch)
                for column in mixed:
                    typed[column] = [_encodable(as_text(value)) for value in batch[column]]
                writer.write_table(pyarrow.table(typed, schema))


@contextlib.contextmanager
def table_writer(folder: Path, columns: Iterable[str] = ()) -> Iterator[TableWriter]:
    with tempfile.TemporaryFile(dir=folder) as spool:
        yield TableWriter(spool, columns)
