"""The temporary files in which texts wait."""

import contextlib
import tempfile
from collections.abc import Iterator
from typing import IO

from ondevice.errors import OndeviceError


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
