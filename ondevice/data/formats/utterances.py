"""Makes a row of each utterance of a chatbot's intents. One rule serves every vendor."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ondevice.data.cells import Row, as_text, is_phrase, look_up
from ondevice.data.columns import is_label_name, is_text_name, last_word
from ondevice.data.discretion import quoted
from ondevice.data.examples import FALLBACK, Example, Span
from ondevice.data.formats.offsets import has_marks
from ondevice.data.formats.table import Rows, Table
from ondevice.data.markup import marked_up
from ondevice.data.spans import Annotated, Marked, annotated, concatenated

# By the last word of a field's name, so that `sampleUtterances` and `userSays` count.
_EXAMPLES = frozenset(
    ["examples", "utterances", "patterns", "samples", "phrases", "says", "expressions", "questions"]
)
_NO_EXAMPLES = re.compile(
    r"respons|answer|repl|context|entit|slot|test|synonym|keyword|token|option|choice|accept|"
    r"comment|annotation|prediction|draft|span|event|param|output"
)
_NAMES = ("displayName", "display_name", "name")
_FALLBACK_NAMES = ("None", "AMAZON.FallbackIntent")
_FALLBACK_MARKS = ("fallbackIntent", "isFallback", "is_fallback")  # Dialogflow's
_DISTINCT_SHARE = 0.8  # of labels among intents, one of which may be listed twice
# [words](entity), [words]{"entity": ...} and [words][{"entity": ...}, ...]
_ENTITY = re.compile(r"\[([^\[\]]++)\](?:\([^()]++\)|\{[^{}]++\}|\[\s*\{[^\[\]]++\])")


def _fragment_slot(part: Mapping[str, Any]) -> tuple[str, str]:
    """Its name and its entity, as Snips or Dialogflow has them. Both are empty between slots."""
    name, kind = (
        next((as_text(part[key]).strip() for key in keys if part.get(key)), "").removeprefix("@")
        for keys in (
            ("slot_name", "alias", "parameterId"),
            ("entity", "meta", "entityType", "entity_type"),
        )
    )
    return ("", "") if kind == "sys.ignore" else (name or kind, kind or name)


def utterance_text(item: Any) -> str | None:
    """An utterance is a string, an object with its text, or fragments cut at its entities."""
    if isinstance(item, str):
        if isinstance(item, Annotated) or "]" not in item:
            return item
        marked = Annotated(_ENTITY.sub(r"\1", item))
        marked.markup = item
        return marked
    if isinstance(item, Mapping):
        texts = [v for k, v in item.items() if isinstance(v, str) and is_text_name(str(k))]
        if isinstance(text := item.get("text", texts[0] if len(texts) == 1 else None), str):
            return text
        item = item.get("data", item.get("parts"))
    if not isinstance(item, list) or not item:
        return None
    if all(isinstance(token, str) for token in item):
        return " ".join(item)
    if all(isinstance(part, Mapping) and isinstance(part.get("text"), str) for part in item):
        named = [(part["text"], *_fragment_slot(part)) for part in item]
        parts = ((text, [Span(name, 0, len(text))] if name else []) for text, name, _ in named)
        return annotated(*concatenated(parts), {name: kind for _, name, kind in named if name})
    return None


def filled(
    utterances: Any,
    marks: re.Pattern[str],
    slots: Mapping[str, list[str]],
    kinds: Mapping[str, str] = {},
) -> list[str]:
    """With a value in each placeholder, or none. The text picks it, so that a split stays put."""

    def value(mark: re.Match[str]) -> str:
        values = slots.get(mark["slot"]) or [mark.groupdict().get("words") or ""]
        return values[zlib.crc32(ascii((mark.string, mark.start())).encode()) % len(values)]

    def fill(template: str) -> str:
        parts: list[Marked] = []
        at = 0
        for mark in marks.finditer(template):
            words, name = (
                " ".join(value(mark).split()),
                mark["slot"] or mark.groupdict().get("named"),
            )
            spans = [Span(name.strip(), 0, len(words))] if name and words else []
            parts += [(template[at : mark.start()], ()), (words, spans)]
            at = mark.end()
        text, found = concatenated([*parts, (template[at:], ())])
        made = annotated(" ".join(text.split()), (), kinds)
        made.markup = " ".join(marked_up(Example(text, "").with_spans(found)).split())
        return made

    return [fill(utterance_text(item) or "") for item in listed(utterances)]


def listed(value: Any) -> list[Any]:
    """The items of a list, or of a list for each language."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping) and all(isinstance(inner, list) for inner in value.values()):
        return [item for inner in value.values() for item in inner]
    return list(value) if isinstance(value, list | tuple) else []


