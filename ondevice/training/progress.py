"""One progress bar for a whole training."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator

from tqdm import tqdm

from ondevice.training.plan import Plan

_READING = 12  # In the time that the teacher reads a text, a model learns from so many.
_TAGGING = 300  # The same for a step of the tagger.


@contextlib.contextmanager
def progress(plan: Plan, has_encoder: bool) -> Iterator[tuple[Callable[[float], object], ...]]:
    """Gives what to tell of texts that the teacher has read, of a tagger's steps, and of rows."""
    rows, reading = (
        len(plan.rows),
        (_READING if has_encoder else 1) / (1 + sum(plan.shares.values())),
    )
    total = plan.epochs * rows + sum(plan.fold_epochs * (rows - len(held)) for held in plan.folds)
    if plan.changed is None:
        read = sum(map(plan.count, plan.shares.keys() - {"words", "nonsense", "unlabelled"}))
        total += round(reading * (read + len(plan.task.unlabelled)))
    total += round(plan.tagger_steps * (tagging := _TAGGING / (1 + sum(plan.shares.values()))))
    seconds = 1 if sys.stderr and sys.stderr.isatty() else 10  # A log keeps every frame.
    lock = threading.Lock()
    with tqdm(
        total=total,
        bar_format="training {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left",
        disable=not plan.task.settings.progress,
        mininterval=seconds,
        maxinterval=10 * seconds,
    ) as bar:

        def advance(count: float) -> None:
            with lock:
                bar.update(min(count, total - bar.n))  # The closing epochs read a few more.

        yield (
            lambda texts: advance(reading * texts * (plan.changed is None)),
            lambda steps: advance(tagging * steps),
            advance,
        )
        advance(total)  # It may have stopped early.
