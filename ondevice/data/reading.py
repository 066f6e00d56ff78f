"""Streams the examples of one source or several. A later source may correct an earlier label."""

import pickle
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.data.cells import Row, as_text, is_phrase, leaves, look_up
from ondevice.data.columns import Wanted
from ondevice.data.examples import FALLBACK, Example, Span, phrase_key, split_labels
from ondevice.data.formats import open_table
from ondevice.data.formats.delimited import FORMULA
from ondevice.data.formats.entities import has_slots, read_slots
from ondevice.data.formats.memory import sources_of
from ondevice.data.formats.table import Table, some
from ondevice.data.labels import label_reader, read_label_map, renamed
from ondevice.data.limits import MOST_CHARACTERS, MOST_CLASSES, MOST_ROWS, too_long, too_many_rows
from ondevice.data.options import Columns, Data, LabelMap, Reading, column_names, source_name
from ondevice.data.survey import DataSummary, Survey
from ondevice.data.values import Values, read_values
from ondevice.errors import OndeviceError
from ondevice.files import scratch_errors, scratch_file
from ondevice.projection import spec
from ondevice.text.nfc import nfc

Place = tuple[str, str, int]  # a source's name, what it counts in (line, row, item) and a number
_Labelled = tuple[Table, tuple[int, str, str, Sequence[Span]]]  # a row's number, text, label, slots
_Keys = NDArray[np.int64]

_AMBIGUOUS_TEXTS, _AMBIGUOUS_SHARE = 5, 0.05


def _joined(cell: Any, column: str, table: Table) -> str:
    """A list of tokens is one text."""
    values = list(leaves(cell))
    if inner := next((value for value in values if isinstance(value, dict)), None):
        raise table.error(
            "the text is an object. Give --text-column the path to one of its fields, as in "
            f"{column}.{next(iter(inner))}."
        )
    words = [text for value in values if (text := as_text(value).strip())]
    if len(words) > 1 and any(map(is_phrase, words)):
        table.count("joined a list of several texts into one text in {rows}", table.number)
    return " ".join(words)


def _text_of(row: Row, columns: Sequence[str], table: Table) -> str:
    """The text in a row's `columns`, joined by spaces and in Unicode NFC."""
    text = ""
    for column in columns:
        cell = look_up(row, column)
        text = (
            f"{text} {cell.strip() if type(cell) is str else _joined(cell, column, table)}".strip()
        )
    if len(text) > MOST_CHARACTERS:
        raise too_long(table.at(table.number))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else nfc(text)


def texts_in(table: Table) -> Iterator[tuple[str, Row]]:
    for number, row in table.rows:
        table.number = number
        yield _text_of(row, table.text, table), row


def _labelled(
    source: Any, wanted: Wanted, tables: list[Table], as_texts: bool = False
) -> Iterator[_Labelled]:
    """The source's table joins `tables`. Labels are classes' names, unless read `as_texts`."""
    with open_table(source, wanted) as table:
        tables.append(table)
        label_of, count = label_reader(table), 0
        for text, row in texts_in(table):
            if table.is_review and FORMULA.match(text):  # A spreadsheet saves it without quotes.
                text = text.removeprefix("'")
            label = text and (_text_of(row, table.label, table) if as_texts else label_of(row))
            if not text or label is None or (as_texts and not label):
                table.skip(table.number)
            elif (count := count + 1) > MOST_ROWS:
                raise too_many_rows(table.name)
            else:
                spans: Sequence[Span] = ()
                if wanted.slots:
                    text, spans = read_slots(row, table)
                elif table.first_marked is None and has_slots(row, text, table):
                    table.first_marked = table.number
                yield table, (table.number, text, label, spans)
    if not count and not table.has_intents:
        message = f"{table.name} has no row with both of {some(table.text + table.label)}."
        raise OndeviceError(" ".join([message, *table.warnings(), "Add examples."]))


def _is_ambiguous(keys: _Keys) -> bool:
    """Whether a source often gives one text several labels, as a conversation does with "yeah".

    Another label for an earlier source's text is then no correction.
    """
    _, first = np.unique(keys[:, 1], return_index=True)
    texts, labels = np.unique(keys[first, 0], return_counts=True)
    several = texts[labels > 1]
    rows = int(np.isin(keys[:, 0], several).sum())
    return len(several) >= _AMBIGUOUS_TEXTS and rows >= _AMBIGUOUS_SHARE * len(keys)


def _uncorrected(sources: Sequence[_Keys]) -> NDArray[np.bool_]:
    """For each row of all sources, given the keys of its wording without and with its label."""
    keys, sizes = np.concatenate(sources), list(map(len, sources))
    own = np.repeat(np.arange(len(sources)), sizes)
    correcting = own * np.repeat([not _is_ambiguous(each) for each in sources], sizes)

    def last_source(column: _Keys) -> _Keys:
        groups, last = np.unique(column, return_inverse=True)[1], np.zeros_like(own)
        np.maximum.at(last, groups, correcting)
        return last[groups]

    return last_source(keys[:, 0]) <= np.maximum(own, last_source(keys[:, 1]))


