"""The input and output rule of commands that answer one text a line."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence

from ondevice.errors import OndeviceError

_READ_BYTES = 1 << 16


def text_batches(arguments: Sequence[str]) -> Iterator[list[str]]:
    """The arguments or, without any, standard input's lines in batches, as soon as they arrive."""
    if arguments:
        yield list(arguments)
        return
    if not sys.stdin:
        raise OndeviceError("Standard input is closed. Pipe text in, or give it as arguments.")
    stream = sys.stdin.buffer
    read = stream.read1 if isinstance(stream, io.BufferedIOBase) else stream.read
    unfinished: list[bytes] = []
    while chunk := read(_READ_BYTES):
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            yield _decode(b"".join([*unfinished, whole]))
            unfinished = []
        unfinished.append(rest)
    if any(unfinished):
        yield _decode(b"".join(unfinished))


def _decode(lines: bytes) -> list[str]:
    return [line.removesuffix("\r") for line in lines.decode(errors="surrogateescape").split("\n")]


def write_lines(lines: Iterable[str]) -> None:
    """Writes UTF-8 whatever the locale, and at once, for a caller that waits for each answer."""
    sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()
