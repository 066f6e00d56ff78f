"""`corrector/error_model.py` in stock operators."""

import numpy as np

from ondevice.corrector.error_model import (
    ADDED,
    CONTEXT_LETTERS,
    COST_STEP,
    DROPPED,
    FOLLOWS,
    LEAST_CHANCE,
    ErrorModel,
)
from ondevice.corrector.search import SHORTLIST
from ondevice.export.corrector.operators import affine, column, columns, flat, stored
from ondevice.export.corrector.shortlist import Shortlist
from ondevice.export.corrector.typed import Name
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.projection.spec import WORD_LENGTH

_W = WORD_LENGTH
_STATES = _W + 1  # how many of the typed letters are accounted for


def _costs(g: Graph, errors: ErrorModel, letters: Tensor, kind: int) -> Tensor:
    base = min(len(errors.replacements), CONTEXT_LETTERS)
    rows = base**2 * np.eye(_W, k=1) + base * np.eye(_W) + np.eye(_W, k=-1)
    return stored(g, errors.trigrams[:, kind], affine(g, g.minimum(letters, base - 1), rows))


def _chances(g: Graph, costs: Tensor) -> Tensor:
    return g.apply("exp", costs * -COST_STEP)


def likeness(g: Graph, errors: ErrorModel, name: Name) -> Tensor:
    """[T, 1]"""
    letters = g.cast(name.letters, "float32")
    costs = _costs(g, errors, letters, FOLLOWS) * g.unit(letters)
    return g.reduce("sum", costs, 1) * -COST_STEP


def align(g: Graph, errors: ErrorModel, name: Name, shortlist: Shortlist) -> Tensor:
    """[N, 1]. One matrix product takes all the table's cells from one meant letter to the next."""
    kinds, typed = len(errors.replacements), g.cast(name.letters, "float32")
    # `adding[word, j, k]` is the chance that the typed letters from j up to k were all added.
    so_far = affine(g, _costs(g, errors, typed, ADDED), np.triu(np.ones((_W, _STATES)), 1))
    between = g.reshape(so_far, None, 1, _STATES) - g.reshape(so_far, None, _STATES, 1)
    adding = _chances(g, g.apply("relu", between)) * np.triu(np.ones((_STATES,) * 2))
    # Dropping, replacing and swapping account for 0, 1 and 2 typed letters.
    reached = np.minimum(np.arange(3)[:, None] + np.arange(_STATES), _W)
    moving = g.gather(adding, reached.ravel(), axis=1)

    words = g.cast(g.length(flat(g, name.length)), "float32")
    word_of = g.cast(column(g, shortlist.word_of), "float32")

    def against(table: Tensor, typed_shift: int, meant_shift: int) -> Tensor:
        """[meant place, N, state]: `table[meant letter, typed letter]`, each shifted so far."""
        at = g.cast(flat(g, affine(g, typed, np.eye(_W, _STATES, -typed_shift))), "int32")
        by_letter = g.reshape(g.gather(table, at, axis=1), None, _STATES)
        meant = columns(g, shortlist.letters, 2 + meant_shift, _W)
        rows = g.transpose(meant * words + word_of)
        return g.gather(by_letter, g.cast(rows, "int32"))

    # The padding's zeros keep a path from going on past the end of either word.
    real = np.outer(*[np.arange(kinds) > 0] * 2)
    replaced = _chances(g, g.cast(g.constant(errors.replacements, "uint8"), "float32"))
    same = g.constant(np.eye(kinds) * real, "float32")
    swapped = same * np.exp(-COST_STEP * errors.replacements[0, 0])
    meant = columns(g, shortlist.letters, 2, _W)
    dropped = _chances(g, _costs(g, errors, meant, DROPPED)) * g.unit(meant)
    steps = [
        g.reshape(g.transpose(dropped), _W, None, 1) * np.ones(_STATES),
        against(replaced * real, 0, 0),
        against(swapped, 0, 0) * against(same, 1, -1),
    ]
    chances = g.reshape(g.concat(steps, 2), _W, None, SHORTLIST, 3 * _STATES)

    start = g.gather(g.gather(adding, 0, axis=1), shortlist.word_of)
    table = [g.reshape(start, None, SHORTLIST, _STATES)] * 2
    for place in range(_W):
        before = g.concat([table[-1], table[-1], table[-2]], 2)
        table.append(g.matmul(before * g.gather(chances, place), moving))

    rows = g.cast(g.nonzero(flat(g, shortlist.lengths)), "float32")
    known = g.concat([rows, shortlist.lengths, g.gather(name.length, shortlist.word_of)], 1)
    corner = affine(g, known, [[_W * _STATES], [_STATES], [1]], -_STATES)
    found = g.gather(flat(g, g.concat(table[2:], 2)), g.cast(corner, "int32"))
    return g.apply("log", found + LEAST_CHANCE)
