"""Decides how a model will be trained, once, from the data and the settings."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ondevice.data.english import are_english
from ondevice.data.examples import Example, seen_words
from ondevice.data.noise.augmentation import INNER_TYPOS, MIXED_TYPOS, NO_TYPOS, Augmentation
from ondevice.data.store import Rows
from ondevice.models.architecture import Architecture
from ondevice.models.networks import Labels
from ondevice.projection.spec import Folding
from ondevice.training.invention.commands import commands_in
from ondevice.training.invention.padding import ENDINGS
from ondevice.training.invention.wordings import Wordings, english_wordings, read_wordings
from ondevice.training.sizing import choose_architecture
from ondevice.training.task import Task
from ondevice.training.teacher import encoder
from ondevice.training.teacher.head import Head
from ondevice.training.teacher.letters import Letters

EXCERPT = 96  # words of a text that one step of `conv` reads
# Under both, a tenth of the rows would be too few to choose anything by, so there are folds.
_FEW_ROWS, _FEW_WORDS = 3000, 60_000
_FOLDS, _ENOUGH_PREDICTIONS = 5, 240
_MOST_TWINS = 4
_FOLD_SHARE, _FOLD_STEPS = 0.3, 300  # of the final run's epochs, or at least so many steps
_SMALLEST_BATCH = 24
_TAUGHT_ROWS = 20_000  # the most, or fewer if they are longer than usual
_USUAL_WORDS = 16
# A batch's texts for each row in it. The first kinds add to what the rows say, until a run has read
# `_INVENTED_WORDS` of them. The others teach when to doubt.
_TEACHING = {"variants": 3.5, "words": 2.5, "near misses": 1.0}
_DOUBTING = {"nonsense": 1.0, "small talk": 0.5, "refusals": 0.9, "requests": 0.3}
_INVENTED_WORDS, _LEAST_DOUBTING = 6_000_000, 0.1
_ROW_WEIGHT = 0.5
_AMPLE_ROWS = 4000  # which teach better than invented texts. Those give way from half as many.
# How often a run reads each variant, and each other invented text, unless they are too few or many.
_READINGS, _OTHER_READINGS = 8, 14
_FEWEST_TEXTS, _MOST_TEXTS = 3000, 40_000
_UNLABELLED = 4.0
# An update's steps, and more for each changed row; and the texts of each kind in a step.
_UPDATE_STEPS, _STEPS_A_ROW, _UPDATE_RATE = 120, 6, 0.3
_UPDATE_TEXTS = {"old answers": 180, "rows as given": 6, "variants": 64, "words": 16}
_UPDATE_TEXTS |= {"near misses": 6, "small talk": 4, "nonsense": 2, "refusals": 5, "requests": 3}
_UPDATE_TEXTS |= {"unlabelled": 24, "out of scope": 8}
_UPDATE_TAUGHT = 2000  # of the other rows
TAGGER_BATCH, _FEWEST_TAGGER_STEPS, _MOST_TAGGER_STEPS = 32, 2500, 8000
_DROPPED_WORDS = 0.04  # where no variants do that, under the eye of a teacher
_ENDING = re.compile(r"(?<!\W)\W+$")


@dataclass(frozen=True)
class Plan:
    task: Task  # less any rows that are held out as its dev rows
    architecture: Architecture
    teacher: str | None  # the encoder to try
    taught_rows: Rows  # which the teacher is fitted to, and texts are invented from
    wordings: tuple[tuple[Wordings, ...], ...]  # for each of those rows
    folds: tuple[Rows, ...]  # each one's held-out rows
    epochs: int
    fold_epochs: int
    batch_size: int  # in rows
    learning_rate: float
    shares: Mapping[str, float]  # of each kind of text, to the rows of a batch
    noise: Augmentation
    dropped_words: float  # of the rows
    endings: tuple[str, ...]  # that say nothing of a text's class
    padding: float  # as in `Padding`
    tagger_steps: int  # of `TAGGER_BATCH` rows
    changed: Rows | None = None  # in an update, the rows that the old model has yet to learn

    @property
    def rows(self) -> Rows:
        """Which an epoch goes through. An update with none may still have other texts to learn."""
        if self.changed is None:
            return self.task.rows
        return self.changed if len(self.changed) else self.task.rows[:1]

    @property
    def row_weight(self) -> float:
        """Beside an invented text's. The more of those there are, the more a row must count."""
        return 1 + _ROW_WEIGHT * self.shares.get("variants", 0) * (self.changed is None)

    def count(self, kind: str) -> int:
        """How many texts of that kind to invent. A short run would not get through many."""
        read = self.shares.get(kind, 0) * self.epochs * len(self.rows)
        most = _MOST_TEXTS * min(max(10 / self.task.words_read, 0.3), 1)
        readings = _READINGS if kind == "variants" else _OTHER_READINGS
        return round(min(max(read / readings, min(_FEWEST_TEXTS, read / 2)), most))

    @cached_property
    def languages(self) -> list[Wordings]:
        return list(dict.fromkeys(each for row in self.wordings for each in row))

    @cached_property
    def are_english(self) -> list[bool]:
        return [english_wordings() in row for row in self.wordings]

    @property
    def noise_kinds(self) -> list[str]:
        """All that training adds, by the harness's names."""
        padding = ["punctuation", *["courtesy", "letter"] * bool(self.languages)]
        return [*self.noise.kinds, *padding * bool(self.padding)]

    def __str__(self) -> str:
        task, network = self.task, self.architecture
        sizes = [f"{network.projection.bits} bits", f"width {network.width}"]
        sizes += [f"{network.filters} filters"] * bool(network.filters)
        sizes += [f"a gram table of {network.table.slots:,} slots"] if network.table else []
        held = [f"{len(task.dev):,} dev rows"] * bool(task.dev)
        if self.folds:
            rows = sum(map(len, self.folds))
            held += [f"{rows:,} rows in {len(self.folds)} folds of {self.fold_epochs} epochs"]
        teacher = encoder.with_size(self.teacher or "none")
        is_tried = task.settings.teacher == "auto"
        mix = [f"{share:.2g} {kind}" for kind, share in self.shares.items()]
        counted = "" if len(self.endings) == len(ENDINGS) else ", except the marks that rows end in"
        lines = {
            "network": f"{network.model} with {', '.join(sizes)}",
            "teacher": f"{teacher}{', if it helps' * is_tried}",
            "held out": " and ".join(held) or "nothing",
            "steps": f"{self.epochs} epochs of {len(self.rows):,} rows, {self.batch_size} a batch",
            "for each row": ", ".join(mix),
            "noise": ", ".join(self.noise.kinds) or "none",
            "endings": f"added{counted}" if self.padding else "none",
            "wordings": ", ".join(each.name for each in self.languages) or "none for this language",
        }
        if network.tagger:
            lines["slots"] = (
                f"a tagger of width {network.tagger.width}, {self.tagger_steps:,} steps"
            )
        return "\n".join(["Plan", *(f"  {name:<14}{line}" for name, line in lines.items())])


