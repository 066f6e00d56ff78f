"""How each network is trained: its optimizer, noise, learning rate and early stopping."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

import keras

from ondevice.data.noise.augmentation import (
    INNER_TYPOS,
    MIXED_TYPOS,
    NO_TYPOS,
    Augmentation,
    excerpt,
)
from ondevice.projection.spec import Folding
from ondevice.training.settings import TrainingSettings
from ondevice.training.task import Task

_EXCERPT = 96  # words
_DROPPED_WORDS = 0.04
_FEWEST_STEPS, _MOST_TAUGHT_STEPS, _TAUGHT_BATCH = 600, 3600, 24  # of a small set
_WARM_UP = 0.15  # of the epochs


@dataclass(frozen=True)
class Recipe:
    optimizer: Callable[[], keras.Optimizer]
    learning_rate: float
    batch_size: int
    epochs: int
    noise: Augmentation
    part: Callable[[str, random.Random], str] = lambda text, _: text  # what one step sees of a text

    def epochs_for(self, steps: int, rows: int) -> int:
        return math.ceil(steps / math.ceil(rows / self.batch_size))


def _adam() -> keras.Optimizer:
    return keras.optimizers.AdamW(weight_decay=0.05)


def _muon() -> keras.Optimizer:
    return keras.optimizers.Muon(
        weight_decay=0.15,
        adam_weight_decay=0.15,
        adam_beta_2=0.99,
        ns_steps=4,
        exclude_layers=["logits", "hints"],
    )


def _noise(typos: Augmentation, settings: TrainingSettings, task: Task) -> Augmentation:
    noise = typos if settings.augment else NO_TYPOS
    if settings.augment and task.folding == Folding.STYLES_WITH_MARKS:
        noise = noise.with_lost_accents()
    return (noise.hardened() if settings.harden else noise).with_kinds(settings.noise_kinds())


def _plain_recipe(settings: TrainingSettings, task: Task) -> Recipe:
    """Small sets need many passes, each with fresh typos; large ones repeat their words anyway."""
    rows = len(task.rows)
    if settings.model == "conv":
        words = rows * min(task.words_read(settings), _EXCERPT)
        dropped = _DROPPED_WORDS * settings.augment
        # Muon's step costs as much as a thousand words, and it does well on large batches.
        batch_size = min(max(32, rows // 56), 256, round(4000 * rows / words))
        return Recipe(
            _muon,
            learning_rate=1e-2 * max(1, batch_size / 128) ** 0.5,
            batch_size=batch_size,
            epochs=settings.epochs or min(max(round(34 * (125_000 / words) ** 0.8), 2), 60),
            noise=_noise(MIXED_TYPOS, settings, task),
            part=lambda text, rng: excerpt(
                text.split()[: settings.max_words], _EXCERPT, dropped, rng
            ),
        )
    return Recipe(
        _adam,
        learning_rate=1e-3 if settings.model == "sgnn" else 1e-2,
        batch_size=16 if rows < 1000 else 32 if rows < 8000 else 64 if rows < 50_000 else 128,
        epochs=settings.epochs or min(max(round(2400 / math.sqrt(rows)), 3), 60),
        noise=_noise(INNER_TYPOS, settings, task),
    )


def recipe_for(settings: TrainingSettings, task: Task, is_taught: bool = False) -> Recipe:
    """A small set learns much from invented texts, so its run is counted in steps."""
    recipe, rows = _plain_recipe(settings, task), len(task.rows)
    if not task.is_cross_validated(settings):
        return recipe
    if not is_taught:
        return replace(recipe, epochs=max(recipe.epochs, recipe.epochs_for(_FEWEST_STEPS, rows)))
    recipe = replace(recipe, batch_size=_TAUGHT_BATCH)
    steps = min(_FEWEST_STEPS + 2 * rows, _MOST_TAUGHT_STEPS)
    return replace(recipe, epochs=recipe.epochs_for(steps, rows))


class Schedule:
    """One cycle of the learning rate, cut short when the dev figures stop improving.

    Weights taken at a high rate are noisy, so an early stop first anneals the rate to zero.
    """

    def __init__(self, epochs: int, dev_rows: int) -> None:
        self.epochs = epochs
        self._planned = epochs
        self._dev_rows = dev_rows
        self._best_loss, self._best_accuracy = math.inf, 0.0
        self._improved_at = 0
        self._cut_at: int | None = None
        self.kept_last = True

    def rate(self, epoch: float) -> float:
        """The share of the peak learning rate after this many epochs."""
        if self._cut_at is None:
            return self._cycle(epoch)
        return self._cycle(self._cut_at) * (self.epochs - epoch) / (self.epochs - self._cut_at)

    def _cycle(self, epoch: float) -> float:
        done = epoch / self._planned
        return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))

    def record(self, epoch: int, loss: float, accuracy: float) -> bool:
        """Takes the dev figures after `epoch` epochs, and says whether to keep these weights.

        Later weights are kept unless they are a standard error behind the best: on a small dev
        set, the best epoch is mostly the luckiest.
        """
        if loss < self._best_loss or accuracy > self._best_accuracy:
            self._improved_at = epoch
        self._best_loss = min(loss, self._best_loss)
        self._best_accuracy = best = max(accuracy, self._best_accuracy)
        if self._cut_at is None and epoch - self._improved_at >= max(2, self._planned // 2):
            self._cut_at = epoch
            self.epochs = min(self.epochs, epoch + max(1, self._planned // 8))
        error = math.sqrt(max(best * (1 - best), 1 / self._dev_rows) / self._dev_rows)
        self.kept_last = accuracy >= best - error
        return self.kept_last
