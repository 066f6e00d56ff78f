"""Training the reader and the word vectors."""

import math
import re
import time
import zlib
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tqdm import tqdm

from ondevice.corrector.scorers import VECTOR
from ondevice.corrector.student import Student
from ondevice.distillation.reader_batches import RIVALS, Batch, Batches
from ondevice.training.checkpoint import Checkpoint

_LINES = 200
_NEAR_WEIGHT = 4.0  # of telling a word from its spelling neighbours, against from any word
_ENDINGS = 4096
_CHECKPOINT_SECONDS = 30
# Only differences between words' fits pick a word. But if they add up to 1 as probabilities, the
# fit of the word as typed also tells the judge, with no search, whether any other could beat it.
_NORMALIZING = 0.02
Table = NDArray[np.float32]  # a row for each word, and then for an unknown one


class _Vectors(keras.layers.Layer):
    """A word's vector: where it started, its own part, its endings', and its embedding's."""

    def __init__(self, student: Student, embeddings: Table | None, start: Table | None) -> None:
        super().__init__(name="vectors")
        keys, fresh = [*student.lexicon().keys, ""], start is None
        self.start = tf.zeros((len(keys), VECTOR)) if fresh else tf.constant(start)
        endings = [[zlib.crc32(key[-n:].encode()) % _ENDINGS for n in (1, 2, 3)] for key in keys]
        self.ending_of = tf.constant(endings)
        small = keras.initializers.RandomNormal(stddev=0.02 * fresh + 1e-9)
        self.own = self.add_weight(shape=(len(keys), VECTOR), initializer=small)
        self.endings = self.add_weight(shape=(_ENDINGS, VECTOR), initializer="zeros")
        self.own_share = 1.0 if embeddings is None else 0.5
        self.embeddings = None if embeddings is None else tf.constant(embeddings, tf.float32)
        if embeddings is not None:
            self.turn = self.add_weight(shape=(embeddings.shape[1], VECTOR), initializer=small)

    def call(self, ids: Any) -> Any:
        endings = [
            tf.gather(self.endings, e) for e in tf.unstack(tf.gather(self.ending_of, ids), axis=1)
        ]
        own = self.own_share * tf.gather(self.own, ids)
        vectors = tf.gather(self.start, ids) + own + tf.add_n(endings) / len(endings)
        if self.embeddings is None:
            return vectors
        return vectors + 3 * tf.gather(self.embeddings, ids) @ self.turn


def _loss(student: Student, vectors: _Vectors, batch: Batch, normalizing: float) -> Any:
    table = vectors(batch["ids"])
    embeddings = student.reader.words(batch["inputs"], tf.gather(table, batch["guesses"]))
    rows = tf.pad(tf.gather(embeddings, batch["rows"]), ((0, 1), (0, 0)))
    sums = tf.math.segment_sum(rows[:-1], batch["text_of"])
    losses = []
    for task in batch["tasks"]:
        around, text_of, others = (
            tf.gather(batch[part], task["at"]) for part in ("around", "text_of", "others")
        )
        topic = (tf.gather(sums, text_of) - tf.gather(rows, task["at"])) / others[:, None]
        expected = student.reader(tf.gather(rows, around), topic)
        rivals = tf.matmul(expected, tf.gather(table, task["rivals"]), transpose_b=True)
        rivalry = tf.reduce_logsumexp(rivals + task["rival_offsets"], 1, keepdims=True)
        fits, near = (
            tf.squeeze(tf.gather(table, task[name]) @ expected[..., None], 2)
            for name in ("words", "near")
        )
        against_any = tf.nn.softplus(rivalry - fits - task["offsets"])
        against_near = tf.nn.softplus(near - fits + task["near_offsets"])
        excess = tf.square(rivalry - math.log(RIVALS))
        each = against_any + _NEAR_WEIGHT * against_near + normalizing * excess
        losses.append(tf.reduce_mean(each, 1))
    # A batch of numbers and marks has nothing to predict.
    return tf.reduce_mean(tf.concat([*losses, [0.0]], 0))


def fit_reader(
    student: Student,
    batches: Batches,
    embeddings: Table | None,
    start: Table | None,
    steps: int,
    checkpoint: Checkpoint,
) -> None:
    """Trains in place, going on from `checkpoint` if an earlier run left one.

    `start` is the vectors of a corrector that is adapted, whose judge is used to its fits' level.
    """
    reader, vectors, fresh = student.reader, _Vectors(student, embeddings, start), start is None
    layers = reader.rounded_layers()
    weights = [*(w for layer in layers for w in layer.weights), *vectors.trainable_weights]
    peak, warmup = (6e-3 if fresh else 4e-4), steps // 20 + 1
    rate = keras.optimizers.schedules.CosineDecay(
        peak / 20, max(steps - warmup, 1), 0.02, warmup_target=peak, warmup_steps=warmup
    )
    # Muon gets as far as Adam on about two thirds of the text. Tables and outputs stay with Adam.
    by_adam = [*vectors.trainable_weights, reader.expect.kernel, reader.table.kernel]
    optimizer = keras.optimizers.Muon(
        rate,
        adam_beta_2=0.99,
        epsilon=1e-6,
        weight_decay=0.05 * fresh,
        adam_weight_decay=0.05 * fresh,
        momentum=0.9,
        ns_steps=4,
        exclude_layers=[f"^{re.escape(weight.path)}$" for weight in by_adam],
    )
    optimizer.build(weights)
    state = [*weights, *optimizer.variables]
    if saved := checkpoint.load(like=state):
        for variable, value in zip(state, saved[1], strict=True):
            variable.assign(value)
    signature = tf.nest.map_structure(
        lambda array: tf.TensorSpec((None, *array.shape[1:]), array.dtype), batches.batch(0, 2)
    )

    @tf.function(input_signature=[signature], autograph=False)
    def train(batch: Batch) -> Any:
        with tf.GradientTape() as tape:
            loss = _loss(student, vectors, batch, _NORMALIZING * fresh)
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, weights)]
        optimizer.apply(gradients, weights)
        return loss

    done, saved_at = int(optimizer.iterations.numpy()), time.monotonic()
    bar = tqdm(range(done, steps), "reader", steps, initial=done, unit="step", mininterval=1)
    for step in bar:
        loss = train(batches.batch(step, _LINES))
        bar.set_postfix(loss=f"{float(loss):.3f}", refresh=False)
        if step == steps - 1 or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            checkpoint.save({}, [variable.numpy() for variable in state])
            saved_at = time.monotonic()
    student.set_vectors(vectors(tf.range(vectors.own.shape[0])).numpy())
