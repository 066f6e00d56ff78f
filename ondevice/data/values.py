"""The values that a slot may take, each with its synonyms."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ondevice.data.cells import as_text, leaves
from ondevice.data.columns import Wanted, bare
from ondevice.data.discretion import named, quoted
from ondevice.data.examples import phrase_key
from ondevice.data.formats import open_table
from ondevice.data.formats.grid import MOST_TITLE_ROWS
from ondevice.data.formats.rasa import yaml_nodes
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import YAML_SUFFIXES, suffix_of, whole_file
from ondevice.data.labels import cell_list, clean_name
from ondevice.data.limits import MOST_PHRASES
from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.text.decoding import reading_errors

# For each slot's name, each value's synonyms. A value is not among its own.
SlotValues = dict[str, dict[str, tuple[str, ...]]]
# A file, or what its JSON would hold.
Values = PathLike | Mapping[str, Any] | None

_Entry = tuple[str, str, Any, Any]  # a place, a slot, a value and its synonyms
_SLOT = re.compile(r"(slot|entity)(_name|_type)?|slots|entities")
_VALUE = re.compile(r"((slot|entity|canonical|reference)_)?values?")
_SYNONYMS = re.compile(r"(synonyms?|alias|aliases)(_.*|\d+)?")
_BARS, _COMMA = re.compile("[;|；\n]"), re.compile(r"(?<!\d),|,(?!\d{3}\b)|[，、]")
_LAYOUT = (
    "Give a table with the columns slot, value and synonyms, or JSON or YAML such as "
    '{"room": {"kitchen": ["the galley"]}}.'
)


class ValueLists:
    """Gathers values. Phrases that differ by case or blanks are one, in the first spelling."""

    def __init__(self) -> None:
        self._slots: dict[str, dict[str, tuple[str, str]]] = {}  # each phrase, and its value

    def add(self, slot: str, value: str, synonyms: Iterable[str] = (), place: str = "") -> None:
        phrases, where = self._slots.setdefault(clean_name(slot), {}), f"{place}: " * bool(place)
        if not (value := clean_name(value)):
            return
        spelt = phrases.get(phrase_key(value), (value,))[0]
        for phrase in filter(None, [spelt, *map(clean_name, synonyms)]):
            if (meant := phrases.setdefault(phrase_key(phrase), (phrase, spelt))[1]) != spelt:
                raise OndeviceError(
                    f"{where}{quoted(phrase)} means both {quoted(meant)} and {quoted(spelt)} in "
                    f"the slot {named(slot)}. Keep it for one of them."
                )

    def update(self, values: SlotValues) -> None:
        for slot, listed in values.items():
            for value, synonyms in listed.items():
                self.add(slot, value, synonyms)

    def values(self) -> SlotValues:
        found: dict[str, dict[str, list[str]]] = {}
        for slot, phrases in self._slots.items():
            for phrase, value in phrases.values():
                found.setdefault(slot, {}).setdefault(value, []).append(phrase)
        return {slot: {v: tuple(each[1:]) for v, each in found[slot].items()} for slot in found}


def merged(*lists: SlotValues) -> SlotValues:
    gathered = ValueLists()
    for values in lists:
        gathered.update(values)
    return gathered.values()


def _phrases(cell: Any) -> list[Any]:
    """A comma separates only where nothing else does, and not in "1,000"."""
    if not isinstance(cell, str) or cell.lstrip().startswith("["):
        return list(leaves(cell_list(cell) if isinstance(cell, str) else cell))
    return (_BARS if _BARS.search(cell) else _COMMA).split(cell)


def _columns(names: Iterable[str]) -> tuple[list[int], ...]:
    found = list(enumerate(map(bare, names)))
    return tuple([i for i, n in found if kind.fullmatch(n)] for kind in (_SLOT, _VALUE, _SYNONYMS))


def _table_entries(table: Table) -> Iterator[_Entry]:
    rows = [(number, row["cells"]) for number, row in table.rows]
    titled = (i for i, (_, cells) in enumerate(rows[:MOST_TITLE_ROWS]) if all(_columns(cells)[:2]))
    first = next(titled, -1)
    if first < 0 and rows and (any(_columns(rows[0][1])[1:]) or not any(rows[0][1][1:])):
        raise table.error(f"cannot find the slots and their values. {_LAYOUT}", rows[0][0])
    header = rows[first][1] if first >= 0 else ["slot", "value", "synonyms"]
    (slots, *_), (values, *_), synonyms = _columns(header)
    width, slot = max(i for i, name in enumerate(header, 1) if name.strip()), ""
    for number, cells in rows[first + 1 :]:
        if cells == header:
            continue
        cells = cells + [""] * (width - len(cells))
        # Synonyms spill into further cells where nobody put quotes around their commas.
        spilled = [cell for cell in cells[width:] if cell.strip()]
        if spilled and width - 1 not in (*synonyms, values):
            remedy = "Put quotes around the synonyms."
            raise table.error(f"there are more cells than columns. {remedy}", number)
        if not cells[values].strip() and sum(bool(cell.strip()) for cell in cells) == 1:
            table.skip(number, "with no value")
        slot = cells[slots].strip() or slot  # A spreadsheet's merged cell is in its first row only.
        lists = [cells[i] for i in synonyms] + spilled
        phrases = [phrase for cell in lists for phrase in _phrases(cell)]
        if bare(header[values]).endswith("values") and not synonyms:
            for value in _phrases(cells[values]) + phrases:
                yield table.at(number), slot, value, ()
        else:
            yield table.at(number), slot, cells[values], phrases


def _document_entries(found: Any, place: str, slot: str | None = None) -> Iterator[_Entry]:
    """Slots, then values, then synonyms: each level may be a mapping, or a list of objects."""
    for item in _phrases(found):
        if not isinstance(item, Mapping):
            if slot is None:
                raise OndeviceError(f"{place} is not a list of slots' values. {_LAYOUT}")
            yield place, slot, item, ()
            continue
        cells = list(item.values())
        slots, values, synonyms = _columns(map(str, item))
        # A slot's own values may include one that is called "value".
        is_listing = item is found and len(cells) > len(values + synonyms)
        is_listing &= all(isinstance(cell, list | tuple) or not cell for cell in cells)
        if values and (slots or (slot is not None and not is_listing)):
            name, inner = as_text(cells[slots[0]]) if slots else slot, cells[values[0]]
            if isinstance(inner, list | Mapping):
                yield from _document_entries(inner, place, name)
            else:
                yield place, name or "", inner, cells[synonyms[0]] if synonyms else ()
        elif slot is None:
            for name, inner in item.items():
                yield from _document_entries(inner, place, as_text(name))
        else:
            yield from ((place, slot, value, inner) for value, inner in item.items())


def _plain(node: Any, table: Table, budget: Iterator[int]) -> Any:
    """YAML's scalars stay as they are typed, so that the value `off` is not false."""
    if next(budget, None) is None:  # Aliases could multiply a small file without end.
        raise OndeviceError(f"{table.name} has over {MOST_PHRASES:,} entries. Give fewer.")
    if node.id == "mapping":
        return {as_text(_plain(k, table, budget)): _plain(v, table, budget) for k, v in node.value}
    if node.id == "sequence":
        return [_plain(inner, table, budget) for inner in node.value]
    return "" if node.value in ("~", "null") and not node.style else node.value


