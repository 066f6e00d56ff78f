"""A short trial on a sample, in which the dev rows say whether a gram table is worth its bytes."""

import logging
import math
import random
from collections.abc import Sequence
from dataclasses import replace

import keras
import numpy as np

from ondevice.confidence import fit_blend
from ondevice.models.architecture import Architecture
from ondevice.models.networks import Labels, build_classifier
from ondevice.training.fitting import Fitting, Step
from ondevice.training.gram_fitting import fit_table
from ondevice.training.recipes import recipe_for
from ondevice.training.settings import TrainingSettings
from ondevice.training.task import Floats, Task, micro_f1
from ondevice.training.validation import DevSet, predicted, scorer

_log = logging.getLogger(__name__)
# These keep the trial to about a fifth of a training's time.
_MOST_ROWS, _MOST_BYTES, _MOST_DEV_ROWS = 15_000, 1_500_000, 2000
_WIDEST = 64
_WORDS = 600_000  # that the network reads in all, or a quarter of a shorter training's


def best_candidate(
    candidates: Sequence[Architecture], settings: TrainingSettings, task: Task
) -> Architecture | None:
    """The candidate with the best table, or `None` if a network alone is clearly better than that.

    The projection tells only so many words apart, so a table wins where rare words matter. It also
    wins a tie, since two models of different kinds blend well.
    """
    if not candidates:
        return None
    rows = np.random.default_rng(settings.seed).permutation(task.rows)[:_MOST_ROWS]
    lengths = np.minimum(task.store.lengths[rows], settings.max_bytes)
    dev_rows = random.Random(settings.seed).sample(task.dev, min(len(task.dev), _MOST_DEV_ROWS))
    sample = replace(task, rows=rows[np.cumsum(lengths) <= _MOST_BYTES], dev=dev_rows)
    rows_alone, recipe = replace(sample, dev=()), recipe_for(settings, sample)
    dev = DevSet(sample, settings.augment, settings.max_bytes)
    texts = min(
        _WORDS / task.words_read(settings), recipe_for(settings, task).epochs * len(task.rows) / 4
    )
    recipe = replace(recipe, epochs=max(round(texts / len(sample.rows)), 1))

    def build(architecture: Architecture) -> keras.Model:
        keras.utils.set_random_seed(settings.seed)
        labels = Labels(list(task.classes), multi_label=task.multi_label)
        width, filters = min(architecture.width, _WIDEST), min(architecture.filters, 2 * _WIDEST)
        return build_classifier(replace(architecture, width=width, filters=filters), labels)

    def table_logits(candidate: Architecture) -> Floats:
        model = build(candidate)
        table = model.get_layer("table")
        fit_table(table, rows_alone, recipe.noise.noise, settings.seed, float, cost=1, copies=1)
        return scorer(model, "table")(dev.texts)

    def accuracy(logits: Floats) -> float:
        return micro_f1(dev.truths, predicted(logits, None), dev.importance)

    _log.info("Trying a gram table against a network on %d rows.", len(sample.rows))
    tables = list(map(table_logits, candidates))
    losses = [fit_blend([x], dev.truths, dev.importance, task.multi_label).loss for x in tables]
    best = int(np.argmin(losses))
    model = build(replace(candidates[best], table=None))
    unwatched = DevSet(rows_alone, settings.augment, settings.max_bytes)
    step = Step(model, rows_alone, recipe)
    Fitting(step, rows_alone, unwatched, recipe, settings, closing=False).run(None, progress=False)
    network, table = accuracy(step.score(dev.texts)), accuracy(tables[best])
    is_behind = network - table > math.sqrt(network * (1 - network) / dev.rows)
    message = "The table scores %.1f%% and the network %.1f%%, so the model gets %s."
    _log.info(message, 100 * table, 100 * network, "no table" if is_behind else "both")
    return None if is_behind else candidates[best]
