"""Spreads a batch over the machine's cores. Every runtime works outside the GIL, so threads do."""

import itertools
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import TypeVar

from ondevice.threads import in_thread

Result = TypeVar("Result")

_CHUNKS_PER_CORE = 16
_SMALLEST_CHUNK, _LARGEST_CHUNK = 32, 256  # texts
_WORTH_A_THREAD = 200


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def spread(
    function: Callable[[Sequence[str]], list[Result]], texts: Sequence[str], cores: int | None
) -> list[Result]:
    cores = min(cores or _usable_cores(), len(texts) // _WORTH_A_THREAD)
    if cores <= 1:
        return function(texts) if texts else []
    size = min(max(len(texts) // (cores * _CHUNKS_PER_CORE), _SMALLEST_CHUNK), _LARGEST_CHUNK)
    chunks = [texts[first : first + size] for first in range(0, len(texts), size)]
    done: list[list[Result]] = [[] for _ in chunks]
    turns = iter(range(len(chunks)))

    def work() -> None:
        try:
            for turn in turns:
                done[turn] = function(chunks[turn])
        finally:  # After an error or Ctrl-C, the other threads find nothing left to do.
            list(turns)

    others = [in_thread(work) for _ in range(cores - 1)]
    try:
        work()
    finally:
        wait(others)
    for other in others:
        other.result()
    return list(itertools.chain.from_iterable(done))
