"""Draws a few rows a class from a set, and scores a contestant on its test rows."""

import random
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from ondevice.data.examples import Example
from ondevice.evaluation.conditions import Condition


def draw_rows(
    rows: Sequence[Example], each: int | None, classes: int | None, rng: random.Random
) -> tuple[list[Example], list[str]]:
    """So many rows of so many classes, and those classes' other texts. None stands for all."""
    names = sorted({row.label for row in rows})
    chosen = rng.sample(names, classes or len(names))
    labelled, others, taken = [], [], Counter[str]()
    for row in rng.sample(rows, len(rows)):
        taken[row.label] += 1
        if row.label in chosen and taken[row.label] <= (each or len(rows)):
            labelled.append(row)
        elif row.label in chosen:
            others.append(row.text)
    return labelled, others


def accuracies(
    labels: Callable[[Sequence[str]], Sequence[str]], test: Sequence[Example]
) -> dict[str, float]:
    texts, truths = [text for text, _ in test], np.array([label for _, label in test])
    both = {"clean": texts, "P = 0.6": Condition("all", 60).apply(texts, 0, 0, {})}
    return {name: 100 * float(np.mean(labels(each) == truths)) for name, each in both.items()}
