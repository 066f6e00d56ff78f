"""From the bytes of a user's file to its text."""

import codecs
import contextlib
import gzip
import io
import logging
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.operating_system import held_error

_log = logging.getLogger(__name__)

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")

_SAMPLE_BYTES = 1 << 20
_REMEDY = "Save it as UTF-8 ('CSV UTF-8' in Excel), or name its encoding with --encoding."


class NotTextError(OndeviceError):
    """The bytes are no text in any encoding."""


def detect_encoding(sample: bytes, name: str, among: Iterable[str] | None = None) -> str:
    import chardet  # A twentieth of a second that `predict TEXT` need not spend.

    found = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        compat_names=False,
        include_encodings=among,
        exclude_encodings=("utf-7", "hz"),  # Plain ASCII can pass for these.
        no_match_encoding="utf-8",
    )["encoding"]
    if found is None and b"\0" in sample:
        raise NotTextError(f"{name} is not a text file. {_REMEDY}")
    # What follows an ASCII sample need not be ASCII, and a log with colour codes gets no name.
    return "utf-8" if found in ("ascii", None) else str(found)


def require_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise OndeviceError(
            f"There is no encoding called {encoding!r}. Give one such as utf-8, utf-16 or cp1252."
        ) from None
    return encoding


def decoded(file: io.BufferedReader, name: str, encoding: str | None = None) -> io.TextIOWrapper:
    """The text of a file that may be gzipped, with every kind of line break as a line feed."""
    raw: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    buffer = io.BufferedReader(raw, _SAMPLE_BYTES)
    chosen = require_encoding(encoding) if encoding else detect_encoding(buffer.peek(), name)
    return io.TextIOWrapper(buffer, chosen)


def encoding_warning(detected: str) -> str | None:
    """Any encoding but Unicode's own is a guess, which its user must hear of."""
    if codecs.lookup(detected).name.startswith("utf"):
        return None
    return (
        f"read as {detected}, not being UTF-8 throughout. If letters come out wrong, give "
        "--encoding, or if the file mixes encodings, export it again as UTF-8."
    )


@contextlib.contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise OndeviceError(f"The data file {name} does not exist. Check the path.") from None
    except UnicodeDecodeError as error:
        around = bytes(error.object[max(0, error.start - 30) : error.end + 10])
        raise OndeviceError(
            f"{name} is damaged, or not all in one encoding: see {around!r}. {_REMEDY}"
        ) from None
    except UnicodeError as error:
        raise OndeviceError(f"Cannot read {name}: {error}. {_REMEDY}") from None
    except RecursionError:
        raise OndeviceError(f"{name} is nested too deeply. Give a flat list of rows.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        message = f"Cannot read {name}: {cause}. Give a whole, readable file."
        raise held_error(error) or OndeviceError(message) from None


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The whole text of a file, which may be gzipped."""
    name = str(path)
    with reading_errors(name), Path(path).open("rb") as file, decoded(file, name, encoding) as text:
        if not encoding and (warning := encoding_warning(text.encoding)):
            _log.warning("%s: %s", name, warning)
        return text.read().removeprefix("\ufeff")
