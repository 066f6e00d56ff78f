"""The input and output rule of commands that answer one text a line."""

import codecs
import errno
import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from ondevice.errors import OndeviceError
from ondevice.text.decoding import UNICODE, detect_encoding, reading_errors, require_encoding

_log = logging.getLogger(__name__)
_READ_BYTES = 1 << 16
_LONGEST_LINE = 40_000_000


def text_batches(
    arguments: Sequence[str],
    encoding: str | None = None,
    *,
    may_cut: bool = False,
    keep_cr: bool = False,
) -> Iterator[list[str]]:
    """The arguments or, without any, standard input's lines in batches, as soon as they arrive.

    A line too long to hold is refused, or with `may_cut` loses its end. With `keep_cr`, one
    that ended in CRLF keeps the CR.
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
    unfinished = ""
    with reading_errors("Standard input"):
        for piece in _pieces(encoding):
            whole, newline, rest = piece.rpartition("\n")
            if newline:
                yield _split(unfinished + whole, keep_cr)
                unfinished = ""
            if len(unfinished) <= _LONGEST_LINE:
                unfinished += rest
            elif not may_cut:
                raise OndeviceError(
                    f"A line has more than {_LONGEST_LINE:,} characters. Break it up."
                )
    if unfinished:
        yield _split(unfinished, keep_cr)


def _pieces(encoding: str | None) -> Iterator[str]:
    stream = sys.stdin.buffer
    read = stream.read1 if isinstance(stream, io.BufferedIOBase) else stream.read
    chunk = read(_READ_BYTES)
    # One line may be all that has come, which is too little to tell code pages apart by.
    encoding = encoding or detect_encoding(chunk, "Standard input", among=UNICODE)
    decoder = codecs.getincrementaldecoder(require_encoding(encoding))("surrogateescape")
    while chunk:
        yield decoder.decode(chunk)
        chunk = read(_READ_BYTES)
    yield decoder.decode(b"", final=True)


def _split(lines: str, keep_cr: bool) -> list[str]:
    return [line if keep_cr else line.removesuffix("\r") for line in lines.split("\n")]


def write_lines(lines: Iterable[str]) -> None:
    """Writes UTF-8 whatever the locale, and at once, for a caller that waits for each answer."""
    content = "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        if os.name == "nt" and error.errno == errno.EINVAL:  # its word for a reader that has left
            raise BrokenPipeError(errno.EPIPE, error.strerror) from None
        raise
