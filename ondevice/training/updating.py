"""Goes on from a model: teaches it the rows that changed, and holds it to its other answers."""

import itertools
import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import numpy as np

from ondevice.data.f1 import micro_f1
from ondevice.data.formats.table import counted_rows, some
from ondevice.data.store import Rows
from ondevice.models.architecture import Architecture
from ondevice.models.networks import Labels
from ondevice.projection.spec import Folding
from ondevice.training.checkpoint import Checkpoint
from ondevice.training.fitting import Fitting, Step
from ondevice.training.lessons import Lessons, Pool
from ondevice.training.plan import Plan
from ondevice.training.sizing import file_size
from ondevice.training.start import Start, are_right_and_sure
from ondevice.training.task import Task
from ondevice.training.validation import DevSet, Scorer, predicted, scorer

_log = logging.getLogger(__name__)
_MOST_CHANGED, _MOST_ROWS = 0.5, 2000  # a share of the rows, and a count
_MOST_MISSED = 0.05  # of the rows, where those are the only sign of which changed
_REHEARSED = 16_000  # texts
_ROUNDS = 3  # the most, each with more weight on the rows that are not yet right and sure
_MARGIN = 0.03  # over the threshold, since rounding the weights moves a score a little
_LEEWAY = 300  # bytes of the margin in `file_size`, which a longer record may take up
_BATCH = 5000


