"""The rows of a test set, as read from the user's data."""

import dataclasses
import os
from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass
from pathlib import Path

from ondevice.data.columns import Wanted
from ondevice.data.examples import Example
from ondevice.data.formats import open_table
from ondevice.data.formats.memory import sources_of
from ondevice.data.labels import renamed
from ondevice.data.options import Data, Reading, column_names, source_path
from ondevice.data.reading import Place, stream_placed
from ondevice.data.tables import read_examples
from ondevice.errors import OndeviceError
from ondevice.evaluation.exam import Task, rows_sha256
from ondevice.evaluation.first_reader import first_examples

_COLUMNS = {"classifier": ("text", "label"), "corrector": ("noisy", "clean")}


@dataclass(frozen=True)
class Cases:
    task: Task
    examples: list[Example]  # For a corrector, the label is the clean text.
    places: list[Place]  # only a classifier's
    unmapped: list[Example]  # before the label map


def _labelled(
    placed: list[tuple[Place, Example]], reading: Reading, renames: Mapping[str, str]
) -> Cases:
    def mapped() -> Iterator[tuple[Place, Example]]:
        for place, (text, label) in placed:
            if (new := renamed(label, renames)) or reading.multi_label:
                yield place, Example(text, new)

    kept = list(mapped()) if renames else placed
    if not any(example.label for _, example in kept):
        raise OndeviceError("No row of the test set has a label. Check the columns and the map.")
    examples, unmapped = ([example for _, example in each] for each in (kept, placed))
    return Cases("classifier", examples, [place for place, _ in kept], unmapped)


def _pairs(data: Data, reading: Reading) -> Cases:
    noisy, clean = column_names(reading.text_column), column_names(reading.label_column)
    if reading.label_map or reading.multi_label or noisy[1:] or clean[1:]:
        raise OndeviceError(
            "A corrector is measured on one noisy and one clean column, which have no labels. "
            "Leave out --label-map and --multi-label, and name each column once."
        )
    named = (*noisy, "noisy")[0], (*clean, "clean")[0]
    examples = list(read_examples(data, named, _COLUMNS["corrector"] if reading.borrowed else None))
    return Cases("corrector", examples, [], examples)


def _holds_pairs(data: Data) -> bool:
    """It looks only at what can be read twice, which a pipe or a generator cannot."""
    if isinstance(data, str | os.PathLike):
        can_reread = source_path(data)[0].is_file()
    else:
        can_reread = isinstance(data, Sized) and sources_of(data)[0] is data
    if not can_reread:
        return False
    try:
        with open_table(data, Wanted(("noisy",), ("clean",))) as table:
            names = {column.casefold() for column in table.columns}
    except OndeviceError:
        return False
    return names >= {*_COLUMNS["corrector"]} and not names >= {*_COLUMNS["classifier"]}


def read_cases(
    data: Data, task: Task | None, reading: Reading, renames: Mapping[str, str]
) -> Cases:
    """With no task, as for a function, `text` and `label` come first, then `noisy` and `clean`."""
    if task == "corrector" or (task is None and reading == Reading() and _holds_pairs(data)):
        return _pairs(data, reading)
    placed = list(stream_placed(data, dataclasses.replace(reading, label_map=None)))
    return _labelled(placed, reading, renames)


def as_first_read(
    cases: Cases, sha256: str, data: Data, reading: Reading, renames: Mapping[str, str]
) -> Cases | None:
    """The file as the first release read it, if that has a baseline's hash and `cases` has not."""
    if not isinstance(data, str | os.PathLike) or not Path(data).is_file():
        return None
    if dataclasses.replace(reading, label_map=None) != Reading():
        return None
    if sha256 in map(rows_sha256, (cases.examples, cases.unmapped)):
        return None
    examples = first_examples(Path(data), _COLUMNS[cases.task])
    if rows_sha256(examples) != sha256:
        return None
    if cases.task == "corrector":
        return Cases("corrector", examples, [], examples)
    placed = [((os.fspath(data), row), example) for row, example in enumerate(examples, 1)]
    return _labelled(placed, reading, renames)
