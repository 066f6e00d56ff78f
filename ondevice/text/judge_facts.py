"""What a corrector's judge is told about a typed word: each fact's name, width and place.

NumPy, the exported graph and the engine each work these out, and all three place them by name.
Saved correctors depend on the order.
"""

import itertools
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

# What tells another language, a heading or a hurried typist from a text with one typo.
CLUES = dict.fromkeys(
    [
        "strange",
        "unknown",
        "first_capital",
        "last_capital",
        "frequency",
        "fit",
        "likeness",
        "explained",
        "accented",
    ],
    1,
)
NEIGHBOURS_CLUES = 3  # The first so many are also told of the words on either side.
WORD_FACTS = {
    "known": 1,
    "recognized": 1,
    "first_capital": 1,
    "capital_after_word": 1,
    "last_capital": 1,
    "length": 1,
    "other_typos": 1,  # In a text with many, even a real word is more likely to be one.
    "oddness": 1,
    "scores": 2,  # its fit and its frequency
    "inner_capital": 1,
    "possessive": 1,
    "has_twin": 1,
    "stems": 5,
    "share": 1,  # of the text's words
    "clues": len(CLUES),
    "others_clues": len(CLUES),
    "clues_before": NEIGHBOURS_CLUES,
    "clues_after": NEIGHBOURS_CLUES,
}


def places(widths: Mapping[str, int]) -> dict[str, int]:
    """Each fact's first column, and under "count" the number of columns."""
    return dict(
        zip([*widths, "count"], itertools.accumulate(widths.values(), initial=0), strict=True)
    )


def in_order(widths: Mapping[str, int], **facts: T) -> list[T]:
    assert facts.keys() == widths.keys()
    return [facts[name] for name in widths]
