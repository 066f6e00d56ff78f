"""Writing files so that an interrupted run never damages an earlier output."""

import contextlib
import os
import platform
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from ondevice.errors import OndeviceError

PathLike = str | os.PathLike[str]


def _scratch_prefix() -> str:
    return f".unfinished-{zlib.crc32(platform.node().encode()):08x}-"


def _remove_abandoned(folder: Path) -> None:
    """Removes the scratch folders of this machine's processes that were killed outright."""
    if os.name != "posix":  # Elsewhere, signal 0 is not a harmless question.
        return
    for scratch in folder.glob(f"{_scratch_prefix()}*-*"):
        try:
            os.kill(int(scratch.name.split("-")[2]), 0)
        except ProcessLookupError:
            shutil.rmtree(scratch, ignore_errors=True)
        except (PermissionError, ValueError, OverflowError):
            continue  # another user's process, or not our folder


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yields a scratch folder, whose files are moved into `folder` if the block succeeds.

    Each file is flushed and then renamed, so a reader finds the old one or the new one, whole.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(folder)
        prefix = f"{_scratch_prefix()}{os.getpid()}-"
        with tempfile.TemporaryDirectory(prefix=prefix, dir=folder) as scratch:
            yield Path(scratch)
            written = sorted(Path(scratch).iterdir())
            for path in written:
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            for path in written:
                path.replace(folder / path.name)
    except OSError as error:
        raise OndeviceError(
            f"Cannot write to {folder}: {error.strerror or error}. "
            "Choose an output folder that is writable and has free space."
        ) from error
