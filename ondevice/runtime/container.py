"""Finds the metadata in a TFLite or ONNX file and checks the rest, before a runtime sees either."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from flatbuffers.table import Table

from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.ops import OP_PREFIX
from ondevice.runtime.metadata import METADATA_NAME, Metadata, damaged, parse_metadata

Format = Literal["tflite", "onnx"]

MAX_MODEL_BYTES = 256 * 10**6
# A real model's lists are far shorter, and walking a long one in Python would take minutes.
_LONGEST_LIST = 1000
_READ_BYTES = 1 << 20

# Field positions in TFLite's schema.fbs, as vtable offsets, and field numbers in onnx.proto.
_MODEL_BUFFERS, _MODEL_METADATA, _ENTRY_NAME, _ENTRY_BUFFER, _BUFFER_DATA = 12, 16, 4, 6, 4
_MODEL_OPERATOR_CODES, _CUSTOM_CODE = 6, 6
_ONNX_GRAPH, _ONNX_METADATA, _ONNX_KEY, _ONNX_VALUE = 7, 14, 1, 2


@dataclass(frozen=True)
class ModelFile:
    path: Path
    format: Format
    content: bytes
    metadata: Metadata


def _item(table: Table, field: int, index: int) -> Table:
    return Table(table.Bytes, table.Indirect(table.Vector(table.Offset(field)) + 4 * index))


def _span(table: Table, field: int) -> slice:
    """Where a field's string or vector starts, and that plus its length."""
    if not (offset := table.Offset(field)):
        return slice(0, 0)
    return slice(table.Vector(offset), table.Vector(offset) + table.VectorLen(offset))


def _items(table: Table, field: int) -> list[Table]:
    span = _span(table, field)
    if span.stop - span.start > _LONGEST_LIST:
        raise ValueError("not a TFLite model")
    return [_item(table, field, index) for index in range(span.stop - span.start)]


def _tflite_model(content: bytes) -> Table:
    return Table(content, struct.unpack_from("<I", content)[0])


def _has_foreign_op(content: bytes) -> bool:
    """LiteRT hands "Flex" ops to any TensorFlow that it finds, and some of them write files."""
    codes = _items(_tflite_model(content), _MODEL_OPERATOR_CODES)
    names = (memoryview(content)[_span(code, _CUSTOM_CODE)] for code in codes)
    return any(name and name[: len(OP_PREFIX)] != OP_PREFIX.encode() for name in names)


def _split_tflite(content: bytes) -> tuple[bytes | None, bytes]:
    model = _tflite_model(content)
    for entry in _items(model, _MODEL_METADATA):
        if memoryview(content)[_span(entry, _ENTRY_NAME)] == METADATA_NAME.encode():
            (index,) = struct.unpack_from("<I", content, entry.Pos + entry.Offset(_ENTRY_BUFFER))
            data = _span(_item(model, _MODEL_BUFFERS, index), _BUFFER_DATA)
            return content[data], content[: data.start] + content[data.stop :]
    return None, content


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The length-delimited fields of a protobuf message. The base install has no `onnx`."""
    at = 0

    def varint() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 70, 7):
            value |= (message[at] & 0x7F) << shift
            at += 1
            if message[at - 1] < 0x80:
                break
        return value

    for _ in range(_LONGEST_LIST):
        if at == len(message):
            return
        (number, wire_type), value = divmod(varint(), 8), varint()
        if wire_type == 2 and at + value <= len(message):
            yield number, message[at : at + value]
            at += value
        elif wire_type != 0:
            break
    raise ValueError("not a whole ONNX model")


def _split_onnx(content: bytes) -> tuple[bytes | None, bytes]:
    entry, graph = None, b""
    for number, value in _fields(content):
        if number == _ONNX_GRAPH:
            graph = value
        elif number == _ONNX_METADATA:
            pair = dict(_fields(value))
            if pair.get(_ONNX_KEY) == METADATA_NAME.encode():
                entry = pair.get(_ONNX_VALUE)
    return entry, graph


def _split(content: bytes) -> tuple[Format, bytes | None, str]:
    """The format, the metadata entry, and the checksum of the model without that entry."""
    is_tflite = content[4:8] == b"TFL3"
    entry, model = _split_tflite(content) if is_tflite else _split_onnx(content)
    return "tflite" if is_tflite else "onnx", entry, f"{zlib.crc32(model):08x}"


def checksum(content: bytes) -> str:
    return _split(content)[2]


def require_model_size(size: int, path: Path) -> None:
    if size > MAX_MODEL_BYTES:
        raise OndeviceError(
            f"{path} holds more than {MAX_MODEL_BYTES // 10**6} MB, the limit for a model. "
            "Check the path, or train with a smaller --width."
        )


def _read(path: Path) -> bytes:
    require_model_size(path.stat().st_size, path)
    content = bytearray()
    with path.open("rb") as file:
        while chunk := file.read(_READ_BYTES):  # A pipe has no size until it is read.
            content += chunk
            require_model_size(len(content), path)
    return bytes(content)


def read_model_file(path: PathLike) -> ModelFile:
    path = Path(path)
    if path.suffix == ".keras" or path.is_dir():
        raise OndeviceError(
            f"{path} is not an exported file. Give the model.tflite or model.onnx from training, "
            "or make one with `ondevice export`."
        )
    try:
        content = _read(path)
    except OSError as error:
        raise OndeviceError(
            f"Cannot read the model {path}: {error.strerror}. Check the path."
        ) from None
    try:
        file_format, entry, found = _split(content)
        is_foreign = file_format == "tflite" and _has_foreign_op(content)
    except (ValueError, TypeError, IndexError, struct.error):
        raise OndeviceError(
            f"{path} is damaged, or is not a TFLite or ONNX model. "
            "Give a whole file from `ondevice train` or `ondevice export`."
        ) from None
    metadata = parse_metadata(entry, path)
    if metadata.get("crc32") != found:
        raise damaged(path, "it has changed since it was exported")
    if is_foreign:
        raise damaged(path, "it has a custom op that is not ondevice's")
    return ModelFile(path, file_format, content, metadata)
