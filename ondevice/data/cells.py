"""Finds a value in a row, and turns it into text."""

import datetime
import functools
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

Row = dict[str, Any]

MISSING: Any = object()  # A row that lacks a field, unlike one whose field is empty.
_STEP = re.compile(r"""\[["']([^\]]*)["']\]|\[([^\]]*)\]|([^.\[\]]+)""")
_UNSPACED_PHRASE = 5  # characters


class Shown(str):
    """A number or a date as its file spells it, since the labels 1.0 and 1.00 are not 1."""

    value: Any

    @classmethod
    def of(cls, text: str, value: Any) -> "Shown":
        shown = cls(text)
        shown.value = value
        return shown


def plain(value: Any) -> Any:
    """With each `Shown` put back to the value that it stands for."""
    if isinstance(value, Shown):
        return value.value
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items()}
    return list(map(plain, value)) if isinstance(value, list) else value


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or value is MISSING or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | tuple | dict):
        return json.dumps(plain(value), ensure_ascii=False, default=str)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def leaves(value: Any) -> Iterator[Any]:
    """The values in lists of any depth."""
    if hasattr(value, "tolist"):  # NumPy's, as in a data frame's cell
        value = value.tolist()
    if isinstance(value, list | tuple | set | frozenset):
        for inner in value:
            yield from leaves(inner)
    else:
        yield value


def is_phrase(text: str) -> bool:
    """Whether it is more than one word. Chinese and Japanese put no space between theirs."""
    wide = () if text.isascii() else map(unicodedata.east_asian_width, text[:100])
    return " " in text.strip() or [*wide].count("W") >= _UNSPACED_PHRASE


def _is_withdrawn(item: Any) -> bool:
    """Label Studio keeps the annotations that were skipped, or that a reviewer rejected."""
    match item:
        case {"was_cancelled": True} | {"result": _, "skipped": True}:
            return True
        case {"result": _, "last_action": str(action)}:
            return action == "rejected"
        case {"result": _, "reviews": [*_, {"accepted": False}]}:
            return True
    return False


def _step(value: Any, step: str) -> Any:
    if isinstance(value, Mapping):
        return value.get(step, MISSING)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        return MISSING
    items = [item for item in value if not _is_withdrawn(item)]
    if re.fullmatch("-?[0-9]{1,9}", step):
        return items[int(step)] if -len(items) <= int(step) < len(items) else MISSING
    key, is_filter, wanted = step.partition("=")
    if is_filter:
        found = [item for item in leaves(items) if as_text(_step(item, key)) == wanted]
    else:
        found = [inner for item in items if (inner := _step(item, step)) is not MISSING]
    return found or MISSING


@functools.lru_cache(1024)
def steps_of(path: str) -> list[str]:
    steps = ("".join(groups) for groups in _STEP.findall(path.removeprefix("$.")))
    return [step for step in steps if step not in ("", "*")] or [path]


def look_up(row: Row, column: str) -> Any:
    """By a column's name, or a path such as `a.b[0].c`. A name inside a list takes every item's."""
    return row[column] if column in row else functools.reduce(_step, steps_of(column), row)
