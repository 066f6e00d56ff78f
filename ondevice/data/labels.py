"""From a cell to its labels, and the map that renames them."""

import ast
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ondevice.data.cells import MISSING, Row, as_text, getter, leaves
from ondevice.data.columns import Wanted, bare
from ondevice.data.examples import join_labels, split_labels
from ondevice.data.formats.delimited import delimited_rows
from ondevice.data.formats.rasa import yaml_nodes
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import YAML_SUFFIXES, suffix_of, whole_file
from ondevice.data.limits import MOST_CLASSES, MOST_LABEL_CHARACTERS
from ondevice.data.options import LabelMap
from ondevice.data.rows import log_warnings
from ondevice.errors import OndeviceError
from ondevice.text.decoding import reading_errors
from ondevice.text.nfc import nfc

SEPARATORS = re.compile("[,;|\n\x1f]")

_YES = frozenset(["1", "1.0", "true", "yes", "y", "x"])
_NO = frozenset(["0", "0.0", "false", "no", "n", ""])
_MOST_REMEMBERED = 50_000
_LONGEST_LIST = 100_000
_OLD = frozenset(["old", "from", "label", "old_label", "source", "original", "before"])
_NEW = frozenset(["new", "to", "new_label", "target", "after"])


def clean_name(name: str) -> str:
    return nfc(name.strip().replace("\x1f", " ").encode(errors="replace").decode())


def too_many_classes(where: str) -> OndeviceError:
    return OndeviceError(
        f"{where}: more than {MOST_CLASSES:,} different labels. "
        "Check that --label-column names the labels, and not an identifier or the text."
    )