@dataclass(frozen=True)
class Update:
    start: Start
    architecture: Architecture
    successors: Rows  # as `Start.successors` gives them
    model: keras.Model  # which answers as the start does, until it is fitted
    score: Scorer  # its scores
    changed: Rows

    def misses(self, task: Task, rows: Rows, margin: float = 0.0) -> Rows:
        """Those that the model does not get right and sure."""
        labels, found = self.model.get_layer("labels"), [rows[:0]]
        for part in np.array_split(rows, 1 + len(rows) // _BATCH) if len(rows) else ():
            truths = task.targets(task.labels_of(part))
            scores = self.score(list(map(task.text, part))) - margin * (2 * truths - 1).astype("f")
            found.append(part[~are_right_and_sure(scores, truths, labels)])
        return np.concatenate(found)


def prepare_update(start: Start, task: Task, labels: Labels) -> Update | str:
    """Or the reason why the old weights are no place to start from."""
    settings, network = task.settings, start.architecture_for(task)
    if settings.precision not in (None, start.options.get("precision")):
        return "only rows that a model has not learned can show its precision"
    if network is None:
        return "its gram table has no room for these classes"
    if task.folding >= Folding.KANA > network.projection.folding:
        return "the rows have kana, which it cannot read well"
    if settings.max_size and file_size(network, task, labels) > settings.budget + _LEEWAY:
        return "with these classes it would be over max_size"
    successors = start.successors(task)
    model = start.carried_over(network, labels, successors)
    update = Update(start, network, successors, model, scorer(model, "labels"), task.rows)
    if (unseen := start.unseen_rows(task, successors)) is None:
        changed = update.misses(task, task.rows)
        old = task.targets(task.labels_of(changed[: 2 * _MOST_ROWS]))[
            :, successors[successors >= 0]
        ]
        if old.any(axis=1).sum() > max(_MOST_MISSED * len(task.rows), 100):
            return "it misses many rows, and does not record which of them are new"
    else:
        changed = np.flatnonzero(unseen)
    if len(changed) > min(_MOST_CHANGED * len(task.rows), _MOST_ROWS):
        return f"{len(changed):,} of the {len(task.rows):,} rows are new to it"
    if settings.threshold is not None:
        labels.threshold = settings.threshold
    return replace(update, changed=changed)


def describe_changes(update: Update, task: Task) -> str:
    names, old = list(task.classes), update.start.labels.labels
    gone = {
        name: new for name, new in zip(old, update.successors, strict=True) if name not in names
    }
    kinds = {
        "New classes": [repr(x) for i, x in enumerate(names) if i not in update.successors],
        "Renamed or merged": [f"{x!r} to {names[new]!r}" for x, new in gone.items() if new >= 0],
        "Gone": [repr(name) for name, new in gone.items() if new < 0],
    }
    rows = f"Going on from {update.start.path}, with {counted_rows(len(update.changed))} to learn."
    return " ".join([rows, *(f"{kind}: {some(x, str)}." for kind, x in kinds.items() if x)])


class Updater:
    """Has a `Trainer`'s methods. The old answers keep the model calibrated, and its threshold."""

    def __init__(self, update: Update, plan: Plan, lessons: Lessons) -> None:
        self._update, self._plan, self._lessons, self._task = update, plan, lessons, plan.task
        self._step = Step(update.model, plan.task, is_update=True)
        self._pools = lessons.pools(plan.task.out_of_scope)
        self._pools["old answers"] = self._old_answers(self._pools.pop("nonsense", None))
        self.has_begun, self.epochs, self.learned = False, 0, plan.task.rows

    def _old_answers(self, nonsense: Pool | None) -> Pool:
        """Their typos come first, so that at the start the model has nothing to learn from them."""
        plan, task, lessons, update = self._plan, self._task, self._lessons, self._update
        rng, classes = random.Random(task.settings.seed), len(task.classes)
        unchanged = np.setdiff1d(task.rows, update.changed).tolist()
        kinds: list[Sequence[str]] = [list(map(task.text, rng.choices(unchanged, k=_REHEARSED)))]
        phrases = [text for text in lessons.untaught if " " in text]
        kinds += [[text for text in lessons.untaught if " " not in text], *[phrases] * 3]
        kinds += [nonsense.texts] if nonsense else []
        if (update.successors < 0).any():  # No row is left to bring up such a class's words.
            words = lessons.inventor.words
            kept = update.start.answers(words, update.successors, classes)[0].sum(axis=1)
            gone = [words[i] for i in np.argsort(kept)[:100] if kept[i] < 0.5]
            kinds.append([*lessons.inventor.near_misses(_REHEARSED // 8, gone)] if gone else [])
        kinds = list(filter(None, kinds))
        texts = [rng.choice(rng.choice(kinds)) for _ in range(_REHEARSED)]
        texts[::2] = [lessons.padding(plan.noise(text, rng), rng) for text in texts[::2]]
        texts.sort(key=len)
        targets, scopes = update.start.answers(texts, update.successors, classes)
        return Pool(texts, targets, scopes, plan.shares["old answers"], None, False, False)

    def _sure_off_topic(self, margin: float = 0.0) -> list[str]:
        """Those of the user's out-of-scope texts that the model is sure of."""
        if not (texts := sorted(self._task.out_of_scope, key=len)):
            return []
        cut = self._update.model.get_layer("labels").threshold - margin
        return list(itertools.compress(texts, self._update.score(texts).max(axis=1) >= cut))

    def _as_given(self, rows: Rows, weight: float) -> Pool:
        task, share = self._task, weight * self._plan.shares["rows as given"]
        truths = task.targets(task.labels_of(rows)).astype(np.float32)
        ones = np.ones(len(rows), np.float32)
        return Pool(list(map(task.text, rows)), truths, ones, share, None, False, False)

    def fit(self, checkpoints: Path, advance: Callable[[float], object]) -> None:
        plan, task, missed = self._plan, self._task, self._plan.rows
        off_topic = self._sure_off_topic(_MARGIN)
        count = len(self._update.changed) + len(off_topic)
        for attempt in range(_ROUNDS):
            pools = [*self._pools.values(), self._as_given(missed, 2**attempt)]
            pools.append(self._lessons.of_no_class("out of scope", off_topic))
            pools = [pool for pool in pools if pool.texts]
            fitting = Fitting(self._step, plan, self._lessons, pools, DevSet(task.whole()))
            self._step.untrained = list(map(np.array, self._step.variables))
            fitting.run(Checkpoint(checkpoints / f"epochs-{attempt}.npz"), advance)
            self.has_begun, self.epochs = True, self.epochs + fitting.epoch
            missed = self._update.misses(task, self._update.changed, _MARGIN)
            off_topic = self._sure_off_topic(_MARGIN)
            # Of many rows, some are always wrongly labelled, and are better left unlearned.
            if len(missed) + len(off_topic) <= count // 50:
                break

    def finish(self, is_done: bool) -> float | None:
        """Returns the accuracy, or the micro-F1, on any dev rows."""
        task, update = self._task, self._update
        if len(missed := update.misses(task, update.changed)):
            _log.warning(
                "Not right and sure even now: %s. Look for like rows with other labels.",
                some(list(map(task.place, missed)), str),
            )
        if off_topic := self._sure_off_topic():
            _log.warning("It is still sure of %d of the out-of-scope texts.", len(off_topic))
        self.learned = np.setdiff1d(task.rows, missed)
        if not (dev := DevSet(task)).rows:
            return None
        scores, labels = update.score(dev.texts[: dev.rows]), update.model.get_layer("labels")
        said = predicted(scores, labels.threshold if task.multi_label else None)
        return micro_f1(dev.truths[: dev.rows], said)
