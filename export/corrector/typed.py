"""What the corrector's graph knows of each typed word: `corrector/words.py` in stock operators."""

import functools
import operator
import string
from dataclasses import dataclass

import numpy as np

from ondevice.corrector.lexicon import FILTER_PROBES, Lexicon
from ondevice.corrector.student import MAX_BYTES
from ondevice.corrector.words import CURLY_APOSTROPHE
from ondevice.export.corrector.operators import (
    affine,
    column,
    columns,
    flat,
    pick,
    shifted,
    unequal,
)
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.stock_words import Words
from ondevice.projection.spec import SYMBOL_FACTOR, SYMBOL_MODULUS, WORD_LENGTH
from ondevice.text import guards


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
    spaced: Tensor  # `are_apart` of it and the next word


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
    return shifted(g, _among(g, data, pair[:1]), -1) * _among(g, data, pair[1:])


def _marks(g: Graph, data: Tensor) -> Tensor:
    """[n, Role]: whether a pattern of each role marks each byte."""
    byte_classes, allowed, roles = guards.tables()
    blanks = [byte_classes[ord(" ")]] * guards.CENTRE
    classes = g.concat([blanks, g.lookup(byte_classes, data), blanks])
    bits = np.arange(len(guards.PATTERNS))
    matches = (
        pick(g, of_place[:, None] >> bits & 1, g.slice(classes, at, at + 1 - guards.WINDOW or None))
        for at, of_place in enumerate(np.transpose(allowed))
    )
    return g.unit(
        affine(g, functools.reduce(operator.mul, matches), np.array(roles) >> bits[:, None] & 1)
    )


def _guarded(g: Graph, data: Tensor, starts: Tensor) -> Tensor:
    marks = _marks(g, data)
    at = flat(g, g.nonzero(flat(g, g.reduce("sum", marks, 1))))
    marks = g.gather(marks, at)
    guard, hyphen = (g.reshape(columns(g, marks, role), 1, None) for role in guards.Role)

    def across(values: Tensor) -> Tensor:
        return g.reshape(g.gather(values, at), 1, None)

    def level(counts: Tensor, less: int) -> Tensor:
        """[T, marks]: whether a count, at a word's start, is that much above the mark's."""
        own = g.gather(counts, starts) - less
        return 1 - unequal(g, own, across(counts))

    blank = _among(g, data, guards.BLANK_BYTES)
    chunks = g.running_sum((1 - blank) * shifted(g, blank, -1, 1))
    letters = g.running_sum(_among(g, data, guards.WORD_BYTES))
    near = level(chunks, 0) * (guard + hyphen) + level(letters, 1) * hyphen
    passed = g.unit(g.cast(starts, "float32") - g.reshape(g.cast(at, "float32"), 1, None))
    guarded = g.reduce("max", near, 1)
    for kind in guards.BRACKETS:  # Each of them is a guard too, and so is among the marks.
        opens, closes = (
            _among(g, data, bracket) * shifted(g, _among(g, data, after), 1)
            for bracket, after in kind
        )
        depths = g.running_sum(opens - closes)
        # A word is between a pair if the text is less deep somewhere before it, and after it.
        own = g.gather(depths, starts)
        lower = g.unit(own - across(depths))
        before = g.unit(own) + g.reduce("max", lower * passed, 1)
        guarded = guarded + before * g.reduce("max", lower * (1 - passed), 1)
    return g.unit(guarded)


