"""What every format is read into."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ondevice.data.cells import Row
from ondevice.data.columns import Chooser, Wanted
from ondevice.data.formats.annotations import Export
from ondevice.data.formats.utterances import one_row_each, utterance_columns
from ondevice.data.limits import MOST_COLUMNS
from ondevice.errors import OndeviceError

_Item = TypeVar("_Item")
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 1000, 2_000_000
_WRITTEN_LIST = re.compile(r"""\[["'].*["']\]""", re.DOTALL)


@dataclass
class Table:
    """A format fills this in, and may add to `notes` until its `rows` are used up."""

    name: str
    wanted: Wanted
    part: str | None = None  # the sheet or list that was asked for, as in `book.xlsx#March`
    format: str = ""
    unit: str = "line"  # what the number beside each row counts
    delimiter: str = ","
    rows: Iterator[tuple[int, Row]] = field(default_factory=lambda: iter(()))
    columns: list[str] = field(default_factory=list)  # empty if the format has none to choose
    text: list[str] = field(default_factory=list)
    label: list[str] = field(default_factory=list)
    class_names: dict[str, list[str]] = field(default_factory=dict)  # for columns that number them
    notes: list[str] = field(default_factory=list)
    skipped: int = 0
    _counted: dict[str, list[int]] = field(default_factory=dict)

    def at(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def count(self, event: str, number: int) -> None:
        """Notes what may happen to many rows. `event` has `{rows}` where their number goes."""
        self._counted.setdefault(event, [0, number])[0] += 1

    def skip(self, number: int, why: str = "with an empty text or label") -> None:
        self.skipped += 1
        self.count(f"skipped {{rows}} {why}", number)

    def warnings(self) -> list[str]:
        counted = [
            f"{event.format(rows=counted_rows(n))}, {'the first ' * (n > 1)}on {self.unit} {first}."
            for event, (n, first) in self._counted.items()
        ]
        return [
            f"{self.name}: {note.removesuffix('.')}."
            for note in [*dict.fromkeys(self.notes), *counted]
        ]

    def empty(self) -> OndeviceError:
        return OndeviceError(f"{self.name} is empty. Give a table of texts and their labels.")

    def take_records(self, records: Iterable[tuple[int, Row]]) -> None:
        """For formats whose rows name their own fields."""
        sample, self.rows = peek(records)
        if not sample:
            raise self.empty()
        columns = list(dict.fromkeys(key for _, row in sample for key in row))
        self.require_narrow(len(columns), sample[0][0])
        where, rows = self.at(sample[0][0]), [row for _, row in sample]
        self.columns = columns
        if found := utterance_columns(where, columns, rows, self.wanted):
            text, label = found
            self.rows = one_row_each(self.name, self.rows, text)
            labels = self.wanted.label or ((label,) if label else ())
            self.wanted = replace(self.wanted, text=(text,), label=labels)
        self.choose_columns(where, columns, rows)

    def choose_columns(self, where: str, header: Sequence[str], sample: Sequence[Row]) -> None:
        """Finds the text and the label, and leaves out the rows that an annotator did not label."""
        chooser = Chooser(where, header, self.columns, sample, self.notes)
        if not self.wanted.labelled:
            self.text, self.label = chooser.choose(self.wanted)
            return
        export = Export(where, self.columns, sample, self.wanted, self.notes)
        self.text, self.label = chooser.choose(export.with_label_column())
        self.rows = export.reviewed(self.rows, self.text, self.label, self.skip)
        cells = [cell for row in sample if isinstance(cell := row.get(self.text[0]), str)]
        if (filled := set(cells) - {"", "[]"}) and all(map(_WRITTEN_LIST.fullmatch, filled)):
            raise OndeviceError(
                f"{where}: each text is a list written into a cell, such as {min(filled)[:40]}. "
                "Give one plain text a row, or save the table as JSON."
            )

    def require_narrow(self, columns: int, number: int) -> None:
        if columns > MOST_COLUMNS:
            raise OndeviceError(
                f"{self.at(number)}: more than {MOST_COLUMNS:,} columns. Give one text a row."
            )


def counted_rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def peek(items: Iterable[_Item]) -> tuple[list[_Item], Iterator[_Item]]:
    """The first items, few enough to hold whatever their size, and then all of them again."""
    rest = iter(items)
    sample: list[Any] = []
    size = 0
    for item in rest:
        sample.append(item)
        size += len(repr(item))
        if len(sample) == _SAMPLE_ROWS or size > _SAMPLE_CHARACTERS:
            break
    return sample, itertools.chain(sample, rest)
