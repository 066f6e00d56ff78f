"""Finds the metadata in a TFLite or ONNX file and checks the rest, before a runtime sees either."""

import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from flatbuffers.table import Table

from ondevice.errors import OndeviceError
from ondevice.runtime.metadata import METADATA_NAME, Metadata, damaged, parse_metadata

Format = Literal["tflite", "onnx"]

# Field positions in TFLite's schema.fbs, as vtable offsets, and field numbers in onnx.proto.
_MODEL_BUFFERS, _MODEL_METADATA, _ENTRY_NAME, _ENTRY_BUFFER, _BUFFER_DATA = 12, 16, 4, 6, 4
_ONNX_GRAPH, _ONNX_METADATA, _ONNX_KEY, _ONNX_VALUE = 7, 14, 1, 2


@dataclass(frozen=True)
class ModelFile:
    path: Path
    format: Format
    content: bytes
    metadata: Metadata


def _tables(table: Table, field: int) -> list[Table]:
    offset = table.Offset(field)
    places = range(table.VectorLen(offset) if offset else 0)
    return [Table(table.Bytes, table.Indirect(table.Vector(offset) + 4 * i)) for i in places]


def _split_tflite(content: bytes) -> tuple[bytes | None, bytes]:
    model = Table(content, struct.unpack_from("<I", content)[0])
    for entry in _tables(model, _MODEL_METADATA):
        if entry.String(entry.Pos + entry.Offset(_ENTRY_NAME)) == METADATA_NAME.encode():
            (index,) = struct.unpack_from("<I", content, entry.Pos + entry.Offset(_ENTRY_BUFFER))
            buffer = _tables(model, _MODEL_BUFFERS)[index]
            start = buffer.Vector(buffer.Offset(_BUFFER_DATA))
            end = start + buffer.VectorLen(buffer.Offset(_BUFFER_DATA))
            return content[start:end], content[:start] + content[end:]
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

    while at < len(message):
        (number, wire_type), value = divmod(varint(), 8), varint()
        if wire_type == 2 and at + value <= len(message):
            yield number, message[at : at + value]
            at += value
        elif wire_type != 0:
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


def read_model_file(path: str | os.PathLike[str]) -> ModelFile:
    path = Path(path)
    if path.suffix == ".keras" or path.is_dir():
        raise OndeviceError(
            f"{path} is not an exported file. Give the model.tflite or model.onnx from training, "
            "or make one with `ondevice export`."
        )
    try:
        content = path.read_bytes()
    except OSError as error:
        raise OndeviceError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    try:
        file_format, entry, found = _split(content)
    except (ValueError, TypeError, IndexError, struct.error):
        raise OndeviceError(
            f"{path} is damaged, or is not a TFLite or ONNX model. "
            "Give a whole file from `ondevice train` or `ondevice export`."
        ) from None
    metadata = parse_metadata(entry, path)
    if metadata.get("crc32") != found:
        raise damaged(path, "it has changed since it was exported")
    return ModelFile(path, file_format, content, metadata)
