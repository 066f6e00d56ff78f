"""The projection paper's peers: two-layer BiLSTMs over a table of words, or of word pieces.

They pool by attention, as our ProSeqo does, so that the table is what sets them apart.
"""

import json
import math
import random
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.papers.descent import Adam, batches, padded, tf
from benchmarks.papers.rows import Row
from ondevice.red.posterior import TOKEN

_WIDTH, _UNITS, _RATE = 64, 48, 5e-3
_RESERVED = ["[PAD]", "[UNK]"]
_LEAST_WORDS = 2  # Words seen once train the row for unknown words.
_LEAST_PIECES = 5
_NOISY_COPIES = 2  # Under augmentation the table may hold common typos too.
_IDS = tf.TensorSpec([None, None], tf.int32)
Augment = Callable[[str, random.Random], str]


def vocabulary(texts: Iterable[str], pieces: bool) -> list[str]:
    counts = Counter(token for text in texts for token in TOKEN.findall(text)).most_common()
    if not pieces:
        return _RESERVED + [word for word, count in counts if count >= _LEAST_WORDS]
    from tensorflow_text.tools.wordpiece_vocab import wordpiece_tokenizer_learner_lib as learner

    settings = dict.fromkeys(learner.Params._fields) | {
        "num_iterations": 4,
        "max_token_length": 50,
        "include_joiner_token": True,
        "joiner": "##",
        "reserved_tokens": _RESERVED,
    }
    counts = [(word, count) for word, count in counts if len(word) <= 50]
    return learner.learn_with_thresh(counts, _LEAST_PIECES, learner.Params(**settings))


class Lookup:
    def __init__(self, table: list[str], pieces: bool, labels: list[str]) -> None:
        import keras
        import tensorflow_text

        from ondevice.models.encoders import AttentionPooling, BiLSTM

        self._description = {"table": table, "pieces": pieces, "labels": labels}
        self.labels = labels
        self._ids = {entry: [i] for i, entry in enumerate(table)}
        self._splitter = pieces and tensorflow_text.FastWordpieceTokenizer(
            table, no_pretokenization=True
        )
        keras.utils.set_random_seed(0)
        ids = keras.Input((None,), dtype="int32")
        x = keras.layers.Dropout(0.2)(
            keras.layers.Embedding(len(table), _WIDTH, mask_zero=True)(ids)
        )
        x = AttentionPooling()(BiLSTM(_UNITS)(BiLSTM(_UNITS)(x)))
        self.network = keras.Model(
            ids, keras.layers.Dense(len(labels))(keras.layers.Dropout(0.3)(x))
        )
        self._logits = tf.function(self.network, input_signature=[_IDS], autograph=False)

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        lines = [TOKEN.findall(text) for text in texts]
        if self._splitter and (new := [*{t for line in lines for t in line if t not in self._ids}]):
            self._ids |= zip(new, self._splitter.tokenize(new).to_list(), strict=True)
        return [[i for token in line for i in self._ids.get(token, [1])] or [1] for line in lines]

    def predict(self, texts: Sequence[str]) -> list[str]:
        encoded, classes = self.encode(texts), np.zeros(len(texts), int)
        order = np.argsort([*map(len, encoded)])
        for batch in np.array_split(order, math.ceil(len(order) / 128)):
            classes[batch] = np.argmax(self._logits(padded([encoded[i] for i in batch])), 1)
        return [self.labels[i] for i in classes]

    def save(self, folder: Path) -> None:
        np.savez(folder / "weights.npz", *self.network.get_weights())
        (folder / "lookup.json").write_text(json.dumps(self._description))

    @classmethod
    def load(cls, folder: Path) -> "Lookup":
        model = cls(**json.loads((folder / "lookup.json").read_text()))
        model.network.set_weights([*np.load(folder / "weights.npz").values()])
        return model


def train_lookup(
    train: Sequence[Row], dev: Sequence[Row], pieces: bool, epochs: int, augment: Augment | None
) -> tuple[Lookup, list[float]]:
    """The model at its best epoch on `dev`, and each epoch's accuracy there."""
    rng, labels = random.Random(0), sorted({row.label for row in train})

    def read(rows: Sequence[Row], noisy: bool) -> list[str]:
        return [augment(text, rng) if noisy and augment else text for (text,), _ in rows]

    copies = range(1 + _NOISY_COPIES if augment else 1)
    table = vocabulary((text for copy in copies for text in read(train, copy > 0)), pieces)
    model, size = Lookup(table, pieces, labels), 32 if len(train) < 8000 else 64
    weights = [weight.value for weight in model.network.trainable_weights]
    adam = Adam(weights, [_RATE] * len(weights), epochs * math.ceil(len(train) / size))

    @tf.function(input_signature=[_IDS, tf.TensorSpec([None], tf.int64)], autograph=False)
    def step(batch: Any, truths: Any) -> None:
        with tf.GradientTape() as tape:
            targets = 0.9 * tf.one_hot(truths, len(labels)) + 0.1 / len(labels)
            logits = model.network(batch, training=True)
            loss = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, logits))
        adam.descend(tape, loss)

    classes = np.searchsorted(labels, [row.label for row in train])
    dev_texts, accuracies, best = read(dev, False) + read(dev, True), [], None
    for _ in range(epochs):
        encoded = model.encode(read(train, True))
        for batch in batches([*map(len, encoded)], size, rng):
            step(padded([encoded[i] for i in batch]), classes[batch])
        said = np.array(model.predict(dev_texts))
        accuracies.append(float(np.mean(said == [row.label for row in dev] * 2)))
        if accuracies[-1] == max(accuracies):
            best = model.network.get_weights()
    model.network.set_weights(best)
    return model, accuracies
