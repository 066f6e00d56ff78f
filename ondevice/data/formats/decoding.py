"""From a file's bytes to its text: gzip, byte-order marks, UTF-16 and Windows-1252."""

import codecs
import contextlib
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import Any

from ondevice.data.formats.table import Table
from ondevice.data.limits import MOST_CHARACTERS, require_modest, too_long
from ondevice.errors import OndeviceError

_HEAD = 4096
_MARKS = {  # UTF-32's first: it starts with UTF-16's.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNDECODED = re.compile("[\udc80-\udcff]")
# Python leaves five bytes undefined, which Windows maps to the control characters.
_WINDOWS = {0xDC00 + b: bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(128, 256)}
_HIGH_RUN = re.compile(b"[\x80-\xff]{4,}")
_ENOUGH_TO_JUDGE = 12


class NotTextError(OndeviceError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not a text file. Save it as CSV, xlsx, JSON or Parquet.")


@contextlib.contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise OndeviceError(f"The data file {name} does not exist. Check the path.") from None
    except UnicodeError:
        raise OndeviceError(f"{name} is damaged UTF-16. Save it as 'CSV UTF-8'.") from None
    except RecursionError:
        raise OndeviceError(f"{name} is nested too deeply. Give a flat list of rows.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise OndeviceError(f"Cannot read {name}: {cause}. Give a whole, readable file.") from None


class _Inflated(io.RawIOBase):
    def __init__(self, file: io.BufferedReader, name: str) -> None:
        self._file, self._name, self._packed, self._unpacked = file, name, 0, 0
        self._gzip = gzip.GzipFile(fileobj=_Counted(self))  # type: ignore[call-overload]

    def readable(self) -> bool:
        return True

    def read_packed(self, size: int) -> bytes:
        data = self._file.read(size)
        self._packed += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        count: int = self._gzip.readinto(buffer)
        self._unpacked += count
        require_modest(self._name, self._packed, self._unpacked)
        return count


class _Counted:
    """A pipe cannot tell its position, so the packed bytes are counted as they pass."""

    def __init__(self, inflated: _Inflated) -> None:
        self.read = inflated.read_packed


def unpacked(file: io.BufferedReader, name: str) -> io.BufferedReader:
    is_gzip = file.peek(2).startswith(b"\x1f\x8b")
    return io.BufferedReader(_Inflated(file, name), 1 << 16) if is_gzip else file


def _encoding(head: bytes, name: str) -> str:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if even + odd <= max(2, len(head) // 100):
        return "utf-8"
    # Without a mark, UTF-16 shows in the zero byte beside each comma, space and line break.
    if min(even, odd) * 10 <= max(even, odd):
        return "utf-16-be" if even > odd else "utf-16-le"
    raise NotTextError(name)


class Text:
    """A file's text, with every kind of line break as a line feed."""

    def __init__(self, file: io.BufferedReader, table: Table) -> None:
        encoding = _encoding(file.peek(_HEAD)[:_HEAD], table.name)
        errors = "surrogateescape" if encoding == "utf-8" else "strict"
        self._file = io.TextIOWrapper(file, encoding, errors)
        self._table = table
        self._high = self._in_words = 0
        self._first = self._file.readline(_HEAD)
        while self._first == "\ufeff":
            self._first = self._file.readline(_HEAD)

    def start(self) -> str:
        return self._first.lstrip("\ufeff \t")

    def pieces(self, size: int) -> Iterator[str]:
        """Each line, in parts if it has more than `size` characters."""
        piece, number = self._first, 1
        if not piece.endswith("\n"):
            piece += self._file.readline(max(0, size - len(piece)))
        while piece:
            if not piece.isascii():
                # Files that were joined have a mark where each one began.
                piece = self._decoded(piece.lstrip("\ufeff"), number)
            yield piece
            number += piece.endswith("\n")
            piece = self._file.readline(size)

    def lines(self) -> Iterator[tuple[int, str]]:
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

    def _decoded(self, line: str, number: int) -> str:
        """Line by line, as an export is often appended to by another program."""
        if not _UNDECODED.search(line):
            return line
        undecoded = len(line) - len(_UNDECODED.sub("", line))
        plain = len(line.encode("ascii", "ignore"))
        raw, decoded = line.encode(errors="surrogateescape"), len(line) - plain - undecoded
        # A Western accent stands between ASCII letters. Whole words of high bytes are Cyrillic,
        # Greek or Japanese, and would come out as nonsense.
        if decoded <= undecoded:
            self._high += len(raw) - plain
            self._in_words += sum(len(run) for run in _HIGH_RUN.findall(raw) if len(set(run)) > 2)
            line = raw.decode("ascii", "surrogateescape")  # What was valid UTF-8 was so by chance.
        if self._in_words > max(_ENOUGH_TO_JUDGE, self._high / 3):
            raise OndeviceError(
                f"{self._table.at(number)}: the text is not UTF-8, UTF-16 or Windows-1252. "
                "Save it as 'CSV UTF-8'."
            )
        self._table.count("read {rows} as Windows-1252, not being UTF-8", number)
        return line.translate(_WINDOWS)
