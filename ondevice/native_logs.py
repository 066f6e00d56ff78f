"""Keeps TensorFlow's and LiteRT's start-up chatter off standard error.

They write it from C++ before, or without, any setting that could stop it.
"""

import contextlib
import os
import re
import tempfile
import threading
from collections.abc import Iterator

_CHATTER = re.compile(
    rb"INFO: Created TensorFlow Lite XNNPACK delegate"
    rb"|WARNING: All log messages before absl::InitializeLog"
    rb"|[IW]\d{4} [\d:. ]+\w+\.cc:\d+\] "  # Abseil's notes and warnings, but not its errors
    rb"|E\d{4} .*failed call to cuInit"  # which only says that there is no GPU
)
_STANDARD_ERROR = 2
_lock = threading.RLock()


@contextlib.contextmanager
def without_chatter() -> Iterator[None]:
    """Holds back the process's standard error during the block, then passes on all other lines."""
    with _lock, contextlib.ExitStack() as stack:
        try:
            real = stack.enter_context(os.fdopen(os.dup(_STANDARD_ERROR), "wb", buffering=0))
            held = stack.enter_context(tempfile.TemporaryFile())
        except OSError:  # Standard error is closed, or there is no temporary folder.
            held = None
        if held is None:
            yield
            return
        os.dup2(held.fileno(), _STANDARD_ERROR)
        try:
            yield
        finally:
            os.dup2(real.fileno(), _STANDARD_ERROR)
            held.seek(0)
            with contextlib.suppress(OSError):
                real.writelines(line for line in held if not _CHATTER.match(line))
