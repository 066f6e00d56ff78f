"""The tagger's training loop. It needs nothing of the classifier's weights."""

import bisect
import random
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ondevice.data.examples import Example
from ondevice.models.tagger import (
    BEGIN,
    CUES,
    INSIDE,
    OUTSIDE,
    TAGS,
    Tagger,
    padded_cues,
    read_words,
)
from ondevice.training.checkpoint import Checkpoint
from ondevice.training.fitting import new_optimizer
from ondevice.training.lessons import Lessons
from ondevice.training.listed_values import new_tagger
from ondevice.training.plan import TAGGER_BATCH, Plan
from ondevice.training.schedule import Schedule
from ondevice.training.tagging.variants import Variants
from ondevice.training.task import Floats, Task
from ondevice.training.updating import Update

_ROUND, _SORTED_BATCHES = 200, 10  # steps between checkpoints, and those cut from one sorted pool
_RATE, _UPDATE_RATE = 0.01, 0.003
# The tagger is shown the true class, but for these shares: even scores, and a mix with another.
_CLASS_UNKNOWN, _CLASS_DOUBTED = 0.15, 0.2
_PADDING = -1


def _targets(
    example: Example, words: Sequence[tuple[int, int]], names: Sequence[str]
) -> list[tuple[int, int]]:
    """Each word's tag and name. A slot that cuts a word takes all of it."""
    found, starts = [(OUTSIDE, 0)] * len(words), [start for start, _ in words]
    for name, start, end, _ in example.spans:
        first = bisect.bisect_right(words, start, key=lambda word: word[1])
        for i in range(first, bisect.bisect_left(starts, end)):
            found[i] = INSIDE if i > first else BEGIN, bisect.bisect_left(names, name)
    return found


def _shown_scores(task: Task, labels: Sequence[str], rng: np.random.Generator) -> Floats:
    """As a classifier might give them, so that the tagger leans on them but can do without."""
    truths, draws = task.targets(labels), rng.random((len(labels), 1))
    others = task.targets(task.labels_of(rng.choice(task.rows, len(labels))))
    trust = np.minimum((draws - _CLASS_UNKNOWN) / _CLASS_DOUBTED, 1)
    even = 0 if task.multi_label else 1 / truths.shape[1]
    return np.where(trust < 0, even, trust * truths + (1 - trust) * others).astype(np.float32)


class _Fitting:
    def __init__(self, tagger: Tagger, plan: Plan, lessons: Lessons) -> None:
        self._tagger, self._plan, self._task = tagger, plan, plan.task
        self._variants = Variants(
            plan.task.marked_sample,
            tagger.values,
            lessons.inventor.words,
            lessons.inventor.like_words,
            tagger.settings.folding,
            plan.noise,
            lessons.padding,
        )
        self._optimizer = new_optimizer("conv", decays=True)
        self._optimizer.build(tagger.trainable_variables)
        classes, spec = len(plan.task.classes), tf.TensorSpec
        self._take = tf.function(self._step, autograph=False).get_concrete_function(
            spec([None], tf.string),
            spec([None, None, CUES]),
            spec([None, classes]),
            spec([None, None, 2], tf.int32),
            spec([2], tf.int32),
            spec([]),
        )

    def _step(self, *inputs: tf.Tensor) -> None:
        texts, cues, scores, targets, seed, self._optimizer.learning_rate = inputs
        tags, names = tf.unstack(targets, axis=2)
        with tf.GradientTape() as tape:
            logits = self._tagger.logits(texts, cues, scores, seed)
            parts = tf.split(logits, [len(TAGS), len(self._tagger.names)], axis=2)
            wanted = tags, tf.where(tags > OUTSIDE, names, _PADDING)
            loss = -sum(
                tf.reduce_sum(tf.one_hot(y, part.shape[2]) * tf.nn.log_softmax(part))
                for y, part in zip(wanted, parts, strict=True)
            ) / (1 + tf.math.count_nonzero(tags != _PADDING, dtype=tf.float32))
        weights = self._tagger.trainable_variables
        self._optimizer.apply(tape.gradient(loss, weights), weights)

    def _batches(
        self, first_step: int
    ) -> Iterator[tuple[list[str], Floats, Floats, NDArray[np.int32]]]:
        """A round has random streams of its own, so a resumed run equals an unbroken one."""
        task, tagger, seed = self._task, self._tagger, self._task.settings.seed
        rng, order = (
            random.Random(f"{seed} {first_step}"),
            np.random.default_rng([seed, first_step]),
        )
        while True:
            rows = order.integers(len(task.store), size=_SORTED_BATCHES * TAGGER_BATCH).tolist()
            if (changed := self._plan.changed) is not None and len(changed):
                rows[::TAGGER_BATCH] = order.choice(changed, _SORTED_BATCHES).tolist()
            pool = [self._variants(task.store.example(row), rng) for row in rows]
            pool.sort(key=lambda example: len(example.text))
            for start in order.permutation(_SORTED_BATCHES) * TAGGER_BATCH:
                batch = pool[start : start + TAGGER_BATCH]
                read = [read_words(text, tagger.settings) for text, _ in batch]
                cues = padded_cues(read)
                targets = np.full((*cues.shape[:2], 2), _PADDING, np.int32)
                for row, example, (words, _) in zip(targets, batch, read, strict=True):
                    row[: len(words)] = _targets(example, words, tagger.names) or _PADDING
                scores = _shown_scores(task, [label for _, label in batch], order)
                yield [text for text, _ in batch], cues, scores, targets

    def run(
        self, checkpoint: Checkpoint, is_update: bool, advance: Callable[[int], object]
    ) -> None:
        """`advance` is told of the steps that have been taken."""
        variables, done = [*self._tagger.variables, *self._optimizer.variables], 0
        if saved := checkpoint.load(like=variables):
            advance(done := saved[0]["steps"])
            for variable, value in zip(variables, saved[1], strict=True):
                variable.assign(value)
        steps, peak = self._plan.tagger_steps, _UPDATE_RATE if is_update else _RATE
        schedule = Schedule(epochs=1, dev_rows=0)
        for first in range(done, steps, _ROUND):
            last = min(first + _ROUND, steps)
            for step, batch in zip(range(first, last), self._batches(first), strict=False):
                seed = np.array([self._task.settings.seed, step], np.uint32).view(np.int32)
                rate = np.float32(peak * schedule.rate((step + 0.5) / steps))
                self._take(*map(tf.constant, (*batch, seed, rate)))
                advance(1)
            checkpoint.save({"steps": last}, list(map(np.array, variables)))


def fit_tagger(
    plan: Plan,
    lessons: Lessons,
    update: Update | None,
    checkpoints: Path,
    advance: Callable[[int], object],
) -> Tagger | None:
    """None if the plan has no slots."""
    if tagger := new_tagger(plan.architecture, plan.task):
        if update:
            update.start.carry_over_tagger(tagger, update.successors)
        checkpoint, goes_on = Checkpoint(checkpoints / "tagger.npz"), update and update.start.tagger
        _Fitting(tagger, plan, lessons).run(checkpoint, bool(goes_on), advance)
    return tagger
