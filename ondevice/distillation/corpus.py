"""Reading the texts and word lists that a corrector is made from, and cutting them into words."""

import itertools
import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ondevice.corrector.words import Word, split
from ondevice.data.formats.text_file import DATA_SUFFIXES, suffix_of
from ondevice.data.options import Columns, source_path
from ondevice.data.reading import stream_texts
from ondevice.errors import OndeviceError
from ondevice.text.casing import fold_case
from ondevice.text.decoding import read_text
from ondevice.text.nfc import nfc

_LONGEST_LINE = 30  # runs between spaces: with its punctuation, about what the teacher is shown
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
_WORD = re.compile(r"\w+(?:'\w+)*")
_NAME_RATIO = 10
_CARELESS = 0.005  # the share of contractions that lack their apostrophe


def read_texts(path: Path, text_column: Columns = None, encoding: str | None = None) -> list[str]:
    """The distinct lines of a text file, or the distinct texts of a table, labelled or not."""
    file = source_path(path)[0]
    if file.is_dir() or suffix_of(file) in DATA_SUFFIXES:
        # JSON can hold half an emoji, which is not UTF-8.
        found = stream_texts(path, text_column, encoding=encoding)
        texts = [text.encode(errors="ignore").decode() for text in found]
    else:
        texts = nfc(read_text(path, encoding)).splitlines()
    distinct = dict.fromkeys(filter(None, (" ".join(text.split()) for text in texts)))
    if not distinct:
        raise OndeviceError(f"{path} has no text. Give a file with one sentence a line.")
    return list(distinct)


def read_word_lists(paths: Iterable[Path], encoding: str | None = None) -> dict[str, float]:
    """Each line is a word and, if its frequency is known, a count."""
    counts: dict[str, float] = {}
    for path in paths:
        for number, line in enumerate(nfc(read_text(path, encoding)).splitlines(), 1):
            if not (cells := line.split()):
                continue
            try:
                count = float("".join(cells[1:]) or 0)
            except ValueError:
                count = math.nan
            if len(cells) > 2 or not 0 <= count < math.inf:
                raise OndeviceError(
                    f"{path}, line {number}: {line[:60]!r} is not a word with an optional count. "
                    "Put one word on each line."
                )
            counts[cells[0]] = counts.get(cells[0], 0) + count
    return counts


def without_dropped_apostrophes(sources: Sequence[Sequence[str]]) -> list[list[str]]:
    """In a source whose writers often type "dont", "cant" and "ill" cannot be trusted either."""
    counts = [Counter(_WORD.findall(fold_case("\n".join(texts)))) for texts in sources]
    total: Counter[str] = sum(counts, Counter())
    bare = {
        word: word.replace("'", "")
        for word, count in total.most_common()
        if "'" in word and count >= max(20, total[word.replace("'", "")])
    }
    kept = []
    for texts, own in zip(sources, counts, strict=True):
        shares = [own[bare[word]] / (own[word] + 1) for word in itertools.islice(bare, 15)]
        doubtful = set(bare.values() if shares and statistics.median(shares) > _CARELESS else ())
        kept.append(
            [t for t in texts if not doubtful or doubtful.isdisjoint(_WORD.findall(fold_case(t)))]
        )
    return kept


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

    texts: Sequence[str]
    lines: Sequence[str]  # the texts, with the long ones in pieces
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
        return cls(texts, lines, words, np.array(tokens, np.int32), np.array(starts), origins)

    def line(self, index: int) -> list[Word]:
        return [self.forms[j] for j in self.tokens[self.starts[index] : self.starts[index + 1]]]

    def form_counts(self) -> NDArray[np.int64]:
        return np.bincount(self.tokens, minlength=len(self.forms))

    def names(self) -> list[int]:
        """The forms that have a capital inside a line far more often than they lack it."""
        # The first word of a line has a capital even if it is a typo.
        inner = np.delete(self.tokens, self.starts[self.starts < len(self.tokens)])
        counts = np.bincount(inner, minlength=len(self.forms)).tolist()
        seen = {form.text: count for form, count in zip(self.forms, counts, strict=True)}
        return [
            index
            for index, text in enumerate(form.text for form in self.forms)
            if text.istitle() and text.isalpha() and len(text) > 1
            if counts[index] > _NAME_RATIO * seen.get(text.lower(), 0)
        ]

    def text_counts(self, names: Sequence[str]) -> dict[str, int]:
        """In how many texts each name occurs, given the name of each form."""
        keys, key_of_form = np.unique(names, return_inverse=True)
        texts = np.repeat(self.origins, np.diff(self.starts))
        pairs = np.unique(texts * len(keys) + key_of_form[self.tokens])
        return dict(zip(keys.tolist(), np.bincount(pairs % len(keys)).tolist(), strict=True))
