"""The JSON entry that makes an exported file self-describing: see docs/file-format.md."""

import json
import zlib
from typing import Any

from ondevice.errors import OndeviceError

METADATA_NAME = "ondevice"
FORMAT_VERSION = 1

Metadata = dict[str, Any]


def damaged(source: object, cause: object) -> OndeviceError:
    return OndeviceError(f"{source} is damaged: {cause}. Copy it again, or export it again.")


def require_known_version(version: object, source: object) -> None:
    if not isinstance(version, int) or version < 1:
        raise damaged(source, f"its format version is {version!r}")
    if version > FORMAT_VERSION:
        raise OndeviceError(
            f"{source} has format version {version}, and this ondevice reads up to "
            f"{FORMAT_VERSION}. Upgrade ondevice."
        )


def entry_checksum(metadata: Metadata) -> str:
    """Leaves out the threshold, which is the user's to edit."""
    covered = {k: v for k, v in metadata.items() if k not in ("threshold", "crc32", "entry_crc32")}
    return f"{zlib.crc32(json.dumps(covered, sort_keys=True).encode()):08x}"


def parse_metadata(entry: bytes | None, source: object) -> Metadata:
    if entry is None:
        raise OndeviceError(
            f"{source} has no '{METADATA_NAME}' metadata, so ondevice did not write it, or it is "
            "cut short. Give a file from `ondevice train` or `ondevice export`."
        )
    try:
        metadata = json.loads(entry)
    except (ValueError, RecursionError) as error:
        raise damaged(source, f"its metadata is not JSON ({error})") from None
    if not isinstance(metadata, dict):
        raise damaged(source, "its metadata is not a JSON object")
    require_known_version(metadata.get("format_version"), source)
    if metadata.get("entry_crc32") not in (None, entry_checksum(metadata)):
        raise damaged(source, "its labels or settings have changed since it was exported")
    return metadata
