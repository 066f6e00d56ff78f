"""Writing files so that an interrupted run never damages an earlier output, and scratch files."""

import contextlib
import os
import platform
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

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


def no_room(error: OSError) -> OndeviceError:
    return OndeviceError(
        f"Cannot copy the texts to a temporary file: {error.strerror}. "
        "Set TMPDIR to a folder with room for them."
    )


@contextlib.contextmanager
def scratch_errors() -> Iterator[None]:
    """Put it around the file's own calls alone: a user's generator may raise an OSError too."""
    try:
        yield
    except OSError as error:
        raise no_room(error) from error


@contextlib.contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    """It stays in memory until it is large, or is asked for its descriptor."""
    file = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115
    try:
        yield file
    finally:
        with contextlib.suppress(OSError):  # On a full disk, closing fails and hides the cause.
            file.close()
