"""What the corrector's graph knows of each typed word: `corrector/words.py` in stock operators."""

import string
from dataclasses import dataclass

import numpy as np

from ondevice.corrector.lexicon import FILTER_PROBES, Lexicon
from ondevice.corrector.student import MAX_BYTES
from ondevice.corrector.words import BLANK_BYTES, CURLY_APOSTROPHE, GUARD_BYTES, ZERO_WIDTH_SPACE
from ondevice.export.corrector.operators import (
    affine,
    column,
    columns,
    flat,
    negation,
    pick,
    product,
    shifted,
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
    letters: Tensor  # int32 [T, 16], of the key
    length: Tensor
    capitals: Tensor  # float32 [T, 2]
    marked: Tensor
    has_apostrophe: Tensor
    ends_like_possessive: Tensor
    has_inner_capital: Tensor
    guarded: Tensor
    spaced: Tensor  # whether one space, and nothing else, stands before the next word


@dataclass(frozen=True)
class Name:
    """The letters that a word is looked up by: its key's, or a possessive's stem's."""

    letters: Tensor  # int32 [T, 16]
    ends: Tensor  # float32 [T, 2], the first and the last letter
    length: Tensor
    spellable: Tensor
    in_filter: Tensor


def _among(g: Graph, data: Tensor, members: bytes) -> Tensor:
    return pick(g, np.isin(range(256), list(members)), data)


def _ends_pair(g: Graph, data: Tensor, pair: bytes) -> Tensor:
    return g.multiply(shifted(g, _among(g, data, pair[:1]), -1), _among(g, data, pair[1:]))


def _guarded(g: Graph, data: Tensor, starts: Tensor) -> Tensor:
    blank, hyphen = _among(g, data, BLANK_BYTES), _among(g, data, b"-")
    chunks = g.running_sum(g.multiply(negation(g, blank), shifted(g, blank, -1, 1)))
    after = shifted(g, _among(g, data, (string.ascii_letters + string.digits).encode()), 1)
    half = g.multiply(hyphen, shifted(g, negation(g, g.add(blank, hyphen)), -1))
    continues = g.multiply(g.add(half, _among(g, data, b"{")), shifted(g, blank, 1))
    guards = g.add(_among(g, data, GUARD_BYTES), g.multiply(_among(g, data, b"."), after))
    at = flat(g, g.nonzero(g.add(g.add(guards, continues), _ends_pair(g, data, ZERO_WIDTH_SPACE))))
    found = g.gather(chunks, at)
    found = g.reshape(g.concat([found, g.add(found, g.gather(continues, at))]), 1, None)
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
    length = g.cast(lengths, "float32")
    ends = g.cast(_ends(g, letters, length, rows), "int32")

    encoded = [b"", *(letter.encode() for letter in lexicon.alphabet), b""]
    sizes = np.array([len(letter) for letter in encoded])
    typed_size = affine(g, g.cast(spans, "float32"), [[-1], [1]])
    final_bytes = g.subtract(g.add(spans, g.multiply(g.lookup(sizes, ends), [1, 0])), 1)
    final_bytes = g.cast(g.gather(data, g.maximum(final_bytes, 0)), "float32")
    start, end = columns(g, spans, 0), columns(g, spans, 1)
    last, before_last = (g.maximum(g.subtract(end, back), 0) for back in (1, 2))

    def after_first_byte(marks: Tensor) -> Tensor:
        so_far = g.running_sum(marks)
        return g.unit(g.subtract(g.gather(so_far, last), g.gather(so_far, start)))

    apostrophes = g.add(_among(g, data, b"'"), _ends_pair(g, data, CURLY_APOSTROPHE))
    has_apostrophe = after_first_byte(apostrophes)
    gap = g.subtract(shifted(g, g.cast(start, "float32"), 1), g.cast(end, "float32"))
    return Typed(
        data=data,
        spans=spans,
        rows=rows,
        letters=letters,
        length=length,
        capitals=unequal(g, final_bytes, pick(g, [(b"\0" + e)[-1] for e in encoded], ends)),
        marked=unequal(g, typed_size, g.reduce("sum", pick(g, sizes, letters), 1)),
        has_apostrophe=has_apostrophe,
        ends_like_possessive=product(
            g,
            has_apostrophe,
            g.gather(apostrophes, before_last),
            _among(g, g.gather(data, last), b"sS"),
            g.unit(g.add(g.multiply(length, -1), WORD_LENGTH)),
        ),
        has_inner_capital=after_first_byte(_among(g, data, string.ascii_uppercase.encode())),
        guarded=_guarded(g, data, start),
        spaced=g.multiply(
            _among(g, g.gather(data, end), b" "),
            negation(g, unequal(g, gap, g.constant(1, "float32"))),
        ),
    )


def _ends(g: Graph, letters: Tensor, length: Tensor, rows: Tensor) -> Tensor:
    last = g.cast(g.apply("relu", g.subtract(length, 1)), "int32")
    places = g.add(g.multiply(rows, WORD_LENGTH), g.multiply(last, [0, 1]))
    return g.cast(g.gather(flat(g, letters), places), "float32")


def read_name(g: Graph, typed: Typed, possessive: Tensor, lexicon: Lexicon) -> Name:
    length = g.subtract(typed.length, possessive)
    inside = np.arange(WORD_LENGTH) < np.arange(WORD_LENGTH + 1)[:, None]
    letters = g.multiply(typed.letters, g.lookup(inside, g.cast(flat(g, length), "int32")))
    foreign = g.reduce(
        "sum", pick(g, np.arange(lexicon.foreign + 1) == lexicon.foreign, letters), 1
    )
    spellable = g.unit(g.subtract(g.unit(length), foreign))
    ends = _ends(g, letters, length, typed.rows)
    return Name(letters, ends, length, spellable, _in_filter(g, lexicon, letters))
