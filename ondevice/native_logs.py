"""Keeps TensorFlow's and LiteRT's start-up chatter off standard error.

They write it from C++ before, or without, any setting that could stop it.
"""

import contextlib
import os
import subprocess
import threading
from collections.abc import Iterator

_CHATTER = (
    "INFO: Created TensorFlow Lite XNNPACK delegate",
    "WARNING: All log messages before absl::InitializeLog",
    "[IW][0-9]{4} [0-9:. ]+[a-z0-9_]+[.]cc:[0-9]+] ",  # Abseil's notes and warnings, not its errors
    "E[0-9]{4} .*failed call to cuInit",  # which only says that there is no GPU
)
_STANDARD_ERROR = 2
_lock = threading.RLock()


@contextlib.contextmanager
def without_chatter() -> Iterator[None]:
    """Filters the process's standard error during the block.

    The filter is another process, so that the last words of a library that aborts still get out.
    """
    with _lock, contextlib.ExitStack() as undo:
        # Where standard error is closed, or grep cannot be started, nothing is filtered.
        with contextlib.suppress(OSError):
            real = os.dup(_STANDARD_ERROR)
            undo.callback(os.close, real)
            grep = subprocess.Popen(
                ["grep", "-avE", f"^({'|'.join(_CHATTER)})"],
                stdin=subprocess.PIPE,
                stdout=real,
                env={"LC_ALL": "C"},
                start_new_session=True,  # Ctrl-C is not for it.
            )
            undo.callback(_finish, grep)
            assert grep.stdin is not None
            os.dup2(grep.stdin.fileno(), _STANDARD_ERROR)
            undo.callback(os.dup2, real, _STANDARD_ERROR)
        yield


def _finish(grep: "subprocess.Popen[bytes]") -> None:
    # A child that another thread started meanwhile keeps the pipe, and so the filter, alive.
    with contextlib.suppress(subprocess.TimeoutExpired):
        grep.communicate(timeout=1)
