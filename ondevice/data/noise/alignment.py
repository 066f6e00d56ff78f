"""Where a text's slots lie in an edited copy of it.

The two texts are aligned after the fact, so any edit will do: a kind of noise, a user's function,
or a search for the worst typos. None of them is told of the slots.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from ondevice.data.examples import Span

_PIECE = re.compile(r"\w+|\W")


def _distances(text: str, other: str, ends: Collection[int]) -> dict[int, list[int]]:
    """`[end][i]` is the edit distance from `text[:end]` to `other[:i]`, by Myers's bit vectors."""
    places: dict[str, int] = defaultdict(int)
    for i, character in enumerate(other):
        places[character] |= 1 << i
    top = 1 << len(other)
    found, rises, falls = {}, top - 1, 0
    for end in range(max(ends) + 1):
        if end:
            equal = places[text[end - 1]] | falls
            level = (((equal & rises) + rises) ^ rises) | equal
            up, down = (falls | ~(level | rises)) << 1 | 1, (rises & level) << 1
            rises, falls = (down | ~(level | up)) & (top - 1), up & level & (top - 1)
        if end in ends:
            digits = (bin(bits | top)[:2:-1].encode() for bits in (rises, falls))
            found[end] = list(itertools.accumulate(map(int.__sub__, *digits), initial=end))
    return found


def _edge(text: str, at: int, edited: str, costs: list[int], outwards: int) -> int:
    """The cheapest place to cut `edited`. A letter that was added at a slot's edge is in it."""
    text, edited, least = f"  {text}  ", f"  {edited}  ", min(costs)
    # From the cut, in the padded texts: the characters outside the slot, inside, and further out.
    near = (2, 1, 3) if outwards > 0 else (1, 2, 0)

    def rank(i: int) -> tuple[int, ...]:
        lost_space = text[at + near[0]].isspace() and not edited[i + near[0]].isspace()
        changed = (text[at + step] != edited[i + step] for step in near)
        return costs[i] + lost_space, *changed, -outwards * i

    return min((i for i, cost in enumerate(costs) if cost <= least + 1), key=rank)


def _find_whole(text: str, edited: str) -> int:
    """Where `text` stands unchanged, with no letter next to it, or else -1."""
    at = edited.find(text)
    while at >= 0 and (edited[at - 1 : at].isalnum() or edited[at + len(text) :][:1].isalnum()):
        at = edited.find(text, at + 1)
    return at


def _word_edges(text: str, edited: str) -> dict[int, int]:
    """Where each word's edges went, if words have only a typo each. Most noisy texts end here."""
    old, new = _PIECE.findall(text), _PIECE.findall(edited)
    if len(old) != len(new):
        return {}
    for a, b in zip(old, new, strict=True):
        if a != b and (abs(len(a) - len(b)) > 1 or (a[0] != b[0] and a[-1] != b[-1])):
            return {}
    before, after = (itertools.accumulate(map(len, each), initial=0) for each in (old, new))
    return dict(zip(before, after, strict=True))


def moved_spans(spans: Sequence[Span], text: str, edited: str) -> list[Span]:
    """The `spans` of `text`, in `edited`. One that was wholly deleted is left out.

    Where two words were joined, a span keeps to its own letters, and so cuts a word.
    """
    if not spans:
        return []
    # A few words would align with many parts of a long letter, if they were taken apart.
    if (found := _find_whole(text, edited)) >= 0:
        return [Span(name, start + found, end + found, value) for name, start, end, value in spans]
    edges = {edge for span in spans for edge in (span.start, span.end)}
    if edges <= (went := _word_edges(text, edited)).keys():
        return [Span(name, went[start], went[end], value) for name, start, end, value in spans]
    before = _distances(text, edited, edges)
    after = _distances(text[::-1], edited[::-1], {len(text) - edge for edge in edges})
    costs = {at: [*map(int.__add__, before[at], after[len(text) - at][::-1])] for at in edges}
    moved, taken = [], 0
    for span in spans:
        start = max(_edge(text, span.start, edited, costs[span.start], -1), taken)
        piece = edited[start : _edge(text, span.end, edited, costs[span.end], 1)]
        if piece.strip():
            taken = start + len(piece.rstrip())
            moved.append(span._replace(start=taken - len(piece.strip()), end=taken))
    return moved
