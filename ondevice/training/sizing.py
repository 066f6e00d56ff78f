"""Chooses a network's sizes, and whether it gets a gram table, within a budget of bytes."""

import functools
import math
from collections.abc import Callable
from dataclasses import astuple, replace
from typing import TYPE_CHECKING

from ondevice.errors import OndeviceError
from ondevice.models.architecture import Architecture, TableShape, TaggerShape
from ondevice.projection import spec
from ondevice.training.task import Task

if TYPE_CHECKING:
    from ondevice.models.networks import Labels

_DEFAULT_SIZE = 300_000  # bytes, in int8 and with stock operators
_WITH_TAGGER = 400_000  # bytes, and any listed values
_WIDTHS = {"conv": 96, "sgnn": 256, "proseqo": 64}
_WEIGHTS = 216_000  # of `conv` at that width
_SCALES = (0.02, 4.0)  # the least and most weights under a budget, as multiples of the default's
_BITS_STEP = 160
_FEWEST_FILTERS, _FEWEST_SLOTS = 32, 2000
_SLOTS_A_WORD = 16  # More would stay empty.
_TABLE_OPERATORS = 10_000  # bytes
_SPARSE_COLUMNS = 3  # of two bytes each
_MOST_COLUMNS = 12  # of a dense table
_OPENING = 24  # words: a title or a question, which says more than the rest of a longer text
_LATER_METADATA = 800  # bytes, for what only the trained model can record
# A network tells only about so many words apart. If the others that recur are this share of the
# text, half of its weights go to a gram table.
_KNOWN_WORDS, _RARE_SHARE = 1500, 0.04
_PLACES = 8


class BudgetError(OndeviceError):
    """Not even the smallest model fits. `smallest` is its size in bytes."""

    smallest: int


def _prime_below(limit: int) -> int:
    """A prime count of slots shares no factor with the keys' modulus or the hashes' weights."""
    odd = range(limit - 1 + limit % 2, 1, -2)
    return next(n for n in odd if all(n % k for k in range(3, math.isqrt(n) + 1, 2)))


