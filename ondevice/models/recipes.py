"""How each network is trained. The choices depend on the data's size, never on its content."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import keras

from ondevice.data.augmentation import INNER_TYPOS, MIXED_TYPOS, NO_TYPOS, Augmentation
from ondevice.models.settings import TrainingSettings
from ondevice.models.task import Task

_EXCERPT = 96  # words


@dataclass(frozen=True)
class Recipe:
    optimizer: Callable[[], keras.Optimizer]
    learning_rate: float
    batch_size: int
    epochs: int
    noise: Augmentation
    excerpt: int | None = None  # the most words of a text that one step sees


def _adam() -> keras.Optimizer:
    return keras.optimizers.AdamW(weight_decay=0.05)


def _muon() -> keras.Optimizer:
    return keras.optimizers.Muon(
        weight_decay=0.15,
        adam_weight_decay=0.15,
        adam_beta_2=0.99,
        ns_steps=4,
        exclude_layers=["logits"],
    )


def recipe_for(settings: TrainingSettings, task: Task) -> Recipe:
    """Small sets need many passes, each with fresh typos; large ones repeat their words anyway."""
    rows = len(task.rows)
    if settings.model == "conv":
        words = rows * min(task.words_per_text, _EXCERPT)
        return Recipe(
            _muon,
            learning_rate=1e-2,
            batch_size=32 if rows < 1000 else 64 if rows < 4000 or words > 24 * rows else 128,
            epochs=settings.epochs or min(max(round(28 * (125_000 / words) ** 0.7), 2), 50),
            noise=MIXED_TYPOS if settings.augment else NO_TYPOS,
            excerpt=_EXCERPT,
        )
    return Recipe(
        _adam,
        learning_rate=1e-3 if settings.model == "sgnn" else 1e-2,
        batch_size=16 if rows < 1000 else 32 if rows < 8000 else 64 if rows < 50_000 else 128,
        epochs=settings.epochs or min(max(round(2400 / math.sqrt(rows)), 3), 60),
        noise=INNER_TYPOS if settings.augment else NO_TYPOS,
    )
