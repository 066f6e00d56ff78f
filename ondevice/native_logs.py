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
    rb"(?m)^(INFO: Created TensorFlow Lite XNNPACK|WARNING: All log messages before absl"
    rb"|[IW]\d{4} [\d:. ]+\w+\.cc:\d+\] ).*\n"  # Abseil's notes and warnings, not its errors
)
_STANDARD_ERROR = 2
_lock = threading.RLock()


@contextlib.contextmanager
def without_chatter() -> Iterator[None]:
    """Holds the process's standard error back during the block, and then writes the rest of it."""
    if os.name == "nt" and os.isatty(_STANDARD_ERROR):
        yield  # Python and click write to a console through its handle, which `dup2` would close.
        return
    with _lock, contextlib.ExitStack() as undo:
        with contextlib.suppress(OSError):  # Standard error may be closed.
            real = undo.enter_context(os.fdopen(os.dup(_STANDARD_ERROR), "wb"))
            held = undo.enter_context(tempfile.TemporaryFile())
            undo.callback(lambda: (held.seek(0), real.write(_CHATTER.sub(b"", held.read()))))
            undo.callback(os.dup2, real.fileno(), _STANDARD_ERROR)
            os.dup2(held.fileno(), _STANDARD_ERROR)
        yield
