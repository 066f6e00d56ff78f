"""Decides how a model will be trained, once, from the data and the settings."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ondevice.data.examples import Example, seen_words
from ondevice.data.noise.augmentation import INNER_TYPOS, MIXED_TYPOS, NO_TYPOS, Augmentation
from ondevice.data.store import Rows
from ondevice.models.architecture import Architecture
from ondevice.models.networks import Labels
from ondevice.projection.spec import Folding
from ondevice.training.invention.commands import commands_in
from ondevice.training.invention.padding import ENDINGS
from ondevice.training.invention.wordings import Wordings, languages_of, read_wordings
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
_TAUGHT_ROWS, _HINTED_ROWS = 3000, 20_000  # the most. Fewer are hinted if they are long.
_USUAL_WORDS = 16
# A batch's texts for each row in it. The first kinds add to what the rows say, until a run has read
# `_INVENTED_WORDS` of them. The others teach when to doubt.
_TEACHING = {"variants": 3.5, "words": 2.5, "near misses": 1.0}
_DOUBTING = {"nonsense": 1.0, "small talk": 0.5, "refusals": 0.9, "requests": 0.3}
_INVENTED_WORDS, _LEAST_DOUBTING = 6_000_000, 0.1
_AMPLE_ROWS = 4000  # which teach better than the teacher. Its texts give way from half as many.
_UNLABELLED = 4.0
_DROPPED_WORDS = 0.04  # where no variants do that, under the eye of a teacher
_ENDING = re.compile(r"(?<!\W)\W+$")


@dataclass(frozen=True)
class Plan:
    task: Task  # less any rows that are held out as its dev rows
    architecture: Architecture
    teachers: tuple[str, ...]  # to try
    taught_rows: Rows  # which the teacher is fitted to, and texts are invented from
    hinted_rows: Rows  # whose vectors the model learns to predict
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

    @cached_property
    def languages(self) -> list[Wordings]:
        return list(dict.fromkeys(each for row in self.wordings for each in row))

    @property
    def is_english(self) -> bool:
        english = sum(each.name == "english" for row in self.wordings for each in row)
        return 2 * english > len(self.wordings)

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
        teachers = " or ".join(self.teachers) or "none"
        is_tried = task.settings.teacher == "auto"
        mix = [f"{share:.2g} {kind}" for kind, share in self.shares.items()]
        counted = "" if len(self.endings) == len(ENDINGS) else ", except the marks that rows end in"
        lines = {
            "network": f"{network.model} with {', '.join(sizes)}",
            "teacher": f"{teachers}{', if it helps' * is_tried}",
            "held out": " and ".join(held) or "nothing",
            "steps": f"{self.epochs} epochs of {len(task.rows):,} rows, {self.batch_size} a batch",
            "for each row": ", ".join(mix),
            "noise": ", ".join(self.noise.kinds) or "none",
            "endings": f"added{counted}" if self.padding else "none",
            "wordings": ", ".join(each.name for each in self.languages) or "none for this language",
        }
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
    blind, truths = Letters(texts, 1024)(texts), task.targets([label for _, label in examples])
    has_marks = np.array([[*(kind in each for kind in kinds), not each] for each in marks])
    informed = np.hstack([blind, np.float32(0.5) * has_marks])
    without, with_them = (Head(x, truths, task.multi_label).is_right() for x in (blind, informed))
    if with_them.sum() - without.sum() <= 3 * math.sqrt((with_them != without).sum()):
        return ENDINGS
    return tuple(ending for ending in ENDINGS if set(ending).isdisjoint(kinds))


def _noise(task: Task) -> Augmentation:
    settings = task.settings
    noise = (MIXED_TYPOS if settings.model == "conv" else INNER_TYPOS) if settings.augment else None
    if noise and task.folding == Folding.STYLES_WITH_MARKS:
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


def make_plan(task: Task, labels: Labels) -> Plan:
    """`task` has all its rows. `labels` counts towards the files' size."""
    settings, store = task.settings, task.store
    folds: tuple[Rows, ...] = ()
    own = [read_wordings(settings.wordings)] if settings.wordings else []
    if len(store) <= _FEW_ROWS and len(store) * task.words_read <= _FEW_WORDS:
        folds = held_out_folds(task)
    elif not task.dev:
        rows, dev_rows = store.split(settings.seed)
        task = replace(task, rows=rows, dev=list(map(store.example, dev_rows)))
    sampled, length = _sampled_rows(task), min(max(task.words_read, _USUAL_WORDS), EXCERPT)
    hinted_rows = np.sort(sampled[: round(_HINTED_ROWS * _USUAL_WORDS / length)])
    examples = task.examples(taught_rows := np.sort(sampled[:_TAUGHT_ROWS]))
    texts = [text for text, _ in examples]
    wordings = tuple((*filter(None, [language]), *own) for language in languages_of(texts))
    commands = len({command.source for command in commands_in(texts, wordings)}) / len(texts)
    epochs, batch_size, learning_rate = _steps(task)
    teachers = {"auto": (encoder.ENGLISH,), "none": ()}
    shortest_fold = math.ceil(_FOLD_STEPS / math.ceil(len(task.rows) / batch_size))
    shares = _shares(task, epochs, commands)
    return Plan(
        task=task,
        architecture=choose_architecture(task, labels),
        teachers=teachers.get(str(settings.teacher), (str(settings.teacher),)),
        taught_rows=taught_rows,
        hinted_rows=hinted_rows,
        wordings=wordings,
        folds=folds,
        epochs=epochs,
        fold_epochs=min(max(round(_FOLD_SHARE * epochs), shortest_fold), epochs),
        batch_size=batch_size,
        learning_rate=learning_rate,
        shares=shares,
        noise=_noise(task),
        dropped_words=_DROPPED_WORDS * (settings.augment and "variants" not in shares),
        endings=idle_endings(task, examples[:: math.ceil(len(examples) / 2000)]),
        padding=float(settings.augment),
    )
