"""The distilled corrector as a Keras model: the form that is trained, saved and exported."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import pairwise_distances_argmin

from ondevice.corrector.error_model import CONTEXT_LETTERS, ErrorModel
from ondevice.corrector.facts import Facts, Passage, table_rows
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.scorers import (
    BYTE_ROWS,
    POSSESSIVE_ROW,
    RULED_OUT,
    UNKNOWN_ROW,
    VECTOR,
    Judge,
    Reader,
)
from ondevice.corrector.words import Word, are_apart, guarded, split
from ondevice.errors import OndeviceError
from ondevice.models.projection import Projection

VERSION = 3  # The second had no lenders.
MAX_BYTES = 1024
MAX_WORDS = 64
VECTORS, MOST_VECTORS = 14_000, 2**15 - 1  # A file names a lender in two bytes.
SCALE_STEP = 1 / 512
SHORT_WORD = 4  # letters at most; one fewer for a word that is recognized


@dataclass(frozen=True)
class Reading:
    """A row for each word of a text, or for two that are joined."""

    spans: list[list[int]]
    spellings: list[list[bytes]]  # as typed, then each candidate, then in two halves
    probabilities: NDArray[np.float32]


@keras.saving.register_keras_serializable(package="ondevice")
class Student(keras.Model):
    """RED in miniature: a shortlist for each word, a likelihood from its context, and a prior.

    Word vectors are most of the size, so they are held in four bits, here as in every export.
    The first `vector_count` words have a row each, and the next row is an unknown word's. Each
    rarer word borrows the row that `lenders` gives for it, or else that one.
    `caution` is added to the logit of leaving a word as typed: for a short and for a long
    word that is not recognized, then for a short and for a long one that is.
    A vocabulary word is plainly right if its fit to its context is above `plain_fit`, once
    `plain_gains` times its log frequency and its length are added.
    A candidate whose margins put it more than `beam` behind the best is not weighed further.
    """

    reader_type = Reader

    def __init__(
        self,
        alphabet: str,
        spellings: str,
        filter_bytes: int,
        vector_count: int,
        data_hash: str = "",
        caution: Sequence[float] = (0.0, 0.0, 0.0, 0.0),
        teacher_positions: int = 0,
        version: int = VERSION,
        plain_fit: float = -RULED_OUT,
        plain_gains: Sequence[float] = (0.3, 0.0),  # as in 0.4.0, whose files name none
        beam: float = -RULED_OUT,
        lenders: Sequence[int] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if version not in (2, VERSION):
            raise OndeviceError(f"The corrector has version {version!r}. Upgrade ondevice-text.")
        self.alphabet, self.spellings, self.data_hash = alphabet, spellings, data_hash
        self.caution, self.teacher_positions = tuple(caution), teacher_positions
        size, kinds = len(spellings.split()), len(alphabet) + 2
        self.vector_count, self.beam = vector_count, beam
        self.plain_fit, self.plain_gains = plain_fit, tuple(plain_gains)
        self.lenders = np.array(lenders or [vector_count] * (size - vector_count), np.int32)
        self.projection = Projection(max_bytes=MAX_BYTES, max_words=MAX_WORDS, folding=1)
        self.reader = self.reader_type(name="reader")
        self.judge = Judge(kinds, name="judge")

        def table(name: str, *shape: int) -> Any:
            return self.add_weight(
                shape=shape, initializer="zeros", dtype="uint8", trainable=False, name=name
            )

        self.rarity, self.filter = table("rarity", size), table("filter", filter_bytes)
        rows = self.vector_count + 1
        self.codes, self.scales = table("codes", rows, VECTOR // 2), table("scales", rows)
        self.replacements = table("replacements", kinds, kinds)
        self.trigrams = table("trigrams", min(kinds, CONTEXT_LETTERS) ** 3, 3)
        self.built = True

    @classmethod
    def of(cls, lexicon: Lexicon, data_hash: str = "", vectors: int = VECTORS) -> "Student":
        spellings = " ".join(lexicon.spellings)
        count = min(vectors, MOST_VECTORS, len(lexicon.spellings))
        student = cls(lexicon.alphabet, spellings, len(lexicon.filter), count, data_hash)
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
            "version": VERSION,
            "vector_count": self.vector_count,
            "plain_fit": self.plain_fit,
            "plain_gains": list(self.plain_gains),
            "beam": self.beam,
            "lenders": self.lenders.tolist(),
        }

    def lexicon(self) -> Lexicon:
        tables = self.rarity.numpy(), self.filter.numpy()
        return Lexicon(self.alphabet, tuple(self.spellings.split()), *tables)

    def error_model(self) -> ErrorModel:
        return ErrorModel(self.replacements.numpy(), self.trigrams.numpy())

    def set_error_model(self, errors: ErrorModel) -> None:
        self.replacements.assign(errors.replacements)
        self.trigrams.assign(errors.trigrams)

    def vectors(self) -> NDArray[np.float32]:
        """Of each word, and then of an unknown one."""
        return self._rows()[np.r_[: self.vector_count, self.lenders, -1]]

    def _rows(self) -> NDArray[np.float32]:
        codes = self.codes.numpy()
        levels = np.stack([codes // 16, codes % 16], 2).reshape(len(codes), VECTOR) - 7.5
        return np.asarray(levels * self.scales.numpy()[:, None] * SCALE_STEP, np.float32)

    def set_vectors(self, vectors: NDArray[np.float32]) -> None:
        """In the order of `vectors()`. A word without a row borrows the nearest."""
        self._set_rows(vectors[np.r_[: self.vector_count, -1]])
        rare = vectors[self.vector_count : -1]
        self.lenders = pairwise_distances_argmin(rare, self._rows()) if len(rare) else self.lenders

    def _set_rows(self, vectors: NDArray[np.float32]) -> None:
        # For bell-shaped values, sixteen levels lose least at a step of a third of the spread.
        spread = np.sqrt(np.square(vectors).mean(1))
        steps = np.maximum(spread / 3, np.abs(vectors).max(1) / 9)
        scales = np.clip(np.rint(steps / SCALE_STEP), 1, 255)
        levels = np.clip(np.rint(vectors / (scales[:, None] * SCALE_STEP) + 7.5), 0, 15)
        self.codes.assign((levels[:, ::2] * 16 + levels[:, 1::2]).astype(np.uint8))
        self.scales.assign(scales.astype(np.uint8))

    def reader_inputs(
        self, lexicon: Lexicon, words: Sequence[Word], guesses: NDArray[Any]
    ) -> NDArray[Any]:
        """Each word's row in the reader's table."""
        return np.select(
            [
                (lexicon.encode([*map(lexicon.name, words)]) == lexicon.foreign).any(1),
                np.array([lexicon.is_possessive(word) for word in words]),
                guesses == len(lexicon.keys),
            ],
            [[min(word.typed[0], BYTE_ROWS - 1) for word in words], POSSESSIVE_ROW, UNKNOWN_ROW],
            table_rows(guesses),
        )

    def logits(self, facts: Facts) -> NDArray[np.float32]:
        """The judge's, with `caution` and `beam`."""
        recognized = facts["recognized"].astype(int)
        kind = 2 * recognized + (facts["length"] + recognized > SHORT_WORD)
        logits: NDArray[np.float32] = self.judge(facts).numpy()
        logits[:, 0] += np.take(self.caution, kind)
        margins = np.where(facts["usable"], facts["margins"] @ self.judge.gains.numpy(), RULED_OUT)
        best = margins.max(1, keepdims=True, initial=0)  # The word as typed has a margin of 0.
        logits[:, 1:-1][margins < best - self.beam] = RULED_OUT
        return logits

    def read(self, texts: Sequence[bytes]) -> list[Reading]:
        """What an exported file computes for each text, in plain NumPy and Keras."""
        cut = [text[:MAX_BYTES] for text in texts]
        found = [split(text)[:MAX_WORDS] for text in cut]
        facts = Passage(self, self.lexicon(), [words or split(b".") for words in found]).facts()
        facts["logits"] = self.logits(facts)
        joining = self.judge.join(facts["join"]).numpy()[:, 0]
        facts["join"] = np.where(facts["joins"], joining, RULED_OUT)
        spellings = [*(spelling.encode() for spelling in self.spellings.split()), b""]
        readings, start = [], 0
        for text, words in zip(cut, found, strict=True):
            own = {name: values[start : start + len(words)] for name, values in facts.items()}
            readings.append(_decide(text, words, own, spellings))
            start += max(len(words), 1)
        return readings


