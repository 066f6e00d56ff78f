"""The input and output rule of commands that answer one text a line."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from ondevice.errors import OndeviceError

_log = logging.getLogger(__name__)
_READ_BYTES = 1 << 16
_LONGEST_LINE = 40_000_000


def text_batches(arguments: Sequence[str], *, may_cut: bool = False) -> Iterator[list[str]]:
    """The arguments or, without any, standard input's lines in batches, as soon as they arrive.

    A line too long to hold is refused, or with `may_cut` loses its end.
    """
    if arguments:
        if files := [text for text in arguments if "." in text and os.path.isfile(text)]:  # noqa: PTH113
            _log.warning(
                "%r is taken as a text. To read that file, pipe it in, or use `predict --input`.",
                files[0],
            )
        yield list(arguments)
        return
    if not sys.stdin:
        raise OndeviceError("Standard input is closed. Pipe text in, or give it as arguments.")
    stream = sys.stdin.buffer
    read = stream.read1 if isinstance(stream, io.BufferedIOBase) else stream.read
    unfinished = bytearray()
    while chunk := read(_READ_BYTES):
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield _decode(unfinished + whole)
            unfinished.clear()
        if len(unfinished) <= _LONGEST_LINE:
            unfinished += rest
        elif not may_cut:
            raise OndeviceError(f"A line has more than {_LONGEST_LINE:,} bytes. Break it up.")
    if unfinished:
        yield _decode(unfinished)


def _decode(lines: bytearray) -> list[str]:
    return [line.removesuffix("\r") for line in lines.decode(errors="surrogateescape").split("\n")]


def write_lines(lines: Iterable[str]) -> None:
    """Writes UTF-8 whatever the locale, and at once, for a caller that waits for each answer."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()
