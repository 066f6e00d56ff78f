"""How the convolutional model shares out its bytes."""

import math
from dataclasses import dataclass

from ondevice.projection import spec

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


@dataclass(frozen=True)
class Sizes:
    width: int
    filters: int
    slots: int  # of the gram table, or 0 for none
    columns: int
    sparse: bool = False
    opening: int = 0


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
    distinct_words: int = 0,
) -> Sizes:
    """Every part grows with `width`.

    The projection can tell only so many words apart. Long texts, broad classes and large
    vocabularies turn on thousands of rare ones, so there a gram table gets about half of the bytes.
    """
    scale = (width or _WIDTH) / _WIDTH
    budget = scale * (_WEIGHTS + _WIDTH * (bits - spec.DEFAULT_BITS)) - label_bytes - 12 * classes
    columns = 1 if classes == 2 and not multi_label else classes
    words, is_long = rows * words_per_text, words_per_text >= _LONG_TEXT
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
            columns, opening = _SPARSE_COLUMNS if sparse else columns, _OPENING * is_long
            return Sizes(narrow, 2 * narrow, _prime_below(slots), columns, sparse, opening)
    # With many classes the last layer is the largest, and the words make room for it.
    narrow = width or _WIDTH
    while True:
        filters = int((budget - narrow * (bits + classes + 20)) // (3 * narrow + classes + 12))
        if width or filters >= narrow or narrow <= _FEWEST_FILTERS:
            least = min(narrow, _FEWEST_FILTERS)
            most = narrow + math.ceil(scale * classes)  # Filters take most of a prediction's time.
            return Sizes(narrow, max(min(filters, most), least), 0, columns)
        narrow -= 8
