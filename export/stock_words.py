"""Decodes, folds and splits UTF-8 in stock operators, as `reference.words` does.

An operator costs far more than an element here, so tables stand in for logic wherever they can.
"""

import functools
from dataclasses import dataclass

import numpy as np

from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.graph.quantization import Array
from ondevice.projection import spec, trie
from ondevice.projection.config import ProjectionSettings
from ondevice.projection.spec import Kind

_INVALID_KEYS = 64
_SPACE = ord(" ")

# A sequence's key is its code point plus an offset for its length, which keeps overlong sequences
# apart from valid ones. Key 0 is for everything else that is invalid or beyond the table.
# Each entry: lead bytes, key offset, valid code points.
_SEQUENCES = (
    (range(0x80), _INVALID_KEYS, range(0x80)),
    (range(0xC2, 0xE0), _INVALID_KEYS, range(0x80, 0x800)),
    (range(0xE0, 0xF0), _INVALID_KEYS + 0x800, range(0x800, 0x10000)),
    (range(0xF0, 0xF1), _INVALID_KEYS + 0x10800, range(0x10000, spec.CHARACTERS_END)),
)
_KEYS = _SEQUENCES[-1][1] + spec.CHARACTERS_END
_NO_PAYLOAD = -(1 << 20)  # for a byte that continues no sequence: it outweighs every valid sum


@dataclass(frozen=True)
class Words:
    symbols: Tensor  # float32 [T, 16], zero after each word's end
    lengths: Tensor  # [T] of the graph's index type, at most 16
    spans: Tensor  # int32 [T, 2], byte offsets; meaningless for the empty word
    # For a tagger, as `read_words` of ondevice/models/tagger.py has them:
    whole_spans: Tensor  # with any marks that end a word
    initials: Tensor  # int32 [T, 1], the first code point, or a larger number from 0x800 on
    bytes_before: Tensor  # int32 [T, 1]


def _byte_tables() -> tuple[Array, Array]:
    """Each byte's payload, and for each lead byte the weights of its sequence's four payloads."""
    payloads = np.full(256, _NO_PAYLOAD, np.float32)
    payloads[0x80:0xC0] = range(64)
    weights = np.zeros((256, 4), np.float32)
    for more, (leads, offset, _) in enumerate(_SEQUENCES):
        for lead in leads:
            high = (lead & (0x3F >> more)) << 6 * more if more else lead
            weights[lead, 0] = (high + offset) / _NO_PAYLOAD
            weights[lead, 1 : more + 1] = [64**power for power in reversed(range(more))]
    return payloads, weights


@functools.cache
def _character_tables(folding: int) -> tuple[list[list[int]], Array]:
    """The trie's three levels, and for its entries a table each of kinds, factors and terms.

    A row is for a character and its tail. Each folds to the key times a factor plus a term.
    """
    by_key = [trie.DROPPED] * _KEYS
    for _, offset, codes in _SEQUENCES:
        by_key[codes.start + offset : codes.stop + offset] = trie.entries(folding, codes, offset)
    by_key[_INVALID_KEYS + _SPACE] = trie.Entry(Kind.SPACE, False, 0, ())  # Its symbol pads words.
    *levels, distinct = trie.trie(by_key)
    tables = np.zeros((3, len(distinct), 1 + max(len(entry.tail) for entry in distinct)), int)
    for row, (kind, is_relative, first, tail) in enumerate(distinct):
        factors = [is_relative, *[0] * len(tail)]
        tables[:, row, : len(factors)] = spec.kinds_of(kind, len(tail)), factors, [first, *tail]
    half = spec.SYMBOL_MODULUS // 2
    return levels, (tables + half) % spec.SYMBOL_MODULUS - half


def _edges() -> Array:
    """For each pair of kinds, whether a word ends between them and whether one begins."""
    pairs = [(left, right) for left in Kind for right in Kind]
    return np.array(
        [[kind > Kind.SPACE and not spec.joins(*pair) for kind in pair] for pair in pairs]
    )


