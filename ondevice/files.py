"""Writing files so that an interrupted run never damages an earlier output, and scratch files."""

import contextlib
import os
import platform
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ondevice.errors import OndeviceError
from ondevice.operating_system import (
    SCRATCH_MODE,
    copy_permissions,
    has_ended,
    held_elsewhere,
    held_error,
    is_held,
)

PathLike = str | os.PathLike[str]

# On Windows, a virus scanner or a search index opens each new file for a moment.
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8) if os.name == "nt" else ()


def require_replaceable(path: Path) -> None:
    for pause in _PAUSES:
        if not is_held(path):
            return
        time.sleep(pause)
    if is_held(path):
        raise held_elsewhere(path)


def _scratch_prefix() -> str:
    return f".unfinished-{zlib.crc32(platform.node().encode()):08x}-"


def _remove_abandoned(folder: Path) -> None:
    """Removes the scratch folders of this machine's processes that were killed outright."""
    for scratch in folder.glob(f"{_scratch_prefix()}*-*"):
        with contextlib.suppress(ValueError, OverflowError):  # Then it is not our folder.
            if has_ended(int(scratch.name.split("-")[2])):
                shutil.rmtree(scratch, ignore_errors=True)


def _is_stream(path: Path) -> bool:
    """A pipe or a device takes what is written to it, and must not be replaced."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/"))  # even one that leads to a file
    return is_descriptor or (path.exists() and not path.is_file() and not path.is_dir())


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _replace(written: Path, path: Path) -> None:
    for pause in _PAUSES:
        with contextlib.suppress(PermissionError):
            written.replace(path)
            return
        time.sleep(pause)
    written.replace(path)


def _publish(written: Path, path: Path) -> None:
    if _is_stream(path):
        with written.open("rb") as source, path.open("ab") as stream:
            shutil.copyfileobj(source, stream)
    elif path.is_symlink():  # What it leads to may be on another disk, where a rename cannot go.
        with staged_file(path) as scratch:
            shutil.move(written, scratch)
    else:
        if path.is_file():
            copy_permissions(path, written)
        _replace(written, path)


@contextlib.contextmanager
def _writing_errors(place: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # The reader has had enough, which is no fault of the folder.
    except OSError as error:
        raise held_error(error) or OndeviceError(
            f"Cannot write to {place}: {error.strerror or error}. "
            "Choose an output folder that is writable and has free space."
        ) from error


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yields a scratch folder, whose files are moved into `folder` if the block succeeds.

    Each file is flushed and then renamed, so a reader finds the old one or the new one, whole.
    It keeps the old one's permissions, and goes through a link or into a pipe of its name.
    """
    with _writing_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(folder)
        scratch = folder / f"{_scratch_prefix()}{os.getpid()}-{os.urandom(4).hex()}"
        try:
            scratch.mkdir(SCRATCH_MODE)
            yield scratch
            written = sorted(scratch.iterdir())
            for path in written:  # These can fail, so they come before any file is replaced.
                _flush(path)
                require_replaceable(folder / path.name)
            for path in written:
                _publish(path, folder / path.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextlib.contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """As `staged`, for one file. The scratch file has the same name, which may tell its format."""
    if _is_stream(path):  # Its folder, such as /dev, may take no files.
        with _writing_errors(path), tempfile.TemporaryDirectory() as folder:
            yield Path(folder, path.name)
            _publish(Path(folder, path.name), path)
        return
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if target.is_symlink():
        raise OndeviceError(f"{path} is a link that leads round in a circle. Remove it.")
    with staged(target.parent) as scratch:
        yield scratch / path.name
        if path.name != target.name:
            (scratch / path.name).rename(scratch / target.name)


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
