"""What a model learns from beside its rows: negatives, and whatever a teacher labels."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ondevice.data.examples import Example, text_key
from ondevice.data.store import Rows
from ondevice.errors import OndeviceError
from ondevice.training.invention import Inventor, covers_all_text, english_words
from ondevice.training.settings import TrainingSettings
from ondevice.training.task import Floats, Task

if TYPE_CHECKING:
    from ondevice.training.teacher.head import Head
    from ondevice.training.teacher.labelling import Teacher

_log = logging.getLogger(__name__)
_MOST_ROWS = 5000  # to invent from, and for a head
_VARIANTS_A_ROW, _FEWEST_VARIANTS, _MOST_VARIANTS = 25, 4000, 16_000
_VARIANT_WORDS = 10  # Longer texts get fewer variants.
_NEGATIVES, _TAUGHT_NEGATIVES, _PROBES = 8000, 2000, 400
_WORDS_A_CLASS, _FEWEST_WORDS, _MOST_WORDS = 40, 400, 3000  # that are taught one by one
_IDLE_WORDS, _PHRASES = 0.7, 40_000  # the share of words that say least, and negatives of them
# A batch's texts for each row in it. Unlabelled texts take over up to half of the invented ones'.
_SHARES = {"variants": 3.5, "words": 2.5, "negatives": 0.5, "phrases": 1.5, "unlabelled": 4.0}
_SHARPENING = 1.5  # A tiny model has no room for the teacher's lesser guesses.
_HINT_WIDTH = 128
_NO_ROWS: Rows = np.zeros(0, np.int64)


@dataclass(frozen=True)
class Pool:
    """Texts of which a batch gets `share` times as many as the recipe gives it rows."""

    texts: Sequence[str]
    targets: Floats  # [texts, classes]
    share: float
    hints: Floats | None = None  # [texts, hint width]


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


class Supplement:
    """Chooses the teacher, and invents the texts.

    `probes` are negatives that no model learns from. `doubtful` are the rows of a small set whose
    labels are probably wrong.
    """

    def __init__(
        self,
        task: Task,
        settings: TrainingSettings,
        out_of_scope: Sequence[str] = (),
        unlabelled: Sequence[str] = (),
        progress: bool = False,
    ) -> None:
        self._task, self._settings = task, settings
        self._is_small = task.is_cross_validated(settings)
        self.out_of_scope = out_of_scope
        rows = np.intersect1d(task.rows, task.store.groups()) if self._is_small else task.rows
        self._rows = np.sort(np.random.default_rng(settings.seed).permutation(rows)[:_MOST_ROWS])
        texts = (task.store.text(row)[: settings.max_bytes] for row in self._rows)
        self._examples = list(map(Example, texts, task.labels_of(self._rows)))
        inventor = Inventor(self._examples, settings.seed)

        self.doubtful = _NO_ROWS
        self.teacher = self._choose_teacher(bool(unlabelled), progress)
        if self.teacher:
            vocabulary = self.teacher.vocabulary(inventor)
        else:
            vocabulary = english_words() if inventor.is_english else ()
            if unlabelled:
                _log.warning("Only a teacher can label the unlabelled texts, so they are not used.")

        self.has_negatives = settings.negatives is None or bool(settings.negatives)
        if settings.negatives is None and covers_all_text(task.classes):
            self.has_negatives = False
            _log.info(
                "The classes' names say that every text has one, so no off-topic texts are "
                "invented. --negatives would invent them."
            )
        count = _TAUGHT_NEGATIVES if self.teacher else _NEGATIVES
        # A teacher takes gibberish for any short row, such as "thanks", so it is not asked.
        self._negatives = inventor.negatives(
            count * self.has_negatives, vocabulary, gibberish=not self.teacher
        )
        self.probes = inventor.negatives(_PROBES * self.has_negatives, vocabulary)
        if self.teacher:
            self._consult(self.teacher, vocabulary, unlabelled)
        self.inputs = [self.record, out_of_scope, unlabelled]  # which a checkpoint depends on

    @property
    def is_taught(self) -> bool:
        """Whether the teacher's texts outweigh the rows."""
        return self.teacher is not None and self._task.is_small(self._settings)

    @property
    def hint_width(self) -> int:
        """A *hint* is the teacher's vector for a text, which a taught model learns to predict."""
        return int(self._axes.shape[1]) if self.is_taught else 0

    @property
    def record(self) -> dict[str, Any]:
        """For the model's metadata."""
        encoder = self.teacher.encoder if self.teacher else None
        teacher = encoder and {"name": encoder.name, "revision": encoder.revision}
        return {"teacher": teacher, "negatives": self.has_negatives}

    def _choose_teacher(self, has_unlabelled: bool, progress: bool) -> "Teacher | None":
        task, wanted = self._task, self._settings.teacher
        is_worthwhile = (self._is_small and not task.multi_label) or has_unlabelled
        if wanted == "auto" and not is_worthwhile:
            wanted = "none"
        if wanted == "none" and not self._is_small:
            return None
        # These import scikit-learn and the hub's client, which takes a second.
        from ondevice.training.teacher.encoder import ENGLISH, MULTILINGUAL, SentenceEncoder
        from ondevice.training.teacher.head import Head, letter_vectors
        from ondevice.training.teacher.labelling import Teacher

        truths = task.targets(task.labels_of(self._rows))
        letters = Head(
            letter_vectors([text for text, _ in self._examples]), truths, task.multi_label
        )
        self.doubtful = self._rows[letters.is_doubtful()]
        if wanted == "none":
            return None
        try:
            encoder = SentenceEncoder(ENGLISH if wanted == "auto" else wanted, progress)
        except OndeviceError:
            if wanted != "auto":
                raise
            _log.warning(
                "The teacher %s could not be had, so training goes on without it, and the model "
                "will know fewer words.",
                ENGLISH,
            )
            return None
        teacher = Teacher(encoder, task, self._rows, self._examples)
        with_it, without = teacher.head.is_right(), letters.is_right()
        message = "In cross-validation the teacher %s scores %.1f%%, and the rows' letters %.1f%%."
        _log.info(message, encoder.name, 100 * with_it.mean(), 100 * without.mean())
        # Where the two are about level, the teacher still brings the words that the rows lack.
        is_behind = without.sum() - with_it.sum() > np.sqrt((with_it != without).sum())
        if wanted == "auto" and is_behind:
            _log.info(
                "So it is not used. For a language other than English, try --teacher %s.",
                MULTILINGUAL,
            )
            return None
        self.doubtful = teacher.doubtful
        return teacher

    def _consult(
        self,
        teacher: "Teacher",
        vocabulary: Sequence[str],
        unlabelled: Sequence[str],
    ) -> None:
        task, settings = self._task, self._settings
        most = _MOST_VARIANTS * min(max(_VARIANT_WORDS / task.words_read(settings), 0.3), 1)
        count = int(np.clip(_VARIANTS_A_ROW * len(self._rows), _FEWEST_VARIANTS, most))
        if settings.epochs:  # A short run would not get through them.
            count = min(count, settings.epochs * len(self._rows))
        variants, self._sources = teacher.variants(count, vocabulary, settings.seed)
        # Logs hold the labelled texts too, and a held-out row must not come back this way.
        own = map(task.store.text, task.store.rows())
        seen = set(map(text_key, [*own, *(example.text for example in task.dev)]))
        others = {text_key(text): text for text in unlabelled}
        self._taught: dict[str, Sequence[str]] = {
            "variants": variants,
            "words": vocabulary,
            "negatives": self._negatives,
            "unlabelled": [text for key, text in others.items() if key not in seen],
        }
        message = "The teacher labels %d invented and %d unlabelled texts."
        _log.info(message, len(variants) + len(self._negatives), len(self._taught["unlabelled"]))
        self._vectors = {k: teacher.encoder(texts) for k, texts in self._taught.items() if texts}
        # Hints keep only the variants' principal axes, along which this subject's texts differ.
        self._centre = self._vectors["variants"].mean(axis=0)
        centred = self._vectors["variants"] - self._centre
        self._axes = np.linalg.eigh(centred.T @ centred)[1][:, -_HINT_WIDTH:]

    def _hints(self, vectors: Floats) -> Floats:
        hints = (vectors - self._centre) @ self._axes
        return np.asarray(hints / np.maximum(np.linalg.norm(hints, axis=1, keepdims=True), 1e-6))

    def pools(self, out_of_scope: Sequence[str], without: Rows = _NO_ROWS) -> list[Pool]:
        """For a model that learns these out-of-scope texts, and nothing of the rows `without`."""
        # A few such texts should not come up much more often than a row does.
        pools = [
            self._of_no_class(out_of_scope, min(2 * len(out_of_scope) / len(self._task.rows), 0.5))
        ]
        if self.teacher:
            names, labels = ([name[i] for name in self.teacher.names] for i in (0, 1))
            targets = self._task.smoothed(self._task.targets(labels))
            pools.append(Pool(names, targets, min(1.5 * len(names) / len(self._task.rows), 0.5)))
            pools += self._taught_pools(self.teacher.head_without(without), without)
        else:
            is_few = self._is_small and not self._task.multi_label
            pools.append(self._of_no_class(self._negatives, 0.5 if is_few else 0.125))
        return [pool for pool in pools if pool.texts]

    def _of_no_class(self, texts: Sequence[str], share: float) -> Pool:
        shape = len(texts), len(self._task.classes)
        return Pool(texts, np.broadcast_to(np.float32(self._task.no_class), shape), share)

    def _taught_pools(self, head: "Head", without: Rows) -> Iterator[Pool]:
        real = min(len(self._taught["unlabelled"]) / len(self._taught["variants"]) * 2, 1)
        if real and self._is_small and not self._task.multi_label:
            head.self_train(self._vectors["unlabelled"])
        for kind, vectors in self._vectors.items():
            targets, kept = head(vectors), np.arange(len(vectors))
            if not self._task.multi_label:
                if kind == "words":  # Or a class of short rows, such as "thanks", would get most.
                    targets /= np.maximum(targets.mean(axis=0), self._task.no_class)
                targets = targets**_SHARPENING
                targets /= targets.sum(axis=1, keepdims=True)
            if kind == "words":
                kept = telling_words(targets)  # None is near a row, so its target does not fade.
                if self.has_negatives:  # Or any word would seem to be a good sign of some class.
                    telling = targets.max(axis=1)
                    idle = np.flatnonzero(telling <= np.quantile(telling, _IDLE_WORDS))
                    words = [self._taught[kind][i] for i in idle.tolist()]
                    phrases = Inventor(self._examples, self._settings.seed).phrases(_PHRASES, words)
                    yield self._of_no_class(phrases, _SHARES["phrases"])
            elif self.has_negatives:
                near = head.nearness(vectors)[:, None]
                targets = near * targets + (1 - near) * np.float32(self._task.no_class)
            if kind == "variants":
                kept = kept[~np.isin(self._sources, without).any(axis=1)]
            share = _SHARES[kind] * {"unlabelled": real, "negatives": 1}.get(kind, 1 - real / 2)
            texts = [self._taught[kind][i] for i in kept.tolist()]
            hints = self._hints(vectors)[kept] if self.is_taught else None
            yield Pool(texts, targets[kept], share, hints)
