"""Slots that a tool gives by their offsets. Tools name the fields, and count, in their own ways."""

import ast
import contextlib
import itertools
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ondevice.data.cells import as_text
from ondevice.data.discretion import named, quoted
from ondevice.data.examples import Span, phrase_key
from ondevice.data.markup import SlotError, with_role
from ondevice.projection.cutting import word_spans

_LONGEST_CELL = 100_000
_WHOLE = re.compile(r"[0-9]{1,9}(\.0)?")
_NAMES = ("slot", "slot_name", "slotName", "entity", "entityName", "category", "label", "labels")


class Mark(NamedTuple):
    span: Span  # in the tool's own units
    words: str | None = None  # what it covers, if the tool says
    is_utf16: bool = False  # whether the tool usually counts an emoji as two


def items_of(cell: Any) -> list[Any]:
    """A list of annotations, which a CSV holds as JSON, and spaCy in a group for each key."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[{", "[[", "[(", "['", '["')):
        for parse in (json.loads, ast.literal_eval):  # pandas writes a list as Python does.
            with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
                return items_of(parse(cell[:_LONGEST_CELL].strip()))
    if isinstance(cell, Mapping) and all(isinstance(group, list) for group in cell.values()):
        return list(itertools.chain(*cell.values()))
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    return list(cell) if isinstance(cell, list | tuple) else []


def _whole(value: Any) -> Any:
    """pandas writes 12 as 12.0, and some tools as text."""
    is_number = isinstance(value, str | float) and _WHOLE.fullmatch(str(value))
    return int(float(value)) if is_number else value


def _range(item: Mapping[str, Any]) -> tuple[int, int, bool] | None:
    match {key: _whole(value) for key, value in item.items()}:
        case {"startPos": int(start), "endPos": int(last)}:  # LUIS
            return start, last + 1, True
        case {"startCharIndex": int(start), "endCharIndex": int(last)}:  # its batches
            return start, last + 1, True
        case {"offset": int(start), "length": int(length)}:  # CLU
            return start, start + length, True
        case {"start_offset": int(start), "end_offset": int(end)}:  # doccano
            return start, end, True
        case {"start": int(start), "end": int(end)} | {"location": [int(start), int(end)]}:
            return start, end, False
    return None


def marks_of(item: Any, parent: str = "") -> list[Mark]:
    """Empty if this is no slot. A nested entity gives its innermost parts, as `order.size`."""
    match item.tolist() if hasattr(item, "tolist") else item:
        case [start, end, str(name)]:
            return marks_of({"start": start, "end": end, "label": name})
        case Mapping() if found := _range(item):
            names: Any = next((item[key] for key in _NAMES if item.get(key) is not None), [])
        case _:
            return []
    words = item.get("text", item.get("body"))
    marks = []
    for each in names if isinstance(names, list) else [names]:
        name = with_role(parent, with_role(each, item.get("role")))
        span = Span(name, *found[:2], as_text(item.get("value")) or None)
        parts = [mark for child in items_of(item.get("children")) for mark in marks_of(child, name)]
        marks += parts or [Mark(span, words if isinstance(words, str) else None, found[2])]
    return marks


def has_marks(cell: Any) -> bool:
    return any(map(marks_of, items_of(cell)[:1]))


def _countings(text: str, is_utf16: bool) -> Iterator[Mapping[int, int]]:
    """Each way to count, likeliest first, from an offset to its character. A browser drops CR."""
    yield from (
        {offset: at for at, offset in enumerate(itertools.accumulate(widths, initial=0))}
        for widths in dict.fromkeys(
            tuple(astral if c > "\uffff" else carriage if c == "\r" else 1 for c in text)
            for carriage in (1, 0)
            for astral in ((2, 1) if is_utf16 else (1, 2))
        )
    )


def _squeezed(words: str) -> str:
    return "".join(words.replace("\\n", "").split())  # Label Studio spells a line break out.


def _letters(words: str) -> str:
    return re.sub(r"[\s_-]", "", phrase_key(words))


def located(
    text: str, marks: Sequence[Mark], is_utf16: bool, on_tie: Callable[[], None]
) -> list[Span]:
    """Versions of one tool count differently, so the count that fits the words best is taken."""
    edges = {edge for word in word_spans(text) for edge in word} if marks else set()
    readings = []
    for places in _countings(text, is_utf16 or any(m.is_utf16 for m in marks)) if marks else [{}]:
        spans, wrong = [], []
        for span, words, _ in marks:
            start, end = places.get(span.start, -1), places.get(span.end, -1)
            if not 0 <= start <= end or (words and _squeezed(words) != _squeezed(text[start:end])):
                wrong.append((span, words))
            # Tools repeat or tidy words that mean nothing else. As a value, files would hold them.
            is_repeated = _letters(span.value or "") == _letters(text[start:end])
            spans.append(Span(span.name, start, end, None if is_repeated else span.value))
        readings.append((wrong, sum(edge not in edges for s in spans for edge in s[1:3]), spans))
    wrong, cuts, spans = min(readings, key=lambda reading: (len(reading[0]), reading[1]))
    if any(other[:2] == ([], cuts) and other[2] != spans for other in readings):
        on_tie()
    for span, words in wrong:
        fault = f"are not those of {quoted(words)} in" if words else "do not lie in"
        raise SlotError(
            f"the offsets {span.start} to {span.end} of the slot {named(span.name)} {fault} the "
            f"text {quoted(text)}. Mark it again, as the text may have been edited since."
        )
    return spans
