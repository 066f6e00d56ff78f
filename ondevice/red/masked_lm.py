"""RED's likelihood from a masked language model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ondevice.red.posterior import Vector
from ondevice.red.settings import DEFAULT_TEACHER
from ondevice.red.teacher import Teacher

_MOST_PIECES = 3
_CONTEXT_PIECES = 62  # on each side, so a text of any length costs time in proportion


class MaskedLM:
    """BERT's probability of a word, with its place masked and the other tokens as typed.

    A word of two or three pieces is scored on as many masks, as the product of their
    probabilities. A longer one, like an unknown one, has the log-probability `unknown`.
    """

    def __init__(
        self, model: str | Path = DEFAULT_TEACHER, *, int8: bool = True, unknown: float = -20.0
    ) -> None:
        self._teacher, self.unknown = Teacher(model, int8=int8), float(unknown)

    def whole_words(self) -> list[str]:
        """The model's words of one piece: a vocabulary that needs only one pass a token."""
        return [piece for piece in self._teacher.vocabulary if piece.isalpha() and piece.isascii()]

    def __call__(
        self, tokens: Sequence[str], candidates: Mapping[int, Sequence[str | None]]
    ) -> dict[int, Vector]:
        teacher = self._teacher
        teacher.pieces(
            [*tokens, *(word for words in candidates.values() for word in words if word)]
        )
        typed = teacher.pieces(tokens)
        sentence = [piece for pieces in typed for piece in pieces]
        if tokens and tokens[-1].isalnum():
            # Without an ending, BERT takes a mask in the last place for the full stop.
            sentence += teacher.pieces(["."])[0]
        starts = np.cumsum([0, *map(len, typed)]).tolist()
        reach = min(_CONTEXT_PIECES, (teacher.max_pieces - _MOST_PIECES) // 2)
        questions, wanted = [], []
        for place, words in candidates.items():
            before = sentence[max(starts[place] - reach, 0) : starts[place]]
            after = sentence[starts[place + 1] : starts[place + 1] + reach]
            spelled = {i: teacher.pieces([word])[0] for i, word in enumerate(words) if word}
            for count in range(1, _MOST_PIECES + 1):
                if group := {i: ids for i, ids in spelled.items() if len(ids) == count}:
                    questions.append([*before, *[teacher.mask] * count, *after])
                    wanted.append((place, group))
        scores = {place: np.full(len(words), self.unknown) for place, words in candidates.items()}
        for index, answers in teacher.fill(questions):
            place, group = wanted[index]
            ids = np.array(list(group.values()))
            scores[place][list(group)] = answers[np.arange(len(answers)), ids].sum(1)
        return scores
