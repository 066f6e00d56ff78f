"""The student's two networks: the reader is RED's likelihood, and the judge is its prior.

Version 1 is 0.3.0's. Its reader sees a word's projection where version 2 has a table, and its
judge has only the first few columns of each input, and neither splits nor joins.
"""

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
# The reader's table has a row for the first byte of a mark or a number, and then one for each of
# the commonest words. No mark begins with one of the first three bytes.
RARE_ROW, UNKNOWN_ROW, POSSESSIVE_ROW = range(3)
BYTE_ROWS, COMMON_WORDS = 128, 1152
PAIR_WIDTH = 4
SIGN_SIZE = 0.25
SCALE = 0.2  # brings log-probabilities to the size of the judge's other inputs
RULED_OUT = -1e4
# The widths of the judge's inputs, which `facts.py` defines.
WORD_FACTS, EDIT_FACTS, SPLIT_FACTS, JOIN_FACTS = {1: 10, 2: 43}, {1: 2, 2: 5}, 6, 2


def _dense(inputs: int, units: int, activation: str | None = None, **options: Any) -> Any:
    layer = layers.Dense(units, activation, **options)
    layer.build((None, inputs))
    return layer


class Reader(keras.layers.Layer):
    """From a word's neighbours to a vector that says what belongs there.

    The vector's product with a word's own vector is the log of how much likelier the word is in
    this place than in general. A neighbour's embedding has a part from the vector of the word that
    it probably is, so what is known of a word serves on both sides.
    """

    def __init__(self, version: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.version = version
        if version == 1:
            self.spell = _dense(DEFAULT_BITS, 128, "relu")
            self.embed, self.odd = _dense(128, EMBEDDING), _dense(128, 1)
        else:
            self.table = _dense(BYTE_ROWS + COMMON_WORDS, EMBEDDING, use_bias=False)
        self.mix = _dense(EMBEDDING * (len(OFFSETS) + 1), 256, "relu")
        self.refine = _dense(256, 128, "relu")
        self.expect = _dense(128, VECTOR, kernel_initializer=keras.initializers.RandomNormal())
        self.recall = _dense(VECTOR, EMBEDDING, use_bias=False)
        self.built = True

    def rounded_layers(self) -> list[Any]:
        """Those whose kernels an export quantizes."""
        first = [self.spell, self.embed] if self.version == 1 else [self.table]
        return [*first, self.recall, self.mix, self.refine, self.expect]

    def _hidden(self, signs: Any) -> Any:
        return self.spell(ops.cast(signs, "float32") * SIGN_SIZE)

    def oddness(self, signs: Any) -> Any:
        """Version 1's logit [n] that each word looks misspelled."""
        return self.odd(self._hidden(signs))[:, 0]

    def words(self, inputs: Any, guessed: Any) -> Any:
        """Embeddings [n, EMBEDDING], from `Student.reader_inputs` and the guesses' vectors."""
        if self.version == 1:
            return self.embed(self._hidden(inputs)) + self.recall(guessed)
        return ops.take(self.table.kernel, inputs, axis=0) + self.recall(guessed)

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
        self.hidden = _dense(inputs, 32, "relu")
        self.out = _dense(32 + inputs, 1, bias_initializer=keras.initializers.Constant(bias))
        self.built = True

    def call(self, x: Any) -> Any:
        return self.out(ops.concatenate([self.hidden(x), x], 1))


class Judge(keras.layers.Layer):
    """Logits [n, 1 + k + 1] for a word as typed, for each candidate, and for its two halves."""

    def __init__(self, letters: int, version: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.version, hidden = version, 48 if version == 1 else 64
        pairs = np.random.default_rng(0).normal(0, 0.05, (letters, letters, PAIR_WIDTH))
        pairs[..., 0] = np.eye(letters)  # Equality matters most, and is slow to learn pair by pair.
        self.pairs = self.add_weight(shape=(letters**2, PAIR_WIDTH), name="pairs")
        self.pairs.assign(pairs.reshape(-1, PAIR_WIDTH))
        self.shapes = self.add_weight(shape=(evidence.SHAPES, hidden), name="shapes")
        word, edit = WORD_FACTS[version], len(evidence.PAIRS) * PAIR_WIDTH + evidence.COUNTS
        self.word = _dense(word, hidden)
        self.edit = _dense(edit + EDIT_FACTS[version], hidden, use_bias=False)
        self.weigh = _dense(hidden, 32, "relu")
        self.verdict = _dense(32, 1, bias_initializer=keras.initializers.Constant(-2))
        # How much the context, the frequency and the spelling count, each against the typed word's.
        self.gains = self.add_weight(
            shape=(1 + version,), initializer=keras.initializers.Constant(0.7), name="gains"
        )
        if version > 1:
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
        if self.version == 1:
            return ops.pad(
                ops.pad(logits, ((0, 0), (1, 0))), ((0, 0), (0, 1)), "constant", RULED_OUT
            )
        affixes = ops.reshape(rows(self.affixes, "affixes"), (-1, 2 * PAIR_WIDTH))
        keep = self.keep(ops.concatenate([word, affixes], 1))
        split = self.split(ops.concatenate([word, facts["split"]], 1)) + facts["split_margin"]
        split = ops.where(facts["splits"][:, None], split, RULED_OUT)
        return ops.concatenate([keep, logits, split], 1)
