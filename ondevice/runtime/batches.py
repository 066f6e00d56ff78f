"""Spreads a batch over the machine's cores.

The engine takes many texts in one call, outside the GIL, so it uses threads. A stock runtime takes
one text a call, and its threads would mostly wait for the GIL, so it uses processes.
"""

import itertools
import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

Model = TypeVar("Model")
Result = TypeVar("Result")

SMALLEST_SHARED = 512  # texts
_CHUNKS_PER_CORE = 16
_LARGEST_CHUNK = 256
_IDLE_SECONDS = 20

_model: Any = None  # of this process, if it is a worker


def _chunks(texts: Sequence[str], cores: int) -> list[Sequence[str]]:
    size = min(max(len(texts) // (cores * _CHUNKS_PER_CORE), 32), _LARGEST_CHUNK)
    return [texts[first : first + size] for first in range(0, len(texts), size)]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def map_on_threads(
    function: Callable[[Model, Sequence[str]], list[Result]],
    model: Model,
    texts: Sequence[str],
    cores: int | None,
) -> list[Result]:
    cores = min(cores or _usable_cores(), len(texts) // _LARGEST_CHUNK)
    chunks = _chunks(texts, cores)
    done: list[list[Result]] = [[] for _ in chunks]
    turns = iter(range(len(chunks)))

    def work() -> None:
        try:
            for turn in turns:
                done[turn] = function(model, chunks[turn])
        finally:  # After an error or Ctrl-C, the other threads find nothing left to do.
            list(turns)

    with ThreadPoolExecutor(cores) as pool:
        others = [pool.submit(work) for _ in range(cores - 1)]
        work()
    for other in others:
        other.result()
    return list(itertools.chain.from_iterable(done))


def _open(pickled: bytes) -> None:
    global _model
    _model = pickle.loads(pickled)


def _work(function: Callable[[Any, Sequence[str]], Result], texts: Sequence[str]) -> Result:
    return function(_model, texts)


class Processes:
    """One model's worker processes. They start with the first large batch, and leave when idle."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._executor: Executor | None = None
        self._owner = (0, 0)  # process and size: a forked child cannot use its parent's workers

    def map(
        self,
        function: Callable[[Model, Sequence[str]], list[Result]],
        model: Model,
        texts: Sequence[str],
        cores: int | None,
    ) -> list[Result]:
        # A frozen application would start itself again, and a daemon may have no children.
        can_spawn = not hasattr(sys, "frozen") and not multiprocessing.current_process().daemon
        if not can_spawn:
            return function(model, texts)
        import loky

        cores = cores or int(loky.cpu_count())
        if cores == 1:
            return function(model, texts)
        chunks = _chunks(texts, cores)
        futures: list[Future[list[Result]]]
        with self._lock:
            try:
                if self._executor is None or self._owner != (os.getpid(), cores):
                    self._owner = (os.getpid(), cores)
                    self._executor = loky.ProcessPoolExecutor(
                        cores - 1,
                        timeout=_IDLE_SECONDS,
                        initializer=_open,
                        initargs=[pickle.dumps(model)],
                    )
                futures = [self._executor.submit(_work, function, chunk) for chunk in chunks]
            except (OSError, RuntimeError):  # A worker was killed, or none may be started here.
                self._executor, futures = None, [Future() for _ in chunks]

        # The workers start at the front and this process at the back. It never waits for them,
        # so a slow start or a lost worker costs nothing.
        done = []
        for chunk, future in zip(reversed(chunks), reversed(futures), strict=True):
            future.cancel()
            answered = future.done() and not future.cancelled() and not future.exception()
            done.append(future.result() if answered else function(model, chunk))
        return [result for results in reversed(done) for result in results]