def is_labelled(item: Any) -> bool:
    """A row of a table, which needs no intent around it."""
    if isinstance(item, Mapping):
        return any(is_label_name(str(key)) for key in item)
    return isinstance(item, list) and all(not isinstance(cell, Mapping) for cell in item)


def is_intent(record: Any) -> bool:
    fields = record if isinstance(record, Mapping) else {}
    items = (item for key in fields if last_word(key) in _EXAMPLES for item in listed(fields[key]))
    return any(utterance_text(item) and not is_labelled(item) for item in items)


def name_column(rows: Sequence[Row]) -> str | None:
    """Where these rows have their names, if they are intents."""
    cells = [(k, v) for row in rows for k, v in row.items() if as_text(v).strip("[]")]
    named = {key for key, value in cells if is_label_name(key) and not isinstance(value, dict)}
    found = list(named) or [key for key in _NAMES if key in dict(cells)][:1]
    return found[0] if len(found) == 1 else None


def _utterance_column(table: Table, label: str | None) -> list[str]:
    """A list is the tokens of one text, unless its name or its rows' distinct labels deny it."""
    wanted, sample = table.wanted, table.sample
    names = {as_text(look_up(row, label)) for row in sample} if label and wanted.labelled else ()
    is_one_each = len(names) >= _DISTINCT_SHARE * len(sample)
    texts = {k for row in sample for k, v in row.items() if isinstance(v, str) and is_text_name(k)}
    texts = set() if wanted.text else texts - {"description", "title"}

    def rank(key: str) -> int:
        items = [utterance_text(i) or "" for row in sample for i in listed(look_up(row, key))]
        if last_word(key) in _EXAMPLES and (is_one_each or not texts):
            return 3 * any(items)
        is_other = texts or _NO_EXAMPLES.search(key.lower()) or is_label_name(key)
        if not is_one_each or (is_other and not wanted.text):
            return 0
        is_texts = is_text_name(key) and last_word(key) != "messages"  # They may be the bot's.
        return 2 * any(items) if is_texts else any(map(is_phrase, items))

    ranks = {key: rank(key) for key in wanted.text or table.columns if key != label}
    best = [key for key in ranks if ranks[key] == max(ranks.values()) > 0]
    reply = texts & {"text"} if best else ()  # It may be the bot's, or the row's own text.
    return table.only([*best, *reply], "the list of utterances", "--text-column")


def _one_row_each(table: Table, intents: Rows, column: str, label: str | None) -> Rows:
    for number, row in intents:
        is_fallback = any(row.get(mark) is True for mark in _FALLBACK_MARKS)
        if label and (is_fallback or as_text(look_up(row, label)) in _FALLBACK_NAMES):
            row = row | {label: FALLBACK}
        value = look_up(row, column)
        for item in [value] if isinstance(value, str) else listed(value):
            is_empty = not item or (isinstance(item, Mapping) and item.get("text", 1) is None)
            if (text := utterance_text(item)) is None and not is_empty:
                raise table.error(
                    f"the utterance {quoted(as_text(item))} has no text. Give --text-column the "
                    f"path to it, as in {column}.text.",
                    number,
                )
            fields = item.values() if isinstance(item, Mapping) and table.wanted.labelled else ()
            marks = next(filter(has_marks, fields), None)
            yield number, row | ({"entities": marks} if marks else {}) | {column: text}


def spread_intents(table: Table) -> None:
    """If the table's rows are intents, it gets a row for each of their utterances instead."""
    wanted = table.wanted
    cells = (cell for row in table.sample for cell in row.values())
    if len(wanted.text) > 1 or all(isinstance(cell, str) for cell in cells):
        return
    label = wanted.label[0] if wanted.label else name_column(table.sample)
    if text := wanted.text if table.has_intents else tuple(_utterance_column(table, label)):
        table.rows = _one_row_each(table, table.rows, text[0], label)
        table.wanted = replace(wanted, text=text, label=wanted.label or ((label,) if label else ()))