def _with_twins(task: Task, groups: Rows) -> Rows:
    """Joins the groups of rows that differ only in their class and in one word.

    With "lights on" held out and "lights off" learned, a fold would make an error that no model
    that has both rows, or neither, is led into.
    """
    seen: dict[tuple[str, ...], int] = {}
    links = [*enumerate(groups.tolist())]
    for row in task.rows.tolist():
        words = seen_words(task.text(row))[:EXCERPT]
        for i in range(len(words) * (len(words) > 1)):
            twin = seen.setdefault((*words[:i], "", *words[i + 1 :]), row)
            links += [(row, twin)] * int(task.store.classes[row] != task.store.classes[twin])
    graph = coo_array((np.ones(len(links)), np.transpose(links)), (len(groups),) * 2)
    parts = connected_components(graph, directed=False)[1]
    # A larger part is one sentence that many classes share, which each fold must have seen.
    is_small = np.bincount(parts[np.unique(groups)])[parts] <= _MOST_TWINS
    return np.where(is_small, np.unique(parts, return_index=True)[1][parts], groups)


def held_out_folds(task: Task) -> tuple[Rows, ...]:
    """As many folds as give enough predictions with the dev rows. They share no text.

    No fold has all of a class's rows.
    """
    store, groups = task.store, _with_twins(task, task.store.groups())
    firsts = np.random.default_rng(task.settings.seed).permutation(np.unique(groups))
    by_class = firsts[np.argsort(store.classes[firsts], kind="stable")]
    folds, count = [], len(task.dev)
    for dealt in (by_class[i::_FOLDS] for i in range(_FOLDS)):
        is_held = np.isin(groups, dealt)
        if not task.multi_label:
            is_last = ~np.isin(store.classes, store.classes[~is_held])
            is_held &= ~np.isin(groups, groups[is_last])
        if count < _ENOUGH_PREDICTIONS and 0 < is_held.sum() < len(store):
            folds.append(np.flatnonzero(is_held))
            count += len(np.unique(store.groups()[is_held]))
    return tuple(folds)


