"""The training loop."""

import logging
import math
import random
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from ondevice.data.f1 import micro_f1
from ondevice.data.noise.augmentation import excerpt
from ondevice.data.store import Rows
from ondevice.models.encoders import ConvEncoder
from ondevice.projection import spec
from ondevice.projection.cutting import is_cut
from ondevice.training.checkpoint import Checkpoint
from ondevice.training.lessons import Lessons, Pool
from ondevice.training.plan import EXCERPT, Plan
from ondevice.training.schedule import Schedule
from ondevice.training.task import Floats, Task
from ondevice.training.validation import DevSet, parts_of, predicted, scorer

_log = logging.getLogger(__name__)
_SORTED_BATCHES = 8  # Batches are cut from this many, sorted by length, to waste less on padding.
_BATCH_WORDS = 1 << 16  # with padding; each takes some 20 kB in a step
_SCORED_ROWS = 1000  # of the dev rows, after each epoch
_CLOSING_SHARE, _CLOSING_RATE = 0.2, 0.5  # of the epochs, and of the peak learning rate
_HINT_WEIGHT = 1.5  # of the cosine to a hint, times the log of the classes, as the labels' loss is
_HINT_TEMPERATURE = 0.1
_HINTED_WEIGHTS = 75_000  # In a smaller network hints crowd out the labels, so they count for less.
_SCOPE_WEIGHT = 2.0
_CHECKPOINT_SECONDS = 2.0  # Shorter epochs are not each worth a write.


def _within(text: str, words: int) -> str:
    """The text, or a start of it, with at most so many words as the projection counts them."""
    while is_cut(text, spec.MAX_BYTES, words):
        text = text[: len(text) * 3 // 4]
    return text


class Batch(NamedTuple):
    texts: list[str]
    targets: Floats
    importance: Floats
    scopes: Floats
    hints: Floats


class _Muon(keras.optimizers.Muon):
    def zeropower_via_newtonschulz5(self, x: tf.Tensor, steps: int) -> tf.Tensor:
        """The same iteration on the small Gram matrix, so that `x` is multiplied only twice."""
        is_tall = x.shape[0] > x.shape[1]
        x /= tf.norm(x) + 1e-7
        gram = tf.matmul(x, x, transpose_a=is_tall, transpose_b=not is_tall)
        product = identity = tf.eye(gram.shape[0])
        for _ in range(steps):
            factor = self.muon_a * identity + self.muon_b * gram + self.muon_c * (gram @ gram)
            product, gram = factor @ product, factor @ gram @ factor
        return tf.matmul(x, product, transpose_b=True) if is_tall else product @ x


def new_optimizer(model: str, decays: bool) -> keras.Optimizer:
    if model != "conv":
        optimizer = keras.optimizers.AdamW(weight_decay=0.05 * decays)
    else:
        optimizer = _Muon(
            weight_decay=0.15 * decays,
            adam_weight_decay=0.15 * decays,
            adam_beta_2=0.99,
            ns_steps=4,
            name="muon",
            exclude_layers=["logits", "scope", "hints", "cues"],
        )
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer


def _hint_loss(guesses: tf.Tensor, hints: tf.Tensor, classes: int) -> tf.Tensor:
    """Each guess should be near its hint, and rank the batch's other hints as that hint does.

    A text without a hint has zeros, and adds nothing.
    """
    guesses, has_hint = tf.nn.l2_normalize(guesses, 1), tf.sign(tf.reduce_sum(hints**2, 1))
    wanted, guessed = (
        tf.matmul(x, hints, transpose_b=True) / _HINT_TEMPERATURE + 1e4 * (has_hint - 1)
        for x in (hints, guesses)
    )
    ranking = tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(wanted), guessed) * has_hint
    cosines = tf.reduce_sum(guesses * hints, 1)
    return tf.reduce_mean(ranking - _HINT_WEIGHT * math.log(classes) * cosines)


