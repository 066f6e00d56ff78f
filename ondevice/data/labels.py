"""From a cell to its labels, and the map that renames them."""

import ast
import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ondevice.data.cells import MISSING, Row, as_text, leaves, look_up
from ondevice.data.columns import Wanted, bare
from ondevice.data.discretion import named, quoted
from ondevice.data.examples import join_labels, split_labels
from ondevice.data.formats.delimited import delimited_rows
from ondevice.data.formats.rasa import yaml_nodes
from ondevice.data.formats.table import Table, some
from ondevice.data.formats.text_file import YAML_SUFFIXES, suffix_of, whole_file
from ondevice.data.limits import MOST_CLASSES, MOST_LABEL_CHARACTERS
from ondevice.data.options import LabelMap
from ondevice.errors import OndeviceError
from ondevice.text.decoding import reading_errors
from ondevice.text.nfc import nfc

SEPARATORS = re.compile("[,;|\n\x1f]")

_YES = frozenset(["1", "1.0", "true", "yes", "y", "x"])
_NO = frozenset(["0", "0.0", "false", "no", "n", ""])
_LONGEST_LIST = 100_000
_OLD = frozenset(["old", "from", "label", "old_label", "source", "original", "before"])
_NEW = frozenset(["new", "to", "new_label", "target", "after"])


def clean_name(name: str) -> str:
    return nfc(name.strip().replace("\x1f", " ").encode(errors="replace").decode())


def cell_list(cell: str) -> Any:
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


def _ticked(marks: Mapping[Any, Any], table: Table) -> Iterator[str]:
    for name, value in marks.items():
        if (mark := as_text(value).strip().lower()) in _YES:
            yield str(name)
        elif mark not in _NO:
            raise table.error(
                f"{named(str(name))} is {quoted(mark)}, not 0 or 1. Give --label-column the one "
                "column or JSON path that has the labels' names."
            )


def _names(value: Any, table: Table) -> Iterator[str]:
    class_names = table.class_names.get(table.label[0], [])
    for leaf in leaves(value):
        if class_names and leaf not in range(len(class_names)):
            raise table.error(
                f"the label is {quoted(as_text(value))}, but the file names only the classes 0 "
                f"to {len(class_names) - 1}. Export it again."
            )
        if class_names:
            yield class_names[int(leaf)]
        elif not isinstance(leaf, Mapping):
            is_json = isinstance(leaf, bool) and table.format.startswith("JSON")
            yield str(leaf).lower() if is_json else as_text(leaf)
        elif inner := [key for key in ("choices", "label", "name") if key in leaf]:
            yield from map(as_text, leaves(leaf[inner[0]]))
        else:  # spaCy's {"a": 1, "b": 0}
            yield from _ticked(leaf, table)


def _label(table: Table, value: Any) -> str | None:
    column, is_multi = table.label[0], table.wanted.multi_label
    # Hugging Face gives -1 to a row that nobody labelled.
    if value is MISSING or (column in table.class_names and [*leaves(value)] in ([-1], [None])):
        return None
    value = cell_list(value) if is_multi and isinstance(value, str) else value
    names = set(map(clean_name, _names(value, table))) - {""}
    if len(names) > 1 and not is_multi:
        first = "[0].".join(column.split(".", 2)) if "annotations." in column else column
        raise table.error(
            f"{len(names)} labels for one text ({some(sorted(names))}). Add --multi-label, or "
            f"choose one, as in --label-column '{first}[0]'."
        )
    if len(longest := max(names, key=len, default="")) > MOST_LABEL_CHARACTERS:
        raise table.error(
            f"the label {quoted(longest)} has more than {MOST_LABEL_CHARACTERS} characters. "
            "Check that --label-column is the label's."
        )
    return join_labels(names) if names or is_multi else None


def label_reader(table: Table) -> Callable[[Row], str | None]:
    """Gives a row's `Example.label`, or `None` if nobody labelled it."""
    if len(table.label) > 1 and not table.wanted.multi_label:
        raise OndeviceError("Several label columns need --multi-label. Add it, or name one column.")
    remembered = functools.lru_cache(MOST_CLASSES)(functools.partial(_label, table))

    def read(row: Row) -> str | None:
        value = look_up(row, table.label[0])
        if len(table.label) > 1:
            value = list(_ticked({name: look_up(row, name) for name in table.label}, table))
        elif table.is_review and (value is MISSING or not as_text(value).strip()):
            return None  # It has yet to be filled in, even where a text may have no label.
        return remembered(value) if type(value) is str else _label(table, value)

    return read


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


def _file_pairs(path: Path, encoding: str | None) -> Iterator[tuple[Any, Any]]:
    table = Table(str(path), Wanted(encoding=encoding))
    text = whole_file(path, table)
    pairs: Sequence[Any] = [None]
    with reading_errors(table.name):
        if suffix_of(path) in YAML_SUFFIXES:
            nodes = yaml_nodes(text, table)
            if all(node.id == "mapping" for node in nodes):
                pairs = [(old.value, new.value) for node in nodes for old, new in node.value]
        elif suffix_of(path) == ".json":
            with contextlib.suppress(ValueError):
                found = json.loads(text, parse_float=str, object_pairs_hook=tuple)
                pairs = found if isinstance(found, tuple) else pairs
        else:
            pairs = _table_pairs(table, text)
    for pair in pairs:
        match pair:
            case (str(old), str() | int() | None as new):
                yield old, new
            case _:
                raise OndeviceError(
                    f"{path} is not a label map. Give a table of two columns, old and new, or a "
                    "JSON or YAML mapping from old labels to new ones."
                )
    table.log_warnings()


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
