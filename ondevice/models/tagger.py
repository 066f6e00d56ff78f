"""The network that finds slots. docs/slots.md describes it, and how its outputs are read."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from scipy.special import softmax

from ondevice.models.architecture import TaggerShape
from ondevice.models.encoders import BiLSTM
from ondevice.models.projection import Projection
from ondevice.projection.config import ProjectionSettings
from ondevice.projection.cutting import word_spans

OUTSIDE, BEGIN, INSIDE = TAGS = range(3)
LOWEST_SCORE = 0.5  # of a slot that is given at all
# Up to the end of Armenian. Later scripts have no capitals, or seldom use them.
CAPITALS = np.array([chr(code).isupper() for code in range(0x590)], np.uint8)
CUES = 2  # of a word, which its projection lacks: a capital first letter, and no blank before it
_NOISE, _DROPOUT = 0.35, 0.2


class Words(NamedTuple):
    """Those that a model reads of a text."""

    spans: list[tuple[int, int]]  # in characters
    cues: list[tuple[bool, bool]]


class Tagged(NamedTuple):
    name: int
    start: int  # in characters
    end: int
    score: float


def read_words(text: str, settings: ProjectionSettings) -> Words:
    """`text` is in NFC. An apostrophe at a word's end is taken for a closing quote."""
    text = text.encode()[: settings.max_bytes].decode(errors="ignore")
    found = itertools.islice(
        word_spans(text, settings.folding, settings.unmask), settings.max_words
    )
    spans = [(start, end - (text[end - 1] in "'’")) for start, end in found]
    cues = [
        (ord(text[at]) < len(CAPITALS) and text[at].isupper(), at > 0 and text[at - 1] > " ")
        for at, _ in spans
    ]
    return Words(spans, cues)


def padded_cues(texts: Sequence[Words]) -> NDArray[np.float32]:
    """`[texts, words, CUES]`. To the projection, a text without words has one."""
    cues = np.zeros((len(texts), max(1, *(len(words.cues) for words in texts)), CUES), np.float32)
    for row, words in zip(cues, texts, strict=True):
        row[: len(words.cues)] = words.cues or 0
    return cues


def decode(logits: NDArray[np.float32], spans: Sequence[tuple[int, int]]) -> list[Tagged]:
    """The slots in one text's logits. The exported graphs and the engine do the same.

    Each word takes its likeliest tag, and each run of tags the name that its words favour. That
    needs no loop, which a stock graph lacks, and with `LOWEST_SCORE` it is as good as Viterbi's.
    """
    chances = softmax(logits[: len(spans), : len(TAGS)].astype(float), axis=1)
    tags, found = [*chances.argmax(axis=1), OUTSIDE], []
    for first in range(len(spans)):
        if tags[first] == OUTSIDE or (tags[first] == INSIDE and tags[first - 1] != OUTSIDE):
            continue
        end = next(i for i in itertools.count(first + 1) if tags[i] != INSIDE)
        names = softmax(logits[first:end, len(TAGS) :].mean(axis=0, dtype=float))
        after_outside = chances[first - 1, OUTSIDE] if first else 1
        starts = chances[first, BEGIN] + chances[first, INSIDE] * after_outside
        ends = 1 - chances[end, INSIDE] if end < len(spans) else 1
        score = names.max() * starts * chances[first + 1 : end, INSIDE].prod() * ends
        if score > LOWEST_SCORE:
            found.append(Tagged(int(names.argmax()), spans[first][0], spans[end - 1][1], score))
    return found


@keras.saving.register_keras_serializable(package="ondevice")
class Tagger(keras.layers.Layer):
    """A classifier's last layer, which passes its scores through. `logits` tags the words.

    It shares no weight with the classifier, so slots cost the classes nothing. Each word's
    projection is narrowed, filters read three words at a time beside the classes' scores, and a
    BiLSTM reads the filters. Each row of `values` is a slot's name, a value and its synonyms.
    """

    def __init__(
        self,
        names: Sequence[str],
        values: Sequence[Sequence[str]],
        shape: TaggerShape,
        reading: ProjectionSettings,
        name: str = "tagger",
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.names, self.values, self.shape = tuple(names), tuple(map(tuple, values)), shape
        self.settings = dataclasses.replace(reading, bits=shape.bits, per_word=True)
        self.projection = Projection(**dataclasses.asdict(self.settings), name="projection")
        self.narrow = keras.layers.Dense(shape.width, name="narrow")
        self.norm = keras.layers.LayerNormalization(name="norm")
        self.word_cues = keras.layers.Dense(shape.width, use_bias=False, name="word_cues")
        self.filters = keras.layers.Dense(shape.filters, name="filters")
        self.class_cues = keras.layers.Dense(shape.filters, use_bias=False, name="class_cues")
        self.bilstm = BiLSTM(shape.units, name="bilstm")
        self.tags = keras.layers.Dense(len(TAGS) + len(names), name="logits")

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        shape = self.shape
        inputs = {
            self.narrow: shape.bits,
            self.word_cues: CUES,
            self.filters: 3 * shape.width,
            self.class_cues: input_shape[-1],
            self.bilstm: shape.filters,
            self.tags: 2 * shape.units,
        }
        for layer, count in inputs.items():
            layer.build((None, None, count))
        self.norm.build((None, shape.width))
        self.projection.build((None,))

    def call(self, scores: Any) -> Any:
        return scores

    def logits(self, texts: Any, cues: Any, scores: Any, seed: Any = None) -> tf.Tensor:
        """`[texts, words, tags + names]`. Training gives a `seed` of two numbers, for its noise."""
        signs, counts, ids = self.projection.distinct_words(texts)
        mask = tf.sequence_mask(counts, tf.shape(cues)[1])
        places = tf.maximum(tf.cumsum(tf.cast(tf.reshape(mask, [-1]), tf.int32)) - 1, 0)
        words = tf.gather(self.norm(self.narrow(signs)), tf.gather(ids, places))
        words = tf.reshape(words, [*tf.unstack(tf.shape(mask)), self.shape.width])
        if seed is not None:
            reach = 3**0.5 * _NOISE
            words += tf.random.stateless_uniform(tf.shape(words), seed, -reach, reach)
        words = (words + self.word_cues(cues)) * tf.cast(mask, tf.float32)[..., None]
        padded = tf.pad(words, [[0, 0], [1, 1], [0, 0]])
        windows = tf.concat([padded[:, :-2], words, padded[:, 2:]], axis=2)
        answers = tf.nn.relu(self.filters(windows) + self.class_cues(scores[:, None]))
        states = self.bilstm(answers, mask=mask)
        if seed is not None:
            states = tf.nn.experimental.stateless_dropout(states, _DROPOUT, ~seed)
        return self.tags(states)

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "names": list(self.names),
            "values": list(map(list, self.values)),
            "shape": dataclasses.asdict(self.shape),
            "reading": dataclasses.asdict(self.settings),
        }

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Tagger":
        shape, reading = TaggerShape(**config["shape"]), ProjectionSettings(**config["reading"])
        return cls(**{**config, "shape": shape, "reading": reading})


def with_tagger(classifier: keras.Model, tagger: Tagger | None) -> keras.Model:
    if tagger is None:
        return classifier
    return keras.Model(classifier.input, tagger(classifier.outputs[0]), name=classifier.name)


def tagger_of(model: keras.Model) -> Tagger | None:
    return last if isinstance(last := model.layers[-1], Tagger) else None
