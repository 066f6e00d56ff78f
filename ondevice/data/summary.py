"""What was read, and what is odd about it."""

from collections.abc import Iterable
from dataclasses import dataclass

from ondevice.data.examples import Example


@dataclass(frozen=True, repr=False)
class DataSummary:
    rows: int

    def __repr__(self) -> str:
        return f"{self.rows:,} rows"

    def log(self) -> None:
        pass


class Survey:
    def __init__(self, max_bytes: int | None = None, max_words: int | None = None) -> None:
        self.rows = 0

    def summary(self, **held_out: Iterable[Example] | None) -> DataSummary:
        return DataSummary(self.rows)
