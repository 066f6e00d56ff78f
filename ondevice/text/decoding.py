"""From the bytes of a user's file to its text."""

import contextlib
import gzip
import io
import logging
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.operating_system import held_error

_log = logging.getLogger(__name__)

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")

_SAMPLE_BYTES = 1 << 20
_REMEDY = "Save it as UTF-8 ('CSV UTF-8' in Excel), or name its encoding with --encoding."
UNDECODED = re.compile("[\udc80-\udcff]")
# A code page's bytes can be valid UTF-8 by chance, but hardly as Latin-1 inside a word, as a
# quotation mark or an emoji, or five times over.
_NO_CHANCE = re.compile(
    r"(?a)\w[\xa0-\xff]|[\xa0-\xff]\w|[\u2010-\u2026\U0001f000-\U0001ffff]"
    r"|^(?:[\0-\x7f]*+[^\0-\x7f]){5}"
)


class NotTextError(OndeviceError):
    """The bytes are no text in any encoding."""


def detect_encoding(sample: bytes, name: str, among: Iterable[str] | None = None) -> str:
    import chardet  # A twentieth of a second that `predict TEXT` need not spend.

    found = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        compat_names=False,
        encoding_era=chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME,
        include_encodings=among,
        exclude_encodings=("utf-7", "hz"),  # Plain ASCII can pass for these.
        no_match_encoding="utf-8",
    )["encoding"]
    if found is None and b"\0" in sample:
        raise NotTextError(f"{name} is not a text file. {_REMEDY}")
    return "utf-8" if found in ("ascii", None) else str(found)  # More than ASCII may follow.


def require_encoding(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise OndeviceError(
            f"There is no encoding called {encoding!r}. Give one such as utf-8, utf-16 or cp1252."
        ) from None
    return encoding


def _is_meant(as_utf8: str, code_page: str) -> bool:
    """Whether a line is UTF-8 on purpose. Chance gives letters that the file's language lacks."""
    own = as_utf8.encode(code_page, "replace")
    # A code page that takes several bytes for a character has so many that they prove nothing.
    fits = len(own) == len(as_utf8) and own.decode(code_page) == as_utf8
    return fits or bool(_NO_CHANCE.search(as_utf8))


def decoded_lines(
    file: io.BufferedReader,
    name: str,
    encoding: str | None,
    warn: Callable[[str], object],
    size: int = -1,
) -> Iterator[str]:
    """The lines of a file that may be gzipped, in parts of at most `size` characters."""
    raw: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
    buffer = io.BufferedReader(raw, _SAMPLE_BYTES)
    chosen = require_encoding(encoding or detect_encoding(buffer.peek(), name))
    if is_guess := not (encoding or chosen.startswith("utf")):
        warn(f"read as {chosen}, not being UTF-8 (if letters come out wrong, give --encoding)")
    text = io.TextIOWrapper(buffer, chosen, "surrogateescape")
    first: dict[bool, int] = {}  # the first line that is UTF-8, and the first that is not
    for number, line in enumerate(iter(lambda: text.readline(size), ""), 1):
        if not line.isascii() and UNDECODED.search(line):
            raise OndeviceError(f"{name}, line {number} is not in {chosen}. {_REMEDY}")
        if is_guess and not line.isascii():
            as_utf8 = line.encode(chosen, "replace").decode(errors="surrogateescape")
            if (fails := bool(UNDECODED.search(as_utf8))) or _is_meant(as_utf8, chosen):
                first.setdefault(not fails, number)
            if len(first) > 1:
                raise OndeviceError(
                    f"{name} mixes encodings: line {first[True]} is UTF-8, and line "
                    f"{first[False]} is not. Export it again as UTF-8, or if it has just one, "
                    "name that with --encoding."
                )
        yield line.lstrip("\ufeff")  # Files that were joined have a mark where each began.


@contextlib.contextmanager
def reading_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise OndeviceError(f"The data file {name} does not exist. Check the path.") from None
    except UnicodeError as error:
        raise OndeviceError(f"{name} is damaged ({error}). {_REMEDY}") from None
    except RecursionError:
        raise OndeviceError(f"{name} is nested too deeply. Give a flat list of rows.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        message = f"Cannot read {name}: {cause}. Give a whole, readable file."
        raise held_error(error) or OndeviceError(message) from None


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The whole text of a file, which may be gzipped."""
    with reading_errors(name := str(path)), Path(path).open("rb") as file:
        return "".join(
            decoded_lines(file, name, encoding, lambda note: _log.warning("%s: %s.", name, note))
        )
