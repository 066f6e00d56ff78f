"""The teacher: a sentence encoder with a head on the user's rows, which labels other texts."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from ondevice.data.examples import Example
from ondevice.data.store import Rows
from ondevice.data.word_edits import WORD
from ondevice.training.invention import VOCABULARY, Inventor, english_words
from ondevice.training.task import Floats, Task
from ondevice.training.teacher.encoder import SentenceEncoder
from ondevice.training.teacher.head import Head

_LIKE_WORDS, _LIKE_ROWS = 20, 60
_NO_ROW = -1
_FITTING_SHARE = 0.1  # A name fits if its class is among this share of the likeliest.


def _likest(vectors: Floats, among: Floats, count: int) -> list[list[int]]:
    """For each vector, the places of the likest in `among`, but for the first: itself."""
    batches = np.array_split(vectors, 1 + len(vectors) // 512)
    return [row for x in batches for row in np.argsort(-x @ among.T)[:, 1 : count + 1].tolist()]


class Teacher:
    """`examples` are those of the task's `rows`, and `head` is fitted to them alone."""

    def __init__(
        self, encoder: SentenceEncoder, task: Task, rows: Rows, examples: Sequence[Example]
    ) -> None:
        self.encoder, self._task = encoder, task
        self._vectors = encoder([text for text, _ in examples])
        self.head = Head(self._vectors, task.targets(task.labels_of(rows)), task.multi_label)
        self.doubtful: Rows = rows[self.head.is_doubtful()]
        self.names = self._class_names()
        self._examples = [*examples, *self.names]
        self._rows = np.append(rows, np.full(len(self.names), _NO_ROW))
        if self.names:
            self._vectors = np.vstack([self._vectors, encoder([text for text, _ in self.names])])

    def _class_names(self) -> list[Example]:
        """Names such as `lost_card` are a row more for each class, if the rows bear them out."""
        classes = list(self._task.classes)
        if self._task.multi_label or len(classes) < 3:  # Two could be borne out by chance.
            return []
        spaced = [re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in classes]
        scores = self.head(self.encoder(spaced))
        ahead = (scores > scores.diagonal()[:, None]).sum(axis=1)  # of the name's own class
        if (ahead == 0).mean() <= 0.5:
            return []
        fitting = ahead < _FITTING_SHARE * len(classes)
        return list(itertools.compress(map(Example, spaced, classes), fitting))

    def vocabulary(self, inventor: Inventor) -> Sequence[str]:
        """Common words of the rows' language. A tokenizer lists its pieces commonest first."""
        if inventor.is_english:
            return english_words()
        letters, ids = set(inventor.letters), self.encoder.tokenizer.get_vocab()
        pieces = sorted(ids, key=lambda piece: ids[piece])
        words = [piece[1:] for piece in pieces if piece.startswith("▁")] or pieces
        return [word for word in words if WORD.fullmatch(word) and letters >= {*word}][:VOCABULARY]

    def variants(self, count: int, vocabulary: Sequence[str], seed: int) -> tuple[list[str], Rows]:
        """Texts near the rows and names, and the two rows that each draws on."""
        inventor = Inventor(self._examples, seed)
        like_rows = _likest(self._vectors, self._vectors, _LIKE_ROWS)
        like_words = self._like_words(inventor.content_words, vocabulary)
        found = inventor.variants(count, like_rows, like_words)
        return [*found], self._rows[np.array([*found.values()])]

    def _like_words(self, words: Sequence[str], vocabulary: Sequence[str]) -> dict[str, list[str]]:
        """For each of the words, the likest of the others and of the vocabulary."""
        known = set(vocabulary)
        new = [word for word in words if word not in known]
        every = [*vocabulary, *new]
        if len(every) < 2:
            return {}
        vectors = np.vstack([self.encoder(part) for part in (vocabulary, new) if part])
        places = {word: i for i, word in enumerate(every)}
        likest = _likest(vectors[[places[word] for word in words]], vectors, _LIKE_WORDS)
        return {word: [every[i] for i in row] for word, row in zip(words, likest, strict=True)}

    def head_without(self, rows: Rows) -> Head:
        """One that has seen neither these rows nor the doubtful ones."""
        used = ~np.isin(self._rows, [*rows, *self.doubtful])
        truths = self._task.targets([label for _, label in self._examples])
        return Head(self._vectors[used], truths[used], self._task.multi_label)