def _entries(source: PathLike, encoding: str | None) -> Iterator[_Entry]:
    path, wanted = Path(source), Wanted(("value",), ("slot",), encoding=encoding, as_cells=True)
    if suffix_of(path) not in (".json", *YAML_SUFFIXES):
        with open_table(source, wanted) as table:
            if table.format not in ("CSV", "TSV", "xlsx"):
                yield from _document_entries([row for _, row in table.rows], table.name)
            else:
                yield from _table_entries(table)
        table.log_warnings()
        return
    table = Table(str(path), wanted)
    text = whole_file(path, table)
    with reading_errors(table.name):
        if suffix_of(path) in YAML_SUFFIXES:
            budget = iter(range(MOST_PHRASES))
            documents = [_plain(node, table, budget) for node in yaml_nodes(text, table)]
        else:
            try:
                documents = [json.loads(text, parse_float=str)]
            except ValueError as error:
                raise OndeviceError(f"{path} is not valid JSON ({error}). Mend it.") from None
        for document in documents:
            yield from _document_entries(document, table.name)


def read_values(source: Values, encoding: str | None = None) -> SlotValues:
    if source is None:
        return {}
    is_file = not isinstance(source, Mapping)
    name, gathered = str(source) if is_file else "values", ValueLists()
    entries = (
        _document_entries(source, name)
        if isinstance(source, Mapping)
        else _entries(source, encoding)
    )
    for place, slot, value, synonyms in entries:
        phrases = _phrases(synonyms)
        if not slot.strip() or any(isinstance(each, Mapping | list) for each in (value, *phrases)):
            raise OndeviceError(
                f"{place}: {quoted(as_text(value))} is no value of a slot. {_LAYOUT}"
            )
        if not as_text(value).strip() and any(as_text(each).strip() for each in phrases):
            raise OndeviceError(f"{place}: these synonyms have no value. Give the one they mean.")
        gathered.add(slot, as_text(value), map(as_text, phrases), place)
    if not (found := gathered.values()) and is_file:
        raise OndeviceError(f"{name} lists no value. {_LAYOUT}")
    return found
