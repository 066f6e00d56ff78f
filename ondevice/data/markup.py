"""Slots that are written into a text, as in `dim the [kitchen](room) lights`."""

import itertools
import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from ondevice.data.cells import as_text
from ondevice.data.discretion import quoted
from ondevice.data.examples import Example, Span
from ondevice.errors import OndeviceError
from ondevice.runtime.answers import Slot

PREDICTED_SLOTS = "predicted_slots"  # the column of a model's guesses, which reading passes over
# Backslashes mean something only in front of a bracket, so that a Windows path stays as it is.
_BRACKET = re.compile(r"(?<!\\)(\\*+)([\[\]])")
_NAMED = re.compile(r"\((?P<name>[^()\[\]:\n]++)(?::(?P<value>[^()\[\]\n]*+))?\)")
_LINK = re.compile(
    r"\(\s*+(?:\w++://|mailto:|tel:\+|www\.|[/#<]|\.\.?/|[^\s():]{1,200}\."
    r"(?:md|rst|txt|html?|php|pdf|png|jpe?g|gif|svg|com|org|net|io)[/#?)\s])",
    re.IGNORECASE,
)
_OBJECTS = re.compile(r"\{|\[\s*+\{")
_STRAYED = re.compile(r" ++\([\w./:-]++\)")
_LIKELY = re.compile(r'\[[^\[\]]++\](?=\([^\W\d][\w./-]*+(?::[^()]++)?\)|\[?\s*+\{[^{}]*"entity")')
_DECODER = json.JSONDecoder(parse_float=str)
_FORM = "Write a slot as [words](name), and a bracket that is text as \\[ or \\]."


class SlotError(OndeviceError):
    """Its message lacks the place, which the reader puts in front."""


def near(text: str, at: int) -> str:
    return quoted(text[max(0, at - 25) : at + 25])


def with_role(entity: Any, role: Any) -> str:
    """An origin and a destination are two slots, which share the values of their entity."""
    return ".".join(filter(None, (as_text(entity), as_text(role))))


def has_markup(text: str) -> bool:
    return "]" in text and any(not _LINK.match(text, m.end()) for m in _LIKELY.finditer(text))


def _annotation(text: str, at: int) -> tuple[list[tuple[str, str | None]], int]:
    """The names and values that follow a closing bracket, and where they end."""
    if _LINK.match(text, at):
        return [], at
    if named := _NAMED.match(text, at):
        return [(named["name"], named["value"])], named.end()
    if _OBJECTS.match(text, at):
        try:
            found, end = _DECODER.raw_decode(text, at)
            return [
                (with_role(each["entity"], each.get("role")), as_text(each.get("value")) or None)
                for each in (found if isinstance(found, list) else [found])
            ], end
        except (ValueError, KeyError, TypeError, RecursionError):
            raise SlotError(
                f"cannot read the annotation near {near(text, at)}. Write it in JSON, as in "
                '[words]{"entity": "room"}, and in CSV put quotes around the cell.'
            ) from None
    if text.startswith("(", at) or _STRAYED.match(text, at):
        raise SlotError(f"the markup near {near(text, at)} is broken. {_FORM}")
    return [], at


def parse_markup(
    text: str, on_unnamed: Callable[[], None] = lambda: None
) -> tuple[str, list[Span]]:
    """The plain text and its spans. A Markdown link is text, and so is `[sic]`, each with a call.

    `[5](amount.net)` reads as a link, so no link may pass in silence.
    """
    pieces: list[str] = []
    opened: list[tuple[int, int]] = []  # each open bracket's piece, and its place in `text`
    marks: list[tuple[str, int, int, str | None]] = []  # from piece to piece
    at = 0
    while bracket := _BRACKET.search(text, at):
        slashes, is_escaped = divmod(len(bracket[1]), 2)
        pieces += [text[at : bracket.start()] + "\\" * slashes, bracket[2]]
        at, here = bracket.end(), len(pieces) - 1
        if is_escaped:
            continue
        if bracket[2] == "[":
            opened.append((here, at))
            continue
        if not opened:
            raise SlotError(f"the ] near {near(text, at)} has no [ before it. {_FORM}")
        first, _ = opened.pop()
        names, at = _annotation(text, at)
        if names:
            pieces[first] = pieces[here] = ""
        else:
            on_unnamed()
        marks += [(name, first, here, value) for name, value in names]
    if opened:
        raise SlotError(f"the [ near {near(text, opened[-1][1])} is never closed. {_FORM}")
    starts = [0, *itertools.accumulate(map(len, pieces))]
    spans = [Span(name, starts[first], starts[last], value) for name, first, last, value in marks]
    return "".join(pieces) + text[at:], spans


def plain_text(text: str) -> str:
    """Without its markup, unless that is broken."""
    try:
        return parse_markup(text)[0]
    except SlotError:
        return text


def _escaped(text: str, is_last: bool = True) -> str:
    """Unless it is the last piece of a text, a bracket of the markup follows it."""
    text = _BRACKET.sub(r"\1\1\\\2", text)
    return text if is_last else text + "\\" * (len(text) - len(text.rstrip("\\")))


def _written(span: Span) -> str:
    short = f"({span.name})" if span.value is None else f"({span.name}:{span.value})"
    named = _NAMED.fullmatch(short)
    if named and named.groups() == (span.name, span.value) and not _LINK.match(short):
        return short
    value = {} if span.value is None else {"value": span.value}
    return json.dumps({"entity": span.name} | value, ensure_ascii=False)


def marked_up(example: Example) -> str:
    """The text that `parse_markup` turns into this example's text and spans."""
    text, pieces, at = example.text, [], 0
    for span in example.spans:
        before, words = text[at : span.start], text[span.start : span.end]
        pieces.append(f"{_escaped(before, False)}[{_escaped(words, False)}]{_written(span)}")
        at = span.end
    return "".join(pieces) + _escaped(text[at:])


def marked_up_with(text: str, slots: Iterable[Slot]) -> str:
    spans = (Span(slot.name, slot.start, slot.end, slot.value) for slot in slots)
    return marked_up(Example(text, "").with_spans(spans))
