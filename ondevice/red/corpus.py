"""A corpus cut into the student's words, held as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.red.words import Word, split


@dataclass(frozen=True)
class Corpus:
    """Line i is `forms[j]` for j in `tokens[starts[i]:starts[i + 1]]`."""

    lines: Sequence[str]
    forms: list[Word]  # each way that a word was typed, once
    tokens: NDArray[np.int32]
    starts: NDArray[np.int64]

    @classmethod
    def of(cls, lines: Sequence[str]) -> "Corpus":
        forms: dict[bytes, tuple[int, Word]] = {}
        chunks: dict[str, list[int]] = {}
        tokens: list[int] = []
        starts = [0]
        for line in lines:
            for chunk in line.split(" "):
                if chunk not in chunks:
                    words = split(chunk.encode("utf-8", "ignore"))
                    chunks[chunk] = [forms.setdefault(w.typed, (len(forms), w))[0] for w in words]
                tokens += chunks[chunk]
            starts.append(len(tokens))
        words = [word for _, word in forms.values()]
        return cls(lines, words, np.array(tokens, np.int32), np.array(starts))

    def line(self, index: int) -> list[Word]:
        return [self.forms[j] for j in self.tokens[self.starts[index] : self.starts[index + 1]]]

    def form_counts(self) -> NDArray[np.int64]:
        return np.bincount(self.tokens, minlength=len(self.forms))

    def line_counts(self) -> dict[str, int]:
        """In how many lines each key occurs."""
        keys, key_of_form = np.unique([form.key for form in self.forms], return_inverse=True)
        lines = np.repeat(np.arange(len(self.lines)), np.diff(self.starts))
        pairs = np.unique(lines * len(keys) + key_of_form[self.tokens])
        return dict(zip(keys.tolist(), np.bincount(pairs % len(keys)).tolist(), strict=True))
