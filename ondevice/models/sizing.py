"""How the convolutional model shares out its bytes."""

import math
from dataclasses import dataclass

from ondevice.projection import spec

_WIDTH = 96
_WEIGHTS = 216_000  # at that width: with the stock-operator projection, a file of under 300 kB
_FEWEST_FILTERS = 32
_FEW_CLASSES, _LONG_TEXT, _MANY_WORDS = 12, 24, 40_000
_FEWEST_SLOTS = 2000


@dataclass(frozen=True)
class Sizes:
    width: int
    filters: int
    slots: int  # of the gram table, or 0 for none
    columns: int


def _prime_below(limit: int) -> int:
    """A prime count of slots shares no factor with the keys' modulus or the hashes' weights."""
    odd = range(limit - 1 + limit % 2, 1, -2)
    return next(n for n in odd if all(n % k for k in range(3, math.isqrt(n) + 1, 2)))


def share_out(
    *,
    width: int | None,
    bits: int,
    classes: int,
    multi_label: bool,
    label_bytes: int,
    rows: int,
    words_per_text: float,
) -> Sizes:
    """Every part grows with `width`.

    The projection can tell only so many words apart. Long texts and broad classes turn on
    thousands of rare ones, so there a gram table gets half of the bytes or more.
    """
    scale = (width or _WIDTH) / _WIDTH
    budget = scale * (_WEIGHTS + _WIDTH * (bits - spec.DEFAULT_BITS)) - label_bytes - 12 * classes
    columns = 1 if classes == 2 and not multi_label else classes
    is_long = words_per_text >= _LONG_TEXT
    if (is_long or classes <= _FEW_CLASSES) and rows * words_per_text >= _MANY_WORDS:
        narrow = math.ceil(scale * (40 if is_long and columns > 1 else 64))
        left = (
            budget
            - narrow * (bits + classes + 20)
            - 2 * narrow * (3 * narrow + classes + 12)
            - 6000
        )
        slots = min(int(left // (columns + 1)), spec.MAX_SLOTS)
        if slots >= _FEWEST_SLOTS:
            return Sizes(narrow, 2 * narrow, _prime_below(slots), columns)
    # With many classes the last layer is the largest, and the words make room for it.
    narrow = width or _WIDTH
    while True:
        filters = int((budget - narrow * (bits + classes + 20)) // (3 * narrow + classes + 12))
        if width or filters >= narrow or narrow <= _FEWEST_FILTERS:
            least = min(narrow, _FEWEST_FILTERS)
            most = narrow + math.ceil(scale * classes)  # Filters take most of a prediction's time.
            return Sizes(narrow, max(min(filters, most), least), 0, columns)
        narrow -= 8
