"""The student's two networks: the reader is RED's likelihood, and the judge is its prior."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray

from ondevice.corrector import evidence
from ondevice.text.judge_facts import WORD_FACTS

REACH = 3  # words read in order on each side
OFFSETS = [offset for offset in range(-REACH, REACH + 1) if offset]
EMBEDDING = 64
VECTOR = 48
# The reader's table has a row for the first byte of a mark or a number, and then one for each of
# the commonest words. No mark begins with one of the first three bytes.
RARE_ROW, UNKNOWN_ROW, POSSESSIVE_ROW = range(3)
BYTE_ROWS, COMMON_WORDS = 128, 1152
PAIR_WIDTH = 4
SCALE = 0.2  # brings log-probabilities to the size of the judge's other inputs
RULED_OUT = -1e4
EDIT_FACTS, SPLIT_FACTS, JOIN_FACTS = 5, 6, 2  # the widths of what `facts.py` gives


def built_dense(inputs: int, units: int, activation: str | None = None, **options: Any) -> Any:
    layer = layers.Dense(units, activation, **options)
    layer.build((None, inputs))
    return layer


class Reader(keras.layers.Layer):
    """From a word's neighbours to a vector that says what belongs there.

    The vector's product with a word's own vector is the log of how much likelier the word is in
    this place than in general. A neighbour's embedding has a part from the vector of the word that
    it probably is, so what is known of a word serves on both sides.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.table = built_dense(BYTE_ROWS + COMMON_WORDS, EMBEDDING, use_bias=False)
        self.mix = built_dense(EMBEDDING * (len(OFFSETS) + 1), 256, "relu")
        self.refine = built_dense(256, 128, "relu")
        self.expect = built_dense(128, VECTOR, kernel_initializer=keras.initializers.RandomNormal())
        self.recall = built_dense(VECTOR, EMBEDDING, use_bias=False)
        self.built = True

    def rounded_layers(self) -> list[Any]:
        """Those whose kernels an export quantizes."""
        return [self.table, self.recall, self.mix, self.refine, self.expect]

    def oddness(self, inputs: Any, likeness: NDArray[Any]) -> Any:
        """What the judge is told of how far each word looks like one."""
        return SCALE / 2 * likeness

    def words(self, inputs: Any, guessed: Any) -> Any:
        """Embeddings [n, EMBEDDING], from `Student.reader_inputs` and the guesses' vectors."""
        return self.from_table(inputs, guessed)

    def from_table(self, rows: Any, guessed: Any) -> Any:
        return ops.take(self.table.kernel, rows, axis=0) + self.recall(guessed)

    def call(self, neighbours: Any, topic: Any) -> Any:
        """`neighbours` [n, OFFSETS, EMBEDDING], zero past the ends; `topic`: the others' mean."""
        joined = ops.concatenate(
            [ops.reshape(neighbours, (-1, len(OFFSETS) * EMBEDDING)), topic], 1
        )
        return self.expect(self.refine(self.mix(joined)))


class Logit(keras.layers.Layer):
    """One number [n, 1] from a hidden layer and, beside it, from the inputs themselves."""

    def __init__(self, inputs: int, bias: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.hidden = built_dense(inputs, 32, "relu")
        self.out = built_dense(32 + inputs, 1, bias_initializer=keras.initializers.Constant(bias))
        self.built = True

    def call(self, x: Any) -> Any:
        return self.out(ops.concatenate([self.hidden(x), x], 1))


class Judge(keras.layers.Layer):
    """Logits [n, 1 + k + 1] for a word as typed, for each candidate, and for its two halves."""

    def __init__(self, letters: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        word, hidden = sum(WORD_FACTS.values()), 64
        pairs = np.random.default_rng(0).normal(0, 0.05, (letters, letters, PAIR_WIDTH))
        pairs[..., 0] = np.eye(letters)  # Equality matters most, and is slow to learn pair by pair.
        self.pairs = self.add_weight(shape=(letters**2, PAIR_WIDTH), name="pairs")
        self.pairs.assign(pairs.reshape(-1, PAIR_WIDTH))
        self.shapes = self.add_weight(shape=(evidence.SHAPES, hidden), name="shapes")
        edit = len(evidence.PAIRS) * PAIR_WIDTH + evidence.COUNTS
        self.word = built_dense(word, hidden)
        self.edit = built_dense(edit + EDIT_FACTS, hidden, use_bias=False)
        self.weigh = built_dense(hidden, 32, "relu")
        self.verdict = built_dense(32, 1, bias_initializer=keras.initializers.Constant(-2))
        # How much the context, the frequency and the spelling count, each against the typed word's.
        self.gains = self.add_weight(
            shape=(3,), initializer=keras.initializers.Constant(0.7), name="gains"
        )
        self.affixes = self.add_weight(shape=(letters**2, PAIR_WIDTH), name="affixes")
        self.keep = Logit(word + 2 * PAIR_WIDTH, 0)
        self.split = Logit(word + SPLIT_FACTS, -4)
        self.join = Logit(2 * word + JOIN_FACTS, -2)
        self.built = True

    def call(self, facts: Mapping[str, Any]) -> Any:
        def rows(table: Any, name: str) -> Any:
            return ops.take(table, ops.cast(facts[name], "int32"), axis=0)

        word, edits = facts["word"], facts["edits"]
        pairs = ops.reshape(
            rows(self.pairs, "pairs"), (-1, edits.shape[1], len(evidence.PAIRS) * PAIR_WIDTH)
        )
        hidden = (
            self.edit(ops.concatenate([pairs, ops.cast(facts["counts"], "float32"), edits], 2))
            + rows(self.shapes, "shape")
            + self.word(word)[:, None]
        )
        prior = self.verdict(self.weigh(ops.relu(hidden)))[..., 0]
        logits = prior + ops.sum(facts["margins"] * self.gains, axis=2)
        logits = ops.where(facts["usable"], logits, RULED_OUT)
        affixes = ops.reshape(rows(self.affixes, "affixes"), (-1, 2 * PAIR_WIDTH))
        keep = self.keep(ops.concatenate([word, affixes], 1))
        split = self.split(ops.concatenate([word, facts["split"]], 1)) + facts["split_margin"]
        split = ops.where(facts["splits"][:, None], split, RULED_OUT)
        return ops.concatenate([keep, logits, split], 1)
