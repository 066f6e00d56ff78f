"""Showing a user's text where it must stay text."""

import os
import re
from typing import TextIO

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line that XML can hold and that cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def is_watched(*streams: TextIO) -> bool:
    """Whether they go to a person, and not to a log. Some CI systems log a terminal."""
    return all(stream.isatty() for stream in streams) and not os.environ.get("CI")