def _listed(cell: str) -> Any:
    """A list in a cell: JSON, a Python list as pandas writes it, or names between separators."""
    cell = cell.strip()
    if cell[:1] + cell[-1:] in ("[]", "{}", "()") and len(cell) < _LONGEST_LIST:
        try:
            return json.loads(cell, parse_float=str)
        except (ValueError, RecursionError):
            pass
        # NumPy prints no commas, and Python would join such strings into one.
        if quoted := re.findall(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""", cell):
            try:
                return [ast.literal_eval(name) for name in quoted]
            except (ValueError, SyntaxError):
                pass
        cell = cell[1:-1] if cell[0] == "[" else cell
    return SEPARATORS.split(cell, MOST_CLASSES)


class LabelReader:
    """Gives a row's `Example.label`, or `None` if nobody labelled it."""

    def __init__(self, table: Table) -> None:
        self._table, self._multi = table, table.wanted.multi_label
        self._getters = [getter(column) for column in table.label]
        self._class_names = table.class_names.get(table.label[0], [])
        self._remembered: dict[str, str | None] = {}
        self._names: set[str] = set()
        if len(table.label) > 1 and not self._multi:
            raise OndeviceError(
                "Several label columns need --multi-label. Add it, or name one column."
            )

    def __call__(self, row: Row, number: int) -> str | None:
        if len(self._getters) > 1:
            return self._label(self._ticked(row, number), number)
        value = self._getters[0](row)
        if self._class_names:
            value = self._named(value, number)
        if type(value) is not str:
            return None if value is MISSING else self._label(self._in(value, number), number)
        if value in self._remembered:
            return self._remembered[value]
        label = self._label(self._in(value, number), number)
        if len(self._remembered) < _MOST_REMEMBERED and len(value) < MOST_LABEL_CHARACTERS:
            self._remembered[value] = label
        return label

    def _named(self, value: Any, number: int) -> Any:
        """Hugging Face numbers its classes, and gives -1 to a row that nobody labelled."""
        numbers, count = list(leaves(value)), len(self._class_names)
        if numbers in ([-1], [None]):
            return MISSING
        if not all(isinstance(n, int) and 0 <= n < count for n in numbers):
            raise OndeviceError(
                f"{self._table.at(number)}: the label is {as_text(value)[:40]}, but the file names "
                f"only the classes 0 to {count - 1}. Export it again."
            )
        return [self._class_names[n] for n in numbers]

    def _ticked(self, row: Row, number: int) -> Iterator[str]:
        for column, get in zip(self._table.label, self._getters, strict=True):
            if self._is_ticked(column, get(row), number):
                yield column

    def _is_ticked(self, name: str, value: Any, number: int) -> bool:
        mark = as_text(value).strip().lower()
        if mark not in _YES and mark not in _NO:
            raise OndeviceError(
                f"{self._table.at(number)}: {name!r} is {mark[:40]!r}, not 0 or 1. Give "
                "--label-column the one column or JSON path that has the labels' names."
            )
        return mark in _YES

    def _in(self, value: Any, number: int) -> Iterator[str]:
        for leaf in leaves(_listed(value) if self._multi and isinstance(value, str) else value):
            if not isinstance(leaf, Mapping):
                is_json = isinstance(leaf, bool) and self._table.format.startswith("JSON")
                yield str(leaf).lower() if is_json else as_text(leaf)
            elif inner := [key for key in ("choices", "label", "name") if key in leaf]:
                yield from map(as_text, leaves(leaf[inner[0]]))
            else:  # spaCy's {"a": 1, "b": 0}
                yield from (str(k) for k, mark in leaf.items() if self._is_ticked(k, mark, number))

    def _label(self, found: Iterator[str], number: int) -> str | None:
        names = set(map(clean_name, found)) - {""}
        if len(names) > 1 and not self._multi:
            raise OndeviceError(
                f"{self._table.at(number)}: {len(names)} labels for one text "
                f"({', '.join(repr(name[:40]) for name in sorted(names)[:5])}). Add --multi-label, "
                f"or choose one, as in --label-column '{self._first_only()}'."
            )
        for name in names - self._names:
            if len(name) > MOST_LABEL_CHARACTERS:
                raise OndeviceError(
                    f"{self._table.at(number)}: the label {name[:40]!r}... has more than "
                    f"{MOST_LABEL_CHARACTERS} characters. Check that --label-column is the label's."
                )
            self._names.add(name)
            if len(self._names) > MOST_CLASSES:
                raise too_many_classes(self._table.at(number))
        return join_labels(names) if names or self._multi else None

    def _first_only(self) -> str:
        column = self._table.label[0]
        return (
            "[0].".join(column.split(".", 2)) + "[0]"
            if "annotations." in column
            else f"{column}[0]"
        )


def _table_pairs(table: Table, text: str) -> list[list[str]]:
    """Below a header that names the old and the new column, those cells. Otherwise all of them."""
    found = delimited_rows(table, enumerate(text.split("\n"), 1), "=")
    rows = [cells for _, cells in found if any(map(str.strip, cells))]
    for number, header in enumerate(rows, 1):
        places = [[i for i, cell in enumerate(header) if bare(cell) in n] for n in (_OLD, _NEW)]
        if all(places):
            body = (cells for cells in rows[number:] if cells != header)
            return [[cells[i] for i, *_ in places if i < len(cells)] for cells in body]
    return [cells if any(cells[2:]) else cells[:2] for cells in rows]


def _file_pairs(path: Path, encoding: str | None) -> Any:
    table = Table(str(path), Wanted(encoding=encoding))
    text = whole_file(path, table)
    pairs: Any
    with reading_errors(table.name):
        try:
            if suffix_of(path) in YAML_SUFFIXES:
                entries = (pair for node in yaml_nodes(text, table) for pair in node.value)
                pairs = [[node.value for node in pair] for pair in entries]
            elif suffix_of(path) == ".json":
                pairs = json.loads(text, parse_float=str, object_pairs_hook=tuple)
            else:
                pairs = _table_pairs(table, text)
            is_map = all(isinstance(p, list | tuple) and len([*leaves(p)]) == 2 for p in pairs)
        except (json.JSONDecodeError, TypeError, AttributeError):
            is_map = False
    if not is_map:
        raise OndeviceError(
            f"{path} is not a label map. Give a table of two columns, old and new, or a JSON or "
            "YAML mapping from old labels to new ones."
        )
    log_warnings(table)
    return pairs


def read_label_map(label_map: LabelMap, encoding: str | None = None) -> dict[str, str]:
    """Old names to new ones. An empty new name drops the label."""
    pairs: list[tuple[Any, Any]] = []
    if isinstance(label_map, Mapping):
        pairs += label_map.items()
    else:
        for entry in [label_map] if isinstance(label_map, str | os.PathLike) else label_map or ():
            if not isinstance(entry, str) or os.path.exists(entry):  # noqa: PTH110
                pairs += _file_pairs(Path(entry), encoding)
            elif entry.count("=") == 1:
                pairs.append(entry.partition("=")[::2])
            else:
                raise OndeviceError(
                    f"The label map {entry!r} is neither a file that exists nor one pair OLD=NEW. "
                    "Check the path, or repeat --label-map for each pair."
                )
    renames: dict[str, str] = {}
    for old, new in ((clean_name(as_text(a)), clean_name(as_text(b))) for a, b in pairs):
        if renames.setdefault(old, new) != new:
            raise OndeviceError(
                f"The label map turns {old!r} into both {renames[old]!r} and {new!r}. Keep one."
            )
    return renames


def renamed(label: str, renames: Mapping[str, str]) -> str:
    return join_labels(filter(None, (renames.get(name, name) for name in split_labels(label))))
