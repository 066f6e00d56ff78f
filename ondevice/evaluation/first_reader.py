"""CSV and TSV as the first release read them, since its baselines hash the texts that it saw.

It kept CRLF, apostrophes and byte-order marks in a cell, and treated quotes in TSV otherwise.
A change to what it reads would void those baselines.
"""

import csv
import gzip
import itertools
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from ondevice.data.examples import Example
from ondevice.data.limits import MOST_CHARACTERS
from ondevice.text.nfc import nfc

_ESCAPED_CELL = re.compile(r'"(?:[^"]*"")+[^"]*"')


def _unescaped(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _ESCAPED_CELL.fullmatch(cell) else cell


def _rows(file: TextIO) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))
    first = next((line for line in file if line.strip()), "")
    delimiter = max(",\t;", key=first.count)
    unquoted = delimiter == "\t" and '"' not in first
    for row in csv.reader(
        itertools.chain([first], file),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
        strict=True,
        skipinitialspace=True,
    ):
        if any(cell.strip() for cell in row):
            yield list(map(_unescaped, row)) if unquoted else row


def _examples(rows: Iterator[list[str]], columns: tuple[str, str]) -> Iterator[Example]:
    header = next(rows, [])
    text_at, label_at = map([cell.strip().lower() for cell in header].index, columns)
    while not header[-1].strip():
        header.pop()
    for row in rows:
        if row[: len(header)] == header:
            continue
        if any(cell.strip() for cell in row[len(header) :]) or len(row) <= max(text_at, label_at):
            raise ValueError("The row does not fit the header.")
        text, label = row[text_at].strip(), row[label_at].strip()
        if text and label:
            yield Example(nfc(text), nfc(label))


def first_examples(path: Path, columns: tuple[str, str]) -> list[Example]:
    """None at all, if that release would have refused the file."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            return list(_examples(_rows(file), columns))
    except (OSError, EOFError, ValueError, csv.Error, zlib.error):
        return []
