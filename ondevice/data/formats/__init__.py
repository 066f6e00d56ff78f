"""Opens any source as a `Table`. The content tells the format, and the name breaks a tie."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from typing import Any

from ondevice.data.columns import Wanted, bare, names_in
from ondevice.data.formats.conll import is_conll, take_conll
from ondevice.data.formats.delimited import delimited_rows
from ondevice.data.formats.fasttext import is_fasttext, take_fasttext
from ondevice.data.formats.folders import take_folder
from ondevice.data.formats.grid import take_grid
from ondevice.data.formats.json_records import take_json
from ondevice.data.formats.memory import take_memory
from ondevice.data.formats.parquet import ARROW_REMEDY, take_parquet
from ondevice.data.formats.rasa import SECTION, markdown_rows, rasa_rows, take_rasa
from ondevice.data.formats.table import Table, peek
from ondevice.data.formats.text_file import (
    YAML_SUFFIXES,
    numbered_lines,
    pieces_of,
    suffix_of,
    whole,
)
from ondevice.data.formats.workbook import take_workbook
from ondevice.data.options import open_source, source_name, source_path
from ondevice.errors import OndeviceError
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


def _are_plain_lines(wanted: Wanted, head: list[tuple[int, str]]) -> bool:
    """Whether a file that needs no labels has a text on each line, rather than columns."""
    cells = re.split("[,;\t]", head[0][1], maxsplit=100) if head else []
    if names_in(cells, Wanted()) == 2 or cells == ["text"]:
        return False
    if not wanted.text or not wanted.otherwise:
        return not wanted.text
    if wanted.text[0].isdigit():
        return not all("\t" in line for _, line in head if line)
    return bare(wanted.text[0]) not in map(bare, cells)


def _take_text(table: Table, pieces: Iterator[str], suffix: str) -> None:
    if suffix in YAML_SUFFIXES:
        return take_rasa(table, rasa_rows(whole(pieces, table.name), table))
    start, pieces = peek(pieces)
    if suffix in (".json", ".jsonl", ".ndjson") or (start and _JSON_START.match(start[0])):
        return take_json(table, pieces, lines=suffix in (".jsonl", ".ndjson"))
    head, lines = peek(numbered_lines(pieces, table))
    if suffix.startswith((".conll", ".iob", ".bio")) or is_conll("".join(start)):
        return take_conll(table, lines)
    if suffix == ".md" and any(SECTION.match(line) for _, line in head):
        return take_rasa(table, markdown_rows(lines, table))
    is_table = suffix in (".csv", ".tsv")
    if is_fasttext(head, is_table):
        return take_fasttext(table, head, lines)
    if table.wanted.labelled or is_table or not _are_plain_lines(table.wanted, head):
        return take_grid(table, delimited_rows(table, lines, "," if suffix == ".csv" else "\t"))
    table.format, table.rows = "lines", ((number, {"text": line}) for number, line in lines)
    return None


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
def open_table(source: Any, wanted: Wanted) -> Iterator[Table]:
    table = Table(source_name(source), wanted)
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
