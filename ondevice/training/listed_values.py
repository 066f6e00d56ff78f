"""A new tagger, with its lists of values in the forms that its spans will have."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ondevice.data.examples import Example
from ondevice.models.architecture import Architecture
from ondevice.models.tagger import Tagger
from ondevice.projection.cutting import folded_words, word_spans
from ondevice.training.task import Task


class _Forms:
    """Of one slot's phrases. Whether a span takes in "the" is up to the rows, not to the list."""

    def __init__(self, name: str, examples: Sequence[Example], folding: int) -> None:
        self._folding, self._before, self._after = folding, set[str](), set[str]()
        self._spans: set[str] = set()
        for example in examples:
            for _, start, end, _ in (span for span in example.spans if span.name == name):
                self._before.update(folded_words(example.text[:start], folding)[-1:])
                self._after.update(folded_words(example.text[end:], folding)[:1])
                self._spans.add(example.text[start:end])

    def key(self, phrase: str) -> str:
        return "".join(folded_words(phrase, self._folding))

    def _cuts(self, phrase: str) -> list[tuple[int, int]]:
        return list(word_spans(phrase, self._folding))

    def bare(self, phrase: str) -> str:
        """Without the words at its edges that rows have just outside this slot."""
        words = self._cuts(phrase)
        for side, outside in ((0, self._before), (-1, self._after)):
            while len(words) > 1 and self.key(phrase[slice(*words[side])]) in outside:
                del words[side]
        return phrase[words[0][0] : words[-1][1]] if words else phrase

    def wrappings(self, phrases: Iterable[str]) -> list[tuple[str, str]]:
        """A word that the rows' spans have before or after most of the listed phrases in them."""
        keys, wrapped = set(map(self.key, phrases)), defaultdict(set)
        for span in sorted(self._spans):
            words = self._cuts(span) if self.key(span) not in keys else []
            for start, end in [(words[1][0], None), (0, words[-2][1])] if words[1:] else []:
                if (key := self.key(span[start:end])) in keys:
                    wrapped[span[:start].lower(), span[end:].lower() if end else ""].add(key)
        seen = keys.intersection(map(self.key, self._spans)).union(*wrapped.values())
        return [pair for pair, some in wrapped.items() if len(some) > max(len(seen) / 2, 1)]


def _rows(name: str, listed: dict[str, tuple[str, ...]], forms: _Forms) -> Iterator[list[str]]:
    given = {value: [value, *synonyms] for value, synonyms in listed.items()}
    phrases = list(itertools.chain(*given.values()))
    taken, wrappings = set(map(forms.key, phrases)), forms.wrappings(phrases)
    for value, own in given.items():
        bare = list(map(forms.bare, own))
        derived = bare + [start + x + end for start, end in wrappings for x in bare]
        fresh = {forms.key(x): x for x in derived if forms.key(x) not in taken}
        yield [name, value, *own[1:], *fresh.values()]


def new_tagger(architecture: Architecture, task: Task) -> Tagger | None:
    """With the task's values. A form that two of them give is a tie, and so means neither."""
    if architecture.tagger is None:
        return None
    reading, rows = architecture.projection, list[list[str]]()
    for name, listed in task.values.items():
        rows += _rows(name, listed, _Forms(name, task.marked_sample, reading.folding))
    tagger = Tagger(task.store.slot_names, rows, architecture.tagger, reading)
    tagger.build((None, len(task.classes)))
    return tagger
