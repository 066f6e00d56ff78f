"""Finds the metadata in a TFLite or ONNX file and checks the rest, before a runtime sees either.

It reads the few fields that it needs itself, since either format's library would import NumPy,
which takes longer than opening a model.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ondevice.errors import OndeviceError
from ondevice.operating_system import held_error
from ondevice.ops import OP_PREFIX
from ondevice.runtime.metadata import METADATA_NAME, Metadata, damaged, parse_metadata

Format = Literal["tflite", "onnx"]
Source = str | os.PathLike[str] | bytes | bytearray | memoryview  # a path, or a file's content

MAX_MODEL_BYTES = 256 * 10**6
# A real model's lists are far shorter, and walking a long one in Python would take minutes.
_LONGEST_LIST = 1000
_MOST_MESSAGES = 100_000
_READ_BYTES = 1 << 20

# Field positions in TFLite's schema.fbs, as vtable offsets, and field numbers in onnx.proto.
_MODEL_BUFFERS, _MODEL_METADATA, _ENTRY_NAME, _ENTRY_BUFFER, _BUFFER_DATA = 12, 16, 4, 6, 4
_MODEL_OPERATOR_CODES, _CUSTOM_CODE = 6, 6
_ONNX_GRAPH, _ONNX_METADATA, _ONNX_KEY, _ONNX_VALUE = 7, 14, 1, 2
# Every way from a model to a tensor, and from there to the name of another file.
_ONNX_MESSAGES = {
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {13: "external data"},
}
_MALFORMED = (ValueError, IndexError, struct.error)


class ModelFile(NamedTuple):
    path: str  # as messages name it
    format: Format
    content: bytes
    metadata: Metadata


def _number(kind: str, content: bytes, at: int) -> int:
    if at < 0:
        raise ValueError("not a TFLite model")
    return int(struct.unpack_from(kind, content, at)[0])


def _follow(content: bytes, at: int) -> int:
    return at + _number("<I", content, at)


def _field(content: bytes, table: int, field: int) -> int | None:
    vtable = table - _number("<i", content, table)
    offset = field < _number("<H", content, vtable) and _number("<H", content, vtable + field)
    return table + offset if offset else None


def _span(content: bytes, table: int, field: int) -> slice:
    """Where a field's string or vector starts, and that plus its length."""
    if (at := _field(content, table, field)) is None:
        return slice(0, 0)
    start = _follow(content, at) + 4
    return slice(start, start + _number("<I", content, start - 4))


def _model_items(content: bytes, field: int) -> list[int]:
    span = _span(content, _follow(content, 0), field)
    if span.stop - span.start > _LONGEST_LIST:
        raise ValueError("not a TFLite model")
    return [_follow(content, span.start + 4 * i) for i in range(span.stop - span.start)]


def _has_foreign_op(content: bytes) -> bool:
    """LiteRT hands "Flex" ops to any TensorFlow that it finds, and some of them write files."""
    codes = _model_items(content, _MODEL_OPERATOR_CODES)
    names = (memoryview(content)[_span(content, code, _CUSTOM_CODE)] for code in codes)
    return any(name and name[: len(OP_PREFIX)] != OP_PREFIX.encode() for name in names)


def _tflite_entry(content: bytes) -> slice | None:
    for entry in _model_items(content, _MODEL_METADATA):
        if memoryview(content)[_span(content, entry, _ENTRY_NAME)] == METADATA_NAME.encode():
            index = _number("<I", content, _field(content, entry, _ENTRY_BUFFER) or -1)
            buffers = _span(content, _follow(content, 0), _MODEL_BUFFERS)
            return _span(content, _follow(content, buffers.start + 4 * index), _BUFFER_DATA)
    return None


def _fields(content: bytes, message: slice, most: int) -> Iterator[tuple[int, slice]]:
    """The length-delimited fields of a protobuf message."""
    at, end = message.start, message.stop

    def varint() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 70, 7):
            value |= (content[at] & 0x7F) << shift
            at += 1
            if content[at - 1] < 0x80:
                break
        return value

    for _ in range(most):
        if at == end:
            return
        number, wire_type = divmod(varint(), 8)
        size = varint() if wire_type in (0, 2) else {1: 8, 5: 4}.get(wire_type, end)
        at += size if wire_type else 0
        # A parser may cut a field's number to 29 bits, and so read another field than this does.
        if at > end or number >> 29:
            break
        if wire_type == 2:
            yield number, slice(at - size, at)
    raise ValueError("not a whole ONNX model")


