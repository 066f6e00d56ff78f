"""What a model learns from beside its rows: pools of other texts, with their targets."""

import itertools
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import text_key
from ondevice.data.store import Rows
from ondevice.training.invention import commands, nonsense
from ondevice.training.invention.padding import Padding
from ondevice.training.invention.rewording import FUNCTION_WORDS, Rewording
from ondevice.training.invention.wordings import built_in, expand
from ondevice.training.plan import Plan
from ondevice.training.task import Floats
from ondevice.training.teacher.head import Head, Vectors
from ondevice.training.teaching import NO_ROW, Teacher

_READINGS = 12  # how often a run reads each invented text, if there are not too few or many
_FEWEST_TEXTS, _MOST_TEXTS = 3000, 20_000
_LIKE_WORDS, _LIKE_ROWS = 20, 60
_WORDS_A_CLASS, _FEWEST_WORDS, _MOST_WORDS = 80, 400, 3000  # that are taught one by one
_IDLE_WORDS = 0.7  # the share of the vocabulary that says least
_SHARPENING = 2  # A tiny model has no room for the teacher's lesser guesses.
_HINT_WIDTH = 128
_NO_ROWS: Rows = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Pool:
    """Texts of which a batch gets `share` times as many as it has rows."""

    texts: Sequence[str]
    targets: Floats  # [texts, classes]. The less a row adds up to, the less its class matters.
    scopes: Floats  # the chance that each belongs to a class at all
    share: float
    hints: Floats | None = None  # [texts, hint width]
    is_padded: bool = True


@dataclass(frozen=True)
class _Texts:
    """As the teacher has read them, with the rows `[texts, 2]` that each draws on."""

    texts: Sequence[str]
    vectors: Vectors
    sources: Rows


def telling_words(targets: Floats) -> Rows:
    """The places of the words that say most about a class, of words listed commonest first.

    Common words are preferred, and no class gets more than twice its share.
    """
    words, classes = targets.shape
    worth = targets.max(axis=1) * (100 + np.arange(words)) ** -0.3
    count = min(_FEWEST_WORDS + _WORDS_A_CLASS * classes, _MOST_WORDS)
    best = np.argsort(-worth, kind="stable")[:count]
    tops, most = targets[best].argmax(axis=1), math.ceil(2 * count / classes)
    return np.hstack([best[tops == label][:most] for label in np.unique(tops)])


