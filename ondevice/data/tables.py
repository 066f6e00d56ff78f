"""Reads labelled examples from CSV and from unquoted TSV, either of them maybe gzipped."""

import csv
import gzip
import itertools
import logging
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from ondevice.data.examples import Example as Example
from ondevice.errors import OndeviceError
from ondevice.nfc import nfc

_log = logging.getLogger(__name__)
_LONGEST_CELL = 1 << 26
# How a spreadsheet saves a cell with a quote in it, even in TSV that is otherwise unquoted.
_ESCAPED_CELL = re.compile(r'"(?:[^"]*"")+[^"]*"')


def read_examples(
    path: str | os.PathLike[str], columns: tuple[str, str] = ("text", "label")
) -> Iterator[Example]:
    """Streams two columns of a table, in Unicode NFC."""
    path = Path(path)
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            yield from _examples(file, path, columns)
    except FileNotFoundError:
        raise OndeviceError(f"The data file {path} does not exist. Check the path.") from None
    except UnicodeDecodeError:
        raise OndeviceError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise OndeviceError(f"Cannot read {path}: {error}. Give a whole CSV or TSV file.") from None


def _unescape(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _ESCAPED_CELL.fullmatch(cell) else cell


def _rows(file: TextIO, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    lines, ahead = itertools.tee(file)
    header = next((line for line in ahead if line.strip()), "")
    del ahead  # or it would keep every line in memory
    delimiter = max(",\t;", key=header.count)
    unquoted = delimiter == "\t" and '"' not in header
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
        strict=True,
        skipinitialspace=True,
    )
    line = 1
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield line, list(map(_unescape, row)) if unquoted else row
            line = reader.line_num + 1
    except csv.Error as error:
        raise OndeviceError(
            f"{path}, line {line}: {error}. Close the quote, or double a quote that is text."
        ) from None


def _column(name: str, header: list[str], where: str) -> int:
    found = [i for i, cell in enumerate(header) if cell.strip().lower() == name]
    if len(found) != 1:
        shown = ", ".join(repr(cell[:40]) for cell in header[:12])
        raise OndeviceError(
            f"{where}: the header has {len(found) or 'no'} columns named '{name}' (it has {shown})."
            f" The first row must name exactly one column '{name}'."
        )
    return found[0]


def _examples(file: TextIO, path: Path, columns: tuple[str, str]) -> Iterator[Example]:
    rows = _rows(file, path)
    line, header = next(rows, (0, []))
    if not header:
        raise OndeviceError(
            f"{path} is empty. Give a table with the columns {columns[0]} and {columns[1]}."
        )
    text_at, label_at = (_column(name, header, f"{path}, line {line}") for name in columns)
    while not header[-1].strip():  # Text that spills into an unnamed column is a broken row.
        header.pop()
    read, skipped = 0, []
    for line, row in rows:
        if row[: len(header)] == header:  # where files were joined
            continue
        if any(cell.strip() for cell in row[len(header) :]) or len(row) <= max(text_at, label_at):
            raise OndeviceError(
                f"{path}, line {line}: {len(row)} cells, but the header has {len(header)}. In CSV, "
                "put quotes around text with commas or line breaks; in TSV, remove tabs and breaks."
            )
        text, label = row[text_at].strip(), row[label_at].strip()
        if text and label:
            read += 1
            yield Example(nfc(text), nfc(label))
        else:
            skipped.append(line)
    if not read:
        raise OndeviceError(
            f"{path} has no row with both {columns[0]} and {columns[1]}. Add examples."
        )
    if skipped:
        message = "%s: skipped %d rows with an empty %s or %s, the first on line %d."
        _log.warning(message, path, len(skipped), *columns, skipped[0])
