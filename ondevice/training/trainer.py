"""Fits a model, calibrates it and sets its threshold.

A large set holds out dev rows for that. A small one has too few to spare, so it is cross-validated:
short trainings each leave out a fifth of the rows and predict them, and the model then learns all.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
from tqdm import tqdm

from ondevice.confidence import Blend
from ondevice.training.advice import report
from ondevice.training.checkpoint import Checkpoint
from ondevice.training.fitting import Fitting, Step
from ondevice.training.gram_fitting import fit_table
from ondevice.training.lessons import Lessons
from ondevice.training.plan import Plan
from ondevice.training.task import Task
from ondevice.training.threshold import Outcomes
from ondevice.training.validation import DevSet, Predictions, parts_of, scorer


def _fold_in(blend: Blend, model: keras.Model) -> None:
    """Changes the weights, so that the model gives the blend's scores."""
    parts = parts_of(model)
    for part, scale in zip(parts, blend.scales, strict=True):
        part.kernel.assign(part.kernel * scale)
        part.bias.assign(part.bias * scale)
    parts[0].bias.assign(parts[0].bias + blend.shift)


class Trainer:
    """If `fit` is interrupted once it `has_begun`, `finish` still gives a model that works."""

    def __init__(self, model: keras.Model, plan: Plan, lessons: Lessons) -> None:
        self._model, self._plan, self._lessons = model, plan, lessons
        self._task = task = plan.task
        self._step = Step(model, task, lessons.hint_width)
        self._scorers = [self._step.score, *(scorer(model, x.name) for x in parts_of(model)[1:])]
        self._scope = None if task.multi_label else scorer(model, "scope")
        self._dev, no_rows = DevSet(task), DevSet(task.whole())
        self._out_of_fold = Predictions.of(self._scorers, no_rows)

        learned, self._out_of_scope = task.out_of_scope, task.out_of_scope[:0]
        if task.dev and not plan.folds:
            learned, self._out_of_scope = self._deal_out_of_scope(1, folds=2)
        stops_on = no_rows if plan.folds else self._dev  # A few dev rows would stop it by chance.
        pools = lessons.pools(learned).values()
        self._fitting = Fitting(self._step, plan, lessons, pools, stops_on)

    @property
    def has_begun(self) -> bool:
        return self._fitting.has_begun

    @property
    def epochs(self) -> int:
        return self._fitting.epoch

    def _deal_out_of_scope(self, fold: int, folds: int) -> tuple[Sequence[str], Sequence[str]]:
        """The texts to learn, and those to predict."""
        texts = self._task.out_of_scope
        return sorted(set(texts) - set(held := texts[fold::folds])), held

    def _fill_table(self, task: Task, cost: float | None = None) -> float | None:
        """If the model has a gram table. The task's dev rows, if it has any, choose the cost."""
        if len(parts := parts_of(self._model)) == 1:
            return None
        network, table = self._scorers
        logits = network(self._dev.texts) if task.dev else np.zeros(0, np.float32)

        def dev_loss() -> float:
            return Predictions.of([lambda _: logits, table], self._dev).calibration(task).loss

        return fit_table(parts[1], task, self._plan.noise.noise, dev_loss, cost)

    def _predict_fold(self, fold: int, advance: Callable[[float], object]) -> Predictions:
        plan, store, held = self._plan, self._task.store, self._plan.folds[fold]
        rest = replace(self._task, rows=np.setdiff1d(self._task.rows, held), dev=())
        learned, out_of_scope = self._deal_out_of_scope(fold, max(len(plan.folds), 2))
        pools = self._lessons.pools(learned, without=held).values()
        shorter = replace(plan, task=rest, epochs=plan.fold_epochs)
        Fitting(self._step, shorter, self._lessons, pools, DevSet(rest)).run(None, advance)
        self._fill_table(rest)
        dev = DevSet(replace(rest, dev=rest.examples(np.unique(store.groups()[held]))))
        return Predictions.of(self._scorers, dev, self._scope, out_of_scope)

    def fit(self, checkpoints: Path) -> None:
        plan, of_folds, done = self._plan, Checkpoint(checkpoints / "folds.npz"), 0
        if saved := of_folds.load():
            done, self._out_of_fold = saved[0]["folds"], Predictions(*saved[1])
        rows = len(self._task.rows)
        left = [plan.fold_epochs * (rows - len(held)) for held in plan.folds[done:]]
        total = sum(left) + plan.epochs * rows
        seconds = 1 if sys.stderr and sys.stderr.isatty() else 10  # A log keeps every frame.
        with tqdm(
            total=total,
            bar_format="training {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left",
            disable=not self._task.settings.progress,
            mininterval=seconds,
            maxinterval=10 * seconds,
        ) as bar:

            def advance(count: float) -> None:
                bar.update(min(count, total - bar.n))  # The closing epochs read a few more.

            for fold in range(done, len(plan.folds)):
                self._out_of_fold += self._predict_fold(fold, advance)
                of_folds.save({"folds": fold + 1}, [*vars(self._out_of_fold).values()])
            self._fitting.run(Checkpoint(checkpoints / "epochs.npz"), advance)
            advance(total)  # It may have stopped early.

    def finish(self, is_done: bool) -> float | None:
        """Returns the accuracy, or the micro-F1, on rows that were held out."""
        model, task, fitting, folds = self._model, self._task, self._fitting, self._plan.folds
        closed = model.get_weights() if fitting.closing_epochs else None
        fitting.keep_best()
        last = closed or model.get_weights()
        cost = self._fill_table(task.whole() if folds else task)
        own = DevSet(replace(task, dev=task.examples(self._plan.taught_rows)))
        on_dev = Predictions.of(self._scorers, self._dev, self._scope, self._out_of_scope, own)
        predictions = self._out_of_fold + on_dev
        blend = predictions.calibration(task)
        outcomes, threshold = Outcomes(predictions, blend, task), task.settings.threshold
        if threshold is None:
            threshold = outcomes.threshold()
        report(outcomes, threshold)
        if is_done and fitting.reads_every_row:
            # What has read the dev rows cannot be tuned on them, so the tuning above stands.
            model.set_weights(last)
            self._fill_table(task.whole(), cost)
        _fold_in(blend, model)
        model.get_layer("labels").threshold = float(threshold)
        return (Outcomes(on_dev, blend, task) if task.dev else outcomes).accuracy(threshold)
