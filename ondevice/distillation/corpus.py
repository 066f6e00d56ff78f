"""A corpus cut into the student's words, held as flat arrays."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.corrector.words import Word, split

_LONGEST_LINE = 30  # runs between spaces: with its punctuation, about what the teacher is shown
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")


def short_lines(text: str) -> list[str]:
    """A paragraph in pieces that the reader and the teacher can take whole."""
    if text.count(" ") < _LONGEST_LINE:
        return [text]
    lines = []
    for sentence in _SENTENCE_END.split(text):
        chunks = sentence.split(" ")
        parts = -(-len(chunks) // _LONGEST_LINE)
        size = -(-len(chunks) // parts)
        lines += [" ".join(chunks[at : at + size]) for at in range(0, len(chunks), size)]
    return lines


@dataclass(frozen=True)
class Corpus:
    """Line i is `forms[j]` for j in `tokens[starts[i]:starts[i + 1]]`."""

    lines: Sequence[str]
    forms: list[Word]  # each way that a word was typed, once
    tokens: NDArray[np.int32]
    starts: NDArray[np.int64]
    origins: NDArray[np.int64]  # for each line, the text that it is a part of

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Corpus":
        parts = [short_lines(text) for text in texts]
        lines = [line for part in parts for line in part]
        origins = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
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
        return cls(lines, words, np.array(tokens, np.int32), np.array(starts), origins)

    def line(self, index: int) -> list[Word]:
        return [self.forms[j] for j in self.tokens[self.starts[index] : self.starts[index + 1]]]

    def form_counts(self) -> NDArray[np.int64]:
        return np.bincount(self.tokens, minlength=len(self.forms))

    def text_counts(self) -> dict[str, int]:
        """In how many texts each key occurs."""
        keys, key_of_form = np.unique([form.key for form in self.forms], return_inverse=True)
        texts = np.repeat(self.origins, np.diff(self.starts))
        pairs = np.unique(texts * len(keys) + key_of_form[self.tokens])
        return dict(zip(keys.tolist(), np.bincount(pairs % len(keys)).tolist(), strict=True))
