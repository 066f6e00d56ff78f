"""Fits a model, calibrates it and sets its threshold.

A large set holds out dev rows for that. A small one has too few to spare, so it is cross-validated:
short trainings each leave out a fifth of the rows and predict them, and the model then learns all.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace

import keras
import numpy as np

from ondevice.data.store import Rows
from ondevice.training.calibration import calibrate, fold_in, parts_of
from ondevice.training.checkpoint import Checkpoint
from ondevice.training.fitting import Fitting, Step
from ondevice.training.recipes import recipe_for
from ondevice.training.settings import TrainingSettings
from ondevice.training.supplement import Supplement
from ondevice.training.task import Task
from ondevice.training.threshold import Outcomes
from ondevice.training.validation import DevSet, Predictions, scorer

_log = logging.getLogger(__name__)
_FOLDS = 5
_ENOUGH_PREDICTIONS = 240
_FEWEST_FOLD_STEPS = 200


def held_out_folds(task: Task, doubtful: Rows, seed: int) -> list[Rows]:
    """As many folds as give enough predictions with the dev rows. They share no text.

    A class of one text is in no fold, and neither is a row whose label is doubtful.
    """
    store = task.store
    groups = store.groups()
    firsts = np.random.default_rng(seed).permutation(np.setdiff1d(groups, doubtful))
    classes = store.classes[firsts]
    if not task.multi_label:
        firsts = firsts[np.bincount(classes)[classes] > 1]
    by_class = firsts[np.argsort(store.classes[firsts], kind="stable")]
    folds, count = [], len(task.dev)
    for dealt in (by_class[i::_FOLDS] for i in range(_FOLDS)):
        if count < _ENOUGH_PREDICTIONS and 0 < len(dealt) < len(firsts):
            folds.append(np.flatnonzero(np.isin(groups, dealt)))
            count += len(dealt)
    return folds


class Trainer:
    """If `fit` is interrupted once it `has_begun`, `finish` still gives a model that works."""

    def __init__(
        self, model: keras.Model, task: Task, supplement: Supplement, settings: TrainingSettings
    ) -> None:
        self._model, self._task, self._supplement, self._settings = (
            model,
            task,
            supplement,
            settings,
        )
        self._recipe = recipe_for(settings, task, supplement.is_taught)
        self._step = Step(model, task, self._recipe, supplement.hint_width)
        self._scorers = [self._step.score, *(scorer(model, x.name) for x in parts_of(model)[1:])]
        self._dev = self._dev_set(task)
        self._folds = []
        if task.is_cross_validated(settings):
            self._folds = held_out_folds(task, supplement.doubtful, settings.seed)
        no_rows = self._dev_set(task.whole())
        self._out_of_fold = Predictions.of(self._scorers, no_rows)

        learned, self._out_of_scope = supplement.out_of_scope, supplement.out_of_scope[:0]
        if task.dev and not self._folds:
            learned, self._out_of_scope = self._deal_out_of_scope(1, folds=2)
        pools = supplement.pools(learned)
        stops_on = no_rows if self._folds else self._dev  # A few dev rows would stop it by chance.
        self._fitting = Fitting(self._step, task, stops_on, self._recipe, settings, pools)

    @property
    def has_begun(self) -> bool:
        return self._fitting.has_begun

    @property
    def epochs(self) -> int:
        return self._fitting.epoch

    def _dev_set(self, task: Task) -> DevSet:
        return DevSet(task, self._settings.augment, self._settings.max_bytes)

    def _deal_out_of_scope(self, fold: int, folds: int) -> tuple[Sequence[str], Sequence[str]]:
        """The texts to learn, and those to predict."""
        texts = self._supplement.out_of_scope
        return sorted(set(texts) - set(held := texts[fold::folds])), held

    def _fill_table(self, task: Task, cost: float | None = None) -> float | None:
        """If the model has a gram table. The task's dev rows, if it has any, choose the cost."""
        if len(parts := parts_of(self._model)) == 1:
            return None
        from ondevice.training.gram_fitting import fit_table  # scikit-learn is slow to import.

        network, table = self._scorers
        logits = network(self._dev.texts) if task.dev else np.zeros(0, np.float32)

        def dev_loss() -> float:
            return calibrate(Predictions.of([lambda _: logits, table], self._dev), task).loss

        return fit_table(
            parts[1], task, self._recipe.noise.noise, self._settings.seed, dev_loss, cost
        )

    def _predict_fold(self, fold: int, progress: bool) -> Predictions:
        store, held = self._task.store, self._folds[fold]
        rest = replace(self._task, rows=np.setdiff1d(self._task.rows, held), dev=())
        learned, out_of_scope = self._deal_out_of_scope(fold, _FOLDS)
        share = 0.25 + 0.25 / len(self._folds)  # of the epochs: the more folds, the shorter each
        fewest = self._recipe.epochs_for(_FEWEST_FOLD_STEPS, len(rest.rows))
        recipe = replace(self._recipe, epochs=max(round(share * self._recipe.epochs), fewest))
        pools = self._supplement.pools(learned, without=held)
        fitting = Fitting(
            self._step, rest, self._dev_set(rest), recipe, self._settings, pools, closing=False
        )
        fitting.run(None, progress, f"fold {fold + 1}/{len(self._folds)}, ")
        self._fill_table(rest)
        rows = [store.example(row) for row in np.unique(store.groups()[held])]
        probes = self._supplement.probes[fold :: len(self._folds)]
        return Predictions.of(
            self._scorers, self._dev_set(replace(rest, dev=rows)), out_of_scope, probes
        )

    def fit(self, checkpoint: Checkpoint, progress: bool) -> None:
        if len(doubtful := self._supplement.doubtful) and self._folds:
            _log.info(
                "%d rows look mislabelled. They are learned, but do not set the threshold.",
                len(doubtful),
            )
        done = 0
        if saved := checkpoint.of_folds().load():
            done, self._out_of_fold = saved[0]["folds"], Predictions(*saved[1])
        for fold in range(done, len(self._folds)):
            self._out_of_fold += self._predict_fold(fold, progress)
            checkpoint.of_folds().save({"folds": fold + 1}, [*vars(self._out_of_fold).values()])
        self._fitting.run(checkpoint, progress)

    def finish(
        self, precision: float | None, threshold: float | None, is_done: bool
    ) -> float | None:
        """Returns the accuracy, or the micro-F1, on rows that were held out."""
        model, task, fitting = self._model, self._task, self._fitting
        closed = model.get_weights() if fitting.closing_epochs else None
        fitting.keep_best()
        last = closed or model.get_weights()
        cost = self._fill_table(task.whole() if self._folds else task)
        probes: Sequence[str] = () if self._folds else self._supplement.probes
        on_dev = Predictions.of(self._scorers, self._dev, self._out_of_scope, probes)
        predictions = self._out_of_fold + on_dev
        blend = calibrate(predictions, task)
        outcomes = Outcomes(predictions, blend, task)
        if threshold is None:
            threshold = outcomes.threshold(precision)
        outcomes.report(threshold, precision)
        if is_done and fitting.reads_every_row:
            # What has read the dev rows cannot be tuned on them, so the tuning above stands.
            model.set_weights(last)
            self._fill_table(task.whole(), cost)
        fold_in(blend, model)
        model.get_layer("labels").threshold = float(threshold)
        return (Outcomes(on_dev, blend, task) if task.dev else outcomes).accuracy(threshold)
