"""The distilled corrector as a Keras model: the form that is trained, saved and exported."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from ondevice.corrector import evidence
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.scorers import EMBEDDING, OFFSETS, RULED_OUT, VECTOR, Judge, Reader
from ondevice.corrector.words import Word, guarded, split
from ondevice.models.projection import Projection

MAX_BYTES = 1024
MAX_WORDS = 64
UNKNOWN_LOG_FREQUENCY = -14.0
SCALE_STEP = 1 / 512
SHORT_WORD = 4  # letters at most; one fewer for a word that is recognized


@dataclass(frozen=True)
class Reading:
    """A text's words. Column 0 of `probabilities` is the word as typed; the rest, `candidates`."""

    words: list[Word]
    candidates: NDArray[np.int32]
    probabilities: NDArray[np.float32]


@keras.saving.register_keras_serializable(package="ondevice")
class Student(keras.Model):
    """RED in miniature: a shortlist for each word, a likelihood from its context, and a prior.

    Word vectors are most of the size, so they are held in four bits, here as in every export.
    `caution` is added to the logit of leaving a word as typed: for a short and for a long
    word that is not recognized, then for a short and for a long one that is. `recalls` is
    the reader's; a saved model that does not name it has none.
    """

    def __init__(
        self,
        alphabet: str,
        spellings: str,
        filter_bytes: int,
        data_hash: str = "",
        caution: Sequence[float] = (0.0, 0.0, 0.0, 0.0),
        teacher_positions: int = 0,
        recalls: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.alphabet, self.spellings, self.data_hash = alphabet, spellings, data_hash
        self.caution, self.teacher_positions = tuple(caution), teacher_positions
        self.projection = Projection(max_bytes=MAX_BYTES, max_words=MAX_WORDS, folding=1)
        self.reader = Reader(recalls, name="reader")
        self.judge = Judge(len(alphabet) + 2, name="judge")
        size = len(spellings.split())

        def table(name: str, *shape: int) -> Any:
            return self.add_weight(
                shape=shape, initializer="zeros", dtype="uint8", trainable=False, name=name
            )

        self.rarity, self.filter = table("rarity", size), table("filter", filter_bytes)
        # The last row is the vector of every word outside the vocabulary.
        self.codes, self.scales = table("codes", size + 1, VECTOR // 2), table("scales", size + 1)
        self.built = True

    @classmethod
    def of(cls, lexicon: Lexicon, data_hash: str, recalls: bool) -> "Student":
        spellings = " ".join(lexicon.spellings)
        student = cls(lexicon.alphabet, spellings, len(lexicon.filter), data_hash, recalls=recalls)
        student.rarity.assign(lexicon.rarity)
        student.filter.assign(lexicon.filter)
        return student

    def get_config(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "alphabet": self.alphabet,
            "spellings": self.spellings,
            "filter_bytes": self.filter.shape[0],
            "data_hash": self.data_hash,
            "caution": list(self.caution),
            "teacher_positions": self.teacher_positions,
            "recalls": self.reader.recall is not None,
        }

    def lexicon(self) -> Lexicon:
        spellings = tuple(self.spellings.split())
        return Lexicon(self.alphabet, spellings, self.rarity.numpy(), self.filter.numpy())

    def vectors(self) -> NDArray[np.float32]:
        codes = self.codes.numpy()
        levels = np.stack([codes // 16, codes % 16], 2).reshape(len(codes), VECTOR) - 7.5
        return np.asarray(levels * self.scales.numpy()[:, None] * SCALE_STEP, np.float32)

    def set_vectors(self, vectors: NDArray[np.float32]) -> None:
        # For bell-shaped values, sixteen levels lose least at a step of a third of the spread.
        spread = np.sqrt(np.square(vectors).mean(1))
        steps = np.maximum(spread / 3, np.abs(vectors).max(1) / 9)
        scales = np.clip(np.rint(steps / SCALE_STEP), 1, 255)
        levels = np.clip(np.rint(vectors / (scales[:, None] * SCALE_STEP) + 7.5), 0, 15)
        self.codes.assign((levels[:, ::2] * 16 + levels[:, 1::2]).astype(np.uint8))
        self.scales.assign(scales.astype(np.uint8))

    def signs(self, keys: Sequence[str]) -> NDArray[np.int8]:
        """The projection of each key."""
        batches = (tf.constant(keys[start : start + 4096]) for start in range(0, len(keys), 4096))
        return np.concatenate([self.projection(b)[:, 0].numpy().astype(np.int8) for b in batches])

    def facts(self, texts: Sequence[list[Word]]) -> dict[str, NDArray[Any]]:
        """The judge's inputs for all the words of `texts`, none of which is empty, end to end."""
        lexicon, vectors = self.lexicon(), self.vectors()
        index: dict[str, int] = {}
        ids = np.array([index.setdefault(w.key, len(index)) for words in texts for w in words])
        compared = evidence.compare(lexicon, list(index))
        signs, guessed = self.signs(list(index)), vectors[compared.guess]
        parts = [
            self.reader.words(signs[i : i + 4096].astype(np.float32), guessed[i : i + 4096])
            for i in range(0, len(signs), 4096)
        ]
        embeddings, odd = (np.concatenate(part) for part in zip(*parts, strict=True))
        slots = np.column_stack([compared.own, compared.candidates])[ids]
        in_vocabulary = compared.own < len(lexicon.keys)
        starts = np.cumsum([0, *map(len, texts)])
        flags, fits = [], []
        for first in range(0, len(texts), 512):
            edges = starts[first : first + 513]
            around, text_of, others = surroundings(np.diff(edges))
            rows = np.pad(embeddings[ids[edges[0] : edges[-1]]], ((0, 1), (0, 0)))
            sums = np.add.reduceat(rows[:-1], edges[:-1] - edges[0])
            topic = (sums[text_of] - rows[:-1]) / others[:, None]
            expected = self.reader(rows[around], topic.reshape(-1, EMBEDDING)).numpy()
            fits.append(np.einsum("nkd,nd->nk", vectors[slots[edges[0] : edges[-1]]], expected))
        for words, start in zip(texts, starts, strict=False):
            at = ids[start : start + len(words)]
            known = in_vocabulary[at], compared.recognized[at], compared.spellable[at]
            flags.append(evidence.flags(words, *known))
        frequency = np.append(lexicon.log_frequency, np.float32(UNKNOWN_LOG_FREQUENCY))
        # A word typed with an apostrophe or an accent must not lose it.
        marked = np.array([word.marked for words in texts for word in words])
        allowed = lexicon.marked[slots[:, 1:]] | ~marked[:, None]
        return {
            "candidates": slots[:, 1:],
            "usable": compared.usable[ids] & compared.spellable[ids, None] & allowed,
            "shape": compared.shape[ids],
            "pairs": compared.pairs[ids],
            "counts": compared.counts[ids],
            "flags": np.concatenate(flags),
            "odd": odd[ids],
            "scores": np.stack([np.concatenate(fits), frequency[slots]], 2),
        }

    def read(self, texts: Sequence[bytes]) -> list[Reading]:
        """What an exported file computes for each text, in plain NumPy and Keras."""
        cut = [text[:MAX_BYTES] for text in texts]
        found = [split(text)[:MAX_WORDS] for text in cut]
        present = [words or split(b".") for words in found]
        facts = self.facts(present)
        logits = self.judge(facts).numpy()
        recognized = facts["flags"][:, 1].astype(int)
        lengths = np.array([len(word.key) for words in present for word in words])
        logits[:, 0] += np.take(self.caution, 2 * recognized + (lengths + recognized > SHORT_WORD))
        readings, start = [], 0
        for text, words in zip(cut, found, strict=True):
            rows = slice(start, start + len(words))
            start += max(len(words), 1)
            logits[rows][np.array(guarded(text, words), bool), 1:] = RULED_OUT
            odds = np.exp(logits[rows] - logits[rows].max(1, keepdims=True))
            readings.append(Reading(words, facts["candidates"][rows], odds / odds.sum(1)[:, None]))
        return readings


def surroundings(
    lengths: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]]:
    """For texts laid end to end: each word's neighbours, its text, and the topic's divisor.

    A neighbour past either end of its text has the index one past the last word.
    """
    text_of = np.repeat(np.arange(len(lengths)), lengths)
    around = np.arange(len(text_of))[:, None] + OFFSETS
    ends = np.cumsum(lengths)[text_of, None]
    inside = (around < ends) & (around >= ends - lengths[text_of, None])
    others = (lengths[text_of] + 1).astype(np.float32)
    return np.where(inside, around, len(text_of)), text_of, others