def _classify(g: Graph, keys: Tensor, folding: int) -> tuple[Tensor, Tensor, Tensor]:
    """The kind, the symbol and the key's position, for each character that is not dropped."""
    (roots, branches, leaves), tables = _character_tables(folding)

    def descend(table: list[int], node: Tensor, place: Tensor, size: int) -> Tensor:
        return g.lookup(table, node * size + place % size)

    in_leaves = keys // trie.LEAF
    branch = g.lookup(roots, in_leaves // trie.BRANCH)
    entries = descend(leaves, descend(branches, branch, in_leaves, trie.BRANCH), keys, trie.LEAF)
    kinds, factors, terms = (g.lookup(table, entries) for table in tables)
    codes = g.reshape(g.reshape(keys, None, 1) * factors + terms, None)
    kinds, width = g.reshape(kinds, None), tables.shape[2]
    kept = g.reshape(g.nonzero(kinds), None)
    symbols = g.gather(codes, kept) * spec.SYMBOL_FACTOR % spec.SYMBOL_MODULUS
    return g.gather(kinds, kept), g.cast(symbols, "float32"), kept // width


def _unmasked(g: Graph, kinds: Tensor, symbols: Tensor) -> Tensor:
    """The positions of the characters that ondevice/projection/unmasking.py keeps."""

    def moved(x: Tensor, step: int) -> Tensor:
        """What lies so many places on, or 0."""
        if step < 0:
            return g.slice(g.concat([[0] * -step, x]), 0, step)
        return g.slice(g.concat([x, [0] * step]), step, None)

    def among(kinds: Tensor, *wanted: Kind) -> Tensor:
        return g.lookup([kind in wanted for kind in Kind], kinds)

    def between_letters(kinds: Tensor, middle: Kind) -> Tensor:
        letters = among(kinds, Kind.LETTER)
        return among(kinds, middle) * (moved(letters, -1) * moved(letters, 1))

    def unless(x: Tensor) -> Tensor:
        return g.cast(g.reshape(g.nonzero(x - 1), None), "int32")

    letters = among(kinds, Kind.LETTER)
    keys = (g.cast(symbols, "int32") + 1) * letters
    again = g.equal(keys, moved(keys, -1)) * letters
    repeats = again * g.maximum(moved(again, -1), moved(again, 1))
    kept = unless(between_letters(kinds, Kind.SINGLE) + repeats)

    kinds = g.gather(kinds, kept)
    before = moved(among(kinds, Kind.LETTER, Kind.OPENER), -2)
    is_longer = g.maximum(before, moved(among(kinds, Kind.LETTER, Kind.CLOSER), 2))
    gaps = g.maximum(between_letters(kinds, Kind.SPACE) - is_longer, 0)
    return g.gather(kept, unless(gaps))


def read_words(g: Graph, text: Tensor, settings: ProjectionSettings) -> Words:
    """`text` is uint8 `[1, n]`."""
    raw = g.slice(g.reshape(text, None), 0, settings.max_bytes)
    data = g.cast(g.concat([[_SPACE] * 2, raw, [0] * 4]), "int32")
    # Only the first of a run of zero bytes is kept, so padding costs next to nothing.
    at = g.nonzero(g.slice(data, 0, -4) + g.slice(data, 1, -3))
    windows = g.gather(data, at + np.arange(1, 5))

    payloads, weights = (g.constant(table, "float32") for table in _byte_tables())
    leads = g.gather(windows, 0, axis=1)
    terms = g.gather(payloads, windows) * g.gather(weights, leads)
    keys = g.cast(g.apply("relu", g.reduce("sum", terms, 1, keep=False)), "int32")

    kinds, symbols, kept = _classify(g, keys, settings.folding)
    if settings.unmask:
        places = _unmasked(g, kinds, symbols)
        kinds, symbols, kept = (g.gather(x, places) for x in (kinds, symbols, kept))

    pairs = g.slice(kinds, 0, -1) * len(Kind) + g.slice(kinds, 1, None)
    flags = g.gather(g.constant(_edges(), "bool"), pairs)
    # Edges alternate: before a word's first character, then after its last. Two zeros follow
    # them, which are read as the empty word if there is no other.
    edges = g.reshape(g.nonzero(g.reshape(flags, None)) // 2, None)
    count = g.minimum(g.maximum(g.length(edges), 2), 2 * settings.max_words)
    bounds = g.reshape(g.slice(g.concat([edges, [0, 0]]), 0, count), None, 2)
    before, last = g.gather(bounds, 0, axis=1), g.gather(bounds, 1, axis=1)
    lengths = g.minimum(last - before, spec.WORD_LENGTH)

    steps = np.arange(1, spec.WORD_LENGTH + 1)
    inside = g.lookup(steps <= np.arange(spec.WORD_LENGTH + 1)[:, None], lengths, g.index_dtype)
    letters = (g.reshape(before, None, 1) + steps) * inside

    ends = g.gather(kept, bounds + np.array([1, 0]))
    widths = np.searchsorted([0xC0, 0xE0, 0xF0], range(256), side="right") + 1
    past = g.lookup(widths, g.gather(leads, ends)) * [0, 1]
    spans = g.cast(g.gather(g.reshape(at, None), ends), "int32") + (past - 1)

    starts, firsts = g.slice(spans, 0, 1, axis=1), g.slice(ends, 0, 1, axis=1)
    next_kept = g.gather(g.reshape(at, None), g.gather(kept, g.reshape(last, None, 1) + 1))
    stops = g.maximum(g.cast(next_kept, "int32") - 1, g.slice(spans, 1, 2, axis=1))
    closing = g.gather(data, g.maximum(stops + np.arange(-1, 2), 0))
    straight = g.equal(g.slice(closing, 2, 3, axis=1), g.constant(ord("'"), "int32"))
    curly = g.reduce("sum", g.equal(closing, g.constant([*"’".encode()], "int32")), 1) // 3
    return Words(
        g.gather(symbols, letters),
        lengths,
        spans,
        whole_spans=g.concat([starts, stops - straight - curly * 3], axis=1),
        initials=g.maximum(g.gather(keys, firsts) - _INVALID_KEYS, 0),
        bytes_before=g.gather(data, starts + 1),
    )
