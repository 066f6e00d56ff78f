"""A row's slots: in its text, or in the fields that an annotation tool puts beside it."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from ondevice.data.cells import Row, as_text, leaves, look_up
from ondevice.data.discretion import named, quoted
from ondevice.data.examples import Span, phrase_key
from ondevice.data.formats.annotations import is_label_studio_task, label_studio_regions
from ondevice.data.formats.conll import TAG, spell, tagged
from ondevice.data.formats.offsets import has_marks, items_of, located, marks_of
from ondevice.data.formats.table import Table
from ondevice.data.markup import PREDICTED_SLOTS, SlotError, has_markup, parse_markup, plain_text
from ondevice.data.spans import Annotated, Marked, cleaned, concatenated, require_whole_words
from ondevice.errors import OndeviceError
from ondevice.projection.cutting import word_spans

_UNNAMED = "took brackets with a link, or with no (name), behind them as text in {rows}"
_INSIDE = "a slot's edge is inside a word in {rows}, where a model can only mark the whole word"
_TIED = (
    "cannot tell whether offsets count emoji and line ends as one or two in {rows}, so check those "
    "slots with `split --slots`"
)
_USUAL = ("entities", "ents", "spans", "slots")  # They may be empty in all of the first rows.
_MOST_LISTED_WORDS = 10


def _words(cell: Any, names: list[str] | None = None) -> list[str]:
    """Tokens or tags, in a list or between blanks. Hugging Face gives tags numbers."""
    if isinstance(cell, str):
        return cell.split()
    return [
        names[each] if names and each in range(len(names)) else as_text(each).strip()
        for each in leaves(cell)
    ]


def _are_tags(cell: Any, key: str, table: Table) -> bool:
    tags = _words(cell, table.class_names.get(key))
    return bool(tags) and all(map(TAG.fullmatch, tags))


def slot_columns(table: Table) -> list[str]:
    """Those in which the first rows have offsets, tags, or another column's text with markup."""

    def holds_slots(key: str) -> bool:
        cells = [(row, row[key]) for row in table.sample if as_text(row.get(key)).strip("[]")]
        if cells and all(_are_tags(cell, key, table) for _, cell in cells[:20]):
            tags = [_words(cell, table.class_names.get(key)) for _, cell in cells]
            # A class may be called B-stock, but a text has an O somewhere.
            return any("O" in each and len(set(each)) > 1 for each in tags)
        marked = [(row, cell) for row, cell in cells if isinstance(cell, str) and has_markup(cell)]
        return any(has_marks(cell) for _, cell in cells[:20]) or any(
            plain_text(cell).split() in map(_words, row.values()) for row, cell in marked[:20]
        )

    return list(filter(holds_slots, table.columns))


def has_slots(row: Row, text: str, table: Table) -> bool:
    cell = row.get(table.text[0])
    if isinstance(cell, Annotated) and (cell.spans or has_markup(cell.markup or "")):
        return True
    if "data" in row and is_label_studio_task(row):
        return has_marks(label_studio_regions(row, table))
    if "entities" in row and has_marks(row["entities"]):
        return True
    return has_markup(text) or any(as_text(row.get(key)).strip("[]") for key in _beside(table))


def _beside(table: Table) -> list[str]:
    own = table.text + table.label
    return [k for k in table.slot_columns if k not in own and not k.endswith(PREDICTED_SLOTS)]


def _annotations(row: Row, table: Table) -> dict[str, Any]:
    """The fields that tell this row's slots, if it has any."""
    if is_label_studio_task(row):
        return {"annotations": label_studio_regions(row, table)}
    keys = [*_beside(table), *(key for key in _USUAL if has_marks(row.get(key)))]
    return {key: row[key] for key in keys if as_text(row.get(key)).strip("[]{} ")}


def _with_field(cell: Any, key: str, row: Row, table: Table, events: set[str]) -> Marked:
    """The text in `cell`, with the slots that the row's field `key` gives it."""
    text, given, items = _text(cell), row[key], items_of(row[key])
    if _are_tags(items[:1] or as_text(given).split()[:1], key, table):
        tokens = _words(row.get("tokens"))
        tokens = tokens if spell(tokens, text) else list(filter(None, _words(cell)))
        return text, tagged(text, tokens, _words(items or given, table.class_names.get(key)))
    if isinstance(given, str) and not items:
        marked = cleaned(*parse_markup(given, lambda: events.add(_UNNAMED)))
        if marked[0].split() != cleaned(text, ())[0].split():
            raise SlotError(
                f"{named(key)} marks up {quoted(marked[0])}, but the text is {quoted(text)}. "
                "Make the two alike."
            )
        return marked
    for odd in itertools.filterfalse(marks_of, items):
        raise SlotError(
            f"{quoted(as_text(odd))} in {named(key)} is no slot. Give its start, end and label."
        )
    marks = [mark for item in items for mark in marks_of(item)]
    is_utf16 = "Comments" in row  # as doccano's rows have
    return text, located(text, marks, is_utf16, lambda: events.add(_TIED))


def _text(cell: Any) -> str:
    return cell if isinstance(cell, str) else " ".join(filter(None, _words(cell)))


def _own_slots(cell: Any, table: Table, events: set[str]) -> Marked:
    if isinstance(cell, Annotated):
        for name, kind in cell.kinds.items():
            table.kinds.setdefault(name.strip(), {})[kind] = None
        if cell.markup is None:
            return cell, cell.spans
        cell = cell.markup
    return parse_markup(_text(cell), lambda: events.add(_UNNAMED))


def _with_matches(text: str, spans: Sequence[Span], phrases: Mapping[str, str]) -> list[Span]:
    """Also the longest listed phrases among the words that have no slot yet."""
    words, found, reached = list(word_spans(text)), list(spans), 0
    for first, (start, _) in enumerate(words):
        for _, end in reversed(words[first : first + _MOST_LISTED_WORDS]):
            name = start >= reached and phrases.get(phrase_key(text[start:end]))
            if name and not any(span.start < end and start < span.end for span in spans):
                found.append(Span(name, start, end))
                reached = end
    return sorted(found, key=lambda span: span.start)


def _slots(row: Row, cells: list[Any], table: Table, events: set[str]) -> Marked:
    fields = _annotations(row, table)
    if any(fields.values()) if is_label_studio_task(row) else fields:
        if len(cells) > 1:
            raise SlotError("the slots are of one text, not of several. Give one --text-column.")
        each = [cleaned(*_with_field(cells[0], key, row | fields, table, events)) for key in fields]
        return cleaned(each[0][0], [span for _, spans in each for span in spans])
    # Where slots have a field, a text's brackets are text, unless they are clearly markup.
    is_plain = not isinstance(cells[0], Annotated) and not has_markup(_text(cells[0]))
    if is_plain and (fields or _beside(table)):
        parts = [cleaned(_text(cell), ()) for cell in cells]
    else:
        parts = [cleaned(*_own_slots(cell, table, events)) for cell in cells]
    return concatenated((part for part in parts if part[0]), " ")


def read_slots(row: Row, table: Table) -> Marked:
    """The row's text as reading gives it, but without markup, and its spans."""
    cells = [look_up(row, column) for column in table.text]
    events: set[str] = set()
    try:
        text, spans = _slots(row, cells, table, events)
        require_whole_words(text, spans, lambda: events.add(_INSIDE))
    except SlotError as error:
        place = getattr(cells[0], "place", None) or table.at(table.number)
        raise OndeviceError(f"{place}: {error}") from None
    for event in sorted(events):
        table.count(event, table.number)
    return text, _with_matches(text, spans, table.matched) if table.matched else spans
