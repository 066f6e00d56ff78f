"""What a hardened model leaves out of a text, to undo "f.r.e.e", "f r e e" and "freeee".

Like the rest of the projection, this is a frozen specification.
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
            kinds = spec.kinds_of(kind, len(letters) - 1)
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


class Unmasked(NamedTuple):
    letters: str
    start: int
    end: int  # past what is left out after its last letter


def unmasked_words(text: str, folding: int) -> list[Unmasked]:
    kept = _without(_without(_fold(text, folding), _is_filler), _is_gap)
    following = [*(character.place for character in kept), len(text)][1:]
    words: list[Unmasked] = []
    previous = Kind.SPACE
    for (kind, character, place), next_place in zip(kept, following, strict=True):
        end = max(next_place, place + 1)  # A ligature's letters share a place.
        if spec.joins(previous, kind):
            words[-1] = Unmasked(words[-1].letters + character, words[-1].start, end)
        elif kind != Kind.SPACE:
            words.append(Unmasked(character, place, end))
        previous = kind
    return words