def _onnx_parts(content: bytes) -> tuple[slice | None, slice]:
    entry, graph = None, slice(0, 0)
    for number, value in _fields(content, slice(0, len(content)), _LONGEST_LIST):
        if number == _ONNX_GRAPH:
            graph = value
        elif number == _ONNX_METADATA:
            pair = dict(_fields(content, value, _LONGEST_LIST))
            if content[pair.get(_ONNX_KEY, slice(0))] == METADATA_NAME.encode():
                entry = pair.get(_ONNX_VALUE)
    return entry, graph


def require_self_contained(file: ModelFile) -> None:
    """An ONNX graph may name other files to take weights from, and no setting stops every
    release of onnxruntime from reading them."""
    waiting = [("model", slice(0, len(file.content)))]
    for kind, message in waiting:
        if kind not in _ONNX_MESSAGES:
            raise damaged(file.path, "it takes weights from another file")
        try:
            fields = list(_fields(file.content, message, _MOST_MESSAGES))
        except _MALFORMED:
            raise damaged(file.path, "its graph is malformed") from None
        inner = _ONNX_MESSAGES[kind]
        waiting += [(inner[number], value) for number, value in fields if number in inner]
        if len(waiting) > _MOST_MESSAGES:
            raise damaged(file.path, "its graph is far larger than any of ondevice's")


def _parts(content: bytes) -> tuple[Format, slice | None, str]:
    """The format, the metadata entry, and the checksum of the model without that entry."""
    view = memoryview(content)
    if content[4:8] != b"TFL3":
        entry, graph = _onnx_parts(content)
        return "onnx", entry, f"{zlib.crc32(view[graph]):08x}"
    gap = (entry := _tflite_entry(content)) or slice(0, 0)
    return "tflite", entry, f"{zlib.crc32(view[gap.stop :], zlib.crc32(view[: gap.start])):08x}"


def checksum(content: bytes) -> str:
    return _parts(content)[2]


def entry_span(content: bytes) -> slice:
    return _parts(content)[1] or slice(0, 0)


def require_model_size(size: int, path: object) -> None:
    if size > MAX_MODEL_BYTES:
        raise OndeviceError(
            f"{path} holds more than {MAX_MODEL_BYTES // 10**6} MB, the limit for a model. "
            "Check the path, or train with a smaller --width."
        )


def _read(path: str) -> bytes:
    if path.endswith(".keras") or Path(path).is_dir():
        raise OndeviceError(
            f"{path} is not an exported file. Give the model.tflite or model.onnx from training, "
            "or make one with `ondevice export`."
        )
    try:
        with Path(path).open("rb") as file:
            require_model_size(size := os.fstat(file.fileno()).st_size, path)
            chunks = [file.read(size)]
            while chunk := file.read(_READ_BYTES):  # A pipe has no size until it is read.
                chunks.append(chunk)
                require_model_size(sum(map(len, chunks)), path)
    except OSError as error:
        raise held_error(error) or OndeviceError(
            f"Cannot read the model {path}: {error.strerror}. Check the path."
        ) from None
    return b"".join(chunks)


def read_model_file(source: Source) -> ModelFile:
    if isinstance(source, bytes | bytearray | memoryview):
        path = "The model in memory"
        require_model_size(memoryview(source).nbytes, path)
        content = bytes(source)
    elif isinstance(source, str | os.PathLike):
        content = _read(path := os.fspath(source))
    else:
        raise OndeviceError(
            f"The model is a {type(source).__name__}. Give a file's path, or its content as bytes."
        )
    try:
        file_format, entry, found = _parts(content)
        is_foreign = file_format == "tflite" and _has_foreign_op(content)
    except _MALFORMED:
        raise OndeviceError(
            f"{path} is damaged, or is not a TFLite or ONNX model. "
            "Give a whole file from `ondevice train` or `ondevice export`."
        ) from None
    metadata = parse_metadata(entry and content[entry], path)
    if metadata.get("crc32") != found:
        raise damaged(path, "it has changed since it was exported")
    if is_foreign:
        raise damaged(path, "it has a custom op that is not ondevice's")
    return ModelFile(path, file_format, content, metadata)