class _Designer:
    """Shares out a number of weights, for one set of data."""

    def __init__(self, task: Task) -> None:
        self._settings = settings = task.settings
        self._classes, counts = len(task.classes), task.word_counts
        self._projection = replace(settings.projection(), folding=task.folding)
        self._label_bytes = len("".join(task.classes).encode()) + 12 * self._classes
        self._columns = 1 if self._classes == 2 and not task.multi_label else self._classes
        self._distinct_words = len(counts)
        self._opening = _OPENING if task.words_read >= _OPENING < settings.max_words else 0
        rare = counts[_KNOWN_WORDS:]
        self._has_table = rare[rare > 1].sum() >= _RARE_SHARE * counts.sum()
        self._has_table &= self._classes <= spec.MAX_OWNERS

    def design(self, scale: float) -> Architecture:
        """With `scale` times the weights."""
        side = math.sqrt(min(scale, 1)) if self._settings.max_size else 1
        tagger = TaggerShape(*(8 * math.ceil(side * size / 8) for size in astuple(TaggerShape())))
        return replace(self._classifier(scale), tagger=tagger if self._settings.slots else None)

    def _classifier(self, scale: float) -> Architecture:
        """It has no table if there is too little room for one."""
        settings, usual = self._settings, _WIDTHS[self._settings.model]
        projection, side = self._projection, math.sqrt(scale)
        # The first layer has a weight for each bit and unit, so both shrink alike.
        if settings.bits is None and scale < 1:
            steps = max(round(side * projection.bits / _BITS_STEP), 1)
            projection = replace(projection, bits=steps * _BITS_STEP)
        elif scale < 1:
            side = scale
        if settings.model != "conv":
            return Architecture(settings.model, projection, settings.width or round(usual * side))
        width = settings.width or 8 * max(round(usual * side / 8), 1)
        scale *= (settings.width or usual) / usual
        weights = _WEIGHTS + usual * (self._projection.bits - spec.DEFAULT_BITS)
        weights = int(scale * weights) - self._label_bytes

        def count(width: int, filters: int) -> int:
            classes = self._classes
            return width * (projection.bits + classes + 20) + filters * (3 * width + classes + 12)

        narrow = math.ceil(width * 2 / 3)
        left = weights - count(narrow, 2 * narrow) - _TABLE_OPERATORS
        if self._has_table and (table := self._table(left)):
            return Architecture("conv", projection, narrow, 2 * narrow, table, _PLACES)
        # With many classes the last layer is the largest, and the words make room for it.
        while not settings.width and width > _FEWEST_FILTERS and count(width, width) > weights:
            width -= 8
        filters = (weights - count(width, 0)) // (count(width, 1) - count(width, 0))
        most = width + math.ceil(scale * self._classes)  # They take most of a prediction's time.
        if settings.max_size:  # They fill what the steps in bits and width leave of a budget.
            most += round(4 * width * min(abs(1 - scale), 1))
        filters = max(min(filters, most), min(width, _FEWEST_FILTERS))
        return Architecture("conv", projection, width, filters)

    def _table(self, room: int) -> TableShape | None:
        sparse = self._columns > (2 * _SPARSE_COLUMNS if self._opening else _MOST_COLUMNS)
        columns = _SPARSE_COLUMNS if sparse else self._columns
        slots = min(room // (1 + columns * (1 + sparse)), spec.MAX_SLOTS)
        if slots < _FEWEST_SLOTS:
            return None
        slots = min(slots, max(_SLOTS_A_WORD * self._distinct_words, _FEWEST_SLOTS))
        return TableShape(_prime_below(slots), columns, sparse, self._opening)


def _largest_scale(excess: Callable[[float], int], least: float, most: float) -> float:
    """The largest scale whose file is not over the budget, or `least` if there is none.

    A file's size is nearly linear in the scale, so a few interpolations come within a kilobyte.
    """
    if excess(most) <= 0:
        return most
    for _ in range(6):
        if excess(least) > -1000:
            break
        share = (-500 - excess(least)) / (excess(most) - excess(least))
        between = least + (most - least) * share
        least, most = (between, most) if excess(between) <= 0 else (least, between)
    return least


def file_size(architecture: Architecture, task: Task, labels: "Labels") -> int:
    """Of the larger export. Without a budget it is that of the default variant."""
    from ondevice.export.classifier_exporter import untrained_size
    from ondevice.models.networks import build_classifier
    from ondevice.models.tagger import with_tagger
    from ondevice.training.listed_values import new_tagger

    settings = task.settings
    model = build_classifier(architecture, type(labels).from_config(labels.get_config()))
    listing = task if settings.max_size else replace(task, values={})
    model = with_tagger(model, new_tagger(architecture, listing))
    quantize, ops = (settings.quantize, settings.ops) if settings.max_size else ("int8", "builtin")
    return untrained_size(model, quantize, ops) + _LATER_METADATA


def choose_architecture(task: Task, labels: "Labels") -> Architecture:
    """`labels` must hold its record already, since that counts towards the files' size."""
    settings, designer, budget = task.settings, _Designer(task), task.settings.budget
    size = functools.cache(lambda architecture: file_size(architecture, task, labels))

    def excess(scale: float) -> int:
        design = designer.design(scale)
        if budget:
            return size(design) - budget
        return max(size(replace(design, tagger=None)) - _DEFAULT_SIZE, size(design) - _WITH_TAGGER)

    if not budget:
        is_default = (settings.model, settings.width, settings.bits) == ("conv", None, None)
        return designer.design(_largest_scale(excess, 0.8, 1) if is_default else 1)
    if excess(1) <= 0:  # Few rows have nothing to teach a model that is larger than the default.
        most = min(max(len(task.rows) / 1000, 1), _SCALES[1])
        return designer.design(_largest_scale(excess, 1, most))
    if (smallest := budget + excess(_SCALES[0])) > budget:
        remedies = ["--ops custom"] * (settings.ops != "custom")
        remedies += ["--quantize int4"] * (settings.quantize != "int4")
        error = BudgetError(
            f"No model fits in {budget:,} bytes: with these labels and options the smallest takes "
            f"{smallest:,}. Allow more{''.join(f', or use {each}' for each in remedies)}."
        )
        error.smallest = smallest
        raise error
    return designer.design(_largest_scale(excess, _SCALES[0], 1))
