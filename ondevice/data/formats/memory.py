"""Rows that a Python program holds: lists, dicts of columns and data frames."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ondevice.data.cells import Row
from ondevice.data.discretion import quoted
from ondevice.data.examples import Example
from ondevice.data.formats.choosing import take_records
from ondevice.data.formats.parquet import class_names
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import DATA_SUFFIXES
from ondevice.data.spans import annotated
from ondevice.errors import OndeviceError

_BATCH = 4096
_SUFFIXES = "|".join(map(re.escape, (".txt", *DATA_SUFFIXES)))
_FILE_NAME = re.compile(rf"\S({_SUFFIXES})(\.gz)?\Z", re.IGNORECASE)
_ENOUGH_TO_TELL = 100


def _is_frame(data: object) -> bool:
    return any(hasattr(data, name) for name in ("itertuples", "iter_rows", "column_names"))


def _is_source(item: Any) -> bool:
    is_rows = isinstance(item, list) and item and isinstance(item[0], tuple | list | Mapping)
    return bool(is_rows) or isinstance(item, str | os.PathLike | zip) or _is_frame(item)


class Sources(list[Any]):
    """What `sources_of` has sorted out already."""


def _are_sources(head: list[Any], labelled: bool) -> bool:
    """A string in a list is a path where rows need labels, and otherwise a text."""
    strings = [item for item in head if isinstance(item, str)]
    are_files = all(map(_FILE_NAME.search, strings))
    first = strings[0] if labelled and not are_files else ""
    if " " in first and not any(map(os.path.exists, (first, first.partition("#")[0]))):
        raise OndeviceError(
            f"{quoted(first)} is neither a file nor a text with its label. "
            "Give pairs, as zip(texts, labels) does."
        )
    if strings and not labelled and (are_files or sum(map(_is_source, head)) > len(strings)):
        raise OndeviceError(
            f"Cannot tell whether {quoted(strings[0][-60:])} is a file or a text. In a list, give "
            'each file as a pathlib.Path; or give the texts as {"text": [...]}.'
        )
    return (labelled or not strings) and _is_source(head[0])


def sources_of(data: Any, labelled: bool = True) -> Sources:
    """Tells a list of sources from a list of rows."""
    if isinstance(data, Sources):
        return data
    if isinstance(data, str | os.PathLike | Mapping) or _is_frame(data):
        return Sources([data])
    if not isinstance(data, Iterable) or isinstance(data, bytes) or hasattr(data, "read"):
        raise OndeviceError(
            f"Cannot read examples from a {type(data).__name__}. "
            "Give a path, a list of (text, label) pairs or a data frame."
        )
    rest = iter(data)
    head = list(itertools.islice(rest, 1 if labelled else _ENOUGH_TO_TELL))
    if not head:
        raise OndeviceError("There are no examples. Give at least one data file.")
    if _are_sources(head, labelled):
        return Sources([*head, *rest])
    return Sources([itertools.chain(head, rest) if rest is data else data])


def column_rows(columns: Mapping[Any, Any], name: str) -> Iterator[Row]:
    lists = [c.values() if isinstance(c, Mapping) else c for c in columns.values()]
    if any(isinstance(c, str) or not hasattr(c, "__len__") for c in lists) or (
        len(set(map(len, lists))) > 1
    ):
        raise OndeviceError(
            f"{name} does not hold columns of one length. "
            'Give {"text": [...], "label": [...]}, or a list of rows.'
        )
    keys = list(map(str, columns))
    return (dict(zip(keys, cells, strict=True)) for cells in zip(*lists, strict=True))


def _pandas_rows(frame: Any, name: str) -> Iterator[Row]:
    keys = list(map(str, frame.columns))
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise OndeviceError(f"{name} has several columns named {twice[0]!r}. Rename or drop one.")
    for start in range(0, len(frame), _BATCH):
        part = frame.iloc[start : start + _BATCH]
        for cells in part.astype(object).where(part.notna(), None).to_numpy().tolist():
            yield dict(zip(keys, cells, strict=True))


def spacy_row(item: Any) -> Row | None:
    match item:
        case (str(text), {"entities": [*_]} | {"cats": {}} as fields):
            return {"text": text, **fields}
    return None


def _row(item: Any, number: int, table: Table) -> Row:
    if isinstance(item, Example) and isinstance(item.label, str):
        is_read = type(item) is not Example  # Its brackets are text, as its markup is gone.
        text = annotated(item.text, item.spans) if is_read else item.text
        return {"text": text, "label": item.labels}
    item = spacy_row(item) or item
    if hasattr(item, "_asdict"):
        item = item._asdict()
    if isinstance(item, Mapping):
        return {str(key): value for key, value in item.items()}
    cells = [item] if isinstance(item, str) or not isinstance(item, Iterable) else list(item)
    if table.wanted.text and all(map(str.isdigit, table.wanted.text)):
        return {f"column {i}": cell for i, cell in enumerate(cells, 1)}
    if len(cells) == 2 or (len(cells) == 1 and not table.wanted.labelled):
        return dict(zip(("text", "label"), cells, strict=False))
    raise OndeviceError(
        f"{table.at(number)} has {len(cells)} parts. Give (text, label) pairs, as "
        "zip(texts, labels) does, or choose the parts by number with text_column and label_column."
    )


def take_memory(table: Table, data: Any) -> None:
    table.format, table.unit = "Python", "row"
    rows: Iterable[Row]
    if hasattr(data, "itertuples"):
        rows = _pandas_rows(data, table.name)
    elif hasattr(data, "iter_rows"):  # Polars
        rows = data.iter_rows(named=True)
    elif hasattr(data, "to_batches"):  # Arrow
        table.class_names = class_names(data.schema)
        rows = (row for batch in data.to_batches(_BATCH) for row in batch.to_pylist())
    elif hasattr(data, "features") and hasattr(data, "column_names"):  # Hugging Face
        table.class_names, rows = class_names(data.features.arrow_schema), data
    elif isinstance(data, Mapping):
        rows = column_rows(data, table.name)
    else:
        rows = (_row(item, number, table) for number, item in enumerate(data, 1))
    take_records(table, enumerate(rows, 1))
