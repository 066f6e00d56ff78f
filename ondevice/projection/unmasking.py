"""What a hardened model leaves out of a text, to undo "f.r.e.e", "f r e e" and "freeee".

Like the rest of the projection, this is a frozen specification: see docs/projection.md.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ondevice.projection import spec
from ondevice.projection.spec import Kind


class Folded(NamedTuple):
    kind: Kind
    character: str
    place: int  # in the text


_PAST_THE_END = Folded(Kind.SPACE, " ", -1)


def _fold(text: str, folding: int) -> list[Folded]:
    """The characters that are not dropped. A run of NULs, which pad texts, is one space."""
    found = []
    for place, character in enumerate(text):
        kind, letters = spec.folded(ord(character), folding)
        if kind != Kind.DROPPED and text[place - 1 : place + 1] != "\0\0":
            kinds = [kind, *[Kind.LETTER] * (len(letters) - 1)]
            found += [Folded(*each, place) for each in zip(kinds, letters, strict=True)]
    return found


def _is_filler(near: Sequence[Folded]) -> bool:
    """A sign between two letters, or a letter after the first in a run of three or more."""
    symbols = [spec.symbol(ord(c.character)) if c.kind == Kind.LETTER else None for c in near]
    if near[2].kind == Kind.SINGLE:
        return None not in (symbols[1], symbols[3])
    return symbols[2] is not None and symbols[1] == symbols[2] in (symbols[0], symbols[3])


def _is_gap(near: Sequence[Folded]) -> bool:
    """One space between two words of one letter."""
    first, *middle, last = (c.kind for c in near)
    is_between = middle == [Kind.LETTER, Kind.SPACE, Kind.LETTER]
    return is_between and not spec.joins(first, Kind.LETTER) and not spec.joins(Kind.LETTER, last)


def _without(characters: list[Folded], rule: Callable[[Sequence[Folded]], bool]) -> list[Folded]:
    """The rule sees each character with two others on either side."""
    padded = [*[_PAST_THE_END] * 2, *characters, *[_PAST_THE_END] * 2]
    return [character for i, character in enumerate(characters) if not rule(padded[i : i + 5])]


def unmasked_words(text: str, folding: int) -> list[list[Folded]]:
    words: list[list[Folded]] = []
    previous = Kind.SPACE
    for character in _without(_without(_fold(text, folding), _is_filler), _is_gap):
        if spec.joins(previous, character.kind):
            words[-1].append(character)
        elif character.kind != Kind.SPACE:
            words.append([character])
        previous = character.kind
    return words
