"""Invents a training's texts from its rows, with what the teacher knows of their words."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ondevice.data.english import english_words
from ondevice.training.invention import commands, nonsense
from ondevice.training.invention.padding import Padding
from ondevice.training.invention.rewording import FUNCTION_WORDS, Rewording, Sourced
from ondevice.training.invention.segments import Segmenter
from ondevice.training.invention.wordings import english_wordings, expand
from ondevice.training.plan import Plan
from ondevice.training.task import Floats
from ondevice.training.teacher.head import Vectors
from ondevice.training.teacher.vocabulary import words_like
from ondevice.training.teaching import Teacher

_LIKE_WORDS, _LIKE_ROWS = 20, 60
_COMPONENTS = 256  # of the rows' vectors, by which like ones are found
_SAMPLE = 3000
_FEWEST_PADS, _MOST_PADS = 200, 1500  # of each kind
_IDLE_WORDS = 0.7  # the share of the vocabulary that says least


def _vocabulary(
    rows: Sequence[list[str]], are_english: Sequence[bool], foreign: Sequence[str]
) -> list[str]:
    """Common words of the rows' languages, as far as any are known, commonest first."""
    count = len(english_words())
    english = english_words()[: count * sum(are_english) // len(are_english)]
    others = itertools.compress(rows, (not is_english for is_english in are_english))
    lists = english, words_like([*itertools.chain(*others)], foreign, count - len(english))
    places = {word: i / len(words) for words in lists for i, word in enumerate(words)}
    return sorted(places, key=places.__getitem__)


def _components(vectors: Vectors) -> Floats:
    some = vectors[:: math.ceil(len(vectors) / _SAMPLE)].astype(np.float32)
    axes = np.linalg.eigh(some.T @ some)[1][:, -_COMPONENTS:]
    return np.vstack([part @ axes for part in np.array_split(vectors, 1 + len(vectors) // _SAMPLE)])


def _likest(vectors: Floats, among: Floats, count: int) -> list[list[int]]:
    """For each vector, the places of the likest in `among`, but for the first: itself."""
    found, count = [], min(count, len(among) - 1)
    for batch in np.array_split(vectors, 1 + len(vectors) // 512):
        distances = -batch @ among.T
        near = np.argpartition(distances, count, axis=1)[:, : count + 1]
        order = np.argsort(np.take_along_axis(distances, near, axis=1), axis=1, kind="stable")
        found += np.take_along_axis(near, order, axis=1)[:, 1:].tolist()
    return found


class Inventor:
    """A text's sources are places among the teacher's examples. The plan has each kind's count.

    `words` is the vocabulary, which is made up unless `knows_words`, and `word_vectors` is for it.
    """

    def __init__(self, plan: Plan, teacher: Teacher) -> None:
        self._plan, self._teacher = plan, teacher
        self._rng = rng = random.Random(f"lessons {plan.task.settings.seed}")
        segment = Segmenter(foreign := teacher.foreign_words())
        rows = [segment(text.lower()) for text, _ in teacher.examples]
        labels = [label for _, label in teacher.examples]
        sizes = Counter(labels)  # A small class has the most to gain from more texts.
        weights = np.array([sizes[label] ** -0.5 for label in labels])
        weights *= 1 + np.isin(teacher.rows, plan.rows) * (plan.changed is not None)
        self._rewording = rewording = Rewording(rows, labels, weights, plan.are_english, rng)
        known = _vocabulary(rows, plan.are_english, foreign)
        self.knows_words = bool(known)
        self.words = known or rewording.made_up_words(_SAMPLE) or ["abc"]
        self.word_vectors = teacher.read_words(self.words)
        telling = teacher.head.leanings(teacher.head(self.word_vectors)).max(axis=1)
        idle = itertools.compress(self.words, telling <= np.quantile(telling, _IDLE_WORDS))
        self._idle = [word for word in idle if word not in rewording.function_words]

    @cached_property
    def like_words(self) -> dict[str, list[str]]:
        """For each content word of the rows, the likest of the others and of the vocabulary."""
        teacher, words = self._teacher, self._rewording.content_words[: len(english_words())]
        if not teacher.encoder or not words:
            return {}
        new = sorted(set(words) - set(self.words))
        every, vectors = [*self.words, *new], teacher.meanings(self.word_vectors)
        vectors = np.vstack([vectors, teacher.meanings(teacher.read(new))]) if new else vectors
        places = {word: i for i, word in enumerate(every)}
        likest = _likest(vectors[[places[word] for word in words]], vectors, _LIKE_WORDS)
        return {word: [every[i] for i in row] for word, row in zip(words, likest, strict=True)}

    def variants(self) -> Sourced:
        if not (count := self._plan.count("variants")):
            return {}
        plan, rows = self._plan, _components(self._teacher.vectors)
        frames = [[frame for each in row for frame in each.frames] for row in plan.wordings]
        frames += [[]] * len(self._teacher.names)
        likes = _likest(rows, rows, _LIKE_ROWS), self.like_words
        return self._rewording.variants(count, *likes, frames)

    def near_misses(self, count: int, words: Sequence[str] = ()) -> Sourced:
        """With these words in place of the rows' own, or else any of the vocabulary."""
        return self._rewording.near_misses(count, words or self.words[FUNCTION_WORDS:])

    def _expanded(self, key: str, count: int, words: Sequence[str]) -> list[str]:
        """Each language gets as many. Earlier patterns are the usual ones, and come up more."""
        rng, lists = self._rng, [x for each in self._plan.languages if (x := getattr(each, key))]
        chosen = rng.choices(lists, k=count) if lists else []
        return [expand(each[int(rng.random() ** 1.3 * len(each))], rng, words) for each in chosen]

    def small_talk(self) -> list[str]:
        count, words = self._plan.count("small talk"), self.words[FUNCTION_WORDS:]
        english = self._rng.choices(english_wordings().small_talk, k=count)
        return self._expanded("small_talk", count, words) or [
            expand(pattern, self._rng, words) for pattern in english
        ]

    def nonsense(self) -> list[str]:
        rewording, rows = self._rewording, [text for text, _ in self._teacher.examples]
        glue, rng = rewording.function_words, self._rng
        half = 5 * self._plan.count("nonsense") // 2  # No teacher need read these.
        salad = nonsense.word_salad(half, range(1, 9), glue, self._idle, rng)
        return [*salad, *nonsense.gibberish(half, rows, rewording.letters, rng)]

    def commands(self, variants: dict[str, int]) -> dict[str, Sourced]:
        """Refusals and requests, from the rows and from variants that keep their source's class."""
        plan, rng, rows = self._plan, self._rng, len(self._plan.wordings)
        texts = [*(text for text, _ in self._teacher.examples[:rows]), *variants]
        sources = [*range(rows), *variants.values()]
        found = commands.commands_in(texts, [plan.wordings[i] for i in sources])
        glue = self._rewording.function_words + self._idle[: 2 * FUNCTION_WORDS]
        invented = {
            "refusals": commands.refusals(plan.count("refusals"), found, glue, rng),
            "requests": commands.requests(plan.count("requests"), found, rng),
        }
        return {
            kind: {text: (sources[i], sources[i]) for text, i in each.items()}
            for kind, each in invented.items()
        }

    def _off_topic(self, texts: Sequence[str]) -> list[str]:
        if not texts:
            return []
        head = self._teacher.head
        return list(itertools.compress(texts, head.scopes(head(self._teacher.read(texts))) < 0.5))

    def padding(self) -> Padding:
        plan, rng = self._plan, self._rng
        count = min(max(plan.epochs * len(plan.rows) // 16, _FEWEST_PADS), _MOST_PADS)
        if not plan.padding:
            return Padding()
        keys = "greetings", "preambles", "thanks", "signatures"
        lists = {key: self._expanded(key, count, self._idle) for key in keys}
        # A greeting or thanks yields to any other class, unless a text may have several.
        for key in keys if plan.task.multi_label else ["preambles"]:
            lists[key] = self._off_topic(lists[key])
        glue = self._rewording.function_words
        chatter = nonsense.word_salad(4 * count, range(3, 13), glue, self._idle, rng)
        lists["chatter"] = [x for x in chatter if not any(w.is_negated(x) for w in plan.languages)]
        for texts in lists.values():
            texts[::4] = [plan.noise(text, rng) for text in texts[::4]]
        return Padding(plan.padding, plan.endings, **lists)
