"""How to read a user's data."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

PathLike = str | os.PathLike[str]
# A path, rows in memory, a data frame, a dict of columns, or a list of any of these.
Data = PathLike | Iterable[Any]
Columns = str | Sequence[str] | None
# A dict, a file, "old=new", or a list of files and pairs.
LabelMap = Mapping[str, str] | PathLike | Sequence[PathLike] | None


@dataclass(frozen=True)
class Reading:
    text_column: Columns = None
    label_column: Columns = None
    label_map: LabelMap = None
    multi_label: bool = False


def source_name(data: Data) -> str:
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    if isinstance(data, list | tuple) and data and isinstance(data[0], str | os.PathLike):
        return ", ".join(map(source_name, data[:3])) + ", ..." * (len(data) > 3)
    return f"the {type(data).__name__}"
