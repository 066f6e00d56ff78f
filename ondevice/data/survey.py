"""The summary of what was read and what is odd about it, gathered for 16 bytes a row."""

import logging
import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.data.discretion import named, quoted
from ondevice.data.examples import Example, show_labels, split_labels, text_key
from ondevice.data.formats.table import Table, counted_rows, some
from ondevice.data.labels import SEPARATORS
from ondevice.data.slot_survey import SlotSurvey
from ondevice.data.values import SlotValues
from ondevice.projection.cutting import is_cut
from ondevice.text.printing import printable

_log = logging.getLogger(__name__)

TINY_CLASS = 5  # A smaller class cannot spare a dev row.

_MOST_CLASSES_SHOWN = 30
_QUOTED_ROWS, _QUOTED_CHARACTERS = 100_000, 50
_SLIGHT = re.compile(r"[\s_\u200b]|(?<=[^\W\d])(?:-(?=\w)|\.$)")  # between spellings of a label


@dataclass(frozen=True)
class SourceSummary:
    name: str
    format: str
    text_columns: tuple[str, ...]
    label_columns: tuple[str, ...]
    rows: int  # that became examples
    skipped: int
    replaced: int  # by a later source's row with another label

    def __str__(self) -> str:
        text, label = (" + ".join(each) for each in (self.text_columns, self.label_columns))
        counts = f"{self.rows:,} used, {self.skipped:,} skipped"
        counts += f", {self.replaced:,} replaced by later labels" * bool(self.replaced)
        return printable(f"{self.name} ({self.format}; text: {text}; label: {label}): {counts}")


@dataclass(frozen=True, repr=False)
class DataSummary:
    """Returned by `ondevice.summarize`. `print` shows it."""

    sources: list[SourceSummary]
    rows: int
    classes: dict[str, int]  # each one's rows, largest first
    repeats: int  # rows whose text an earlier row has
    conflicts: int  # texts with more than one label
    cut: int  # texts longer than a model reads
    overlap: dict[str, int]  # for each held-out set, its rows whose text is in the data
    warnings: list[str]
    slots: dict[str, int]  # each one's spans, largest first
    values: SlotValues

    def __repr__(self) -> str:
        table = [
            (f"{rows:,}", f"{rows / self.rows:.1%}", printable(name))
            for name, rows in self.classes.items()
        ]
        if (hidden := len(table) - _MOST_CLASSES_SHOWN) > 1:
            half = _MOST_CLASSES_SHOWN // 2
            table[half:-half] = [("", "", f"... {hidden:,} more")]
        classes = _tabulated(table, ("rows", "share", "class"))
        total = (
            f"{self.rows:,} rows of {len(self.classes):,} classes; {self.repeats:,} repeat a text."
        )
        overlap = [f"{name}: {rows:,} rows overlap." for name, rows in self.overlap.items()]
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        counts = [
            (f"{spans:,}", f"{len(self.values.get(name, ())):,}", printable(name))
            for name, spans in self.slots.items()
        ]
        slots = [_tabulated(counts, ("spans", "values", "slot"))] if counts else []
        return "\n".join([*map(str, self.sources), total, classes, *slots, *overlap, *warnings])

    def log(self) -> None:
        for source in self.sources:
            _log.info("Read %s.", source)
        for warning in self.warnings:
            _log.warning("%s", warning)


def _tabulated(table: list[tuple[str, str, str]], header: tuple[str, str, str]) -> str:
    from tabulate import tabulate

    align = ("right", "right") if table else None
    return tabulate(table, header, "plain", colalign=align, disable_numparse=True)


def _alike(names: Iterable[str]) -> list[str]:
    spellings = defaultdict(list)
    for name in names:
        spellings[_SLIGHT.sub("", unicodedata.normalize("NFKC", name).casefold())].append(name)
    return [" and ".join(map(named, each)) for each in spellings.values() if each[1:]]


def _sized(counts: Mapping[str, int]) -> str:
    return some(counts, lambda name: f"{named(name)} ({counts[name]:,})")