def _in_filter(g: Graph, lexicon: Lexicon, letters: Tensor) -> Tensor:
    table = lexicon.hash_table()
    places = letters + np.arange(WORD_LENGTH) * table.shape[1]
    terms = g.gather(g.constant(table.reshape(-1, FILTER_PROBES), "int32"), places)
    probes = g.reduce("sum", terms, 1, keep=False) % (8 * len(lexicon.filter))
    held = g.cast(g.gather(g.constant(lexicon.filter, "uint8"), probes // 8), "int32")
    bits = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little")
    hits = pick(g, bits, held * 8 + probes % 8)
    return g.unit(affine(g, hits, np.ones((FILTER_PROBES, 1)), 1 - FILTER_PROBES))


def read_typed(g: Graph, text: Tensor, words: Words, lexicon: Lexicon) -> Typed:
    # The guard at the end belongs to no word; it keeps the list of guards from being empty.
    data = g.cast(g.concat([g.slice(flat(g, text), 0, MAX_BYTES), list(b" @")]), "int32")
    lengths = column(g, g.cast(words.lengths, "int32"))
    present = g.minimum(lengths, 1)
    spans = g.cast(words.spans, "int32") * present
    rows = g.cast(g.nonzero(flat(g, lengths) + 1), "int32")

    half = SYMBOL_MODULUS // 2  # A signed inverse keeps the product within int32.
    inverse = (pow(SYMBOL_FACTOR, -1, SYMBOL_MODULUS) + half) % SYMBOL_MODULUS - half
    codes = g.cast(words.symbols, "int32") * inverse % SYMBOL_MODULUS
    table = lexicon.letter_table()
    letters = g.lookup(table, g.minimum(codes, len(table) - 1))
    length = g.cast(lengths, "float32")
    ends = g.cast(_ends(g, letters, length, rows), "int32")

    encoded = [b"", *(letter.encode() for letter in lexicon.alphabet), b""]
    sizes = np.array([len(letter) for letter in encoded])
    typed_size = affine(g, g.cast(spans, "float32"), [[-1], [1]])
    final_bytes = spans + g.lookup(sizes, ends) * [1, 0] - 1
    final_bytes = g.cast(g.gather(data, g.maximum(final_bytes, 0)), "float32")
    start, end = columns(g, spans, 0), columns(g, spans, 1)
    last, before_last = (g.maximum(end - back, 0) for back in (1, 2))

    def after_first_byte(marks: Tensor) -> Tensor:
        so_far = g.running_sum(marks)
        return g.unit(g.gather(so_far, last) - g.gather(so_far, start))

    apostrophes = _among(g, data, b"'") + _ends_pair(g, data, CURLY_APOSTROPHE)
    has_apostrophe = after_first_byte(apostrophes)
    gap = shifted(g, g.cast(start, "float32"), 1) - g.cast(end, "float32")
    return Typed(
        data=data,
        spans=spans,
        rows=rows,
        letters=letters,
        length=length,
        capitals=unequal(g, final_bytes, pick(g, [(b"\0" + e)[-1] for e in encoded], ends)),
        marked=unequal(g, typed_size, g.reduce("sum", pick(g, sizes, letters), 1)),
        has_apostrophe=has_apostrophe,
        ends_like_possessive=has_apostrophe
        * g.gather(apostrophes, before_last)
        * _among(g, g.gather(data, last), b"sS")
        * g.unit(-length + WORD_LENGTH),
        has_inner_capital=after_first_byte(_among(g, data, string.ascii_uppercase.encode())),
        guarded=_guarded(g, data, start),
        spaced=(1 - _among(g, g.gather(data, g.maximum(start - 1, 0)), b"-"))
        * (1 - shifted(g, _among(g, g.gather(data, end), b"-"), 1))
        * _among(g, g.gather(data, end), b" ")
        * (1 - unequal(g, gap, g.constant(1, "float32"))),
    )


def _ends(g: Graph, letters: Tensor, length: Tensor, rows: Tensor) -> Tensor:
    last = g.cast(g.apply("relu", length - 1), "int32")
    places = rows * WORD_LENGTH + last * [0, 1]
    return g.cast(g.gather(flat(g, letters), places), "float32")


def read_name(g: Graph, typed: Typed, possessive: Tensor, lexicon: Lexicon) -> Name:
    length = typed.length - possessive
    inside = np.arange(WORD_LENGTH) < np.arange(WORD_LENGTH + 1)[:, None]
    letters = typed.letters * g.lookup(inside, g.cast(flat(g, length), "int32"))
    foreign = g.reduce(
        "sum", pick(g, np.arange(lexicon.foreign + 1) == lexicon.foreign, letters), 1
    )
    spellable = g.unit(g.unit(length) - foreign)
    ends = _ends(g, letters, length, typed.rows)
    return Name(letters, ends, length, spellable, _in_filter(g, lexicon, letters))
