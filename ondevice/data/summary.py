"""What was read, and what is odd about it."""

import logging
from dataclasses import dataclass

from ondevice.data.examples import printable

_log = logging.getLogger(__name__)
_MOST_CLASSES_SHOWN = 30


@dataclass(frozen=True)
class SourceSummary:
    name: str
    format: str
    text_columns: tuple[str, ...]
    label_columns: tuple[str, ...]
    rows: int  # that became examples
    skipped: int
    replaced: int  # by rows of a later source

    def __str__(self) -> str:
        text, label = (" + ".join(each) for each in (self.text_columns, self.label_columns))
        counts = f"{self.rows:,} used, {self.skipped:,} skipped"
        counts += f", {self.replaced:,} replaced by later rows" * bool(self.replaced)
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

    def _headline(self) -> str:
        return (
            f"{self.rows:,} rows of {len(self.classes):,} classes; {self.repeats:,} repeat a text."
        )

    def __repr__(self) -> str:
        lines = [
            f"{rows:>12,} {rows / self.rows:6.1%}  {printable(name)}"
            for name, rows in self.classes.items()
        ]
        if (hidden := len(lines) - _MOST_CLASSES_SHOWN) > 1:
            half = _MOST_CLASSES_SHOWN // 2
            lines[half:-half] = [f"{'':21}... {hidden:,} more"]
        overlap = [f"{name}: {rows:,} rows overlap." for name, rows in self.overlap.items()]
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join([*map(str, self.sources), self._headline(), *lines, *overlap, *warnings])

    def log(self) -> None:
        for source in self.sources:
            _log.info("Read %s.", source)
        for warning in self.warnings:
            _log.warning("%s", warning)
