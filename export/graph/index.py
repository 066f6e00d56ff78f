"""The index by which the C engine finds a file's weights: see docs/file-format.md.

Each format lays weights out in its own way. The index is made by searching the written file for
them, so it cannot disagree with a writer: any place that holds the right values will do.
"""

import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ondevice.errors import ExportMismatchError
from ondevice.export.graph.quantization import INT4_ROW, Array, Matrix

# A setting is a name and a number. A block is a name, a type, an offset, its rows and columns,
# their strides, and its first row and column in the whole matrix.
Record = list[Any]

# Half bytes in one element. An offset counts bytes, but half bytes for the 4-bit types.
_HALVES = {"float32": 8, "float16": 4, "int8": 2, "uint8": 2, "int4": 1, "uint4": 1}


@dataclass(frozen=True)
class EngineContents:
    """What the engine reads of a model, by name."""

    settings: Mapping[str, int]
    weights: Mapping[str, Matrix | Array]


class _Search:
    def __init__(self, content: bytes, skipped: slice) -> None:
        raw = np.frombuffer(content, np.uint8)
        self._bytes, self._skipped = content, skipped
        self._low, self._high = (raw & 15).tobytes(), (raw >> 4).tobytes()
        self._nibbles = np.column_stack([raw & 15, raw >> 4]).tobytes()

    def _find(self, within: bytes, values: Array) -> int | None:
        """Only among the bytes after the metadata in TFLite, and before it in ONNX."""
        per_byte = len(within) // len(self._bytes)
        start, stop = self._skipped.start * per_byte, self._skipped.stop * per_byte
        bounds = (0, start) if stop == len(within) else (stop, len(within))
        found = within.find(values.tobytes(), *bounds)
        return None if found < 0 else found

    def _rows(self, values: Array, is_int4: bool) -> tuple[str, int, int, int] | None:
        """The type, offset and strides, if the file has these rows one after another."""
        width = values.shape[1]
        if not is_int4:
            at = self._find(self._bytes, values)
            return None if at is None else (values.dtype.name, at, width, 1)
        if (at := self._find(self._high, values & 15)) is not None:
            return "int4", 2 * at + 1, 2 * width, 2
        if (at := self._find(self._low, values + 8)) is not None:
            return "uint4", 2 * at, 2 * width, 2
        padded = np.pad(values, ((0, 0), (0, -width % INT4_ROW))) & 15
        at = self._find(self._nibbles, padded)
        return None if at is None else ("int4", at, padded.shape[1], 1)

    def _block(self, values: Array, is_int4: bool) -> Record | None:
        if found := self._rows(values, is_int4):
            return [*found[:2], *values.shape, *found[2:]]
        if found := self._rows(values.T, is_int4):
            return [*found[:2], *values.shape, found[3], found[2]]
        return None

    def blocks(self, name: str, values: Array, is_int4: bool = False) -> list[Record]:
        """A matrix lies whole; or as the two halves that share int4's bytes; or gate by gate."""
        values = np.atleast_2d(values)
        for axis, count in ((0, 1), (0, 2), (1, 2), (1, 4)):
            records, corner = [], [0, 0]
            for part in np.array_split(values, min(count, values.shape[axis]), axis):
                if (block := self._block(part, is_int4)) is None:
                    break
                records.append([name, *block, *corner])
                corner[axis] += part.shape[axis]
            else:
                return records
        raise ExportMismatchError(
            f"The file differs from the Keras model in the weights {name!r}, so it was not "
            "written. Report this as a bug."
        )


def build_index(contents: EngineContents, content: bytes, entry: slice) -> list[Record]:
    """`entry` is where the metadata lies in `content`."""
    search = _Search(content, entry)

    def records(name: str, weights: Matrix | Array) -> Iterator[Record]:
        if not isinstance(weights, Matrix):
            yield from search.blocks(name, weights)
            return
        yield from search.blocks(name, weights.values, weights.mode == "int4")
        if (weights.scale != 1).any():
            yield from search.blocks(f"{name}.scale", weights.scale)

    blocks = [record for item in contents.weights.items() for record in records(*item)]
    return [*([name, int(value)] for name, value in contents.settings.items()), *blocks]


def _encoded(value: str | int) -> bytes:
    if isinstance(value, str):
        return _encoded(len(value.encode())) + value.encode()
    return struct.pack("<I", value)


def _span(block: Sequence[Any]) -> slice:
    _, kind, offset, rows, columns, row_stride, column_stride, _, _ = block
    first = offset if _HALVES[kind] == 1 else 2 * offset
    elements = (rows - 1) * row_stride + (columns - 1) * column_stride + 1
    return slice(first // 2, (first + elements * _HALVES[kind] + 1) // 2)


def _encoded_list(strings: Sequence[str]) -> bytes:
    return b"".join([_encoded(len(strings)), *map(_encoded, strings)])


def strings_checksum(lists: Sequence[Sequence[str]]) -> int:
    """As a setting, so that an engine that knows no slots can tell that the file is sound."""
    return zlib.crc32(b"".join(map(_encoded_list, lists))) >> 1


def engine_checksum(content: bytes, labels: Sequence[str], index: Sequence[Sequence[Any]]) -> str:
    """Of the values themselves, so that it does not depend on how their JSON is written."""
    covered = [_encoded_list(labels)]
    for record in index:
        covered += map(_encoded, record)
        if isinstance(record[1], str):
            covered.append(content[_span(record)])
    return f"{zlib.crc32(b''.join(covered)):08x}"
