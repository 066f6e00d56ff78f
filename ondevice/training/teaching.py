"""The teacher: a head on the rows' meaning and spelling, which labels other texts."""

import itertools
import logging
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ondevice.data.english import english_words
from ondevice.data.examples import Example
from ondevice.data.store import Rows
from ondevice.errors import OndeviceError
from ondevice.training.invention.wordings import english_wordings, expand
from ondevice.training.plan import Plan
from ondevice.training.task import Floats, Truths
from ondevice.training.teacher.encoder import SentenceEncoder
from ondevice.training.teacher.head import Head, Vectors
from ondevice.training.teacher.letters import WIDTH, Letters
from ondevice.training.teacher.vocabulary import whole_words

_log = logging.getLogger(__name__)
_MEANING_SHARES = (0.8, 0.4)  # of a vector's squared length; cross-validation picks one
_TRIED_ROWS = 1500
_NEGATION = 1.1  # how far apart it puts two texts, which a sentence encoder hardly tells apart
_FITTING_SHARE = 0.1  # A name fits if its class is among this share of the likeliest.
_BATCH = 2048
NO_ROW = -1


def _spread(encoder: SentenceEncoder, vectors: Floats) -> float:
    """One less the cosine of unrelated texts. It is 1 for some encoders, and 0.2 for others."""
    rng, patterns = random.Random(0), english_wordings().small_talk
    others = encoder([expand(pattern, rng, english_words()) for pattern in patterns])
    return max(1 - float(others.mean(axis=0) @ vectors.mean(axis=0)), 1e-3)


def _is_ahead(right: Truths, other: Truths) -> bool:
    """By more than a standard error."""
    return bool(right.sum() - other.sum() > np.sqrt((right != other).sum()))


class Teacher:
    """Without an `encoder` it knows only the rows' spelling, and `absence` may say why.

    `examples` are the plan's taught rows, and then the classes' names that fit their rows.
    """

    def __init__(self, plan: Plan, cache: Path | None = None) -> None:
        self._plan, self._task = plan, plan.task
        self.examples, self.rows = self._task.examples(plan.taught_rows), plan.taught_rows
        self._letters = Letters([text for text, _ in self.examples], self._task.folding)
        self._negating = plan.languages if "refusals" in plan.shares else []
        self.encoder: SentenceEncoder | None = None
        self.absence: str | None = None
        self._share, self._spread, self.sees_negation = 0.0, 1.0, True
        meanings = self._choose_encoder(cache)
        self.vectors = self.read([text for text, _ in self.examples], meanings=meanings)
        self.head = self.head_without(self.rows[:0])
        if "variants" in plan.shares and self.vectors[:, -1].any():
            # Where "it is not working" and "it is broken" are one class, negation only misleads.
            blind = self.head_without(self.rows[:0], sees_negation=False)
            if _is_ahead(blind.is_right(), self.head.is_right()):
                self.sees_negation, self.head = False, blind
        self.names = self._class_names() if "variants" in plan.shares else []
        if self.names:
            self.examples = [*self.examples, *self.names]
            self.rows = np.append(self.rows, np.full(len(self.names), NO_ROW))
            self.vectors = np.vstack([self.vectors, self.read([text for text, _ in self.names])])
            self.head = self.head_without(self.rows[:0])

    def _choose_encoder(self, cache: Path | None) -> Floats | None:
        """Returns its vectors for the rows."""
        is_auto, multi_label = self._task.settings.teacher == "auto", self._task.multi_label
        if self._plan.teacher is None:
            return None
        try:
            encoder = SentenceEncoder(self._plan.teacher, cache, patient=not is_auto)
        except OndeviceError as error:
            if not is_auto:
                raise
            self.absence = str(error)
            return None
        texts = [text for text, _ in self.examples]
        meanings, some = (
            encoder(texts),
            np.random.default_rng(0).permutation(len(texts))[:_TRIED_ROWS],
        )
        letters = self._letters([texts[i] for i in some])
        truths = self._task.targets([self.examples[i].label for i in some])
        spread, heads = _spread(encoder, meanings), {}
        for share in _MEANING_SHARES:
            parts = meanings[some] * (share / spread) ** 0.5, letters * (1 - share) ** 0.5
            heads[share] = Head(np.hstack(parts), truths, multi_label)
        share = min(heads, key=lambda share: heads[share].loss)
        right, alone = heads[share].is_right(), Head(letters, truths, multi_label).is_right()
        message = "In cross-validation the teacher %s scores %.1f%%, and spelling alone %.1f%%."
        _log.info(message, encoder.name, 100 * right.mean(), 100 * alone.mean())
        # Where the two are about level, the encoder still brings the words that the rows lack.
        if is_auto and _is_ahead(alone, right):
            self.absence = f"The teacher {encoder.name} did worse than spelling alone."
            return None
        self.encoder, self._share, self._spread = encoder, share, spread
        return meanings

    def _beside(self, texts: Sequence[str], meanings: Floats | None) -> Vectors:
        negated = [[any(each.is_negated(text) for each in self._negating)] for text in texts]
        parts = [self._letters(texts) * (1 - self._share) ** 0.5, _NEGATION * np.array(negated)]
        if meanings is not None:
            parts.insert(0, meanings * (self._share / self._spread) ** 0.5)
        return np.hstack(parts, dtype=np.float16)

    def read(
        self,
        texts: Sequence[str],
        advance: Callable[[int], object] = int,
        meanings: Floats | None = None,
    ) -> Vectors:
        """Their meaning, their spelling and whether they are negated, side by side."""
        found = []
        for first in range(0, len(texts), _BATCH):
            some = texts[first : first + _BATCH]
            if meanings is not None:
                found.append(self._beside(some, meanings[first : first + _BATCH]))
            else:
                found.append(self._beside(some, self.encoder(some) if self.encoder else None))
            advance(len(some))
        return np.vstack(found)

    def read_words(self, words: Sequence[str]) -> Vectors:
        """A vocabulary. That of English tells nothing of the rows, so all trainings share it."""
        is_shared = tuple(words) == english_words()
        meanings = self.encoder.shared(words) if self.encoder and is_shared else None
        return self.read(words, meanings=meanings)

    def meanings(self, vectors: Vectors) -> Floats:
        """The encoder's part of what `read` gave. Without an encoder, it has no columns."""
        return vectors[:, : -WIDTH - 1].astype(np.float32)

    def _class_names(self) -> list[Example]:
        """Names such as `lost_card` are a row more for each class, if the rows bear them out."""
        classes = list(self._task.classes)
        if self._task.multi_label or len(classes) < 3:  # Two could be borne out by chance.
            return []
        spaced = [re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in classes]
        values = self.head(self.read(spaced))
        ahead = (values > values.diagonal()[:, None]).sum(axis=1)  # of the name's own class
        if (ahead == 0).mean() <= 0.5:
            return []
        fitting = ahead < _FITTING_SHARE * len(classes)
        return list(itertools.compress(map(Example, spaced, classes), fitting))

    def foreign_words(self) -> list[str]:
        """The words of any language that the encoder knows, if some rows are not English."""
        is_needed = not all(self._plan.are_english)
        return whole_words(self.encoder.tokenizer.get_vocab()) if self.encoder and is_needed else []

    def head_without(self, rows: Rows, sees_negation: bool | None = None) -> Head:
        """By default it sees negation if that does not mislead it about the rows."""
        used = ~np.isin(self.rows, rows)
        truths = self._task.targets([label for _, label in self.examples])
        sees = self.sees_negation if sees_negation is None else sees_negation
        return Head(
            self.vectors[used, : None if sees else -1], truths[used], self._task.multi_label
        )
