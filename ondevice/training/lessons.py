"""What a model learns from beside its rows: pools of other texts, with their targets."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import text_key
from ondevice.data.store import Rows
from ondevice.training.inventing import Inventor
from ondevice.training.invention.rewording import Sourced
from ondevice.training.plan import Plan
from ondevice.training.task import Floats
from ondevice.training.teacher.head import Head, Vectors
from ondevice.training.teaching import NO_ROW, Teacher

_WORDS_A_CLASS, _FEWEST_WORDS, _MOST_WORDS = 80, 400, 3000  # that are taught one by one
_SHARPENING = 2  # A tiny model has no room for the teacher's lesser guesses.
_HINT_WIDTH, _AXES_SAMPLE = 128, 8000
_CLEAR = 0.8  # the teacher's chance that a variant has its row's class, and that it has any
_MOVED = 0.1  # how far changed rows must move the teacher's scores for a text, for it to be taught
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
    is_misspelled: bool = True


@dataclass(frozen=True)
class _Texts:
    """As the teacher has read them, with the rows `[texts, 2]` that each draws on."""

    texts: Sequence[str]
    vectors: Vectors
    sources: Rows

    def only(self, kept: NDArray[np.bool_]) -> "_Texts | None":
        texts = list(itertools.compress(self.texts, kept))
        return _Texts(texts, self.vectors[kept], self.sources[kept]) if texts else None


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


def _unsourced(texts: Sequence[str]) -> Rows:
    return np.full((len(texts), 2), NO_ROW)


class Lessons:
    """Invents the texts once. `pools` has them labelled, for the final model or for a fold.

    No invented text repeats a row, so nothing contradicts one. In an update, the teacher labels
    only what the changed rows bear on, and `untaught` has the other texts. `advance` is told of
    each text that the teacher has read.
    """

    def __init__(
        self, plan: Plan, teacher: Teacher, advance: Callable[[int], object] = int
    ) -> None:
        self._plan, self._task, self._teacher, self._advance = plan, plan.task, teacher, advance
        self._keys = np.append(self._task.store.keys, _keys(text for text, _ in self._task.dev))
        self.inventor = inventor = Inventor(plan, teacher)
        self.untaught: list[str] = []
        words = _Texts(inventor.words, inventor.word_vectors, _unsourced(inventor.words))
        self._read = {
            "variants": self._as_read(inventor.variants()),
            "near misses": self._as_read(inventor.near_misses(plan.count("near misses"))),
            "small talk": self._as_read(dict.fromkeys(inventor.small_talk(), (NO_ROW, NO_ROW))),
            "words": self._moved(words) if teacher.encoder and inventor.knows_words else None,
        }
        for kind, texts in inventor.commands(self._clear_variants()).items():
            self._read[kind] = self._as_read(texts)
        self.off_topic_unlabelled = 0
        self._read["unlabelled"] = self._unlabelled()
        self._nonsense = self._fresh(inventor.nonsense())
        self.padding = inventor.padding()
        # Hints keep only the principal axes, along which this subject's texts differ.
        vectors = (self._read["variants"] or teacher).vectors
        meanings = teacher.meanings(vectors[:: math.ceil(len(vectors) / _AXES_SAMPLE)])
        self._centre = meanings.mean(axis=0)
        centred, width = meanings - self._centre, _HINT_WIDTH * (plan.changed is None)
        self._axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :width]
        self._row_hints = self._hints(teacher.meanings(teacher.vectors))

    @property
    def hint_width(self) -> int:
        """A *hint* is the teacher's vector for a text, which a taught model learns to predict."""
        return int(self._axes.shape[1])

    def _hints(self, meanings: Floats) -> Floats:
        hints = (meanings - self._centre) @ self._axes
        return np.asarray(hints / np.maximum(np.linalg.norm(hints, axis=1, keepdims=True), 1e-6))

    def hints_of(self, rows: Rows) -> Floats:
        """Zeros for the rows that the teacher has not read."""
        hinted = self._plan.taught_rows
        places = np.searchsorted(hinted, rows).clip(max=len(hinted) - 1)
        return np.asarray(self._row_hints[places] * (hinted[places] == rows)[:, None])

    def _fresh(self, texts: Iterable[str]) -> list[str]:
        """Those that are not the user's, each once."""
        found = {text_key(text): text for text in sorted(texts)}
        is_own = np.isin(np.fromiter(found, np.uint64), self._keys)
        return list(itertools.compress(found.values(), ~is_own))

    def _as_read(self, sourced: Sourced) -> _Texts | None:
        texts, changed = self._fresh(sourced), self._plan.changed
        places = np.array([sourced[text] for text in texts], np.int64).reshape(-1, 2)
        rows = np.append(self._teacher.rows, NO_ROW)[places]
        if changed is not None:
            is_taught = np.asarray(np.isin(rows, changed).any(axis=1))
            self.untaught += itertools.compress(texts, ~is_taught)
            texts, rows = list(itertools.compress(texts, is_taught)), rows[is_taught]
        return _Texts(texts, self._teacher.read(texts, self._advance), rows) if texts else None

    def _moved(self, read: _Texts) -> _Texts | None:
        """Of texts that draw on no row, those to teach."""
        if (changed := self._plan.changed) is None:
            return read
        heads = self._teacher.head, self._teacher.head_without(changed)
        now, before = (head.probabilities(head(read.vectors)) for head in heads)
        is_moved = (now - before).max(axis=1) > _MOVED
        self.untaught += itertools.compress(read.texts, ~is_moved)
        return read.only(is_moved)

    def _unlabelled(self) -> _Texts | None:
        """Among many off-topic texts, the teacher would give a class to too many that are near."""
        teacher, texts = self._teacher, self._fresh(self._task.unlabelled)
        if not teacher.encoder or not texts:
            return None
        vectors = teacher.read(texts, self._advance)
        is_kept = np.ones(len(texts), bool)
        if not self._task.multi_label:  # There a text of no class is an example of that.
            is_kept = teacher.head.on_topic(teacher.head(vectors))
        self.off_topic_unlabelled = int((~is_kept).sum())
        kept = _Texts(texts, vectors, _unsourced(texts)).only(is_kept)
        return kept and self._moved(kept)

    def _clear_variants(self) -> dict[str, int]:
        """Those that clearly keep their row's class, each with that row's place."""
        if not (variants := self._read["variants"]):
            return {}
        head, first = self._teacher.head, variants.sources[:, 0]
        values, places = head(variants.vectors), np.searchsorted(self._plan.taught_rows, first)
        chances = (head.probabilities(values) * head.truths[places]).max(axis=1)
        is_clear = (np.minimum(chances, head.scopes(values)) > _CLEAR) & (first != NO_ROW)
        return {variants.texts[i]: places[i] for i in np.flatnonzero(is_clear).tolist()}

    def _sharpened(self, targets: Floats) -> Floats:
        if self._task.multi_label:
            return targets
        targets = targets**_SHARPENING
        return np.asarray(targets / targets.sum(axis=1, keepdims=True))

    def _labelled(self, kind: str, read: _Texts, head: Head, without: Rows) -> Pool:
        task, kept = self._task, np.flatnonzero(~np.isin(read.sources, without).any(axis=1))
        values, share = head(read.vectors)[kept], self._plan.shares[kind]
        targets, scopes = self._sharpened(head.probabilities(values)), head.scopes(values)
        if task.settings.negatives is False:
            scopes[:] = 1
        if kind == "words":
            if self._plan.changed is None:
                targets = self._sharpened(head.leanings(values))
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
        elif kind == "unlabelled":  # None should come up more often than a row does.
            share = min(share, len(kept) / len(self._plan.rows))
        elif kind != "variants":
            targets *= scopes[:, None]
        is_hinted = kind in ("variants", "words", "near misses", "unlabelled")
        hints = self._hints(self._teacher.meanings(read.vectors)[kept]) if is_hinted else None
        texts = [read.texts[i] for i in kept.tolist()]
        return Pool(texts, targets, scopes, share, hints, kind != "words")

    def of_no_class(self, kind: str, texts: Sequence[str]) -> Pool:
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
            "out of scope": self.of_no_class("out of scope", out_of_scope),
            "nonsense": self.of_no_class("nonsense", self._nonsense),
        }
        for kind, read in self._read.items():
            if read and kind in self._plan.shares:
                is_unfit = kind == "refusals" and not teacher.sees_negation
                judge = teacher.head_without(without, sees_negation=True) if is_unfit else head
                pools[kind] = self._labelled(kind, read, judge, without)
        return {kind: pool for kind, pool in pools.items() if pool.texts}
