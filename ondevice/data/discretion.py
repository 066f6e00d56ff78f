"""What a report or a log shows of a user's folders and texts."""

import contextlib
import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ondevice.data.options import Data, source_name
from ondevice.errors import OndeviceError

# They warn of what is odd in a table.
_READERS = ("ondevice.data.formats.table", "ondevice.data.survey")
_QUOTED = re.compile(r"""(?<!\w)(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")""")
_NAME = re.compile(r"[A-Za-z_][\w.\[\]=-]{0,30}|\W?", re.ASCII)  # of a column or a class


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


def _unquoted(message: str) -> str:
    hidden = _QUOTED.sub(lambda m: m[0] if _NAME.fullmatch(m[1] or m[2] or "") else "'…'", message)
    return hidden + " Texts are not quoted here: `train --dry-run` shows them." * (
        hidden != message
    )


@contextlib.contextmanager
def quoting(is_allowed: bool) -> Iterator[None]:
    """Unless it is allowed, the readers' errors and warnings lose the texts that they quote."""

    def unquote(record: logging.LogRecord) -> bool:
        record.msg, record.args = _unquoted(record.getMessage()), None
        return True

    loggers = [] if is_allowed else list(map(logging.getLogger, _READERS))
    for logger in loggers:
        logger.addFilter(unquote)
    try:
        yield
    except OndeviceError as error:
        if is_allowed:
            raise
        error.args = (_unquoted(str(error)),)
        raise error from None
    finally:
        for logger in loggers:
            logger.removeFilter(unquote)