def _keys(texts: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter(map(text_key, texts), np.uint64)


def _likest(vectors: Floats, among: Floats, count: int) -> list[list[int]]:
    """For each vector, the places of the likest in `among`, but for the first: itself."""
    found, count = [], min(count, len(among) - 1)
    for batch in np.array_split(vectors, 1 + len(vectors) // 512):
        distances = -batch @ among.T
        near = np.argpartition(distances, count, axis=1)[:, : count + 1]
        order = np.argsort(np.take_along_axis(distances, near, axis=1), axis=1, kind="stable")
        found += np.take_along_axis(near, order, axis=1)[:, 1:].tolist()
    return found


class Lessons:
    """Invents the texts once. `pools` has them labelled, for the final model or for a fold.

    No invented text repeats a row, so nothing contradicts one.
    """

    def __init__(self, plan: Plan, teacher: Teacher) -> None:
        self._plan, self._task, self._teacher = plan, plan.task, teacher
        self._rng = rng = random.Random(f"lessons {plan.task.settings.seed}")
        self._keys = np.append(self._task.store.keys, _keys(text for text, _ in self._task.dev))
        self._rewording = rewording = Rewording(teacher.examples, plan.is_english, rng)
        known = teacher.vocabulary(rewording.letters)
        vocabulary = known or rewording.made_up_words(_FEWEST_TEXTS) or ["abc"]
        words = _Texts(vocabulary, teacher.read(vocabulary), np.full((len(vocabulary), 2), NO_ROW))
        telling = self._word_targets(teacher.head, teacher.head(words.vectors)).max(axis=1)
        idle = itertools.compress(vocabulary, telling <= np.quantile(telling, _IDLE_WORDS))
        self._idle = [word for word in idle if word not in rewording.function_words]

        rows = teacher.vectors.astype(np.float32)
        like_rows = _likest(rows, rows, _LIKE_ROWS)
        frames = [[frame for each in row for frame in each.frames] for row in plan.wordings]
        frames += [[]] * len(teacher.names)
        like_words = self._like_words(words)
        variants = rewording.variants(self._count("variants"), like_rows, like_words, frames)
        misses = rewording.near_misses(self._count("near misses"), vocabulary[FUNCTION_WORDS:])
        talk = self._small_talk(self._count("small talk"), vocabulary[FUNCTION_WORDS:])
        self._read = {
            "variants": self._as_read(variants),
            "near misses": self._as_read(misses),
            "small talk": self._as_read(dict.fromkeys(talk, (NO_ROW, NO_ROW))),
            "unlabelled": self._as_read(
                dict.fromkeys(self._task.unlabelled if teacher.encoder else (), (NO_ROW, NO_ROW))
            ),
            "words": words if teacher.encoder and known else None,
        }
        self._invent_commands()
        self._nonsense = self._fresh(self._nonsense_texts(self._count("nonsense") * 5))
        self.padding = self._padding()
        # Hints keep only the principal axes, along which this subject's texts differ.
        meanings = teacher.meanings((self._read["variants"] or teacher).vectors)
        self._centre = meanings.mean(axis=0)
        centred = meanings - self._centre
        self._axes = np.linalg.eigh(centred.T @ centred)[1][:, -_HINT_WIDTH:]
        self._row_hints = self._hints(teacher.meanings_of_rows(plan.hinted_rows))

    @property
    def hint_width(self) -> int:
        """A *hint* is the teacher's vector for a text, which a taught model learns to predict."""
        return int(self._axes.shape[1])

    def _hints(self, meanings: Floats) -> Floats:
        hints = (meanings - self._centre) @ self._axes
        return np.asarray(hints / np.maximum(np.linalg.norm(hints, axis=1, keepdims=True), 1e-6))

    def hints_of(self, rows: Rows) -> Floats:
        """Zeros for the rows that the teacher has not read."""
        hinted = self._plan.hinted_rows
        places = np.searchsorted(hinted, rows).clip(max=len(hinted) - 1)
        return np.asarray(self._row_hints[places] * (hinted[places] == rows)[:, None])

    def _count(self, kind: str) -> int:
        """How many texts of that kind to invent. A short run would not get through many."""
        read = self._plan.shares.get(kind, 0) * self._plan.epochs * len(self._task.rows)
        most = _MOST_TEXTS * min(max(10 / self._task.words_read, 0.3), 1)
        return round(min(max(read / _READINGS, min(_FEWEST_TEXTS, read / 2)), most))

    def _fresh(self, texts: Iterable[str]) -> list[str]:
        """Those that are not the user's, each once."""
        found = {text_key(text): text for text in sorted(texts)}
        is_own = np.isin(np.fromiter(found, np.uint64), self._keys)
        return list(itertools.compress(found.values(), ~is_own))

    def _as_read(self, sourced: Mapping[str, tuple[int, int]]) -> _Texts | None:
        """`sourced` has the places of each text's sources among the teacher's examples."""
        if not (texts := self._fresh(sourced)):
            return None
        rows = np.append(self._teacher.rows, NO_ROW)[np.array([sourced[text] for text in texts])]
        return _Texts(texts, self._teacher.read(texts), rows)

    def _like_words(self, vocabulary: _Texts) -> dict[str, list[str]]:
        """For each content word of the rows, the likest of the others and of the vocabulary."""
        teacher, words = self._teacher, self._rewording.content_words
        if not teacher.encoder or not words:
            return {}
        new = sorted(set(words) - set(vocabulary.texts))
        every, vectors = [*vocabulary.texts, *new], teacher.meanings(vocabulary.vectors)
        vectors = np.vstack([vectors, teacher.meanings(teacher.read(new))]) if new else vectors
        places = {word: i for i, word in enumerate(every)}
        likest = _likest(vectors[[places[word] for word in words]], vectors, _LIKE_WORDS)
        return {word: [every[i] for i in row] for word, row in zip(words, likest, strict=True)}

    def _expanded(self, key: str, count: int, words: Sequence[str]) -> list[str]:
        """Each language gets as many. Earlier patterns are the usual ones, and come up more."""
        rng, lists = self._rng, [x for each in self._plan.languages if (x := getattr(each, key))]
        chosen = rng.choices(lists, k=count) if lists else []
        return [expand(each[int(rng.random() ** 1.3 * len(each))], rng, words) for each in chosen]

    def _small_talk(self, count: int, words: Sequence[str]) -> list[str]:
        english = self._rng.choices(built_in()["english"].small_talk, k=count)
        return self._expanded("small_talk", count, words) or [
            expand(pattern, self._rng, words) for pattern in english
        ]

    def _nonsense_texts(self, count: int) -> list[str]:
        rewording, rows = self._rewording, [text for text, _ in self._teacher.examples]
        glue, rng = rewording.function_words, self._rng
        salad = nonsense.word_salad(count // 2, range(1, 9), glue, self._idle, rng)
        return [*salad, *nonsense.gibberish(count // 2, rows, rewording.letters, rng)]

    def _off_topic(self, texts: Sequence[str]) -> list[str]:
        if not texts:
            return []
        head = self._teacher.head
        return list(itertools.compress(texts, head.scopes(head(self._teacher.read(texts))) < 0.5))

    def _invent_commands(self) -> None:
        """From the rows that are commands, and the variants that clearly keep a row's class."""
        plan, teacher, rng = self._plan, self._teacher, self._rng
        texts = [text for text, _ in teacher.examples[: len(plan.wordings)]]
        sources = list(range(len(texts)))
        if variants := self._read["variants"]:
            head, truths = teacher.head, self._task.targets([x.label for x in teacher.examples])
            values, first = head(variants.vectors), variants.sources[:, 0]
            places = np.searchsorted(plan.taught_rows, first)
            is_clear = (head.probabilities(values) * truths[places]).max(axis=1) > 0.8
            for i in np.flatnonzero(
                is_clear & (head.scopes(values) > 0.8) & (first != NO_ROW)
            ).tolist():
                texts.append(variants.texts[i])
                sources.append(places[i])
        found = commands.commands_in(texts, [plan.wordings[i] for i in sources])
        glue = self._rewording.function_words + self._idle[: 2 * FUNCTION_WORDS]
        invented = {
            "refusals": commands.refusals(self._count("refusals"), found, glue, rng),
            "requests": commands.requests(self._count("requests"), found, rng),
        }
        for kind, each in invented.items():
            self._read[kind] = self._as_read({text: (sources[i],) * 2 for text, i in each.items()})

    def _padding(self) -> Padding:
        plan, rng, count = self._plan, self._rng, _FEWEST_TEXTS // 2
        if not plan.padding:
            return Padding()
        keys = "greetings", "preambles", "thanks", "signatures"
        lists = {key: self._expanded(key, count, self._idle) for key in keys}
        # A greeting or thanks yields to any other class, unless a text may have several.
        for key in keys if self._task.multi_label else ["preambles"]:
            lists[key] = self._off_topic(lists[key])
        glue = self._rewording.function_words
        chatter = nonsense.word_salad(4 * count, range(3, 13), glue, self._idle, rng)
        lists["chatter"] = [x for x in chatter if not any(w.is_negated(x) for w in plan.languages)]
        for texts in lists.values():
            texts[::4] = [plan.noise(text, rng) for text in texts[::4]]
        return Padding(plan.padding, plan.endings, **lists)

    def _word_targets(self, head: Head, values: Floats) -> Floats:
        targets = head.probabilities(values)
        if self._task.multi_label:
            return targets
        # Or a class of short rows, such as "thanks", would get most of the words.
        return self._sharpened(targets / np.maximum(targets.mean(axis=0), 1 / targets.shape[1]))

    def _sharpened(self, targets: Floats) -> Floats:
        if self._task.multi_label:
            return targets
        targets = targets**_SHARPENING
        return np.asarray(targets / targets.sum(axis=1, keepdims=True))

    def _labelled(self, kind: str, read: _Texts, head: Head, without: Rows) -> Pool:
        task, kept = self._task, np.flatnonzero(~np.isin(read.sources, without).any(axis=1))
        values = head(read.vectors[kept])
        targets, scopes = self._sharpened(head.probabilities(values)), head.scopes(values)
        if task.settings.negatives is False:
            scopes[:] = 1
        if kind == "words":
            targets = self._word_targets(head, values)
            is_own = np.isin(_keys(read.texts), self._keys)
            kept = (telling := telling_words(targets))[~is_own[telling]]
            targets, scopes = targets[kept], scopes[kept]
        elif kind in ("refusals", "requests"):
            truths = task.targets(task.labels_of(read.sources[kept, 0]))
            if kind == "requests":
                targets, scopes = task.smoothed(truths), np.ones_like(scopes)
            else:  # A refusal may belong to another class, but never to its command's.
                scopes *= ~truths[np.arange(len(kept)), values.argmax(axis=1)]
                targets *= ~truths if task.multi_label else np.maximum(scopes, 0.1)[:, None]
        elif kind not in ("variants", "unlabelled"):
            targets *= scopes[:, None]
        is_hinted = kind in ("variants", "words", "near misses", "unlabelled")
        hints = self._hints(self._teacher.meanings(read.vectors[kept])) if is_hinted else None
        texts = [read.texts[i] for i in kept.tolist()]
        return Pool(texts, targets, scopes, self._plan.shares[kind], hints, kind != "words")

    def _of_no_class(self, kind: str, texts: Sequence[str]) -> Pool:
        zeros = np.broadcast_to(np.float32(0), (len(texts), len(self._task.classes)))
        return Pool(texts, zeros, zeros[:, 0], self._plan.shares.get(kind, 0))

    def pools(self, out_of_scope: Sequence[str], without: Rows = _NO_ROWS) -> dict[str, Pool]:
        """For a model that learns these out-of-scope texts, and nothing of the rows `without`."""
        task, teacher = self._task, self._teacher
        unlabelled = self._read["unlabelled"]
        head = teacher.head_without(without) if len(without) or unlabelled else teacher.head
        if unlabelled and not task.multi_label:
            head.self_train(unlabelled.vectors)
        names = [text for text, _ in teacher.names]
        targets = task.smoothed(task.targets([label for _, label in teacher.names]))
        pools = {
            "names": Pool(names, targets, targets.sum(axis=1), len(names) / len(task.rows)),
            "out of scope": self._of_no_class("out of scope", out_of_scope),
            "nonsense": self._of_no_class("nonsense", self._nonsense),
        }
        for kind, read in self._read.items():
            if read and kind in self._plan.shares:
                is_unfit = kind == "refusals" and not teacher.sees_negation
                judge = teacher.head_without(without, sees_negation=True) if is_unfit else head
                pools[kind] = self._labelled(kind, read, judge, without)
        return {kind: pool for kind, pool in pools.items() if pool.texts}
