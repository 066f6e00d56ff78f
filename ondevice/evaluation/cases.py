"""The rows of a test set, as read from the user's data."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ondevice.data.examples import Example
from ondevice.data.labels import renamed
from ondevice.data.options import Data, Reading, column_names
from ondevice.data.reading import Place, stream_placed
from ondevice.data.tables import read_examples
from ondevice.errors import OndeviceError
from ondevice.evaluation.exam import Task


@dataclass(frozen=True)
class Cases:
    task: Task
    examples: list[Example]  # For a corrector, the label is the clean text.
    places: list[Place]  # only a classifier's
    unmapped: list[Example]  # before the label map


def _labelled(data: Data, reading: Reading, renames: Mapping[str, str]) -> Cases:
    placed = list(stream_placed(data, dataclasses.replace(reading, label_map=None)))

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
    examples = list(read_examples(data, ((*noisy, "noisy")[0], (*clean, "clean")[0])))
    return Cases("corrector", examples, [], examples)


def read_cases(
    data: Data, task: Task | None, reading: Reading, renames: Mapping[str, str]
) -> Cases:
    """With no task, as for a function, columns named `noisy` and `clean` make it a corrector's."""
    can_reread = isinstance(data, str | os.PathLike) or hasattr(data, "__len__")
    if task is None and can_reread and reading == Reading():
        try:
            return _pairs(data, reading)
        except OndeviceError:
            pass
    return _pairs(data, reading) if task == "corrector" else _labelled(data, reading, renames)
