"""Fine-tunes a BERT for classification, in plain TensorFlow."""

import json
import math
import random
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file
from tqdm import tqdm

from benchmarks.common import for_peers, remembered
from benchmarks.papers.descent import Adam, batches, padded, tf
from benchmarks.papers.pretrained import Pretrained
from benchmarks.papers.rows import Row, read_rows, sample

_BATCH = 16
_HEAD_SPEED = 10  # The new last layer starts from nothing, and has few steps to learn in.
_WORDS = "embeddings.word_embeddings.weight"  # frozen: a fifth to a half of all weights


@dataclass(frozen=True)
class Recipe:
    epochs: int
    rate: float
    frozen_layers: int = 0
    most_per_class: int = 100_000


class Network:
    """BertForSequenceClassification without dropout, which an epoch or two do not need."""

    def __init__(self, pretrained: Pretrained) -> None:
        self._pretrained = pretrained
        self.weights = {name: tf.Variable(value) for name, value in pretrained.weights.items()}

    def _dense(self, x: Any, name: str) -> Any:
        product = tf.matmul(x, self.weights[f"{name}.weight"], transpose_b=True)
        return tf.nn.bias_add(product, self.weights[f"{name}.bias"])

    def _norm(self, x: Any, name: str) -> Any:
        gain, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        centred = x - tf.reduce_mean(x, -1, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
        return centred * tf.math.rsqrt(variance + 1e-12) * gain + shift

    def logits(self, rows: Any) -> Any:
        """`rows` is [batch, length, (piece, segment)], padded with piece 0."""
        count, length = tf.shape(rows)[0], tf.shape(rows)[1]
        heads, width = self._pretrained.heads, self.weights[_WORDS].shape[1]

        def by_head(x: Any) -> Any:
            return tf.transpose(tf.reshape(x, [count, -1, heads, width // heads]), [0, 2, 1, 3])

        segments = self.weights["embeddings.token_type_embeddings.weight"]
        x = tf.gather(self.weights[_WORDS], rows[..., 0]) + tf.one_hot(rows[..., 1], 2) @ segments
        x += self.weights["embeddings.position_embeddings.weight"][:length]
        x = self._norm(tf.reshape(x, [-1, width]), "embeddings")
        padding = tf.where(rows[:, None, None, :, 0] == 0, -1e9, 0.0)
        for layer in range(self._pretrained.layers):
            at = f"encoder.layer.{layer}"
            key = by_head(self._dense(x, f"{at}.attention.self.key"))
            value = by_head(self._dense(x, f"{at}.attention.self.value"))
            if layer == self._pretrained.layers - 1:
                x = x[::length]  # Only [CLS] is read from here on.
            query = by_head(self._dense(x, f"{at}.attention.self.query"))
            match = tf.matmul(query, key, transpose_b=True) / math.sqrt(width // heads)
            seen = tf.transpose(tf.nn.softmax(match + padding) @ value, [0, 2, 1, 3])
            x += self._dense(tf.reshape(seen, [-1, width]), f"{at}.attention.output.dense")
            x = self._norm(x, f"{at}.attention.output")
            inner = tf.nn.gelu(self._dense(x, f"{at}.intermediate.dense"))
            x = self._norm(x + self._dense(inner, f"{at}.output.dense"), f"{at}.output")
        activate = tf.nn.relu if self._pretrained.distilled else tf.tanh
        return self._dense(activate(self._dense(x, "pooler.dense")), "classifier")


def capped(rows: Sequence[Row], most: int) -> tuple[list[Row], np.ndarray]:
    """At most `most` rows a class, and what to add to the logits to restore the classes' odds."""
    seen: Counter[str] = Counter()
    kept = []
    for row in sample(rows, len(rows)):
        seen[row.label] += 1
        kept += [row] * (seen[row.label] <= most)
    return kept, np.log([max(seen[label] / most, 1) for label in sorted(seen)], dtype=np.float32)


def fine_tune(model: str, rows: Sequence[Row], recipe: Recipe, out: Path) -> None:
    rows, odds = capped(rows, recipe.most_per_class)
    pretrained, labels = Pretrained(model), sorted({row.label for row in rows})
    width, draws = pretrained.weights[_WORDS].shape[1], np.random.default_rng(0)
    for name, units in (("classifier", len(labels)), ("pooler.dense", width)):
        if name == "classifier" or f"{name}.bias" not in pretrained.weights:
            pretrained.weights[f"{name}.weight"] = np.float32(draws.normal(0, 0.02, (units, width)))
            pretrained.weights[f"{name}.bias"] = np.zeros(units, np.float32)
    network = Network(pretrained)
    encoded, rng = pretrained.encode([row.texts for row in rows]), random.Random(0)
    classes = np.array([labels.index(row.label) for row in rows])
    plan = [
        batch for _ in range(recipe.epochs) for batch in batches([*map(len, encoded)], _BATCH, rng)
    ]
    lower = [f"encoder.layer.{layer}." for layer in range(recipe.frozen_layers)]
    frozen = ("embeddings", *lower) if lower else _WORDS
    learned = {name: w for name, w in network.weights.items() if not name.startswith(frozen)}
    peaks = [
        recipe.rate * (_HEAD_SPEED if name.startswith("classifier") else 1) for name in learned
    ]
    adam = Adam([*learned.values()], peaks, len(plan))
    signature = [tf.TensorSpec([None, None, 2], tf.int32), tf.TensorSpec([None], tf.int64)]

    @tf.function(input_signature=signature, autograph=False)
    def step(batch: Any, truths: Any) -> Any:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(learned)
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(truths, network.logits(batch))
            loss = tf.reduce_mean(losses)
        adam.descend(tape, loss)
        return loss

    for batch in (bar := tqdm(plan, out.name, mininterval=30)):
        loss = step(padded([encoded[i] for i in batch]), classes[batch])
        bar.set_postfix(loss=float(loss), refresh=False)
    network.weights["classifier.bias"].assign_add(odds)
    save_file({name: w.numpy() for name, w in network.weights.items()}, out / "model.safetensors")
    shutil.copyfile(pretrained.vocabulary, out / "vocab.txt")
    config = {**pretrained.config, "id2label": dict(enumerate(labels))}
    (out / "config.json").write_text(json.dumps(config))


def fine_tuned(data: Path, work: Path, name: str, model: str, recipe: Recipe) -> Path:
    """The folder of `model` fine-tuned on a set's train split."""
    out = (
        for_peers(work)
        / "fine-tuned"
        / "-".join(map(str, (name, Path(model).name, *astuple(recipe))))
    )
    remembered(
        out / "done.json",
        lambda: fine_tune(model, read_rows(data, name, "train"), recipe, out),
    )
    return out
