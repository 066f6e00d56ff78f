"""The training loop."""

import logging
import math
import random
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import tqdm

from ondevice.data.store import Rows
from ondevice.projection import spec
from ondevice.projection.cutting import is_cut
from ondevice.training.checkpoint import Checkpoint
from ondevice.training.recipes import Recipe, Schedule
from ondevice.training.settings import TrainingSettings
from ondevice.training.supplement import Pool
from ondevice.training.task import Floats, Task, micro_f1
from ondevice.training.validation import DevSet, predicted, scorer

_log = logging.getLogger(__name__)
_SORTED_BATCHES = 8  # Batches are cut from this many, sorted by length, to waste less on padding.
_BATCH_WORDS = 1 << 16  # with padding; each takes some 20 kB in a step
_SCORED_ROWS = 1000  # of the dev rows, after each epoch
_CLOSING_SHARE, _CLOSING_RATE = 0.2, 0.5  # of the epochs, and of the peak learning rate
_HINT_WEIGHT = 2.5  # of the cosine to a hint, times the log of the classes, as the labels' loss is
_CHECKPOINT_SECONDS = 2.0  # Shorter epochs are not each worth a write.


def _within(text: str, words: int) -> str:
    """The text, or a start of it, with at most so many words as the projection counts them."""
    while is_cut(text, spec.MAX_BYTES, words):
        text = text[: len(text) * 3 // 4]
    return text


class Step:
    """One step of the optimizer on a model's layers up to `logits`. It is compiled only once.

    With a `hint_width`, a layer that only training has predicts each text's hint from the model's
    vector for it. A hint says far more of a text than its label does.
    """

    def __init__(self, model: keras.Model, task: Task, recipe: Recipe, hint_width: int = 0) -> None:
        self._multi_label, self.hint_width = task.multi_label, hint_width
        outputs = {"logits": model.get_layer("logits").output}
        if hint_width:
            *_, dropout = (x for x in model.layers if isinstance(x, keras.layers.Dropout))
            outputs["hints"] = keras.layers.Dense(hint_width, name="hints")(dropout.input)
        self.network = keras.Model(model.input, outputs)
        self.score = scorer(model, "logits")
        self._optimizer = recipe.optimizer()
        self._optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
        self._optimizer.build(self.network.trainable_variables)
        if task.multi_label:  # Most answers are no, which would otherwise take epochs to learn.
            odds = (task.sizes + 1) / (len(task.rows) - task.sizes + 1)
            model.get_layer("logits").bias.assign(np.log(odds))
        self.variables = [*self.network.variables, *self._optimizer.variables]
        self.untrained = list(map(np.array, self.variables))
        self.take = tf.function(self._take, autograph=False).get_concrete_function(
            tf.TensorSpec([None], tf.string),
            tf.TensorSpec([None, len(task.classes)]),
            tf.TensorSpec([None, None]),
            tf.TensorSpec([None, hint_width]),
            tf.TensorSpec([]),
        )

    def loss(self, logits: Any, targets: Any, importance: Any) -> tf.Tensor:
        if self._multi_label:
            losses = tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
        else:
            losses = -targets * tf.nn.log_softmax(logits)
        return tf.reduce_mean(tf.reduce_sum(losses * importance, axis=1))

    def _take(self, texts: Any, targets: Any, importance: Any, hints: Any, rate: Any) -> None:
        self._optimizer.learning_rate = rate
        with tf.GradientTape() as tape:
            outputs = self.network(texts, training=True)
            loss = self.loss(outputs["logits"], targets, importance)
            if self.hint_width:  # A text without a hint has zeros, and adds nothing.
                cosines = tf.reduce_sum(tf.nn.l2_normalize(outputs["hints"], 1) * hints, 1)
                loss -= _HINT_WEIGHT * math.log(targets.shape[1]) * tf.reduce_mean(cosines)
        weights = self.network.trainable_variables
        self._optimizer.apply(tape.gradient(loss, weights), weights)


class Fitting:
    """Trains a network from its start. If `run` is interrupted, `keep_best` still works.

    Where the dev rows were held back from the training data, the closing epochs read those rows
    too. `keep_best` goes back to before them.
    """

    def __init__(
        self,
        step: Step,
        task: Task,
        dev: DevSet,
        recipe: Recipe,
        settings: TrainingSettings,
        pools: Sequence[Pool] = (),
        closing: bool = True,
    ) -> None:
        self._task, self._dev, self._recipe, self._settings = task, dev, recipe, settings
        self._step, self._network, self._pools = step, step.network, pools
        closing = closing and task.holds_rows_back
        self._most_closing = round(_CLOSING_SHARE * recipe.epochs) * closing
        self._schedule = Schedule(recipe.epochs - self._most_closing, min(dev.rows, _SCORED_ROWS))
        self._best: list[Floats] = self._network.get_weights()
        self.epoch = 0
        self.has_begun = False

    @property
    def closing_epochs(self) -> int:
        """Fewer after an early stop, and none if further training has only done harm."""
        schedule = self._schedule
        if self.epoch >= schedule.epochs and not schedule.kept_last:
            return 0
        return min(self._most_closing, math.ceil(schedule.epochs / 4))

    @property
    def reads_every_row(self) -> bool:
        """Whether the run is meant to end on the held-back rows too."""
        return self._most_closing > 0

    def _batches(self, rows: Rows) -> Iterator[tuple[int, list[str], Floats, Floats, Floats]]:
        """Each batch's count of rows, and its texts with their targets, importance and hints.

        An epoch has random streams of its own, so a resumed run equals an unbroken one.
        """
        task, recipe, seed = self._task, self._recipe, self._settings.seed
        order = np.random.default_rng([seed, self.epoch])
        typos = random.Random(f"{seed} {self.epoch}")

        def read(text: str) -> str:
            return recipe.noise(recipe.part(text[: self._settings.max_bytes], typos), typos)

        def no_hints(count: int) -> Floats:
            return np.zeros((count, self._step.hint_width), np.float32)

        shuffled, pooled = order.permutation(rows), recipe.batch_size * _SORTED_BATCHES
        for first in range(0, len(shuffled), pooled):
            pool = shuffled[first : first + pooled]
            pool = pool[np.argsort(task.store.lengths[pool], kind="stable")]
            batches = np.array_split(pool, math.ceil(len(pool) / recipe.batch_size))
            for i in order.permutation(len(batches)):
                texts = [read(task.store.text(row)) for row in batches[i].tolist()]
                truths = task.targets(task.labels_of(batches[i]))
                targets, importance = [task.smoothed(truths)], [task.importance(truths)]
                hints = [no_hints(len(texts))]
                for other in self._pools:
                    count = int(other.share * recipe.batch_size + order.random())
                    drawn = order.integers(len(other.texts), size=count)
                    texts += [read(other.texts[j]) for j in drawn]
                    targets.append(other.targets[drawn])
                    importance.append(task.importance(targets[-1]))
                    hints.append(no_hints(count) if other.hints is None else other.hints[drawn])
                if (most := _BATCH_WORDS // len(texts)) < self._settings.max_words:
                    texts = [_within(text, most) for text in texts]
                yield (
                    len(truths),
                    texts,
                    np.vstack(targets),
                    np.vstack(importance),
                    np.vstack(hints),
                )

    def _validate(self) -> float:
        """Records the epoch's dev figures, and returns the accuracy or F1, typos included."""
        dev, some = self._dev, slice(None, None, math.ceil(self._dev.rows / _SCORED_ROWS))
        logits, truths, importance = (
            self._step.score(dev.texts[some]),
            dev.truths[some],
            dev.importance[some],
        )
        y_pred = predicted(logits, 0 if self._task.multi_label else None)
        accuracy = micro_f1(truths, y_pred, importance)
        if self._schedule.record(
            self.epoch + 1,
            float(self._step.loss(logits, self._task.smoothed(truths), importance)),
            accuracy,
        ):
            self._best = self._network.get_weights()
        return accuracy

    def _epoch(self, bar: Any) -> None:
        task, schedule = self._task, self._schedule
        rows, epoch, peak = task.rows, self.epoch, self._recipe.learning_rate
        is_closing = epoch >= schedule.epochs
        if is_closing:
            rows, epoch, peak = task.store.rows(), epoch - schedule.epochs, peak * _CLOSING_RATE
            schedule = Schedule(self.closing_epochs, dev_rows=0)
        seen = epoch * len(rows)
        for count, *batch in self._batches(rows):
            rate = np.float32(peak * schedule.rate((seen + count / 2) / len(rows)))
            self._step.take(*map(tf.constant, (*batch, rate)))
            self.has_begun = True
            seen += count
            bar.update(count)
        if self._dev.rows and not is_closing:
            bar.set_postfix_str(f"dev {self._validate():.1%}", refresh=False)
        self.epoch += 1

    def _texts_in(self, epochs: int) -> int:
        closing = max(epochs - self._schedule.epochs, 0)
        return (epochs - closing) * len(self._task.rows) + closing * len(self._task.store)

    def run(self, checkpoint: Checkpoint | None, progress: bool, title: str = "") -> None:
        schedule, variables = self._schedule, self._step.variables
        saved = checkpoint.load(like=[*variables, *self._best]) if checkpoint else None
        values = saved[1] if saved else self._step.untrained
        for variable, value in zip(variables, values, strict=False):
            variable.assign(value)
        if checkpoint and saved:
            state, arrays = saved
            self._best, self.epoch = arrays[len(variables) :], state["epoch"]
            vars(schedule).update(state["schedule"])
            self.has_begun = True
            _log.info("Going on after epoch %d, from %s.", self.epoch, checkpoint.path)

        saved_at = time.monotonic()
        seconds = 1 if sys.stderr and sys.stderr.isatty() else 10  # A log keeps every frame.
        bar = tqdm(
            total=self._texts_in(schedule.epochs + self.closing_epochs),
            initial=self._texts_in(self.epoch),
            unit=" texts",
            disable=not progress,
            mininterval=seconds,
            maxinterval=10 * seconds,
        )
        with bar:
            while self.epoch < (epochs := schedule.epochs + self.closing_epochs):
                bar.total = self._texts_in(epochs)
                bar.set_description(f"{title}epoch {self.epoch + 1}/{epochs}", refresh=False)
                self._epoch(bar)
                if checkpoint and time.monotonic() - saved_at >= _CHECKPOINT_SECONDS:
                    state = {"epoch": self.epoch, "schedule": vars(schedule)}
                    checkpoint.save(state, [*map(np.array, variables), *self._best])
                    saved_at = time.monotonic()

    def keep_best(self) -> None:
        """Without dev rows, or before the first epoch's end, the latest weights are the best."""
        if self._dev.rows and self.epoch:
            self._network.set_weights(self._best)
