"""Runs jobs through joblib, and saves each one's files as soon as it ends.

Jobs take and return bytes, so the workers of a cluster need no shared disk.
"""

import itertools
import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import joblib

from ondevice.files import staged

_log = logging.getLogger(__name__)

Files = dict[str, bytes]
Job = Callable[[], Files]


def _run(folder: Path, job: Job) -> tuple[str, Files]:
    return str(folder), job()


def _finished(jobs: Mapping[Path, Job], workers: int | None) -> Iterator[tuple[str, Files]]:
    calls = (joblib.delayed(_run)(folder, job) for folder, job in jobs.items())
    try:
        parallel = joblib.Parallel(workers, batch_size=1, return_as="generator_unordered")
    except ValueError:  # Ray's backend hands back only whole lists, so keep the lists short.
        while wave := list(itertools.islice(calls, joblib.effective_n_jobs(workers))):
            yield from joblib.Parallel(workers, batch_size=1)(wave)
    else:
        yield from parallel(calls)


def run_jobs(jobs: Mapping[Path, Job], workers: int | None) -> None:
    """Writes each job's files into the folder that is its key."""
    for done, (folder, files) in enumerate(_finished(jobs, workers), 1):
        with staged(Path(folder)) as scratch:
            for name, content in files.items():
                (scratch / name).write_bytes(content)
        _log.info("Finished %d of %d: %s", done, len(jobs), folder)
