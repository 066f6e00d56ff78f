"""Streams the examples of one source or several. A later source may correct an earlier label."""

import itertools
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ondevice.data.columns import Wanted
from ondevice.data.examples import Example
from ondevice.data.formats import open_table
from ondevice.data.formats.memory import sources_of
from ondevice.data.formats.table import Table
from ondevice.data.labels import LabelReader, read_label_map, renamed
from ondevice.data.options import Columns, Data, LabelMap, Reading, column_names, source_name
from ondevice.data.rows import batches, log_warnings, numbered_pairs, text_reader
from ondevice.data.survey import DataSummary, Source, Survey
from ondevice.errors import OndeviceError
from ondevice.files import scratch_errors, scratch_file
from ondevice.projection import spec
from ondevice.text.casing import fold_case

_Row = tuple[int, str, str]  # its number, text and label
_Keys = NDArray[np.int64]  # two for each row
Place = tuple[str, str, int]  # a source's name, what it counts in (line, row, item) and a number

_AMBIGUOUS_TEXTS, _AMBIGUOUS_SHARE = 5, 0.05


def _read(source: Any, wanted: Wanted) -> Iterator[tuple[Table, list[_Row]]]:
    with open_table(source, wanted) as table:
        for batch in batches(numbered_pairs(table, LabelReader(table))):
            yield table, batch


def _keys(batch: Sequence[_Row], renames: Mapping[str, str]) -> _Keys:
    """For each row, a key of its wording and a key of that wording with its label.

    Unlike `text_key` they keep accents and long texts' ends, since a match may cost a row.
    """
    labels = {label: renamed(label, renames) for label in {row[2] for row in batch}}
    wordings = ((" ".join(fold_case(text).split()), labels[label]) for _, text, label in batch)
    return np.array([(hash(pair[0]), hash(pair)) for pair in wordings], np.int64)


def _is_ambiguous(keys: _Keys) -> bool:
    """Whether a source often gives one text several labels, as a conversation does with "yeah".

    Another label for an earlier source's text is then no correction.
    """
    _, first = np.unique(keys[:, 1], return_index=True)
    texts, labels = np.unique(keys[first, 0], return_counts=True)
    several = texts[labels > 1]
    share = float(np.isin(keys[:, 0], several).mean())
    return len(several) >= _AMBIGUOUS_TEXTS and share >= _AMBIGUOUS_SHARE


def _last_owners(owned: Mapping[int, _Keys], column: int) -> Callable[[_Keys], NDArray[Any]]:
    """Looks up the number of the last source that has each key, or 0."""
    latest_first = sorted(owned, reverse=True)
    keys = np.concatenate([*(owned[i][:, column] for i in latest_first), np.zeros(1, np.int64)])
    owners = np.repeat([*latest_first, 0], [*(len(owned[i]) for i in latest_first), 1])
    known, first = np.unique(keys, return_index=True)
    owners = owners[first]

    def look_up(sought: _Keys) -> NDArray[Any]:
        at = np.searchsorted(known, sought[:, column]).clip(max=len(known) - 1)
        return np.where(known[at] == sought[:, column], owners[at], 0)

    return look_up


def _latest(
    sources: Sequence[Any], wanted: Wanted, renames: Mapping[str, str], spool: IO[bytes]
) -> Iterator[tuple[Source, list[_Row]]]:
    """Batches of the rows that no later source labels otherwise.

    The later sources are read first, and wait on disk, as a pipe cannot be read twice.
    """
    waiting: list[tuple[int, Table]] = []
    correcting: dict[int, _Keys] = {}
    for i, source in enumerate(sources[1:], 1):
        parts = []
        for table, batch in _read(source, wanted):
            parts.append(_keys(batch, renames))
            with scratch_errors():
                pickle.dump(batch, spool)
                pickle.dump(parts[-1], spool)
            waiting.append((i, table))
        if not _is_ambiguous(keys := np.concatenate(parts)):
            correcting[i] = keys
    last_with_text, last_with_label = _last_owners(correcting, 0), _last_owners(correcting, 1)
    del correcting
    with scratch_errors():
        spool.seek(0)
    first = ((0, table, rows, _keys(rows, renames)) for table, rows in _read(sources[0], wanted))
    later = ((i, table, pickle.load(spool), pickle.load(spool)) for i, table in waiting)
    current = None
    for i, table, batch, keys in itertools.chain(first, later):
        if current is None or current.table is not table:
            current = Source(table)
        kept = last_with_text(keys) <= np.maximum(i, last_with_label(keys))
        current.replaced += len(batch) - int(kept.sum())
        yield current, list(itertools.compress(batch, kept.tolist()))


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
    wanted = Wanted(
        *columns, multi_label=reading.multi_label, encoding=reading.encoding, otherwise=otherwise
    )
    renames = read_label_map(reading.label_map, reading.encoding)
    sources: list[Source] = []
    has_examples = False
    with scratch_file() as spool:
        for source, batch in _latest(sources_of(data), wanted, renames, spool):
            if not sources or sources[-1] is not source:
                sources.append(source)
                if survey:
                    survey.begin(source, renames)
            for number, text, label in batch:
                if renames:
                    if survey:
                        survey.see_unmapped(label)
                    label = renamed(label, renames)
                    if not label and not reading.multi_label:
                        source.table.skip(number, "whose label the label map drops")
                        continue
                if survey:
                    survey.add(number, text, label)
                has_examples = True
                yield (source.table.name, source.table.unit, number), Example(text, label)
    if not has_examples:
        raise OndeviceError(f"The label map drops every row of {source_name(data)}. Keep some.")
    for source in () if survey else sources:
        log_warnings(source.table)


def stream_texts(
    data: Data, text_column: Columns = None, borrowed: bool = False, encoding: str | None = None
) -> Iterator[str]:
    """The texts alone, of sources that need have no labels. A plain file has one text a line.

    `borrowed` is as in `Reading`.
    """
    otherwise = ((), ()) if borrowed else None
    wanted = Wanted(
        column_names(text_column), labelled=False, encoding=encoding, otherwise=otherwise
    )
    for source in sources_of(data, labelled=False):
        with open_table(source, wanted) as table:
            read = text_reader(table, table.text)
            yield from filter(None, (read(row, number) for number, row in table.rows))
        log_warnings(table)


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
    wanted = Wanted(
        named[:1],
        named[1:],
        encoding=encoding,
        otherwise=(otherwise[:1], otherwise[1:]) if otherwise else None,
    )
    with open_table(path, wanted) as table:
        if wanted.text and not table.columns:
            raise OndeviceError(
                f"{table.name} has no columns. Give a table with {columns[0]} and {columns[1]}."
            )
        read = text_reader(table, table.label)
        for _, text, label in numbered_pairs(table, lambda row, at: read(row, at) or None):
            yield Example(text, label)
    log_warnings(table)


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
    max_bytes: int = spec.DEFAULT_MAX_BYTES,
    max_words: int = spec.DEFAULT_MAX_WORDS,
) -> DataSummary:
    """Reads `data` as `train` would, and says what is in it. docs/data.md describes the options."""
    reading = Reading(text_column, label_column, label_map, multi_label, encoding)
    survey = Survey(max_bytes, max_words)
    for _ in stream_examples(data, reading, survey):
        pass
    parts = {"dev": dev, "test": test}
    return survey.summary(
        **{name: stream_examples(part, reading) for name, part in parts.items() if part is not None}
    )
