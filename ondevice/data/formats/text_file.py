"""The lines of a text file, within the limits of reading."""

import io
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from ondevice.data.formats.table import Table
from ondevice.data.limits import MOST_CHARACTERS, require_modest, too_long
from ondevice.text.decoding import decoded, encoding_warning

Line = tuple[int, str]  # with its number

_START = 4096

YAML_SUFFIXES = (".yml", ".yaml")
DATA_SUFFIXES = (*YAML_SUFFIXES, ".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".parquet")


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


class TextFile:
    def __init__(self, file: io.BufferedReader, table: Table) -> None:
        found = os.fstat(file.fileno())  # On macOS, a pipe's size is what waits in it.
        self._table, self._size = table, found.st_size if stat.S_ISREG(found.st_mode) else 0
        self._text = decoded(file, table.name, table.wanted.encoding)
        if not table.wanted.encoding and (warning := encoding_warning(self._text.encoding)):
            table.notes.append(warning)
        self._first = self._text.readline(_START)

    def start(self) -> str:
        return self._first.lstrip("\ufeff \t")

    def pieces(self, size: int) -> Iterator[str]:
        """Each line, in parts if it has more than `size` characters."""
        piece, read = self._first, 0
        if not piece.endswith("\n"):
            piece += self._text.readline(max(0, size - len(piece)))
        while piece:
            read += len(piece)
            if read > self._size > 0:  # A pipe has no size to compare with.
                require_modest(self._table.name, self._size, read)
            yield piece.lstrip("\ufeff")  # Files that were joined have a mark where each began.
            piece = self._text.readline(size)

    def lines(self) -> Iterator[Line]:
        for number, line in enumerate(self.pieces(MOST_CHARACTERS + 8), 1):
            if len(line) > MOST_CHARACTERS:
                raise too_long(self._table.at(number))
            yield number, line.removesuffix("\n")

    def whole(self, remedy: str) -> str:
        text = io.StringIO()
        for piece in self.pieces(MOST_CHARACTERS):
            text.write(piece)
            if text.tell() > MOST_CHARACTERS:
                raise too_long(self._table.name, remedy)
        return text.getvalue()
