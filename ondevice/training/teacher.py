"""The teacher: a sentence encoder with a head on the user's rows, which labels other texts."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from ondevice.data.store import Rows
from ondevice.data.word_edits import WORD
from ondevice.training.head import Head
from ondevice.training.invention import VOCABULARY, Inventor, english_words
from ondevice.training.sentence_encoder import SentenceEncoder
from ondevice.training.task import Task, Truths

_log = logging.getLogger(__name__)
_NEIGHBOURS = 20  # of a word


class Teacher:
    """`rows` are the task's rows that the head is fitted to."""

    def __init__(self, encoder: SentenceEncoder, task: Task, rows: Rows, texts: list[str]) -> None:
        self.encoder, self._task, self._rows = encoder, task, rows
        self._vectors, self._truths = encoder(texts), task.targets(task.labels_of(rows))
        self.head = Head(self._vectors, self._truths, task.multi_label)
        self._doubtful = self.head.is_doubtful()
        self.names, named = self._class_names()
        self._name_truths: Truths = task.targets(named)
        self._name_vectors = encoder(self.names) if named else self._vectors[:0]

    def _class_names(self) -> tuple[list[str], list[str]]:
        """Names such as `lost_card` are a row more for each class, if the rows bear them out."""
        classes = list(self._task.classes)
        spaced = [re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in classes]
        right = self.head(self.encoder(spaced)).argmax(axis=1) == np.arange(len(classes))
        is_telling = right.mean() > 0.5 and not self._task.multi_label and len(classes) > 2
        return (spaced, classes) if is_telling else ([], [])

    def vocabulary(self, inventor: Inventor) -> Sequence[str]:
        """Common words of the rows' language. A tokenizer lists its pieces commonest first."""
        if inventor.is_english:
            return english_words()
        letters, ids = set(inventor.letters), self.encoder.tokenizer.get_vocab()
        pieces = sorted(ids, key=lambda piece: ids[piece])
        words = [piece[1:] for piece in pieces if piece.startswith("▁")] or pieces
        return [word for word in words if WORD.fullmatch(word) and letters >= {*word}][:VOCABULARY]

    def neighbours(self, words: Sequence[str], vocabulary: Sequence[str]) -> dict[str, list[str]]:
        """For each of the words, the likest of the others and of the vocabulary."""
        known = set(vocabulary)
        new = [word for word in words if word not in known]
        every = [*vocabulary, *new]
        if len(every) < 2:
            return {}
        vectors = np.vstack([self.encoder(part) for part in (vocabulary, new) if part])
        places = {word: i for i, word in enumerate(every)}
        found: dict[str, list[str]] = {}
        for first in range(0, len(words), 512):
            some = words[first : first + 512]
            likeness = vectors[[places[word] for word in some]] @ vectors.T
            nearest = np.argsort(-likeness, axis=1)[:, 1 : _NEIGHBOURS + 1]
            found |= {w: [every[i] for i in row] for w, row in zip(some, nearest, strict=True)}
        return found

    def head_without(self, rows: Rows) -> Head:
        """One that has seen neither these rows nor the doubtful ones."""
        used = ~np.isin(self._rows, rows) & ~self._doubtful
        vectors = np.vstack([self._vectors[used], self._name_vectors])
        truths = np.vstack([self._truths[used], self._name_truths])
        return Head(vectors, truths, self._task.multi_label)
