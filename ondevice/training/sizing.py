"""Chooses a network's sizes, and whether it gets a gram table, within a budget of bytes."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from ondevice.errors import OndeviceError
from ondevice.models.architecture import Architecture, TableShape
from ondevice.projection import spec
from ondevice.training.settings import TrainingSettings
from ondevice.training.task import Task

if TYPE_CHECKING:
    from ondevice.models.networks import Labels

# How `conv` spends its weights: all on the network, or about half on a table of either kind.
Form = Literal["network", "dense", "sparse"]

_DEFAULT_SIZE = 300_000  # bytes, in int8 and with stock operators
_WIDTHS = {"conv": 96, "sgnn": 256, "proseqo": 64}
_WEIGHTS = 216_000  # of `conv` at that width
_SCALES = (0.02, 4.0)  # the least and most weights under a budget, as multiples of the default's
_BITS_STEP = 160
_FEWEST_FILTERS, _FEWEST_SLOTS = 32, 2000
_SLOTS_A_WORD = 16  # More would stay empty.
_TABLE_OPERATORS = 10_000  # bytes
_SPARSE_COLUMNS = 3  # of two bytes each
_OPENING = 24  # words: a title or a question, which says more than the rest of a longer text
_LATER_METADATA = 600  # bytes, for what only the trained model can record
_TEACHER_METADATA = 200
# Small sets have too few dev rows to choose by, so their counts of words and classes decide.
_DISTINCT_SHARE, _FEW_DISTINCT_WORDS, _MANY_WORDS, _FEW_CLASSES = 0.08, 800, 40_000, 12


class BudgetError(OndeviceError):
    """Not even the smallest model fits. `smallest` is its size in bytes."""

    smallest: int


def _prime_below(limit: int) -> int:
    """A prime count of slots shares no factor with the keys' modulus or the hashes' weights."""
    odd = range(limit - 1 + limit % 2, 1, -2)
    return next(n for n in odd if all(n % k for k in range(3, math.isqrt(n) + 1, 2)))


class _Designer:
    """Shares out a number of weights, for one set of data."""

    def __init__(self, settings: TrainingSettings, task: Task) -> None:
        self._settings, self._classes = settings, len(task.classes)
        self._projection = replace(settings.projection(), folding=task.folding)
        self._label_bytes = len("".join(task.classes).encode()) + 12 * self._classes
        self._columns = 1 if self._classes == 2 and not task.multi_label else self._classes
        self._distinct_words = task.distinct_words(settings)
        self._words = len(task.rows) * (words_per_text := task.words_read(settings))
        self._opening = (
            _OPENING if words_per_text >= _OPENING and settings.max_words > _OPENING else 0
        )

    def forms(self) -> list[Form]:
        """A sparse table is of use only where its slots are smaller than a dense one's."""
        if self._classes > spec.MAX_OWNERS:
            return ["network"]
        if self._columns <= 2 * _SPARSE_COLUMNS:
            return ["network", "dense"]
        return ["network", "dense", "sparse"]

    def form_by_vocabulary(self) -> Form:
        is_large = self._distinct_words >= max(_DISTINCT_SHARE * self._words, _FEW_DISTINCT_WORDS)
        is_broad = self._words >= _MANY_WORDS and (self._opening or self._classes <= _FEW_CLASSES)
        if not (is_large or is_broad) or self._classes > spec.MAX_OWNERS:
            return "network"
        most = 2 * _SPARSE_COLUMNS if self._opening else _FEW_CLASSES
        return "dense" if self._columns <= most else "sparse"

    def design(self, form: Form, scale: float) -> Architecture:
        """With `scale` times the weights. It has no table if there is too little room for one."""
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
        if form != "network" and (table := self._table(form == "sparse", left)):
            return Architecture("conv", projection, narrow, 2 * narrow, table)
        # With many classes the last layer is the largest, and the words make room for it.
        while not settings.width and width > _FEWEST_FILTERS and count(width, width) > weights:
            width -= 8
        filters = (weights - count(width, 0)) // (count(width, 1) - count(width, 0))
        most = width + math.ceil(scale * self._classes)  # They take most of a prediction's time.
        if settings.max_size:  # They fill what the steps in bits and width leave of a budget.
            most += round(4 * width * min(abs(1 - scale), 1))
        filters = max(min(filters, most), min(width, _FEWEST_FILTERS))
        return Architecture("conv", projection, width, filters)

    def _table(self, sparse: bool, room: int) -> TableShape | None:
        columns = _SPARSE_COLUMNS if sparse else self._columns
        slots = min(room // (1 + columns * (1 + sparse)), spec.MAX_SLOTS)
        if slots < _FEWEST_SLOTS:
            return None
        slots = min(slots, max(_SLOTS_A_WORD * self._distinct_words or slots, _FEWEST_SLOTS))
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


def _file_size(architecture: Architecture, settings: TrainingSettings, labels: "Labels") -> int:
    from ondevice.export.classifier_exporter import untrained_size
    from ondevice.models.networks import build_classifier

    model = build_classifier(architecture, type(labels).from_config(labels.get_config()))
    quantize, ops = (settings.quantize, settings.ops) if settings.max_size else ("int8", "builtin")
    return untrained_size(model, quantize, ops) + _LATER_METADATA


def require_room(settings: TrainingSettings, task: Task, labels: "Labels") -> None:
    """Refuses a budget that no model fits, before a teacher is fetched or named in `labels`."""
    if not (budget := settings.max_size):
        return
    least = _Designer(settings, task).design("network", _SCALES[0])
    if (smallest := _file_size(least, settings, labels) + _TEACHER_METADATA) > budget:
        remedies = ["--ops custom"] * (settings.ops != "custom")
        remedies += ["--quantize int4"] * (settings.quantize != "int4")
        error = BudgetError(
            f"No model fits in {budget:,} bytes: with these labels and options the smallest takes "
            f"{smallest:,}. Allow more{''.join(f', or use {each}' for each in remedies)}."
        )
        error.smallest = smallest
        raise error


def choose_architecture(
    settings: TrainingSettings, task: Task, labels: "Labels", table: bool = True
) -> Architecture:
    """`labels` must hold its record already, since that counts towards the files' size."""
    designer, budget = _Designer(settings, task), settings.max_size
    is_small = task.is_small(settings)
    is_default = (settings.model, settings.width, settings.bits) == ("conv", None, None)
    size = functools.cache(lambda architecture: _file_size(architecture, settings, labels))

    def sized(form: Form) -> Architecture:
        def excess(scale: float) -> int:
            return size(designer.design(form, scale)) - (budget or _DEFAULT_SIZE)

        if budget:  # A small set has nothing to teach a model that is larger than the default.
            least, most = (1, _SCALES[1]) if excess(1) <= 0 else (_SCALES[0], 1)
            return designer.design(form, _largest_scale(excess, least, 1 if is_small else most))
        return designer.design(form, _largest_scale(excess, 0.8, 1) if is_default else 1)

    if settings.model != "conv" or not table:
        return sized("network")
    if is_small or not task.dev:
        return sized(designer.form_by_vocabulary())
    from ondevice.training.pilot import best_candidate

    candidates = [found for form in designer.forms()[1:] if (found := sized(form)).table]
    return best_candidate(candidates, settings, task) or sized("network")
