"""Apache Parquet, and the names that Hugging Face's data sets give their numbered classes."""

import io
import json
from collections.abc import Iterable, Iterator
from typing import Any

from ondevice.data import limits
from ondevice.data.cells import Row
from ondevice.data.formats.choosing import take_records
from ondevice.data.formats.table import Table
from ondevice.errors import OndeviceError, missing_extra

ARROW_REMEDY = "in Arrow's own format. Save it as Parquet, as `Dataset.to_parquet` does"

# A value is stored once however many rows repeat it, so the file's size does not bound a batch's.
_BATCH = 32


def _names(feature: Any) -> list[str] | None:
    """Of a ClassLabel or a list of them, in each of the ways that `datasets` has written them."""
    if isinstance(feature, list) and len(feature) == 1:
        return _names(feature[0])
    if not isinstance(feature, dict):
        return None
    if feature.get("_type") == "ClassLabel" and isinstance(feature.get("names"), list):
        return list(map(str, feature["names"]))
    return _names(feature.get("feature"))


def _named_paths(features: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, list[str]]]:
    for column, feature in features:
        if names := _names(feature):
            yield column, names
        elif isinstance(feature, dict) and "_type" not in feature:  # a struct
            yield from _named_paths((f"{column}.{key}", inner) for key, inner in feature.items())


def class_names(schema: Any) -> dict[str, list[str]]:
    """For each column of an Arrow schema that holds class numbers, their names."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"].items()
    except (KeyError, TypeError, ValueError, AttributeError):
        return {}
    return dict(_named_paths(features))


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
        done = 0
        for batch in parquet.iter_batches(_BATCH, use_threads=False):
            if batch.get_total_buffer_size() > 4 * limits.MOST_CHARACTERS:
                raise limits.too_long(table.at(done + 1))
            done += len(batch)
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
