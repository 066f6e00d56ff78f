"""Spreads a batch over the machine's cores.

It uses processes, since one text takes so little time that threads mostly wait for the GIL.
"""

import multiprocessing
import os
import pickle
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

from ondevice.errors import OndeviceError

Model = TypeVar("Model")
Result = TypeVar("Result")

_SMALLEST_BATCH = 512
_CHUNKS_PER_CORE = 16
_LARGEST_CHUNK = 1024
_IDLE_SECONDS = 20

_model: Any = None  # of this process, if it is a worker


def _open(pickled: bytes) -> None:
    global _model
    _model = pickle.loads(pickled)


def _work(function: Callable[[Any, Sequence[str]], Result], texts: Sequence[str]) -> Result:
    return function(_model, texts)


class Workers:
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
        if cores is not None and cores < 1:
            raise OndeviceError(f"cores is {cores}. Use 1 or more, or leave it out to use all.")
        # A frozen application would start itself again, and a daemon may have no children.
        can_spawn = not hasattr(sys, "frozen") and not multiprocessing.current_process().daemon
        if len(texts) < _SMALLEST_BATCH or not can_spawn:
            return function(model, texts)
        import loky

        cores = cores or int(loky.cpu_count())
        if cores == 1:
            return function(model, texts)
        size = min(max(len(texts) // (cores * _CHUNKS_PER_CORE), 16), _LARGEST_CHUNK)
        chunks = [texts[first : first + size] for first in range(0, len(texts), size)]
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
