"""Variants of rows that keep their slots in step.

Most values that a tagger meets in use are new to it, so it must learn to find them by their place.
"""

import functools
import random
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from ondevice.data.examples import Example, Span
from ondevice.data.noise.alignment import moved_spans
from ondevice.projection.cutting import word_spans
from ondevice.training.invention.segments import is_unspaced

_Piece = tuple[str, str | None]  # a slot's text and name, or what lies between two slots
_Change = Callable[[str, random.Random], str]

_LONGEST = 320  # characters of a row that one variant draws on
_SWAPPED, _LISTED = 0.7, 0.5  # of the slots, and of those where there is a list
# A word that the rows have n times gives way to another with the chance _NOVELTY / n, since rare
# words stand where new ones will. Any word does with the chance _BLANKED. Of the others, the share
# _ALIKE mean much the same to the teacher.
_NOVELTY, _BLANKED, _ALIKE = 0.5, 0.05, 0.5
# Of the texts. Only a value is a reply to a question, and many people type no capitals.
_EXTENDED, _VALUE_ALONE, _MISSPELLED, _PADDED = 0.4, 0.02, 0.5, 0.4
_RECASINGS: dict[Callable[[str], str], float]
_RECASINGS = {str.lower: 0.3, str.upper: 0.02, string.capwords: 0.03}


def _pieces(example: Example, rng: random.Random) -> list[_Piece]:
    """Of a long text, only an excerpt, which is more often around a slot."""
    text, first = example.text, 0
    if len(text) > _LONGEST:
        middle = rng.choice([rng.randrange(len(text)), *(span.start for span in example.spans)])
        first = min(max(middle - rng.randrange(_LONGEST), 0), len(text) - _LONGEST)
    found: list[_Piece] = []
    at, last = first, first + _LONGEST
    for name, start, end, _ in example.spans:
        if first < end and start < last:
            found += [(text[at:start], None), (text[start:end], name)]
            at = end
    return [*found, (text[at:last], None)]


def _inside_blanks(text: str, change: Callable[[str], str]) -> str:
    return text.replace(core, change(core), 1) if (core := text.strip()) else text


def _joined(pieces: Iterable[_Piece]) -> tuple[str, list[Span]]:
    text, spans = "", []
    for piece, name in pieces:
        spans += [Span(name, len(text), len(text) + len(piece))] if name else []
        text += piece
    return text, spans


class Variants:
    """`examples` are all the rows or a sample, and `values` is as `Tagger` has it."""

    def __init__(
        self,
        examples: Sequence[Example],
        values: Iterable[Sequence[str]],
        vocabulary: Sequence[str],
        like_words: Mapping[str, Sequence[str]],
        folding: int,
        noise: _Change,
        padding: _Change,
    ) -> None:
        self._noise, self._padding = noise, padding
        self._words = functools.lru_cache(1 << 16)(lambda text: list(word_spans(text, folding)))
        self._counts = Counter(
            text[start:end].lower() for text, _ in examples for start, end in self._words(text)
        )
        self._used: dict[str, list[str]] = defaultdict(list)
        self._listed: dict[str, list[str]] = defaultdict(list)
        self._phrases: dict[str, list[tuple[str, str, str]]] = defaultdict(list)  # by label
        for example in examples:
            at = 0
            for name, start, end, _ in example.spans:
                before, value, at = example.text[at:start], example.text[start:end], end
                leads = [before[first:] for first, _ in self._words(before)[-2:]] or [""]
                self._phrases[example.label] += [(lead, value, name) for lead in leads]
                self._used[name].append(value)
        for name, *phrases in values:
            self._listed[name] += phrases
        self._unknown: dict[bool, list[str]] = {False: [], True: []}
        for word in vocabulary:
            self._unknown[is_unspaced(word)] += [word] * (word not in self._counts)
        self._like_words = {
            word: [x for x in like if x not in self._counts and is_unspaced(x) == is_unspaced(word)]
            for word, like in like_words.items()
        }

    def _new_word(self, word: str, rng: random.Random) -> str:
        """It is written as `word` is."""
        if word.isdigit():
            return "".join(rng.choices(string.digits, k=len(word)))
        if not word[0].isalpha() or not (unknown := self._unknown[is_unspaced(word)]):
            return word
        like = self._like_words.get(word.lower()) if rng.random() < _ALIKE else None
        new = rng.choice(like or unknown)
        if word[1:].isupper():
            return new[: len(word)].upper()
        return new.capitalize() if word[0].isupper() else new

    def _reworded(self, text: str, rng: random.Random) -> str:
        for start, end in reversed(self._words(text)):
            count = self._counts.get(text[start:end].lower())
            if rng.random() < _BLANKED + (_NOVELTY / count if count else 0):
                text = text[:start] + self._new_word(text[start:end], rng) + text[end:]
        return text

    def _filled(self, text: str, name: str | None, rng: random.Random) -> str:
        if name and rng.random() < _SWAPPED:
            if name in self._listed and rng.random() < _LISTED:
                return rng.choice(self._listed[name])
            text = rng.choice(self._used.get(name) or [text])
        return self._reworded(text, rng)

    def _extended(self, pieces: list[_Piece], label: str, rng: random.Random) -> list[_Piece]:
        """With a slot that it lacks, and the word or two before it, from another row of its class.

        They go at the end, or before the word that leads up to a slot.
        """
        lead, value, name = rng.choice(self._phrases[label])
        if any(name == other for _, other in pieces):
            return pieces
        text = pieces[at := rng.randrange(0, len(pieces), 2)][0]
        ends = [0, 0, *(end for _, end in self._words(text))]
        cut, blank = ends[-2 if pieces[at + 1 :] else -1], "" if is_unspaced(value[0]) else " "
        added = (text[:cut] + blank + lead, None), (value, name), (blank + text[cut:], None)
        return [*pieces[:at], *added, *pieces[at + 1 :]]

    def __call__(self, example: Example, rng: random.Random) -> Example:
        pieces = _pieces(example, rng)
        if example.label in self._phrases and rng.random() < _EXTENDED:
            pieces = self._extended(pieces, example.label, rng)
        pieces = [(self._filled(text, name, rng), name) for text, name in pieces]
        if pieces[1:] and rng.random() < _VALUE_ALONE:
            pieces = [rng.choice(pieces[1::2])]
        changes: list[Callable[[str], str]] = []
        if rng.random() < _MISSPELLED:
            changes.append(lambda text: self._noise(text, rng))
        for recase, share in _RECASINGS.items():
            if rng.random() < share:
                changes.append(recase)
                break
        for change in changes:
            pieces = [(_inside_blanks(text, change), name) for text, name in pieces]
        text, spans = _joined(pieces)
        padded = self._padding(text, rng) if rng.random() < _PADDED else text
        return Example(padded, example.label).with_spans(moved_spans(spans, text, padded))
