"""What the corrector's graph knows of each typed word: `corrector/words.py` in stock operators."""

import string
from dataclasses import dataclass

import numpy as np

from ondevice.corrector.lexicon import FILTER_PROBES, Lexicon
from ondevice.corrector.student import MAX_BYTES
from ondevice.corrector.words import BLANK_BYTES, GUARD_BYTES
from ondevice.export.corrector.operators import (
    affine,
    column,
    flat,
    negation,
    pick,
    unequal,
)
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.stock_words import Words
from ondevice.projection.spec import SYMBOL_FACTOR, SYMBOL_MODULUS, WORD_LENGTH


@dataclass(frozen=True)
class Typed:
    """For T words. Where no shape is given, it is float32 [T, 1]."""

    data: Tensor  # int32 [n], the text's bytes and two more
    spans: Tensor  # int32 [T, 2]
    rows: Tensor  # int32 [T, 1], counting from 0
    letters: Tensor  # int32 [T, 16]
    ends: Tensor  # float32 [T, 2], the first and the last letter
    length: Tensor
    capitals: Tensor  # float32 [T, 2]
    marked: Tensor
    spellable: Tensor
    guarded: Tensor
    in_filter: Tensor


def _guarded(g: Graph, data: Tensor, starts: Tensor) -> Tensor:
    def among(members: bytes) -> Tensor:
        return pick(g, np.isin(range(256), list(members)), data)

    chunks = g.running_sum(among(BLANK_BYTES))
    after = g.concat(
        [g.slice(among((string.ascii_letters + string.digits).encode()), 1, None), [0]]
    )
    guards = g.add(among(GUARD_BYTES), g.multiply(among(b"."), after))
    found = g.reshape(g.gather(chunks, g.nonzero(guards)), 1, None)
    return g.reduce("max", negation(g, unequal(g, g.gather(chunks, starts), found)), 1)


def _in_filter(g: Graph, lexicon: Lexicon, letters: Tensor) -> Tensor:
    table = lexicon.hash_table()
    places = g.add(letters, np.arange(WORD_LENGTH) * table.shape[1])
    terms = g.gather(g.constant(table.reshape(-1, FILTER_PROBES), "int32"), places)
    probes = g.mod(g.reduce("sum", terms, 1, keep=False), 8 * len(lexicon.filter))
    held = g.cast(g.gather(g.constant(lexicon.filter, "uint8"), g.divide(probes, 8)), "int32")
    bits = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little")
    hits = pick(g, bits, g.add(g.multiply(held, 8), g.mod(probes, 8)))
    return g.unit(affine(g, hits, np.ones((FILTER_PROBES, 1)), 1 - FILTER_PROBES))


def read_typed(g: Graph, text: Tensor, words: Words, lexicon: Lexicon) -> Typed:
    # The guard at the end belongs to no word; it keeps the list of guards from being empty.
    data = g.cast(g.concat([g.slice(flat(g, text), 0, MAX_BYTES), list(b" @")]), "int32")
    lengths = column(g, g.cast(words.lengths, "int32"))
    present = g.minimum(lengths, 1)
    spans = g.multiply(g.cast(words.spans, "int32"), present)
    rows = g.cast(g.nonzero(g.add(flat(g, lengths), 1)), "int32")

    half = SYMBOL_MODULUS // 2  # A signed inverse keeps the product within int32.
    inverse = (pow(SYMBOL_FACTOR, -1, SYMBOL_MODULUS) + half) % SYMBOL_MODULUS - half
    codes = g.mod(g.multiply(g.cast(words.symbols, "int32"), inverse), SYMBOL_MODULUS)
    table = lexicon.letter_table()
    letters = g.lookup(table, g.minimum(codes, len(table) - 1))
    places = g.add(g.multiply(rows, WORD_LENGTH), g.multiply(g.subtract(lengths, present), [0, 1]))
    ends = g.gather(flat(g, letters), places)

    encoded = [b"", *(letter.encode() for letter in lexicon.alphabet), b""]
    sizes = np.array([len(letter) for letter in encoded])
    per_letter = np.column_stack([sizes, np.arange(len(sizes)) == lexicon.foreign])
    totals = g.reduce("sum", pick(g, per_letter, letters), 1, keep=False)
    typed_size = affine(g, g.cast(spans, "float32"), [[-1], [1]])
    final_bytes = g.subtract(g.add(spans, g.multiply(g.lookup(sizes, ends), [1, 0])), 1)
    final_bytes = g.cast(g.gather(data, g.maximum(final_bytes, 0)), "float32")
    return Typed(
        data=data,
        spans=spans,
        rows=rows,
        letters=letters,
        ends=g.cast(ends, "float32"),
        length=g.cast(lengths, "float32"),
        capitals=unequal(g, final_bytes, pick(g, [(b"\0" + e)[-1] for e in encoded], ends)),
        marked=unequal(g, typed_size, g.slice(totals, 0, 1, axis=1)),
        spellable=g.unit(g.subtract(g.cast(present, "float32"), g.slice(totals, 1, 2, axis=1))),
        guarded=_guarded(g, data, g.slice(spans, 0, 1, axis=1)),
        in_filter=_in_filter(g, lexicon, letters),
    )
