"""Apache Parquet, and the names that Hugging Face's data sets give their numbered classes."""

import io
import json
from collections.abc import Iterator
from typing import Any

from ondevice.data import limits
from ondevice.data.cells import Row
from ondevice.data.formats.choosing import take_records
from ondevice.data.formats.table import Table
from ondevice.errors import OndeviceError, missing_extra

ARROW_REMEDY = "in Arrow's own format. Save it as Parquet, as `Dataset.to_parquet` does"

# A value is stored once however many rows repeat it, so the file's size does not bound a batch's.
_BATCH = 32


def _class_names(feature: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, list[str]]]:
    """Of each ClassLabel, be it in a struct or in one of the lists that `datasets` has written."""
    match feature:
        case {"_type": "ClassLabel", "names": list(names)}:
            yield ".".join(path), list(map(str, names))
        case [inner] | {"_type": _, "feature": inner}:
            yield from _class_names(inner, path)
        case dict():
            for key, inner in feature.items():
                yield from _class_names(inner, (*path, key))


def class_names(schema: Any) -> dict[str, list[str]]:
    """For each column of an Arrow schema that holds class numbers, their names."""
    try:
        return dict(_class_names(json.loads(schema.metadata[b"huggingface"])["info"]["features"]))
    except (KeyError, TypeError, ValueError):
        return {}


def _rows(table: Table, file: io.BufferedReader) -> Iterator[Row]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise missing_extra(f"Reading {table.name}", "pyarrow", "data") from None
    try:
        size = file.seek(0, io.SEEK_END)
        parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        facts, table.class_names = parquet.metadata, class_names(parquet.schema_arrow)
        groups = map(facts.row_group, range(facts.num_row_groups))
        limits.require_modest(table.name, size, sum(group.total_byte_size for group in groups))
        if facts.num_rows > limits.MOST_ROWS:
            raise limits.too_many_rows(table.name)
        for i, batch in enumerate(parquet.iter_batches(_BATCH, use_threads=False)):
            if batch.get_total_buffer_size() > 4 * limits.MOST_CHARACTERS:
                raise limits.too_long(table.at(i * _BATCH + 1))
            yield from batch.to_pylist()
    except OndeviceError:
        raise
    except (pyarrow.ArrowException, ValueError, OverflowError) as error:
        raise OndeviceError(
            f"Cannot read {table.name} as Parquet ({error}). Copy or export it again."
        ) from None


def take_parquet(table: Table, file: io.BufferedReader) -> None:
    table.format, table.unit = "Parquet", "row"
    take_records(table, enumerate(_rows(table, file), 1))
