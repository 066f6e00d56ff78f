"""What a table's columns are usually called, and which of them a user wants."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


HEADINGS = _names("subject title headline summary")
TEXTS = HEADINGS | _names(
    "text texts sentence sentences utterance utterances message messages body content review "
    "comment query question tweet phrase description document input example sms feedback"
)
LABELS = _names(
    "label labels intent intents category categories class classes tag tags topic topics "
    "sentiment emotion emotions target polarity cats label_text label_name class_name intent_name"
)
REVIEW = ("text", "label", "prediction", "score", "count", "group")  # what `review` writes
SPLITS = _names("train training dev val valid validation eval test")
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|idx|index|uuid|date|time|timestamp|at)|no|nr|row|number|unnamed_\d+|"
    r"annotator|comments|split|meta|metadata|"
)


@dataclass(frozen=True)
class Wanted:
    text: tuple[str, ...] = ()  # empty: find it
    label: tuple[str, ...] = ()
    labelled: bool = True
    multi_label: bool = False
    encoding: str | None = None  # None: find it
    # The text and label to take instead, if those above were named for another table than this.
    otherwise: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    slots: bool = False
    as_cells: bool = False  # Each row of a grid, the header too, comes as {"cells": [...]}.


def bare(name: str) -> str:
    """`reviewText`, `Review text ` and `review_text` are one name."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:100])
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def names_in(cells: Sequence[str], wanted: Wanted) -> int:
    """How many of the two columns, text and label, a row would name if it were the header."""
    found = set(map(bare, cells)) - {""}
    return max(
        sum(
            not found.isdisjoint({bare(name) for name in asked if not name.isdigit()} or usual)
            for asked, usual in ((text, TEXTS), (label, LABELS))
        )
        for text, label in filter(None, [(wanted.text, wanted.label), wanted.otherwise])
    )


def last_word(name: str) -> str:
    return bare(name).rpartition("_")[2]


def is_text_name(name: str) -> bool:
    return last_word(name) in TEXTS


def is_label_name(name: str) -> bool:
    return bare(name) in LABELS or last_word(name) in LABELS


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(bare(name)))
