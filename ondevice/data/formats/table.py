"""What every format is read into."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from ondevice.data.cells import Row
from ondevice.data.columns import Wanted
from ondevice.data.discretion import named
from ondevice.data.limits import MOST_COLUMNS
from ondevice.errors import OndeviceError

_log = logging.getLogger(__name__)

Rows = Iterator[tuple[int, Row]]  # each with its number

SHARED_LIST = ""  # the name among `lists` of synonyms that are for any slot

_Item = TypeVar("_Item")
_MOST_NAMED = 12
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 1000, 2_000_000


@dataclass
class Table:
    """A format fills this in, and may add to `notes` until its `rows` are used up."""

    name: str
    wanted: Wanted
    part: str | None = None  # the sheet or list that was asked for, as in `book.xlsx#March`
    format: str = ""
    unit: str = "line"  # what the number beside each row counts
    number: int = 1  # of the header, and later of the row whose text was read last
    delimiter: str = ","
    rows: Rows = field(default_factory=lambda: iter(()))
    sample: list[Row] = field(default_factory=list)  # the first rows
    # Each key of the rows, and its name in the file, which may be blank or stand twice.
    columns: dict[str, str] = field(default_factory=dict)
    text: list[str] = field(default_factory=lambda: ["text"])
    label: list[str] = field(default_factory=lambda: ["label"])
    is_review: bool = False  # whether `review` wrote it, for a user to fill in
    class_names: dict[str, list[str]] = field(default_factory=dict)  # for columns that number them
    has_intents: bool = False  # which may have no utterance, so that there is no row
    # The export's lists, each value with its synonyms, and the lists that each slot takes.
    lists: dict[str, list[tuple[str, list[str]]]] = field(default_factory=dict)
    kinds: dict[str, dict[str, None]] = field(default_factory=dict)
    matched: dict[str, str] = field(default_factory=dict)  # phrases that are a slot anywhere
    slot_columns: list[str] = field(default_factory=list)
    first_marked: int | None = None  # the first row with slots, if none were wanted
    notes: list[str] = field(default_factory=list)
    used: int = 0  # rows that became examples
    skipped: int = 0
    replaced: int = 0  # rows whose text a later source labels otherwise
    _counted: dict[str, tuple[int, object]] = field(default_factory=dict)

    def at(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"

    def error(self, message: str, number: int | None = None) -> OndeviceError:
        return OndeviceError(f"{self.at(number or self.number)}: {message}")

    def only(self, columns: list[str], role: str, option: str) -> list[str]:
        if len(columns) > 1:
            raise self.error(f"any of {some(columns)} could be {role}. Choose with {option}.")
        return columns

    def count(self, event: str, place: object) -> None:
        """Notes what may happen to many rows. `event` has `{rows}` where their number goes."""
        times, first = self._counted.get(event, (0, place))
        self._counted[event] = times + 1, first

    def skip(self, place: object, why: str = "with an empty text or label") -> None:
        self.skipped += 1
        self.count(f"skipped {{rows}} {why}", place)

    def warnings(self) -> list[str]:
        counted = [
            f"{event.format(rows=counted_rows(n))}, {'the first ' * (n > 1)}on {self.unit} {first}"
            for event, (n, first) in self._counted.items()
        ]
        return [f"{self.name}: {note}." for note in dict.fromkeys([*self.notes, *counted])]

    def log_warnings(self) -> None:
        for warning in self.warnings():
            _log.warning("%s", warning)

    def empty(self) -> OndeviceError:
        return OndeviceError(f"{self.name} is empty. Give a table of texts and their labels.")

    def require_narrow(self, columns: int, number: int) -> None:
        if columns > MOST_COLUMNS:
            raise self.error(f"more than {MOST_COLUMNS:,} columns. Give one text a row.", number)


def counted_rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def some(names: Iterable[str], show: Callable[[str], str] = named) -> str:
    shown = list(map(show, names))
    return ", ".join(shown[:_MOST_NAMED]) + ", ..." * (len(shown) > _MOST_NAMED)


def peek(items: Iterable[_Item]) -> tuple[list[_Item], Iterator[_Item]]:
    """The first items, few enough to hold whatever their size, and then all of them again."""
    rest, sample, size = iter(items), [], 0
    for item in rest:
        sample.append(item)
        size += len(repr(item))
        if len(sample) == _SAMPLE_ROWS or size > _SAMPLE_CHARACTERS:
            break
    return sample, itertools.chain(sample, rest)
