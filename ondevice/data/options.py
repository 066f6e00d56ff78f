"""The options that users give: how to read their data, and sizes and shares."""

import contextlib
import io
import os
import re
import stat
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ondevice.errors import OndeviceError
from ondevice.files import PathLike, require_replaceable

# A path, rows in memory, a data frame, a dict of columns, or a list of paths and frames.
Data = PathLike | Iterable[Any]
# A name, a number from 1 or a JSON path, or several.
Columns = str | int | Sequence[str | int] | None
# A dict, a file, "old=new", or a list of files and pairs.
LabelMap = Mapping[Any, Any] | PathLike | Sequence[PathLike] | None

_STANDARD_INPUT = 0
_BYTES = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2}


@dataclass(frozen=True)
class Reading:
    text_column: Columns = None
    label_column: Columns = None
    label_map: LabelMap = None
    multi_label: bool = False
    encoding: str | None = None  # None: find each file's own
    borrowed: bool = False  # The columns are another table's: if this one lacks them, find its own.
    slots: bool = False  # Markup and annotations become the examples' spans.

    def __post_init__(self) -> None:
        # A repeatable flag that was not given arrives as an empty tuple.
        for name in ("text_column", "label_column", "label_map"):
            if isinstance(value := getattr(self, name), tuple) and not value:
                object.__setattr__(self, name, None)


def column_names(columns: Columns) -> tuple[str, ...]:
    several = [columns] if isinstance(columns, str | int) else columns
    return () if several is None else tuple(map(str, several))


def source_name(data: Data) -> str:
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    if isinstance(data, list | tuple) and data and isinstance(data[0], os.PathLike | str):
        return ", ".join(source_name(each)[-80:] for each in data[:3]) + ", ..." * (len(data) > 3)
    return f"the {type(data).__name__ if hasattr(data, '__len__') else 'rows'}"


def source_path(source: PathLike) -> tuple[Path, str | None]:
    """The file, and the sheet or list that `book.xlsx#March` asks for."""
    path = Path(source)
    file, mark, part = path.name.partition("#")
    if mark and file and not path.exists() and path.with_name(file).is_file():
        return path.with_name(file), part
    return path, None


def _is_standard_input(path: Path) -> bool:
    return str(path) == "-" and not path.exists()


def _status(path: Path) -> os.stat_result:
    return os.fstat(_STANDARD_INPUT) if _is_standard_input(path) else path.stat()


def is_regular(path: Path) -> bool:
    """Whether it is a file, or standard input that comes from one, and so can be read twice."""
    try:
        return stat.S_ISREG(_status(path).st_mode)
    except OSError:
        return False


def open_source(path: Path) -> io.BufferedReader:
    """Opens a file at its start. `-` is standard input."""
    if not _is_standard_input(path):
        return path.open("rb")
    if is_regular(path):
        os.lseek(_STANDARD_INPUT, 0, os.SEEK_SET)
    return os.fdopen(_STANDARD_INPUT, "rb", closefd=False)


def _identity(path: Path) -> object:
    """The system's own, as one file may have several names: by links, or in another case."""
    with contextlib.suppress(OSError):
        found = _status(path)
        if found.st_ino:  # Some network drives on Windows number no file.
            return found.st_dev, found.st_ino
    return os.path.normcase(os.path.realpath(path))


def require_distinct(outputs: Sequence[PathLike | None], inputs: Sequence[object]) -> None:
    """Refuses, before the work is done, an output that is a folder or another file in use."""
    flat = [one for each in inputs for one in (each if isinstance(each, list | tuple) else [each])]
    taken = {_identity(source_path(p)[0]) for p in flat if isinstance(p, str | os.PathLike)}
    for output in map(Path, filter(None, outputs)):
        if output.is_dir():
            raise OndeviceError(f"{output} is a folder. Name a file to write.")
        # A terminal may be both read and written, and /dev/null takes any number of outputs.
        within = output.resolve().parents[1:]  # In a class's folder, it would be one of the texts.
        if not taken.isdisjoint(map(_identity, [output, *within])) and not output.is_char_device():
            raise OndeviceError(f"{output} is in use as an input or output. Name another file.")
        require_replaceable(output)
        taken.add(_identity(output))


def parse_size(size: int | str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([km]i?|)b?", str(size).strip().lower())
    if not match:
        raise OndeviceError(f"Cannot read the size {size!r}. Write it as 100kB, 1.5MB or 65536.")
    return round(float(match[1]) * _BYTES[match[2]])


def parse_share(name: str, share: float | str) -> float:
    text = str(share).strip()
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise OndeviceError(f"{name} is {share!r}. Give a share, as in 0.9 or 90%.")
    return value


def show_size(size: int | None) -> str:
    return "unknown" if size is None else f"{size / 1000:,.0f} kB"
