"""The shortlist of `red/search.py` in a graph: as the custom op, or the same in stock operators."""

import numpy as np

from ondevice.export.corrector_operators import affine, pick, top, transpose, unit
from ondevice.export.corrector_words import Typed
from ondevice.export.graph import Graph, Tensor
from ondevice.export.options import Ops
from ondevice.ops import SEARCH_OP
from ondevice.red import search
from ondevice.red.lexicon import Lexicon
from ondevice.red.search import PARTS, SHORTLIST, TRAIT_VALUES, TRAITS


def _costs(g: Graph, typed: Typed, lexicon: Lexicon) -> Tensor:
    """[T, TRAITS * TRAIT_VALUES]: what each value of each trait adds to a word's distance."""
    classes = pick(g, search.letter_classes(lexicon), typed.letters)
    counts = g.reduce("sum", classes, 1, keep=False)
    present = unit(g, counts)
    repeats = unit(g, affine(g, g.subtract(counts, present), search.REPEAT_GROUPS))
    matrix = np.zeros((search.LETTER_CLASSES + 8, TRAITS))
    matrix[:-8, :4], matrix[-8:-2, 4] = search.PRESENCE_BITS, search.PRESENCE_BITS[:6, 0]
    matrix[-2:, 5:7] = np.eye(2)
    rows = affine(g, g.concat([present, repeats, typed.ends], 1), matrix, search.FIRST_ROWS)
    costs = g.reshape(pick(g, search.COST_ROWS, rows), None, TRAITS * TRAIT_VALUES)
    return g.multiply(costs, search.COST_WEIGHTS.repeat(TRAIT_VALUES))


def shortlist(g: Graph, typed: Typed, lexicon: Lexicon, ops: Ops) -> Tensor:
    """Word ids, int32 [T, SHORTLIST]."""
    costs, codes = _costs(g, typed, lexicon), search.vocabulary_codes(lexicon)
    if ops == "custom":
        table = np.ascontiguousarray(codes.T, "<u2").view(np.uint8)
        inputs = [costs, g.constant(table, "uint8")]
        return g.custom(SEARCH_OP, inputs, ("int32", (None, SHORTLIST)))[0]

    # The vocabulary runs down the rows, so one gathered row serves all the typed words at once.
    size = codes.shape[1] // PARTS
    gains = transpose(g, g.multiply(costs, -1))
    totals = []
    for pair, code in enumerate(codes):
        distinct, which = np.unique(code, return_inverse=True)
        first, second = (
            g.gather(gains, g.cast(g.constant(values + trait * TRAIT_VALUES, "int16"), "int32"))
            for trait, values in enumerate(np.divmod(distinct, TRAIT_VALUES), 2 * pair)
        )
        totals.append((g.add(first, second), which.reshape(PARTS, size)))
    # One part at a time keeps every tensor in the processor's cache.
    parts = []
    for part in range(PARTS):
        terms = [
            g.gather(table, g.cast(g.constant(which[part], "int16"), "int32"))
            for table, which in totals
        ]
        parts.append(g.add(g.add(terms[0], terms[1]), g.add(terms[2], terms[3])))
    best = parts[0]
    for other in parts[1:]:
        best = g.add(best, g.apply("relu", g.subtract(other, best)))  # TFLite's maximum is slower.
    values, places = top(g, transpose(g, best), SHORTLIST)
    part_of = g.mod(g.cast(g.multiply(values, -1), "int32"), PARTS)
    return g.add(g.multiply(part_of, size), places)
