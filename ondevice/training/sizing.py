"""Chooses a network's sizes, and whether it gets a gram table."""

import math

from ondevice.models.architecture import Architecture, TableShape
from ondevice.projection import spec
from ondevice.training.settings import TrainingSettings
from ondevice.training.task import Task

_WIDTHS = {"sgnn": 256, "proseqo": 64}
_WIDTH = 96
_WEIGHTS = 216_000  # at that width: with the stock-operator projection, a file of under 300 kB
_FEWEST_FILTERS = 32
_FEW_CLASSES, _LONG_TEXT, _MANY_WORDS = 12, 24, 40_000
# A vocabulary is large if it is this share of the data's words, held between these two counts.
_DISTINCT_SHARE, _FEW_DISTINCT_WORDS, _MANY_DISTINCT_WORDS = 0.08, 800, 16_000
_FEWEST_SLOTS = 2000
_SLOTS_A_WORD = 16  # More would stay empty.
_TABLE_OPERATORS = 10_000  # bytes
_SPARSE_COLUMNS = 3  # of two bytes each
_OPENING = 24  # words: a title or a question, which says more than the rest


def _prime_below(limit: int) -> int:
    """A prime count of slots shares no factor with the keys' modulus or the hashes' weights."""
    odd = range(limit - 1 + limit % 2, 1, -2)
    return next(n for n in odd if all(n % k for k in range(3, math.isqrt(n) + 1, 2)))


def choose_architecture(settings: TrainingSettings, task: Task) -> Architecture:
    """Every part grows with `width`.

    The projection can tell only so many words apart. Long texts, broad classes and large
    vocabularies turn on thousands of rare ones, so there a gram table gets about half of the bytes.
    """
    projection, width, bits = settings.projection(), settings.width, settings.bits
    if settings.model != "conv":
        return Architecture(settings.model, projection, width or _WIDTHS[settings.model])
    classes, label_bytes = len(task.classes), len("".join(task.classes).encode())
    words_per_text, distinct_words = task.words_read(settings), task.distinct_words(settings)
    scale = (width or _WIDTH) / _WIDTH
    budget = scale * (_WEIGHTS + _WIDTH * (bits - spec.DEFAULT_BITS)) - label_bytes - 12 * classes
    columns = 1 if classes == 2 and not task.multi_label else classes
    words, is_long = len(task.rows) * words_per_text, words_per_text >= _LONG_TEXT
    is_broad = (is_long or classes <= _FEW_CLASSES) and words >= _MANY_WORDS
    many = min(max(_DISTINCT_SHARE * words, _FEW_DISTINCT_WORDS), _MANY_DISTINCT_WORDS)
    if (is_broad or distinct_words >= many) and classes <= spec.MAX_OWNERS:
        narrow = math.ceil(scale * (40 if is_long and columns > 1 else 64))
        left = (
            budget
            - narrow * (bits + classes + 20)
            - 2 * narrow * (3 * narrow + classes + 12)
            - _TABLE_OPERATORS
        )
        # A class of short texts may be known by what they lack, which takes a weight a slot.
        sparse = columns > (2 * _SPARSE_COLUMNS if is_long else _FEW_CLASSES)
        slot_bytes = 1 + (2 * _SPARSE_COLUMNS if sparse else columns)
        slots = min(int(left // slot_bytes), spec.MAX_SLOTS)
        if slots >= _FEWEST_SLOTS:
            slots = min(slots, max(_SLOTS_A_WORD * distinct_words or slots, _FEWEST_SLOTS))
            opening = _OPENING if is_long and settings.max_words > _OPENING else 0
            columns = _SPARSE_COLUMNS if sparse else columns
            table = TableShape(_prime_below(slots), columns, sparse, opening)
            return Architecture("conv", projection, narrow, 2 * narrow, table)
    # With many classes the last layer is the largest, and the words make room for it.
    narrow = width or _WIDTH
    while True:
        filters = int((budget - narrow * (bits + classes + 20)) // (3 * narrow + classes + 12))
        if width or filters >= narrow or narrow <= _FEWEST_FILTERS:
            least = min(narrow, _FEWEST_FILTERS)
            most = narrow + math.ceil(scale * classes)  # Filters take most of a prediction's time.
            return Architecture("conv", projection, narrow, max(min(filters, most), least))
        narrow -= 8
