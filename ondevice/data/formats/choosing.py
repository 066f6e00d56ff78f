"""Chooses the text and label columns: as asked, by their usual names, or by what they hold."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from ondevice.data.cells import Row, as_text, look_up, steps_of
from ondevice.data.columns import HEADINGS, LABELS, REVIEW, TEXTS, bare, is_bookkeeping, last_word
from ondevice.data.discretion import named, quoted
from ondevice.data.formats.annotations import annotation_tool
from ondevice.data.formats.entities import slot_columns
from ondevice.data.formats.table import Table, peek, some
from ondevice.data.formats.utterances import spread_intents

_ENOUGH_TO_REPEAT = 200  # So many rows with no label twice have no label column.
_FIRST_WORD = " If the first word of each line is its label, put a tab after it."
_WRITTEN_LIST = re.compile(r"""\[["'].*["']\]""", re.DOTALL)


def _named(table: Table, name: str) -> list[str]:
    """The one column of that name, spelt as nearly so as any is."""
    for spelt in (str, str.casefold, bare):
        found = [key for key, own in table.columns.items() if spelt(own) == spelt(name) != ""]
        if len(found) > 1:
            raise table.error(
                f"there are {len(found)} columns named {named(name)}. Rename one, or give its "
                "number to --text-column or --label-column."
            )
        if found:
            break
    return found


def _asked(table: Table, name: str) -> list[str]:
    found = _named(table, name) or [key for n, key in enumerate(table.columns, 1) if str(n) == name]
    # A path may lead nowhere in the first rows, which nobody has labelled yet.
    return found or [name] * (name in table.columns or steps_of(name)[0] in table.columns)


def _all_asked(table: Table, names: Sequence[str], role: str) -> list[str]:
    for name in names:
        if not _asked(table, name):
            raise table.error(
                f"there is no column {name!r} (there are {some(table.columns)}). "
                f"Give --{role}-column one of these, or its number from 1."
            )
    return [key for name in names for key in _asked(table, name)]


def _nested(row: Row, depth: int = 2) -> Iterator[str]:
    for key, value in row.items():
        if isinstance(value, dict) and depth:
            yield from (f"{key}.{inner}" for inner in _nested(value, depth - 1))
        elif isinstance(key, str):
            yield key


def _usual(table: Table, own: Sequence[str], names: frozenset[str], taken: list[str]) -> list[str]:
    """Its `own` names come first, then whole names and those in objects, then `ticket_text`."""
    for name in own:
        if (found := _named(table, name)) and found[0] not in taken:
            return found
    paths = dict.fromkeys(path for row in table.sample[:20] for path in _nested(row))
    inner = (path for path in paths if path not in table.columns)
    nested = [path for path in inner if bare(path.rpartition(".")[2]) in names]
    whole = [key for key in table.columns if bare(key) in names]
    for found in (
        [] if HEADINGS.issuperset(map(bare, whole)) else whole,  # A title may have a body.
        whole + nested if nested else [],
        [key for key in table.columns if last_word(key) in names],
    ):
        if found := [key for key in found if key not in taken]:
            return [(_named(table, key) or [key])[0] for key in found]
    return []


def _usual_text(table: Table, label: list[str]) -> list[str]:
    found = _usual(table, ["text"], TEXTS, label)
    headings = [key for key in found if last_word(key) in HEADINGS]
    if len(found) == 2 and len(headings) == 1:
        return headings + [key for key in found if key not in headings]
    if not found and "data" in table.columns:  # doccano's text, and Label Studio's fields
        data = table.sample[0].get("data") if table.sample else None
        found = [f"data.{key}" for key in data] if isinstance(data, dict) else ["data"]
    return table.only(found, "the text", "--text-column, or repeat it to join several")


def _values(table: Table, column: str) -> list[str]:
    return [text for row in table.sample if (text := as_text(look_up(row, column)))]


def _spare(table: Table, taken: Sequence[str], needed: int) -> list[str]:
    """The columns that are neither taken, nor empty, nor a row's number or key."""
    has_header = any(table.columns.values())
    own = (key for key, name in table.columns.items() if not (has_header and is_bookkeeping(name)))
    spare = {key: values for key in own if key not in taken and (values := _values(table, key))}
    for key, values in list(spare.items()):
        are_codes = all(re.fullmatch(r"\S*[0-9]\S*", value[:100].strip()) for value in values)
        if are_codes and len(set(values)) == len(values) and len(spare) > needed:
            del spare[key]
    return list(spare)


def _is_label_of(labels: list[str], texts: list[str]) -> bool:
    """Labels repeat more than texts do. In a handful of rows they are at least shorter."""
    if not any(char.isalpha() for value in texts for char in value):
        return False
    if 2 * len(set(labels)) <= len(set(texts)):
        return True
    is_handful = len(set(labels)) < min(_ENOUGH_TO_REPEAT, len(set(texts)) + 1)
    return is_handful and 1.5 * fmean(map(len, labels)) <= fmean(map(len, texts))


def _guess(table: Table, text: list[str], label: list[str]) -> tuple[list[str], list[str]]:
    labelled = table.wanted.labelled
    needed = (not text) + (labelled and not label)
    spare = _spare(table, text + label + table.slot_columns, needed)
    found = [(spare, label)] if len(spare) == needed == 1 and not text else []
    if not label and len(spare) == 2 - bool(text):
        pairs = [(text or [a], [b]) for a, b in zip(spare[::-1], spare, strict=True)]
        found = [(t, c) for t, c in pairs if _is_label_of(*(_values(table, k[0]) for k in (c, t)))]
    if len(found) != 1:
        role = "label" if text else "text"
        raise table.error(
            f"cannot tell which column is the {role} (there are {some(table.columns)}). Name it "
            f"`{role}` in a header, or give its name or number to --{role}-column."
            + _FIRST_WORD
            * (labelled and len(table.columns) == 1)
        )
    text, label = found[0]
    if len(table.columns) > 1:
        also = f" and {some(label)} as the label" * labelled
        table.notes.append(
            f"by what they hold, took {some(text)} as the text{also}. "
            "To choose, use --text-column and --label-column"
        )
    return text, label * labelled


def choose_columns(table: Table) -> None:
    """Also makes a row of each intent's utterance, and leaves out what no annotator labelled."""
    wanted = table.wanted
    table.is_review = wanted.labelled and {*map(bare, table.columns)} >= {*REVIEW}
    if table.is_review and not all(_asked(table, name) for name in wanted.text + wanted.label):
        table.wanted = replace(wanted, text=(), label=())  # They were named for the other data.
    elif wanted.otherwise and not all(_asked(table, name) for name in wanted.text + wanted.label):
        table.wanted = replace(wanted, text=wanted.otherwise[0], label=wanted.otherwise[1])
    spread_intents(table)
    wanted = table.wanted
    table.slot_columns = slot_columns(table)
    answer, review = annotation_tool(table)
    text = _all_asked(table, wanted.text, "text")
    label = _all_asked(table, wanted.label or answer, "label") if wanted.labelled else []
    if both := set(text) & set(label):
        raise table.error(f"{some(both)} is both the text and the label. Name two columns.")
    text = text or _usual_text(table, label)
    if wanted.labelled and not label:
        own = ["labels", "label"] if wanted.multi_label else ["label"]
        found = _usual(table, own, LABELS, text + table.slot_columns)
        found = found or _usual(table, own, LABELS, text)
        label = table.only(found, "the label", "--label-column")
    is_chosen = text and (label or not wanted.labelled)
    table.text, table.label = (text, label) if is_chosen else _guess(table, text, label)
    if len(table.label) == 1:
        table.rows = review(table, table.rows)
    cells = {cell for row in table.sample if isinstance(cell := row.get(table.text[0]), str)}
    if table.label and (filled := cells - {"", "[]"}) and all(map(_WRITTEN_LIST.fullmatch, filled)):
        raise table.error(
            f"each text is a list written into a cell, such as {quoted(min(filled))}. "
            "Give one plain text a row, or save the table as JSON."
        )


def take_records(table: Table, records: Iterable[tuple[int, Row]]) -> None:
    """For formats whose rows name their own fields."""
    first, table.rows = peek(records)
    if not first:
        raise table.empty()
    table.number, table.sample = first[0][0], [row for _, row in first]
    table.columns = {key: key for row in table.sample for key in row}
    table.require_narrow(len(table.columns), table.number)
    choose_columns(table)
