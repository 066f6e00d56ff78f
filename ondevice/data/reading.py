"""Streams the examples of one source or several."""

import os
from collections.abc import Iterator

from ondevice.data.examples import Example, join_labels
from ondevice.data.options import Data, Reading
from ondevice.data.summary import Survey
from ondevice.data.tables import read_examples


def stream_examples(
    data: Data, reading: Reading | None = None, survey: Survey | None = None
) -> Iterator[Example]:
    reading = reading or Reading()
    for path in [data] if isinstance(data, str | os.PathLike) else data:
        columns = ("text", "labels" if reading.multi_label else "label")
        for text, label in read_examples(path, columns):
            example = Example(text, join_labels(label.split(",")) if reading.multi_label else label)
            if survey:
                survey.rows += 1
            yield example
