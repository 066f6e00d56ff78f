"""The lines of a text file, within the limits of reading."""

import io
import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from ondevice.data.formats.table import Table
from ondevice.data.limits import MOST_CHARACTERS, require_modest, too_long
from ondevice.text.decoding import decoded_lines, reading_errors

Line = tuple[int, str]  # with its number

YAML_SUFFIXES = (".yml", ".yaml")
DATA_SUFFIXES = (*YAML_SUFFIXES, ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def pieces_of(file: io.BufferedReader, table: Table, name: str) -> Iterator[str]:
    """Each line, in parts if it is over the limit, as JSON's one line may be."""
    found, read = os.fstat(file.fileno()), 0
    encoding = table.wanted.encoding
    for piece in decoded_lines(file, name, encoding, table.notes.append, MOST_CHARACTERS + 1):
        read += len(piece)
        if read > found.st_size and stat.S_ISREG(found.st_mode):  # A pipe has no size.
            require_modest(name, found.st_size, read)
        yield piece


def numbered_lines(pieces: Iterable[str], table: Table) -> Iterator[Line]:
    for number, line in enumerate(pieces, 1):
        if len(line) >= MOST_CHARACTERS:
            raise too_long(table.at(number))
        yield number, line.removesuffix("\n")


def up_to_limit(pieces: Iterator[str]) -> str:
    """The next pieces, until they have more characters than a row may."""
    text = io.StringIO()
    while text.tell() <= MOST_CHARACTERS and (piece := next(pieces, None)) is not None:
        text.write(piece)
    return text.getvalue()


def whole(pieces: Iterator[str], name: str) -> str:
    if len(text := up_to_limit(pieces)) > MOST_CHARACTERS:
        raise too_long(name, "Split it into several files.")
    return text


def whole_file(path: Path, table: Table) -> str:
    """A file that is a part of `table`, such as one in its folder."""
    with reading_errors(name := str(path)), path.open("rb") as file:
        return whole(pieces_of(file, table, name), name)
