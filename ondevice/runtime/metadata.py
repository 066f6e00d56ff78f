"""The JSON entry that makes an exported file self-describing: see docs/file-format.md."""

import json
import zlib
from collections.abc import Callable
from typing import Any

from ondevice.errors import OndeviceError

METADATA_NAME = "ondevice"
FORMAT_VERSION = 1
_DEEPEST = 32

Metadata = dict[str, Any]


def _is_size(value: object) -> bool:
    return isinstance(value, int) and 0 <= value < 2**31


def _is_text(value: object) -> bool:
    """JSON can hold half a surrogate pair, which cannot be printed or saved."""
    return isinstance(value, str) and value.encode(errors="ignore").decode() == value


def _are_texts(value: object, fewest: int = 0) -> bool:
    return isinstance(value, list) and len(value) >= fewest and all(map(_is_text, value))


# What the code computes with. A checksum finds accidents, but anyone can write a matching one.
_IS_VALID: dict[str, Callable[[Any], bool]] = {
    "labels": _are_texts,
    "slots": _are_texts,
    "slot_values": lambda rows: isinstance(rows, list) and all(_are_texts(x, 2) for x in rows),
    "max_bytes": lambda limit: _is_size(limit) and limit > 0,
    "max_words": lambda limit: _is_size(limit) and limit > 0,
    "bytes_by_part": lambda parts: isinstance(parts, dict) and all(map(_is_size, parts.values())),
    "bytes": _is_size,
}


def damaged(source: object, cause: object) -> OndeviceError:
    return OndeviceError(f"{source} is damaged: {cause}. Copy it again, or export it again.")


def require_known_version(version: object, source: object) -> None:
    if not isinstance(version, int) or version < 1:
        raise damaged(source, f"its format version is {version!r}")
    if version > FORMAT_VERSION:
        raise OndeviceError(
            f"{source} has format version {version}, and this ondevice reads up to "
            f"{FORMAT_VERSION}. Upgrade ondevice-text."
        )


def entry_checksum(metadata: Metadata) -> str:
    """Leaves out the threshold, which is the user's to edit."""
    covered = {k: v for k, v in metadata.items() if k not in ("threshold", "crc32", "entry_crc32")}
    return f"{zlib.crc32(json.dumps(covered, sort_keys=True).encode()):08x}"


def _require_shallow(value: object, depth: int) -> None:
    """Code that shows or pickles the metadata recurses into it."""
    if depth < 0:
        raise ValueError("it is nested too deeply")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _require_shallow(item, depth - 1)


def parse_metadata(entry: bytes | None, source: object) -> Metadata:
    if entry is None:
        raise OndeviceError(
            f"{source} has no '{METADATA_NAME}' metadata, so ondevice did not write it, or it is "
            "cut short. Give a file from `ondevice train` or `ondevice export`."
        )
    try:
        metadata = json.loads(entry)
        _require_shallow(metadata, _DEEPEST)
    except (ValueError, RecursionError) as error:
        raise damaged(source, f"its metadata is not JSON ({error})") from None
    if not isinstance(metadata, dict):
        raise damaged(source, "its metadata is not a JSON object")
    require_known_version(metadata.get("format_version"), source)
    if metadata.get("entry_crc32") not in (None, entry_checksum(metadata)):
        raise damaged(source, "its labels or settings have changed since it was exported")
    score = metadata.get("threshold", 0)
    if type(score) not in (int, float) or not (0 <= score <= 1 or score == 2):
        raise OndeviceError(
            f"{source} is damaged: its threshold is {score!r:.20}. Set it to a score from 0 to 1, "
            "or to 2 for a model that is never sure."
        )
    for key, is_valid in _IS_VALID.items():
        if key in metadata and not is_valid(metadata[key]):
            raise damaged(source, f"its metadata has an impossible value for '{key}'")
    return metadata