class Survey:
    """`stream_examples` fills it. Given a model's limits, it counts the texts that will be cut."""

    def __init__(
        self,
        max_bytes: int | None = None,
        max_words: int | None = None,
        values: SlotValues | None = None,
    ) -> None:
        """`values` are those that the user lists beside the data."""
        self._max_bytes, self._max_words = max_bytes or 1 << 62, max_words or 1 << 62
        self.tables: list[Table] = []
        self.out_of_scope: list[str] = []  # a chatbot's fallback phrases
        self.unused_renames: set[str] = set()
        self._keys, self._labels, self._numbers = array("Q"), array("I"), array("I")
        self._ids: dict[str, int] = {}
        self._quotes: list[str] = []
        self._cut = 0
        self._slots = SlotSurvey(self.tables, values or {})

    def add(self, table: Table, number: int, example: Example) -> None:
        text, label = example
        if example.spans:
            self._slots.add(table, number, example)
        self._keys.append(text_key(text))
        self._labels.append(self._ids.setdefault(label, len(self._ids)))
        self._numbers.append(number)
        if len(self._quotes) < _QUOTED_ROWS:
            self._quotes.append(text[:_QUOTED_CHARACTERS])
        self._cut += is_cut(text, self._max_bytes, self._max_words)

    @property
    def slots(self) -> dict[str, int]:
        """Each one's spans, largest first."""
        return dict(self._slots.counts.most_common())

    @property
    def values(self) -> SlotValues:
        return self._slots.values()

    def has(self, texts: Iterable[str]) -> list[bool]:
        keys = np.fromiter(map(text_key, texts), np.uint64)
        return [bool(found) for found in np.isin(keys, np.asarray(self._keys))]

    def summary(self, **held_out: Iterable[Example] | None) -> DataSummary:
        """Each keyword names a set of examples that should not overlap with the data."""
        classes: Counter[str] = Counter()
        sizes = dict(zip(self._ids, np.bincount(self._labels).tolist(), strict=True))
        for label, rows in sizes.items():
            classes.update(dict.fromkeys(split_labels(label), rows))
        distinct, conflicts, conflict_warnings = self._conflicts()
        warnings = [warning for table in self.tables for warning in table.warnings()]
        warnings += [
            f"{table.name}: left out {counted_rows(table.replaced)} whose text a later source "
            f"labels{' or marks' * table.wanted.slots} otherwise. To keep both, join the files."
            for table in self.tables
            if table.replaced
        ]
        warnings += [*self._label_warnings(classes, sizes), *conflict_warnings]
        warnings += self._slots.warnings(values := self.values)
        if alike := _alike(self.slots):
            warnings.append(f"These slots stay apart: {some(alike, str)}. Spell them alike.")
        if self._cut:
            warnings.append(
                f"{counted_rows(self._cut)} ({self._cut / len(self._keys):.1%}) will be cut "
                f"at {self._max_words:,} words or {self._max_bytes:,} bytes. "
                "To read more, raise --max-words and --max-bytes."
            )
        overlap = {}
        for name, examples in held_out.items():
            if examples is not None:
                overlap[name] = _compare(name, examples, distinct, classes, warnings)
        sources = [
            SourceSummary(t.name, t.format, (*t.text,), (*t.label,), t.used, t.skipped, t.replaced)
            for t in self.tables
        ]
        rows, largest = len(self._keys), dict(classes.most_common())
        counts = rows - len(distinct), conflicts, self._cut
        return DataSummary(sources, rows, largest, *counts, overlap, warnings, self.slots, values)

    def _conflicts(self) -> tuple[NDArray[np.uint64], int, list[str]]:
        """The distinct keys in order, how many have several labels, and a warning of that."""
        order = np.argsort(self._keys, kind="stable")
        keys, labels = np.asarray(self._keys)[order], np.asarray(self._labels)[order]
        repeats = keys[1:] == keys[:-1]
        distinct = keys[np.concatenate([[True], ~repeats])]
        clashes = np.flatnonzero(repeats & (labels[1:] != labels[:-1]))
        if not (count := len(np.unique(keys[clashes]))):
            return distinct, 0, []
        first = clashes[order[clashes + 1].argmin()]
        one, other = order[first : first + 2].tolist()
        text = quoted(self._quotes[one]) if one < len(self._quotes) else "one"
        warning = (
            f"Texts with conflicting labels: {count:,}. All their rows are kept. "
            f"{text} is {self._said(one)} and {self._said(other)}."
        )
        return distinct, count, [warning]

    def _said(self, row: int) -> str:
        label = show_labels(list(self._ids)[self._labels[row]])
        return f"{named(label)} in {self.places()(row)}"

    def places(self) -> Callable[[int], str]:
        """Gives a row's file and line. It does not keep the survey alive."""
        tables, numbers = self.tables, self._numbers
        ends = np.cumsum([table.used for table in tables])
        return lambda row: tables[np.searchsorted(ends, row, "right")].at(numbers[row])

    def _label_warnings(self, classes: Counter[str], sizes: Mapping[str, int]) -> Iterator[str]:
        if tiny := {name: rows for name, rows in classes.items() if rows < TINY_CLASS}:
            yield (
                f"Classes with fewer than {TINY_CLASS} rows: {_sized(tiny)}. "
                "Add examples, or merge them with --label-map."
            )
        if alike := _alike(classes):
            yield (
                f"Labels that differ only by case or spaces stay apart: {some(alike, str)}. "
                "Merge them with --label-map."
            )
        if self.unused_renames:
            yield f"No row has these labels of the label map: {some(sorted(self.unused_renames))}."
        if not self.tables[0].wanted.multi_label:
            lists = [
                name
                for name in classes
                if len(parts := SEPARATORS.split(name)) > 1
                and (name[0] == "[" or all(part.strip() in classes for part in parts))
            ]
            if lists:
                yield f"Labels such as {named(lists[0])} look like lists. If so, add --multi-label."
            return
        if "" in sizes:
            yield f"With no label, and kept as examples of none: {counted_rows(sizes[''])}."
        if all(len(split_labels(label)) < 2 for label in sizes):
            yield "No row has several labels. Separate them by commas, or leave out --multi-label."


def _compare(
    name: str,
    examples: Iterable[Example],
    distinct: NDArray[np.uint64],
    classes: Mapping[str, int],
    warnings: list[str],
) -> int:
    keys = array("Q")
    unknown: Counter[str] = Counter()
    for example in examples:
        keys.append(text_key(example.text))
        unknown.update(label for label in example.labels if label not in classes)
    shared = int(np.isin(np.asarray(keys), distinct).sum())
    if shared:
        warnings.append(
            f"Overlap: the training data has the text of {counted_rows(shared)} of the {name} data "
            f"({shared / len(keys):.1%}), which flatters its figures. `ondevice split` avoids that."
        )
    if unknown:
        warnings.append(
            f"Labels of the {name} data that the training data lacks: {_sized(unknown)}."
        )
    return shared
