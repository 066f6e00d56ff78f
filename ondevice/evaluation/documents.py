"""The versioned JSON files that the harness writes, and the writing of any report."""

from pathlib import Path
from typing import TypeVar

import msgspec

from ondevice.errors import OndeviceError
from ondevice.files import PathLike, staged_file
from ondevice.operating_system import held_error

_VERSION = 1
_Document = TypeVar("_Document")


def write_file(path: PathLike, content: str | bytes) -> None:
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with staged_file(Path(path)) as scratch:
        scratch.write_bytes(data)


def write_document(path: PathLike, kind: str, document: object) -> None:
    fields = {"format_version": _VERSION, "kind": kind, **msgspec.to_builtins(document)}
    write_file(path, msgspec.json.format(msgspec.json.encode(fields), indent=2) + b"\n")


def read_document(path: PathLike, kind: str, shape: type[_Document], remedy: str) -> _Document:
    try:
        fields = msgspec.json.decode(Path(path).read_text("utf-8-sig"), type=dict)
        version = fields.get("format_version")
        if fields.get("kind") != kind or not isinstance(version, int):
            raise ValueError(f"it lacks `format_version`, or its `kind` is not {kind!r}")
        if version <= _VERSION:
            return msgspec.convert(fields, shape)
    except OSError as error:
        message = f"Cannot read {path}: {error.strerror}. {remedy}"
        raise held_error(error) or OndeviceError(message) from None
    except (ValueError, RecursionError, msgspec.MsgspecError) as error:
        raise OndeviceError(f"{path} is not a valid {kind}: {error}. {remedy}") from None
    raise OndeviceError(
        f"{path} has format version {version}, and this ondevice reads up to {_VERSION}. "
        "Upgrade ondevice-text."
    )
