"""What a report or a log shows of a user's folders and texts."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path

from ondevice.data.options import Data, source_name

_may_quote = ContextVar("may_quote", default=True)
_NAME = re.compile(r"[^\W\d][\w.\[\]-]{0,30}|-?\d{0,3}|column \d+")


def file_name(data: Data) -> str:
    """Without the folders, which say more about a user's machine than a report should."""
    if isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike):
        return source_name([file_name(each) for each in data])
    return Path(data).name if isinstance(data, str | os.PathLike) else source_name(data)


def short_name(path: object, among: Iterable[object]) -> str | None:
    """With only as many folders as tell it from the other paths; `None` if it is no path."""
    if not isinstance(path, str | os.PathLike):
        return None
    parts = Path(path).parts
    others = {Path(each).parts for each in among if isinstance(each, str | os.PathLike)} - {parts}
    kept = 1
    while kept < len(parts) and any(other[-kept:] == parts[-kept:] for other in others):
        kept += 1
    return Path(*parts[-kept:]).as_posix()


@contextlib.contextmanager
def quoting(is_allowed: bool) -> Iterator[None]:
    """Unless it is allowed, the readers' errors and warnings quote no text during the block."""
    before = _may_quote.set(is_allowed)
    try:
        yield
    finally:
        _may_quote.reset(before)


def quoted(text: str) -> str:
    """Whatever a message shows of a file's content goes through this, or through `named`."""
    return repr(text[:60]) if _may_quote.get() else "[not quoted here]"


def named(name: str) -> str:
    """A column's or a class's name. In a table that is misread, it may be a text."""
    return repr(name) if _NAME.fullmatch(name) else quoted(name)