class Step:
    """One step of the optimizer on a model's layers up to its logits. It is compiled only once.

    With a `hint_width`, a layer that only training has predicts each text's hint from the model's
    vector for it. A hint says far more of a text than its label does. An update has no dropout or
    decay, which would move the answers that are to stay, and adds any gram table's logits.
    """

    def __init__(
        self, model: keras.Model, task: Task, hint_width: int = 0, is_update: bool = False
    ) -> None:
        self._is_update, self._tables = is_update, parts_of(model)[1:] * is_update
        self._multi_label, self.hint_width = task.multi_label, hint_width
        size = sum(math.prod(weight.shape) for weight in model.trainable_weights)
        self.hint_share = min(size / _HINTED_WEIGHTS, 1) ** 2
        names = ["logits"] if task.multi_label else ["logits", "scope"]
        outputs = {name: model.get_layer(name).output for name in names}
        if hint_width:
            *_, dropout = (x for x in model.layers if isinstance(x, keras.layers.Dropout))
            outputs["hints"] = keras.layers.Dense(hint_width, name="hints")(dropout.input)
        self._read: Callable[..., Any]
        self._read = self.network = keras.Model(model.input, outputs)
        if encoder := next((x for x in model.layers if isinstance(x, ConvEncoder)), None):
            words, top = model.get_layer("projection"), keras.Model(encoder.output, outputs)

            def read(texts: tf.Tensor, training: bool) -> Any:
                signs, counts, ids = words.distinct_words(texts)
                return top(encoder.pool(signs, counts, ids, training), training=training)

            self._read = read
        self.score = scorer(model, "logits")
        self._optimizer = new_optimizer(task.settings.model, decays=not is_update)
        self._optimizer.build(self.network.trainable_variables)
        if task.multi_label and not is_update:  # Most answers are no, which takes epochs to learn.
            odds = (task.sizes + 1) / (len(task.rows) - task.sizes + 1)
            model.get_layer("logits").bias.assign(np.log(odds))
        self.variables = [*self.network.variables, *self._optimizer.variables]
        self.untrained = list(map(np.array, self.variables))
        shapes: list[Any] = [[None, len(task.classes)], [None] * 2, [None], [None, hint_width], []]
        self.take = tf.function(self._take, autograph=False).get_concrete_function(
            tf.TensorSpec([None], tf.string), *map(tf.TensorSpec, shapes)
        )

    def loss(self, logits: Any, targets: Any, importance: Any) -> tf.Tensor:
        if self._multi_label:
            losses = tf.nn.sigmoid_cross_entropy_with_logits(targets, logits)
        else:
            losses = -targets * tf.nn.log_softmax(logits)
        return tf.reduce_mean(tf.reduce_sum(losses * importance, axis=1))

    def _take(
        self, texts: Any, targets: Any, importance: Any, scopes: Any, hints: Any, rate: Any
    ) -> None:
        self._optimizer.learning_rate = rate
        with tf.GradientTape() as tape:
            outputs = self._read(texts, training=not self._is_update)
            logits = sum((table(texts) for table in self._tables), outputs["logits"])
            loss = self.loss(logits, targets, importance)
            if not self._multi_label:
                doubts = tf.nn.sigmoid_cross_entropy_with_logits(scopes, outputs["scope"][:, 0])
                loss += _SCOPE_WEIGHT * tf.reduce_mean(doubts)
            if self.hint_width:
                loss += self.hint_share * _hint_loss(outputs["hints"], hints, targets.shape[1])
        weights = self.network.trainable_variables
        self._optimizer.apply(tape.gradient(loss, weights), weights)


