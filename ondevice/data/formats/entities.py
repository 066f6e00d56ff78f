"""A row's slots: in its text, or in the fields that an annotation tool puts beside it."""

from ondevice.data.cells import Row, as_text, leaves, look_up
from ondevice.data.formats.table import Table
from ondevice.data.markup import SlotError, has_markup, parse_markup
from ondevice.data.spans import Annotated, Marked, cleaned, concatenated, require_whole_words
from ondevice.errors import OndeviceError

_UNNAMED = "took brackets with no (name) behind them as text in {rows}"
_INSIDE = "a slot's edge is inside a word in {rows}, where a model can only mark the whole word"


def has_slots(row: Row, text: str, table: Table) -> bool:
    cell = row.get(table.text[0])
    if isinstance(cell, Annotated):
        return bool(cell.spans) or has_markup(cell.markup or "")
    return has_markup(text)


def _cell_slots(cell: object, table: Table, events: set[str]) -> Marked:
    if not isinstance(cell, Annotated):
        text = " ".join(filter(None, (as_text(value).strip() for value in leaves(cell))))
        return parse_markup(text, lambda: events.add(_UNNAMED))
    for name, kind in cell.kinds.items():
        table.kinds.setdefault(name, {})[kind] = None
    if cell.markup is None:
        return cell, cell.spans
    return parse_markup(cell.markup, lambda: events.add(_UNNAMED))


def read_slots(row: Row, text: str, table: Table) -> Marked:
    """The row's text as reading gives it, but without markup, and its spans."""
    cells = [look_up(row, column) for column in table.text]
    events: set[str] = set()
    try:
        parts = [cleaned(*_cell_slots(cell, table, events)) for cell in cells]
        text, spans = concatenated((part for part in parts if part[0]), " ")
        require_whole_words(text, spans, lambda: events.add(_INSIDE))
    except SlotError as error:
        place = getattr(cells[0], "place", None) or table.at(table.number)
        raise OndeviceError(f"{place}: {error}") from None
    for event in sorted(events):
        table.count(event, table.number)
    return text, spans
