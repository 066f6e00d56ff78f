"""The search of `corrector/search.py` in a graph: as the custom op, or in stock operators."""

from dataclasses import dataclass

import numpy as np

from ondevice.corrector import evidence, search
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.search import PARTS, SHORTLIST, TRAIT_VALUES, TRAITS
from ondevice.export.corrector.operators import affine, flat, pick
from ondevice.export.corrector.spellings import Compared, Spellings, compare
from ondevice.export.corrector.typed import Name
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.graph.onnx_graph import OnnxGraph
from ondevice.export.graph.quantization import Array
from ondevice.export.variants import Ops
from ondevice.ops import SEARCH_OP


@dataclass(frozen=True)
class Shortlist:
    """All but `found` have a row for each candidate: N = T * SHORTLIST."""

    found: Tensor  # int32 [T, SHORTLIST], with fillers past the vocabulary
    ids: Tensor  # int32 [N], without them
    word_of: Tensor  # int32 [N], the typed word that each is for
    letters: Tensor  # as `Spellings.letters` gives them, like the next two
    lengths: Tensor
    marks: Tensor
    compared: Compared


def by_word(g: Graph, x: Tensor) -> Tensor:
    """[T, SHORTLIST], from a row for each candidate."""
    return g.reshape(x, None, SHORTLIST)


def _costs(g: Graph, typed: Name, lexicon: Lexicon) -> Tensor:
    """[T, TRAITS * TRAIT_VALUES]: what each value of each trait adds to a word's distance."""
    classes = pick(g, search.letter_classes(lexicon), typed.letters)
    counts = g.reduce("sum", classes, 1, keep=False)
    present = g.unit(counts)
    repeats = g.unit(affine(g, counts - present, search.REPEAT_GROUPS))
    matrix = np.zeros((search.LETTER_CLASSES + 8, TRAITS))
    matrix[:-8, :4], matrix[-8:-2, 4] = search.PRESENCE_BITS, search.PRESENCE_BITS[:6, 0]
    matrix[-2:, 5:7] = np.eye(2)
    rows = affine(g, g.concat([present, repeats, typed.ends], 1), matrix, search.FIRST_ROWS)
    costs = g.reshape(pick(g, search.COST_ROWS, rows), None, TRAITS * TRAIT_VALUES)
    return costs * search.COST_WEIGHTS.repeat(TRAIT_VALUES)


def _nearest_by_lookup(g: Graph, costs: Tensor, codes: Array) -> Tensor:
    """[T, places]: minus the least distance over the parts."""
    # The vocabulary runs down the rows, so one gathered row serves all the typed words at once.
    size = codes.shape[1] // PARTS
    gains = g.transpose(-costs)
    totals = []
    for pair, code in enumerate(codes):
        distinct, which = np.unique(code, return_inverse=True)
        first, second = (
            g.gather(gains, g.cast(g.constant(values + trait * TRAIT_VALUES, "int16"), "int32"))
            for trait, values in enumerate(np.divmod(distinct, TRAIT_VALUES), 2 * pair)
        )
        totals.append((first + second, which.reshape(PARTS, size)))
    # One part at a time keeps every tensor in the processor's cache.
    parts = []
    for part in range(PARTS):
        terms = [
            g.gather(table, g.cast(g.constant(which[part], "int16"), "int32"))
            for table, which in totals
        ]
        parts.append(terms[0] + terms[1] + (terms[2] + terms[3]))
    best = parts[0]
    for other in parts[1:]:
        best = best + g.apply("relu", other - best)  # TFLite's maximum is slower.
    return g.transpose(best)


def _nearest_by_product(g: OnnxGraph, costs: Tensor, codes: Array, letters: int) -> Tensor:
    """The same, but for a multiple of PARTS in each row, as one product of 8-bit matrices.

    That is several times faster where the runtime unpacks the vocabulary once, when it loads the
    file. TFLite would unpack it on every run.
    """
    values = np.arange(TRAIT_VALUES)
    # Each trait's cost is linear in these features of its value: its bits, its letter, or itself.
    bits, each_letter = values[:, None] >> np.arange(6) & 1, np.eye(TRAIT_VALUES, letters)
    features = [bits] * 5 + [each_letter] * 2 + [search.COST_ROWS[-1][:, None]]
    stored = g.cast(g.constant(codes, "int16"), "int32")
    halves = (stored // TRAIT_VALUES, stored % TRAIT_VALUES)
    rows, probes = [], []
    for trait, table in enumerate(features):
        of_words = g.gather(halves[trait % 2], trait // 2)
        rows.append(g.gather(g.constant(table.T, "int8"), of_words, axis=1))
        # A feature's weight is what it adds to the cost of the value 0, which has none of them.
        units = 2 ** np.arange(6) if table is bits else values[:letters]
        units = np.array([1]) if trait == TRAITS - 1 else units
        probes.append(trait * TRAIT_VALUES + np.stack([0 * units, units]))
    without, having = (g.gather(costs, at, axis=1) for at in np.hstack(probes))
    weights = g.cast(without - having + 64, "uint8")
    gains = g.matmul_integers(weights, g.concat(rows), zero=64)
    parts = g.reshape(gains, None, PARTS, codes.shape[1] // PARTS)
    return g.cast(g.reduce("max", parts, 1, keep=False), "float32")


def _shortlist(g: Graph, costs: Tensor, codes: Array, lexicon: Lexicon) -> Tensor:
    size: int = codes.shape[1] // PARTS
    if isinstance(g, OnnxGraph):
        best = _nearest_by_product(g, costs, codes, lexicon.foreign + 1)
    else:
        best = _nearest_by_lookup(g, costs, codes)
    values, places = g.top(best, SHORTLIST)
    part_of = g.cast(-values, "int32") % PARTS
    return part_of * size + places


def find_candidates(
    g: Graph, typed: Name, rows: Tensor, lexicon: Lexicon, spellings: Spellings, ops: Ops
) -> Shortlist:
    costs, codes = _costs(g, typed, lexicon), search.vocabulary_codes(lexicon)
    if ops == "custom":
        table = g.constant(np.ascontiguousarray(codes.T, "<u2").view(np.uint8), "uint8")
        kinds = g.constant([lexicon.foreign + 1], "int32")
        widths = (1, 1, len(evidence.PAIRS), evidence.COUNTS)
        found, _, *facts = g.custom(
            SEARCH_OP,
            [
                costs,
                table,
                typed.letters,
                spellings.entries,
                spellings.ends,
                spellings.forms,
                kinds,
            ],
            ("int32", (None, SHORTLIST)),
            *(("float32", (None, width)) for width in widths),
        )
    else:
        found = _shortlist(g, costs, codes, lexicon)
    ids = g.minimum(flat(g, found), len(lexicon.keys) - 1)
    letters, lengths, marks = spellings.letters(ids)
    word_of = flat(g, rows + [0] * SHORTLIST)
    compared = (
        Compared(*facts)
        if ops == "custom"
        else compare(g, typed, rows, word_of, letters, lengths, lexicon)
    )
    return Shortlist(found, ids, word_of, letters, lengths, marks, compared)