class Fitting:
    """Trains a network from its start. If `run` is interrupted, `keep_best` still works.

    Where the dev rows were held back from the training data, the closing epochs read those rows
    too. `keep_best` goes back to before them.
    """

    def __init__(
        self, step: Step, plan: Plan, lessons: Lessons, pools: Iterable[Pool], dev: DevSet
    ) -> None:
        self._plan, self._task, self._dev = plan, plan.task, dev
        self._step, self._network = step, step.network
        self._lessons, self._pools = lessons, list(pools)
        is_closed = bool(dev.rows) and plan.task.holds_rows_back
        self._most_closing = round(_CLOSING_SHARE * plan.epochs) * is_closed
        self._schedule = Schedule(plan.epochs - self._most_closing, min(dev.rows, _SCORED_ROWS))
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

    def _batches(self, rows: Rows) -> Iterator[tuple[int, Batch]]:
        """Each with its count of rows.

        An epoch has random streams of its own, so a resumed run equals an unbroken one.
        """
        task, plan, settings = self._task, self._plan, self._task.settings
        order = np.random.default_rng([settings.seed, self.epoch])
        typos, pad = random.Random(f"{settings.seed} {self.epoch}"), self._lessons.padding
        longest = min(EXCERPT, settings.max_words) if settings.model == "conv" else None

        def read(text: str, pool: Pool | None = None) -> str:
            if pool and not pool.is_misspelled:
                return text
            if longest and len(text) > 2 * longest:
                text = excerpt(text.split()[: settings.max_words], longest, typos)
            text = plan.noise(text, typos)
            return pad(text, typos) if not pool or pool.is_padded else text

        def thinned(text: str) -> str:
            kept = (word for word in text.split() if typos.random() >= plan.dropped_words)
            return (plan.dropped_words and " ".join(kept)) or text

        shuffled, pooled = order.permutation(rows), plan.batch_size * _SORTED_BATCHES
        for first in range(0, len(shuffled), pooled):
            some = shuffled[first : first + pooled]
            some = some[np.argsort(task.store.lengths[some], kind="stable")]
            batches = np.array_split(some, math.ceil(len(some) / plan.batch_size))
            for batch in (batches[i] for i in order.permutation(len(batches))):
                texts = [read(thinned(task.text(row))) for row in batch.tolist()]
                targets = [task.smoothed(task.targets(task.labels_of(batch)))]
                scopes, hints = [np.ones(len(batch), np.float32)], [self._lessons.hints_of(batch)]
                for pool in self._pools:
                    count = int(pool.share * plan.batch_size + order.random())
                    drawn = order.integers(len(pool.texts), size=count)
                    texts += [read(pool.texts[i], pool) for i in drawn.tolist()]
                    targets.append(pool.targets[drawn])
                    scopes.append(pool.scopes[drawn])
                    no_hints = np.zeros((count, self._step.hint_width), np.float32)
                    hints.append(no_hints if pool.hints is None else pool.hints[drawn])
                if (most := _BATCH_WORDS // len(texts)) < settings.max_words:
                    texts = [_within(text, most) for text in texts]
                wanted, *rest = map(np.concatenate, (targets, scopes, hints))
                importance = task.importance(wanted)
                importance[: len(batch)] *= plan.row_weight
                yield len(batch), Batch(texts, wanted, importance, *rest)

    def _validate(self) -> None:
        """Records the epoch's dev figures, typos included."""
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

    def _epoch(self, advance: Callable[[float], object]) -> None:
        task, schedule = self._task, self._schedule
        rows, epoch, peak = self._plan.rows, self.epoch, self._plan.learning_rate
        is_closing = epoch >= schedule.epochs
        if is_closing:
            rows, epoch, peak = task.store.rows(), epoch - schedule.epochs, peak * _CLOSING_RATE
            schedule = Schedule(self.closing_epochs, dev_rows=0)
        seen = epoch * len(rows)
        for count, batch in self._batches(rows):
            rate = np.float32(peak * schedule.rate((seen + count / 2) / len(rows)))
            self._step.take(*map(tf.constant, (*batch, rate)))
            self.has_begun = True
            seen += count
            advance(count)
        if self._dev.rows and not is_closing:
            self._validate()
        self.epoch += 1

    def run(self, checkpoint: Checkpoint | None, advance: Callable[[float], object]) -> None:
        """`advance` is told of the rows that have been read."""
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
            _log.info("Going on after epoch %d, from %s.", self.epoch, checkpoint.path.parent)
            advance(self.epoch * len(self._plan.rows))

        saved_at = time.monotonic()
        while self.epoch < schedule.epochs + self.closing_epochs:
            self._epoch(advance)
            if checkpoint and time.monotonic() - saved_at >= _CHECKPOINT_SECONDS:
                state = {"epoch": self.epoch, "schedule": vars(schedule)}
                checkpoint.save(state, [*map(np.array, variables), *self._best])
                saved_at = time.monotonic()

    def keep_best(self) -> None:
        """Without dev rows, or before the first epoch's end, the latest weights are the best."""
        if self._dev.rows and self.epoch:
            self._network.set_weights(self._best)
