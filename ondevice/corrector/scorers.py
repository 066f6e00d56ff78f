"""The student's two networks: the reader is RED's likelihood, and the judge is its prior."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from ondevice.corrector import evidence
from ondevice.projection.spec import DEFAULT_BITS

REACH = 3  # words read in order on each side
OFFSETS = [offset for offset in range(-REACH, REACH + 1) if offset]
EMBEDDING = 64
VECTOR = 48
PAIR_WIDTH = 4
SIGN_SIZE = 0.25
SCALE = 0.2  # brings log-probabilities to the size of the judge's other inputs
RULED_OUT = -1e4


class Reader(keras.layers.Layer):
    """From the projections of a word's neighbours to a vector that says what belongs there.

    The vector's product with a word's own vector is the log of how much likelier the word is in
    this place than in general. With `recalls`, a neighbour's embedding also has a part from the
    vector of the word that it probably is, so what is known of a word serves on both sides.
    """

    def __init__(self, recalls: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.spell = layers.Dense(128, activation="relu")
        self.embed = layers.Dense(EMBEDDING)
        self.odd = layers.Dense(1)
        self.mix = layers.Dense(256, activation="relu")
        self.refine = layers.Dense(128, activation="relu")
        self.expect = layers.Dense(VECTOR, kernel_initializer=keras.initializers.RandomNormal())
        widths = (DEFAULT_BITS, 128, 128, EMBEDDING * (len(OFFSETS) + 1), 256, 128)
        parts = (self.spell, self.embed, self.odd, self.mix, self.refine, self.expect)
        for layer, width in zip(parts, widths, strict=True):
            layer.build((None, width))
        self.recall = layers.Dense(EMBEDDING, use_bias=False) if recalls else None
        if self.recall is not None:
            self.recall.build((None, VECTOR))
        self.built = True

    def rounded_layers(self) -> list[Any]:
        """Those whose kernels an export quantizes."""
        parts = (self.spell, self.embed, self.recall, self.mix, self.refine, self.expect)
        return [layer for layer in parts if layer is not None]

    def words(self, signs: Any, guessed: Any) -> tuple[Any, Any]:
        """Embeddings [n, EMBEDDING], and the logit [n] that each word looks misspelled.

        `guessed` [n, VECTOR] holds the vectors of `Comparison.guess`.
        """
        hidden = self.spell(signs * SIGN_SIZE)
        embeddings = self.embed(hidden)
        if self.recall is not None:
            embeddings += self.recall(guessed)
        return embeddings, self.odd(hidden)[:, 0]

    def call(self, neighbours: Any, topic: Any) -> Any:
        """`neighbours` [n, OFFSETS, EMBEDDING], zero past the ends; `topic`: the others' mean."""
        joined = ops.concatenate(
            [ops.reshape(neighbours, (-1, len(OFFSETS) * EMBEDDING)), topic], 1
        )
        return self.expect(self.refine(self.mix(joined)))


class Judge(keras.layers.Layer):
    """Logits [n, 1 + k] for a word as typed, always 0, and for each of its candidates."""

    def __init__(self, letters: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        hidden = 48
        pairs = np.random.default_rng(0).normal(0, 0.05, (letters, letters, PAIR_WIDTH))
        pairs[..., 0] = np.eye(letters)  # Equality matters most, and is slow to learn pair by pair.
        self.pairs = self.add_weight(shape=(letters**2, PAIR_WIDTH), name="pairs")
        self.pairs.assign(pairs.reshape(-1, PAIR_WIDTH))
        self.shapes = self.add_weight(shape=(evidence.SHAPES, hidden), name="shapes")
        self.word = layers.Dense(hidden)
        self.edit = layers.Dense(hidden, use_bias=False)
        self.weigh = layers.Dense(32, activation="relu")
        self.verdict = layers.Dense(1, bias_initializer=keras.initializers.Constant(-6))
        # How much the context and the frequency count, each against the typed word's.
        self.gains = self.add_weight(
            shape=(2,), initializer=keras.initializers.Constant(0.8), name="gains"
        )
        edit_width = len(evidence.PAIRS) * PAIR_WIDTH + evidence.COUNTS + 2
        parts = (self.word, self.edit, self.weigh, self.verdict)
        for layer, width in zip(parts, (evidence.FLAGS + 3, edit_width, hidden, 32), strict=True):
            layer.build((None, width))
        self.built = True

    def call(self, facts: Mapping[str, Any]) -> Any:
        """`scores` [n, 1 + k, 2] holds the fit to the context and the log frequency."""
        own, others = facts["scores"][:, :1], facts["scores"][:, 1:]
        pairs = ops.take(self.pairs, ops.cast(facts["pairs"], "int32"), axis=0)
        pairs = ops.reshape(pairs, (-1, others.shape[1], len(evidence.PAIRS) * PAIR_WIDTH))
        counts = ops.cast(facts["counts"], "float32")
        word = ops.concatenate(
            [facts["flags"], SCALE * facts["odd"][:, None], SCALE * own[:, 0]], 1
        )
        hidden = (
            self.edit(ops.concatenate([pairs, counts, SCALE * others], 2))
            + ops.take(self.shapes, ops.cast(facts["shape"], "int32"), axis=0)
            + self.word(word)[:, None]
        )
        prior = self.verdict(self.weigh(ops.relu(hidden)))[..., 0]
        logits = prior + ops.sum((others - own) * self.gains, axis=2)
        return ops.pad(ops.where(facts["usable"], logits, RULED_OUT), ((0, 0), (1, 0)))
