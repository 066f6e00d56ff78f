"""Opens any source as a `Table`. The content tells the format, and the name breaks a tie."""

import contextlib
import dataclasses
import io
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ondevice.data.columns import NoSuchColumnError, Wanted, names_in
from ondevice.data.formats.delimited import delimited_rows
from ondevice.data.formats.fasttext import is_fasttext, take_fasttext
from ondevice.data.formats.folders import take_folder
from ondevice.data.formats.grid import take_grid
from ondevice.data.formats.json_records import take_json
from ondevice.data.formats.memory import take_memory
from ondevice.data.formats.parquet import ARROW_REMEDY, take_parquet
from ondevice.data.formats.rasa import take_rasa
from ondevice.data.formats.table import Table, peek
from ondevice.data.formats.text_file import (
    YAML_SUFFIXES,
    numbered_lines,
    pieces_of,
    suffix_of,
    whole,
)
from ondevice.data.formats.workbook import take_workbook
from ondevice.data.options import is_pipe, open_source, source_name, source_path
from ondevice.errors import OndeviceError
from ondevice.files import scratch_errors
from ondevice.text.decoding import reading_errors

_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file. Save it as plain xlsx or CSV",
    b"\xfd7zXZ": "packed with xz. Unpack it, or use gzip",
    b"BZh91AY": "packed with bzip2. Unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard. Unpack it, or use gzip",
    b"ARROW1": ARROW_REMEDY,
    b"\xff\xff\xff\xff": ARROW_REMEDY,
    b"%PDF-": "a PDF document. Give a table of texts",
    b"version https://git-lfs": "only a pointer of Git LFS. Fetch the file with `git lfs pull`",
}
_JSON_START = re.compile(r'[ \t]*+(\[?\s*+\{\s*+("|$)|\[\s*+($|\[\s*+"))')


def _take_text(table: Table, pieces: Iterator[str], suffix: str) -> None:
    if suffix in YAML_SUFFIXES:
        return take_rasa(table, whole(pieces, table.name))
    start, pieces = peek(pieces)
    if suffix in (".json", ".jsonl", ".ndjson") or (start and _JSON_START.match(start[0])):
        return take_json(table, pieces, lines=suffix in (".jsonl", ".ndjson"))
    head, lines = peek(numbered_lines(pieces, table))
    is_table = suffix in (".csv", ".tsv")
    if is_fasttext(head, is_table):
        return take_fasttext(table, head, lines)
    if not (table.wanted.labelled or is_table or table.wanted.text):
        cells = re.split("[,;\t]", head[0][1], maxsplit=100) if head else []
        if names_in(cells, table.wanted) < 2 and cells != ["text"]:
            table.format, table.text = "lines", ["text"]
            table.rows = ((number, {"text": line}) for number, line in lines)
            return None
    return take_grid(table, delimited_rows(table, lines, "," if suffix == ".csv" else "\t"))


def _take_file(table: Table, file: io.BufferedReader, suffix: str) -> None:
    start = file.peek(32)
    for mark, what in _UNREAD.items():
        if start.startswith(mark):
            raise OndeviceError(f"{table.name} is {what}.")
    if start.startswith(b"PK\x03\x04"):
        take_workbook(table, file)
    elif start.startswith(b"PAR1\x15") or suffix == ".parquet":
        take_parquet(table, file)
    else:
        _take_text(table, pieces_of(file, table, table.name), suffix)


@contextlib.contextmanager
def _opened(source: Any, table: Table) -> Iterator[Table]:
    if not isinstance(source, str | os.PathLike):
        take_memory(table, source)
        yield table
        return
    with reading_errors(table.name), contextlib.ExitStack() as stack:
        path, table.part = source_path(source)
        if path.is_dir():
            take_folder(table, path)
        else:
            _take_file(table, stack.enter_context(open_source(path)), suffix_of(path))
        if table.part is not None:
            raise OndeviceError(f"{path} has no sheets or lists to choose from. Leave out the #.")
        yield table


def _twice(source: Any, stack: contextlib.ExitStack) -> tuple[Any, ...]:
    """The source, in a form that can be opened a second time, as a generator or a pipe cannot."""
    if isinstance(source, Iterator):
        return itertools.tee(source)
    if isinstance(source, str | os.PathLike) and is_pipe(path := source_path(source)[0]):
        with reading_errors(str(path)), open_source(path) as pipe, scratch_errors():
            source = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.name)
            with source.open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
    return source, source


def _open_either(source: Any, asked: Table, other: Table, stack: contextlib.ExitStack) -> Table:
    """It decides before any row is given out, so a fault further down is never passed over."""
    first, second = _twice(source, stack)
    try:
        stack.enter_context(_opened(first, asked))
        _, asked.rows = peek(asked.rows)
        return asked
    except OndeviceError as error:
        # A number fits any table with enough cells, and even plain lines that have commas in them.
        by_number = all(map(str.isdigit, [*asked.wanted.text, *asked.wanted.label]))
        if not (by_number or isinstance(error, NoSuchColumnError)):
            raise
        try:
            return stack.enter_context(_opened(second, other))
        except OndeviceError:
            raise error from None


@contextlib.contextmanager
def open_table(source: Any, wanted: Wanted) -> Iterator[Table]:
    table = Table(source_name(source), wanted)
    with contextlib.ExitStack() as stack:
        if wanted.otherwise is None or wanted.otherwise == (wanted.text, wanted.label):
            yield stack.enter_context(_opened(source, table))
        else:
            text, label = wanted.otherwise
            other = Table(table.name, dataclasses.replace(wanted, text=text, label=label))
            yield _open_either(source, table, other, stack)
