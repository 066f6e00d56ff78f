"""Release 0.3.0's correctors, which become today's as they open, and answer as they did.

Their judge is today's with fewer inputs and units, and neither splits nor joins, so it is filled
up with zeros. Their reader saw a word's projection, which no table can stand in for, so it stays.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ondevice.corrector import scorers
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.scorers import EMBEDDING, RULED_OUT, SCALE, built_dense
from ondevice.corrector.student import VERSION, Student
from ondevice.corrector.words import Word
from ondevice.projection.spec import DEFAULT_BITS

SIGN_SIZE = 0.25


class Reader(scorers.Reader):
    """Keras files its weights under the name of the class."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.spell = built_dense(DEFAULT_BITS, 128, "relu")
        self.embed, self.odd = built_dense(128, EMBEDDING), built_dense(128, 1)

    def rounded_layers(self) -> list[Any]:
        return [self.spell, self.embed, self.recall, self.mix, self.refine, self.expect]

    def _hidden(self, signs: Any) -> Any:
        return self.spell(keras.ops.cast(signs, "float32") * SIGN_SIZE)

    def oddness(self, inputs: Any, likeness: NDArray[Any]) -> Any:
        return SCALE * self.odd(self._hidden(inputs)).numpy()

    def words(self, inputs: Any, guessed: Any) -> Any:
        return self.embed(self._hidden(inputs)) + self.recall(guessed)


def _load_corners(variables: Sequence[Any], store: Any) -> None:
    """What the file lacks stays as it is."""
    for index in store.keys():  # noqa: SIM118  Keras's store is no dict.
        values, stored = variables[int(index)].numpy(), store[index]
        values[tuple(map(slice, stored.shape))] = stored
        variables[int(index)].assign(values)


@keras.saving.register_keras_serializable(package="ondevice")
class FirstStudent(Student):
    reader_type = Reader

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "FirstStudent":
        config = {"vector_count": len(config["spellings"].split())} | config | {"version": VERSION}
        config.pop("recalls", None)
        student = cls(**config)
        for layer in (student, student.reader.table, *student.judge._flatten_layers()):
            own = [*layer._trainable_variables, *layer._non_trainable_variables]
            layer.load_own_variables = functools.partial(_load_corners, own)
            for variable in own:
                variable.assign(np.zeros(variable.shape))
        for logit in (student.judge.split, student.judge.join):
            logit.out.bias.assign([RULED_OUT])
        return student

    def lexicon(self) -> Lexicon:
        return replace(super().lexicon(), apostrophes=False)

    def reader_inputs(
        self, lexicon: Lexicon, words: Sequence[Word], guesses: NDArray[Any]
    ) -> NDArray[Any]:
        keys = [word.key for word in words]
        parts = (tf.constant(keys[at : at + 4096]) for at in range(0, len(keys), 4096))
        return np.concatenate([self.projection(p)[:, 0].numpy().astype(np.int8) for p in parts])