def _sampled_rows(task: Task) -> Rows:
    """Rows of distinct texts, at random but for the first few of each label, which come first."""
    store, rng = task.store, np.random.default_rng(task.settings.seed)
    rows = rng.permutation(np.intersect1d(task.rows, store.groups()))
    by_label = np.argsort(store.classes[rows], kind="stable")
    labels, ranks = store.classes[rows][by_label], np.empty(len(rows), np.int64)
    ranks[by_label] = np.arange(len(rows)) - np.searchsorted(labels, labels)
    return np.asarray(rows[np.argsort(np.minimum(ranks, _FOLDS), kind="stable")])


def idle_endings(task: Task, examples: Sequence[Example]) -> tuple[str, ...]:
    """All of them, unless knowing the rows' own endings clearly helps to tell their classes."""
    texts = [_ENDING.sub("", text) for text, _ in examples]
    marks = [{*text[len(bare) :]} - {" "} for (text, _), bare in zip(examples, texts, strict=True)]
    if not (kinds := sorted(set().union(*marks))):
        return ENDINGS
    blind, truths = Letters(texts, task.folding)(texts), task.targets([x.label for x in examples])
    has_marks = np.array([[*(kind in each for kind in kinds), not each] for each in marks])
    informed = np.hstack([blind, np.float32(0.5) * has_marks])
    without, with_them = (Head(x, truths, task.multi_label).is_right() for x in (blind, informed))
    if with_them.sum() - without.sum() <= 3 * math.sqrt((with_them != without).sum()):
        return ENDINGS
    return tuple(ending for ending in ENDINGS if set(ending).isdisjoint(kinds))


def _noise(task: Task, architecture: Architecture) -> Augmentation:
    settings = task.settings
    noise = (MIXED_TYPOS if settings.model == "conv" else INNER_TYPOS) if settings.augment else None
    with_marks = Folding.STYLES_WITH_MARKS, Folding.KANA_WITH_MARKS
    if noise and architecture.projection.folding in with_marks:
        noise = noise.with_lost_accents()
    noise = noise or NO_TYPOS
    return (noise.hardened() if settings.harden else noise).with_kinds(settings.noise_kinds())