def _latest(
    sources: list[Any], wanted: Wanted, tables: list[Table], renames: Mapping[str, str]
) -> Iterator[_Labelled]:
    """The rows that no later source labels otherwise. They wait on disk, as a pipe is read once."""
    keys = [array("q") for _ in sources]
    with scratch_file() as spool:
        for source, own in zip(sources, keys, strict=True):
            for _, row in _labelled(source, wanted, tables):
                # Unlike `text_key` it keeps accents and long texts' ends: a match may cost a row.
                _, text, label, spans = row
                wording = phrase_key(text)
                slots = [(s.name, phrase_key(text[s.start : s.end]), s.value) for s in spans]
                own.extend([hash(wording), hash((wording, renamed(label, renames), *slots))])
                with scratch_errors():
                    pickle.dump(row, spool)
        with scratch_errors():
            spool.seek(0)
        kept = iter(_uncorrected([np.asarray(own).reshape(-1, 2) for own in keys]))
        for table, own in zip(tables, keys, strict=True):
            for row in (pickle.load(spool) for _ in range(len(own) // 2)):
                if next(kept):
                    yield table, row
                else:
                    table.replaced += 1


def stream_examples(
    data: Data, reading: Reading | None = None, survey: Survey | None = None
) -> Iterator[Example]:
    """Repeated rows all stay. Without a `survey`, what was odd is logged at the end."""
    return (example for _, example in stream_placed(data, reading, survey))


def stream_placed(
    data: Data, reading: Reading | None = None, survey: Survey | None = None
) -> Iterator[tuple[Place, Example]]:
    reading = reading or Reading()
    columns = column_names(reading.text_column), column_names(reading.label_column)
    otherwise = ((), ()) if reading.borrowed else None
    wanted = Wanted(*columns, True, reading.multi_label, reading.encoding, otherwise, reading.slots)
    renames, sources = read_label_map(reading.label_map, reading.encoding), sources_of(data)
    tables: list[Table] = survey.tables if survey else []
    names: set[str] = set()
    if len(sources) > 1:
        rows = _latest(sources, wanted, tables, renames)
    else:
        rows = _labelled(sources[0], wanted, tables)
    for table, (number, text, label, spans) in rows:
        if label == FALLBACK:
            table.skip(number, "of fallback phrases, which are out-of-scope texts and no class")
            if survey:
                survey.out_of_scope.append(text)
            continue
        names.update(split_labels(label))
        if len(names) > MOST_CLASSES:
            raise table.error(
                f"more than {MOST_CLASSES:,} different labels. Check that --label-column names "
                "the labels, and not an identifier or the text.",
                number,
            )
        if renames and not (label := renamed(label, renames)) and not reading.multi_label:
            table.skip(number, "whose label the label map drops")
            continue
        table.used += 1
        example = Example(text, label).with_spans(spans) if reading.slots else Example(text, label)
        if survey:
            survey.add(table, number, example)
        yield (table.name, table.unit, number), example
    if not any(table.used for table in tables):
        kept = " that the label map keeps" * bool(renames)
        raise OndeviceError(f"{source_name(data)} has no example{kept}. Add some.")
    if survey:
        survey.unused_renames = renames.keys() - names
    for table in () if survey else tables:
        table.log_warnings()


def stream_texts(
    data: Data, text_column: Columns = None, borrowed: bool = False, encoding: str | None = None
) -> Iterator[str]:
    """The texts alone, of sources that need have no labels. A plain file has one text a line.

    `borrowed` is as in `Reading`.
    """
    otherwise = ((), ()) if borrowed else None
    wanted = Wanted(column_names(text_column), (), False, encoding=encoding, otherwise=otherwise)
    for source in sources_of(data, labelled=False):
        with open_table(source, wanted) as table:
            yield from (text for text, _ in texts_in(table) if text)
        table.log_warnings()


def read_examples(
    path: Any,
    columns: tuple[str, str] = ("text", "label"),
    otherwise: tuple[str, str] | None = None,
    encoding: str | None = None,
) -> Iterator[Example]:
    """Streams two columns of one source. The second may be any text, not only a class's name.

    A source that lacks `columns` is read by the names in `otherwise`.
    """
    named = () if columns == ("text", "label") else columns
    other = otherwise and (otherwise[:1], otherwise[1:])
    wanted = Wanted(named[:1], named[1:], encoding=encoding, otherwise=other)
    tables: list[Table] = []
    for table, (_, text, label, _) in _labelled(path, wanted, tables, as_texts=True):
        if named and not table.columns:
            raise OndeviceError(f"{table.name} has no columns. Give a table with {some(columns)}.")
        yield Example(text, label)
    tables[0].log_warnings()


def summarize(
    data: Data,
    *,
    dev: Data | None = None,
    test: Data | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_map: LabelMap = None,
    multi_label: bool = False,
    encoding: str | None = None,
    slots: bool = False,
    values: Values = None,
    max_bytes: int = spec.DEFAULT_MAX_BYTES,
    max_words: int = spec.DEFAULT_MAX_WORDS,
) -> DataSummary:
    """Reads `data` as `train` would, and says what is in it. docs/data.md describes the options."""
    reading = Reading(text_column, label_column, label_map, multi_label, encoding, slots=slots)
    survey = Survey(max_bytes, max_words, read_values(values, encoding))
    for _ in stream_examples(data, reading, survey):
        pass
    parts = {"dev": dev, "test": test}
    return survey.summary(
        **{name: stream_examples(part, reading) for name, part in parts.items() if part is not None}
    )
