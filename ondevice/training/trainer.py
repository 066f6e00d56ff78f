"""Fits a model, calibrates it and sets its threshold.

A large set holds out dev rows for that. A small one has too few to spare, so it is cross-validated:
short trainings each leave out a fifth of the rows and predict them, and the model then learns all.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from pathlib import Path

import keras
import numpy as np

from ondevice.confidence import Blend
from ondevice.models.networks import Labels, build_classifier
from ondevice.threads import in_thread
from ondevice.training.advice import report
from ondevice.training.checkpoint import Checkpoint
from ondevice.training.fitting import Fitting, Step
from ondevice.training.gram_fitting import fit_table
from ondevice.training.lessons import Lessons
from ondevice.training.plan import Plan
from ondevice.training.task import Task
from ondevice.training.threshold import Outcomes
from ondevice.training.validation import DevSet, Predictions, Scorer, parts_of, scorer


def _fold_in(blend: Blend, model: keras.Model) -> None:
    """Changes the weights, so that the model gives the blend's scores."""
    parts = parts_of(model)
    for part, scale in zip(parts, blend.scales, strict=True):
        part.kernel.assign(part.kernel * scale)
        part.bias.assign(part.bias * scale)
    parts[0].bias.assign(parts[0].bias + blend.shift)


def _scorers(model: keras.Model) -> list[Scorer]:
    return [scorer(model, part.name) for part in parts_of(model)]


def _fill_table(
    model: keras.Model, plan: Plan, task: Task, cost: float | None = None
) -> float | None:
    """If the model has a gram table. The task's dev rows, if it has any, choose the cost."""
    if len(parts := parts_of(model)) == 1:
        return None
    (network, table), dev = _scorers(model), DevSet(task)
    logits = network(dev.texts) if task.dev else np.zeros(0, np.float32)

    def dev_loss() -> float:
        return Predictions.of([lambda _: logits, table], dev).calibration(task).loss

    return fit_table(parts[1], task, plan.noise.noise, dev_loss, cost)


def _deal_out_of_scope(task: Task, fold: int, folds: int) -> tuple[Sequence[str], Sequence[str]]:
    """The texts to learn, and those to predict."""
    texts = task.out_of_scope
    return sorted(set(texts) - set(held := texts[fold::folds])), held


class Folds:
    """Cross-validation, on a model of its own, so that it can run beside the final training."""

    def __init__(self, plan: Plan, lessons: Lessons) -> None:
        self._plan, self._lessons, task = plan, lessons, plan.task
        labels = Labels(list(task.classes), multi_label=task.multi_label)
        self._model = build_classifier(plan.architecture, labels)
        self._step, self._scorers = (
            Step(self._model, task, lessons.hint_width),
            _scorers(self._model),
        )
        self._scope = None if task.multi_label else scorer(self._model, "scope")
        self.predictions: list[Predictions] = []  # of the folds that are done

    def predict(self, fold: int, advance: Callable[[float], object]) -> Predictions:
        plan, task, held = self._plan, self._plan.task, self._plan.folds[fold]
        rest = replace(task, rows=np.setdiff1d(task.rows, held), dev=())
        learned, out_of_scope = _deal_out_of_scope(task, fold, max(len(plan.folds), 2))
        pools = self._lessons.pools(learned, without=held).values()
        shorter = replace(plan, task=rest, epochs=plan.fold_epochs)
        Fitting(self._step, shorter, self._lessons, pools, DevSet(rest)).run(None, advance)
        _fill_table(self._model, plan, rest)
        dev = DevSet(replace(rest, dev=rest.examples(np.unique(task.store.groups()[held]))))
        return Predictions.of(self._scorers, dev, self._scope, out_of_scope)

    def run(self, checkpoints: Path, advance: Callable[[float], object]) -> None:
        plan = self._plan
        for fold, held in enumerate(plan.folds):
            checkpoint = Checkpoint(checkpoints / f"fold-{fold}.npz")
            if saved := checkpoint.load():
                self.predictions.append(Predictions(*saved[1]))
                advance(plan.fold_epochs * (len(plan.rows) - len(held)))
            else:
                self.predictions.append(self.predict(fold, advance))
                checkpoint.save({}, [*vars(self.predictions[-1]).values()])


class Trainer:
    """If `fit` is interrupted once it `has_begun`, `finish` still gives a model that works."""

    def __init__(self, model: keras.Model, plan: Plan, lessons: Lessons) -> None:
        self._model, self._plan = model, plan
        self._task = task = plan.task
        self.learned = task.store.rows()
        step = Step(model, task, lessons.hint_width)
        self._scorers = [step.score, *_scorers(model)[1:]]
        self._scope = None if task.multi_label else scorer(model, "scope")
        self._dev, self._folds = DevSet(task), Folds(plan, lessons) if plan.folds else None
        learned, self._out_of_scope = task.out_of_scope, task.out_of_scope[:0]
        if task.dev and not plan.folds:
            learned, self._out_of_scope = _deal_out_of_scope(task, 1, folds=2)
        # A few dev rows would stop it by chance.
        stops_on = DevSet(task.whole()) if plan.folds else self._dev
        self._fitting = Fitting(step, plan, lessons, lessons.pools(learned).values(), stops_on)

    @property
    def has_begun(self) -> bool:
        return self._fitting.has_begun and (not self._folds or bool(self._folds.predictions))

    @property
    def epochs(self) -> int:
        return self._fitting.epoch

    def fit(self, checkpoints: Path, advance: Callable[[float], object]) -> None:
        """The steps are too small to keep two cores busy, so the folds get their own thread."""
        stopped = threading.Event()

        def unless_stopped(count: float) -> None:
            if stopped.is_set():
                raise KeyboardInterrupt
            advance(count)

        folds = self._folds and in_thread(partial(self._folds.run, checkpoints, unless_stopped))
        try:
            self._fitting.run(Checkpoint(checkpoints / "epochs.npz"), advance)
            if folds:
                folds.result()
        finally:
            stopped.set()
            wait([folds] if folds else [])

    def finish(self, is_done: bool) -> float | None:
        """Returns the accuracy, or the micro-F1, on rows that were held out."""
        model, task, fitting, folds = self._model, self._task, self._fitting, self._plan.folds
        closed = model.get_weights() if fitting.closing_epochs else None
        fitting.keep_best()
        last = closed or model.get_weights()
        cost = _fill_table(model, self._plan, task.whole() if folds else task)
        own = DevSet(replace(task, dev=task.examples(self._plan.taught_rows)))
        on_dev = Predictions.of(self._scorers, self._dev, self._scope, self._out_of_scope, own)
        predictions = sum(self._folds.predictions if self._folds else (), on_dev)
        blend = predictions.calibration(task)
        outcomes, threshold = Outcomes(predictions, blend, task), task.settings.threshold
        if threshold is None:
            threshold = outcomes.threshold()
        report(outcomes, threshold)
        if is_done and fitting.reads_every_row:
            # What has read the dev rows cannot be tuned on them, so the tuning above stands.
            model.set_weights(last)
            _fill_table(model, self._plan, task.whole(), cost)
        _fold_in(blend, model)
        model.get_layer("labels").threshold = float(threshold)
        return (Outcomes(on_dev, blend, task) if task.dev else outcomes).accuracy(threshold)
