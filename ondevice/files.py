"""Writing files so that an interrupted run never damages an earlier output."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ondevice.errors import OndeviceError

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yields a scratch folder, whose files are moved into `folder` if the block succeeds.

    Each file is flushed and then renamed, so a reader finds the old one or the new one, whole.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder) as scratch:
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
