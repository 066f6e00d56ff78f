"""Training the reader and the word vectors."""

import time
import zlib
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tqdm import tqdm

from ondevice.red.lessons import Lessons
from ondevice.red.networks import VECTOR
from ondevice.red.student import Student
from ondevice.red.teacher import Teacher

_PLAIN_LINES, _TAUGHT_LINES = 320, 160
_TEACHER_WEIGHT = 0.6
_MEANING_WIDTH = 128
_ENDINGS = 4096
_CHECKPOINT_SECONDS = 30


def meanings(teacher: Teacher, keys: list[str]) -> NDArray[np.float32]:
    """The teacher's word embeddings on their main axes, with a zero row for unknown words.

    Most of the vocabulary is too rare in a small corpus to get a good vector from it. Tied to
    these, a rare word behaves like the common words that the teacher finds similar.
    """
    rows = np.array([teacher.embeddings[list(ids)].mean(0) for ids in teacher.pieces(keys)])
    rows -= rows.mean(0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    axes = np.linalg.eigh(rows.T @ rows)[1][:, -_MEANING_WIDTH:]
    reduced = rows @ axes
    return np.pad(reduced / np.sqrt(reduced.shape[1]) / reduced.std(), ((0, 1), (0, 0)))


class _Vectors(keras.layers.Layer):
    """A word's vector: where it started, its own part, its endings' parts, and its meaning's."""

    def __init__(self, student: Student, meaning: NDArray[np.float32] | None, fresh: bool) -> None:
        super().__init__(name="vectors")
        keys = [*student.lexicon().keys, ""]
        self.start = tf.constant(student.vectors() * (not fresh))
        endings = [[zlib.crc32(key[-n:].encode()) % _ENDINGS for n in (1, 2, 3)] for key in keys]
        self.ending_of = tf.constant(endings)
        small = keras.initializers.RandomNormal(stddev=0.02 * fresh + 1e-9)
        self.own = self.add_weight(shape=(len(keys), VECTOR), initializer=small)
        self.endings = self.add_weight(shape=(_ENDINGS, VECTOR), initializer="zeros")
        self.meaning = None if meaning is None else tf.constant(meaning, tf.float32)
        if meaning is not None:
            self.turn = self.add_weight(shape=(meaning.shape[1], VECTOR), initializer=small)

    def call(self, ids: Any) -> Any:
        endings = tf.reduce_mean(tf.gather(self.endings, tf.gather(self.ending_of, ids)), 1)
        vectors = tf.gather(self.start, ids) + tf.gather(self.own, ids) + endings
        if self.meaning is None:
            return vectors
        return vectors + 3 * tf.gather(self.meaning, ids) @ self.turn


def _loss(student: Student, vectors: _Vectors, batch: dict[str, Any]) -> Any:
    embeddings, odd = student.reader.words(tf.cast(batch["signs"], tf.float32))
    rows = tf.pad(tf.gather(embeddings, batch["rows"]), ((0, 1), (0, 0)))
    sums = tf.math.segment_sum(rows[:-1], batch["text_of"])
    loss = 0.3 * tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(batch["odd"], odd))
    for name, weight in (("plain", 1.0), ("taught", _TEACHER_WEIGHT)):
        if (task := batch.get(name)) is None:
            continue
        around, text_of, others = (
            tf.gather(batch[part], task["at"]) for part in ("around", "text_of", "others")
        )
        topic = (tf.gather(sums, text_of) - tf.gather(rows, task["at"])) / others[:, None]
        expected = student.reader(tf.gather(rows, around), topic)
        rivals = tf.matmul(expected, vectors(task["rivals"]), transpose_b=True)
        rivalry = tf.reduce_logsumexp(rivals + task["rival_offsets"], 1, keepdims=True)
        distinct, which = tf.unique(tf.reshape(task["words"], [-1]))
        wanted = tf.gather(vectors(distinct), tf.reshape(which, tf.shape(task["words"])))
        fits = tf.reduce_sum(wanted * expected[:, None], 2) + task["offsets"]
        losses = tf.nn.softplus(rivalry - fits)
        loss += weight * tf.reduce_sum(losses) / tf.cast(tf.size(losses) + 1, tf.float32)
    return loss


def fit_reader(
    student: Student,
    lessons: Lessons,
    meaning: NDArray[np.float32] | None,
    steps: int,
    fresh: bool,
    checkpoint: Path,
) -> None:
    """Trains in place, going on from `checkpoint` if an earlier run left one."""
    vectors = _Vectors(student, meaning, fresh)
    weights = [*student.reader.trainable_weights, *vectors.trainable_weights]
    peak, warmup = (4e-3 if fresh else 4e-4), steps // 20 + 1
    rate = keras.optimizers.schedules.CosineDecay(
        peak / 20, max(steps - warmup, 1), 0.02, warmup_target=peak, warmup_steps=warmup
    )
    optimizer = keras.optimizers.AdamW(rate, weight_decay=0.05 * fresh, beta_2=0.99, epsilon=1e-6)
    optimizer.build(weights)
    state = [*weights, *optimizer.variables]
    if checkpoint.exists():
        with np.load(checkpoint) as saved:
            for index, variable in enumerate(state):
                variable.assign(saved[f"arr_{index}"])
    signature = tf.nest.map_structure(
        lambda array: tf.TensorSpec((None, *array.shape[1:]), array.dtype), lessons.batch(0, 2, 2)
    )

    @tf.function(input_signature=[signature], autograph=False)
    def train(batch: dict[str, Any]) -> Any:
        with tf.GradientTape() as tape:
            loss = _loss(student, vectors, batch)
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, weights)]
        optimizer.apply(gradients, weights)
        return loss

    done, saved_at = int(optimizer.iterations.numpy()), time.monotonic()
    bar = tqdm(range(done, steps), "reader", steps, initial=done, unit="step", mininterval=1)
    for step in bar:
        loss = train(lessons.batch(step, _PLAIN_LINES, _TAUGHT_LINES))
        bar.set_postfix(loss=f"{float(loss):.3f}", refresh=False)
        if step == steps - 1 or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
            with checkpoint.with_suffix(".partial").open("wb") as file:
                np.savez(file, *(variable.numpy() for variable in state))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            saved_at = time.monotonic()
    table = vectors(tf.range(vectors.own.shape[0])).numpy()
    # Only differences between words count. Centred, a fit above 0 means "better than the average
    # word", which the judge can rely on, and four bits go further.
    frequency = np.exp(student.lexicon().log_frequency) ** 0.5
    student.set_vectors(table - np.average(table[:-1], 0, frequency))