def _steps(task: Task) -> tuple[int, int, float]:
    """The epochs, the rows of a batch and the peak learning rate.

    Few rows need many passes, each with fresh typos. Many rows repeat their words anyway.
    """
    rows, model, words = len(task.rows), task.settings.model, min(task.words_read, EXCERPT)
    if model == "conv":
        epochs = max(50 * (125_000 / rows / words) ** 0.8, 2)
        # Muon's step costs as much as a thousand words, and it does well on large batches.
        batch_size = min(max(_SMALLEST_BATCH, rows // 56), 256, round(4000 / words))
        rate = 1e-2 * max(1, batch_size / 128) ** 0.5
    else:
        epochs = max(2400 / math.sqrt(rows), 3)
        batch_size = min(max(_SMALLEST_BATCH, round(math.sqrt(rows) / 2)), 128)
        rate = 1e-3 if model == "sgnn" else 1e-2
    most = 48 + 600 * _SMALLEST_BATCH / max(rows, _SMALLEST_BATCH)
    return task.settings.epochs or round(min(epochs, most)), batch_size, rate


def _tagger_steps(task: Task) -> int:
    """Variants are fresh at every step, so few rows need nearly as many steps as thousands do."""
    if epochs := task.settings.epochs:
        return epochs * math.ceil(len(task.store) / TAGGER_BATCH)
    return min(_FEWEST_TAGGER_STEPS + len(task.store) // 2, _MOST_TAGGER_STEPS)


def _shares(task: Task, epochs: int, commands: float) -> dict[str, float]:
    """`commands` is the share of the rows that can be refused."""
    read = epochs * len(task.rows) * min(max(task.words_read, 8), 32) * sum(_TEACHING.values())
    teaching = max(min(_INVENTED_WORDS / read, 2 - 2 * len(task.rows) / _AMPLE_ROWS, 1), 0)
    shares = {kind: share * teaching for kind, share in _TEACHING.items()}
    shares |= {kind: share * max(teaching, _LEAST_DOUBTING) for kind, share in _DOUBTING.items()}
    for kind in ("refusals", "requests"):
        shares[kind] *= min(3 * commands, 1)
    if task.settings.negatives is False:
        shares |= dict.fromkeys(["near misses", "nonsense", "small talk", "refusals"], 0)
    if task.settings.teacher == "none":
        shares["words"] = 0
    shares["unlabelled"] = min(len(task.unlabelled) / len(task.rows), _UNLABELLED)
    # A few such texts should not come up much more often than a row does.
    shares["out of scope"] = min(2 * len(task.out_of_scope) / len(task.rows), 0.5)
    return {kind: share for kind, share in shares.items() if share}


def _planned(task: Task, architecture: Architecture, taught_rows: Rows) -> Plan:
    settings, examples = task.settings, task.examples(taught_rows)
    own = [read_wordings(settings.wordings)] if settings.wordings else []
    texts = [text for text, _ in examples]
    english = are_english(texts)
    wordings = tuple((*[english_wordings()] * is_english, *own) for is_english in english)
    commands = len({command.source for command in commands_in(texts, wordings)}) / len(texts)
    epochs, batch_size, learning_rate = _steps(task)
    teachers = {"auto": encoder.ENGLISH if all(english) else encoder.MULTILINGUAL, "none": None}
    shortest_fold = math.ceil(_FOLD_STEPS / math.ceil(len(task.rows) / batch_size))
    shares = _shares(task, epochs, commands)
    return Plan(
        task=task,
        architecture=architecture,
        teacher=teachers.get(str(settings.teacher), str(settings.teacher)),
        taught_rows=taught_rows,
        wordings=wordings,
        folds=(),
        epochs=epochs,
        fold_epochs=min(max(round(_FOLD_SHARE * epochs), shortest_fold), epochs),
        batch_size=batch_size,
        learning_rate=learning_rate,
        shares=shares,
        noise=_noise(task, architecture),
        dropped_words=_DROPPED_WORDS * (settings.augment and "variants" not in shares),
        endings=idle_endings(task, examples[:: math.ceil(len(examples) / 2000)]),
        padding=float(settings.augment),
        tagger_steps=_tagger_steps(task) if architecture.tagger else 0,
    )


def make_plan(task: Task, labels: Labels) -> Plan:
    """`task` has all its rows. `labels` counts towards the files' size."""
    store, folds = task.store, tuple[Rows, ...]()
    if len(store) <= _FEW_ROWS and len(store) * task.words_read <= _FEW_WORDS:
        folds = held_out_folds(task)
    elif not task.dev:
        rows, dev_rows = store.split(task.settings.seed)
        task = replace(task, rows=rows, dev=list(map(store.example, dev_rows)))
    length = min(max(task.words_read, _USUAL_WORDS), EXCERPT)
    taught_rows = np.sort(_sampled_rows(task)[: round(_TAUGHT_ROWS * _USUAL_WORDS / length)])
    return replace(_planned(task, choose_architecture(task, labels), taught_rows), folds=folds)


def make_update_plan(
    task: Task, architecture: Architecture, changed: Rows, has_tagger: bool = False
) -> Plan:
    """A short run on the `changed` rows. No row is held out, since the old model has seen them."""
    taught_rows = np.union1d(_sampled_rows(task)[:_UPDATE_TAUGHT], changed[:_TAUGHT_ROWS])
    fresh, rows = _planned(task, architecture, taught_rows), max(len(changed), 1)
    batches = math.ceil(rows / _SMALLEST_BATCH)
    steps = _UPDATE_STEPS + _STEPS_A_ROW * rows**0.9
    size, kinds = math.ceil(rows / batches), {"old answers", "rows as given", *fresh.shares}
    return replace(
        fresh,
        changed=changed,
        epochs=task.settings.epochs or math.ceil(steps / batches),
        batch_size=size,
        tagger_steps=math.ceil(fresh.tagger_steps * (_UPDATE_RATE if has_tagger else 1)),
        learning_rate=_UPDATE_RATE * fresh.learning_rate,
        shares={kind: count / size for kind, count in _UPDATE_TEXTS.items() if kind in kinds},
    )