def _decide(text: bytes, words: list[Word], facts: Facts, spellings: list[bytes]) -> Reading:
    logits, closed = facts["logits"], guarded(text, words)
    logits[np.array(closed, bool), 1:] = RULED_OUT
    joins = np.full(len(words) + 1, RULED_OUT)
    # A loader knows that a text was too long by its having all the rows, so none may be taken away.
    for at in range(len(words) - 1 if len(words) < MAX_WORDS else 0):
        if are_apart(text, *words[at : at + 2]) and not any(closed[at : at + 2]):
            joins[at] = facts["join"][at]
    spans: list[list[int]] = []
    offered: list[list[bytes]] = []
    rows = []
    for at, word in enumerate(words):
        if at and joins[at - 1] > max(0, joins[at - 2]) and joins[at - 1] >= joins[at]:
            spans[-1][1] = word.end
            offered[-1][:2] = text[spans[-1][0] : word.end], spellings[facts["joined"][at - 1]]
            logits[at - 1] = [0, joins[at - 1], *[RULED_OUT] * (logits.shape[1] - 2)]
            continue
        ending = b"'s" if facts["possessive"][at] else b""
        halves = [spellings[i] for i in facts["halves"][at]]
        others = (spellings[i] + ending for i in facts["candidates"][at])
        spans.append([word.start, word.end])
        offered.append([word.typed, *others, b" ".join(halves)])
        rows.append(at)
    odds = np.exp(logits[rows] - logits[rows].max(1, keepdims=True))
    return Reading(spans, offered, odds / odds.sum(1)[:, None])
