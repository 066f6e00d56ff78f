"""The vocabulary's letters and spellings inside a graph, and `corrector/evidence.py` over them.

Candidates are rows here: N = T * SHORTLIST.
"""

from dataclasses import dataclass

import numpy as np

from ondevice.corrector import evidence
from ondevice.corrector.lexicon import Lexicon
from ondevice.export.corrector.operators import affine, column, flat, pick, unequal
from ondevice.export.corrector.typed import Name
from ondevice.export.graph.builder import Graph, Tensor
from ondevice.export.graph.quantization import Array
from ondevice.projection.spec import WORD_LENGTH

_W = WORD_LENGTH
_WIDE = _W + 4  # a word with two places of padding on each side
_MARK = 32  # times a word's mark, is added to its length
_SHORTEST_OUTPUT = 32
_ENDINGS = (b"", b"'s", b" ")


def _layout() -> tuple[Array, Array]:
    """For each length, where to find a word's letters: padded forwards, then backwards."""
    lengths = np.arange(_W + 1)[:, None]
    forwards = np.tile(np.arange(_WIDE) - 2, (_W + 1, 1))
    places = np.hstack([forwards, lengths - 1 - np.arange(_W)])
    inside = (places >= 0) & (places < lengths)
    return places * inside, inside


class Spellings:
    """All words end to end. Each is its letters and, unless they spell it in ASCII, its UTF-8.

    Bytes are stored permuted, so that an ASCII letter's number is also its byte.
    """

    def __init__(self, g: Graph, lexicon: Lexicon) -> None:
        self._g, self.count = g, len(lexicon.keys)
        numbered = {n: ord(c) for n, c in enumerate(lexicon.alphabet, 1) if c.isascii()}
        others = iter(sorted(set(range(256)) - set(numbered.values())))
        byte_of = np.array([numbered.get(n) or next(others) for n in range(256)])
        stored_as, self.byte_of = bytes(np.argsort(byte_of).tolist()), g.constant(byte_of, "uint8")
        entries = [
            lexicon.letters[index, : len(key)].tobytes()
            + (b"" if spelling == key and key.isascii() else spelling.encode().translate(stored_as))
            for index, (spelling, key) in enumerate(
                zip(lexicon.spellings, lexicon.keys, strict=True)
            )
        ]
        self.width = max(_SHORTEST_OUTPUT, 2 * max(len(w.encode()) for w in lexicon.spellings) + 2)
        self.entries = g.constant(np.frombuffer(b"".join(entries), np.uint8), "uint8")
        # Adding up the sizes is quick, and offsets would take four times the room.
        self.sizes = g.constant([len(entry) for entry in entries], "uint8")
        self._sizes = g.cast(self.sizes, "int32")
        self.ends = g.running_sum(self._sizes)
        lengths = np.array([len(key) for key in lexicon.keys])
        self.forms = g.constant(lengths + _MARK * lexicon.marks, "uint8")

    def _fields(self, ids: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each word's start [n, 1], and its letters' count, its bytes' count and its mark [n]."""
        g = self._g
        size, form = g.gather(self._sizes, ids), g.cast(g.gather(self.forms, ids), "int32")
        start, length = column(g, g.gather(self.ends, ids) - size), form % _MARK
        return start, length, size - length, form // _MARK

    def letters(self, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Letters in the order of `_layout`; then lengths and marks, [n, 1]. All float32."""
        g, (places, inside) = self._g, _layout()
        start, length, _, mark = self._fields(ids)
        at = g.cast(pick(g, places, length) + g.cast(start, "float32"), "int32")
        letters = g.cast(g.gather(self.entries, at), "float32") * pick(g, inside, length)
        facts = (g.cast(column(g, x), "float32") for x in (length, mark))
        return letters, next(facts), next(facts)

    def utf8(
        self, ids: Tensor, seconds: Tensor, endings: Tensor, spans: Tensor, data: Tensor
    ) -> Tensor:
        """uint8 [n, width]. Row i is the word `ids[i]` and then `_ENDINGS[endings[i]]`.

        After a space comes the word `seconds[i]`. An ending of -1 stands for `spans[i]` of `data`.
        """
        g, steps = self._g, np.arange(self.width)
        before = steps < np.arange(self.width + 1)[:, None]

        def read(
            source: Tensor, begin: Tensor, count: Tensor, offset: Tensor
        ) -> tuple[Tensor, Tensor]:
            inside = pick(g, before, offset + count) - pick(g, before, offset)
            first = g.cast(column(g, begin - offset), "float32")
            at = g.cast((first + steps) * inside, "int32")
            return g.gather(source, at), inside

        def spell(words: Tensor, is_wanted: Tensor, offset: Tensor) -> tuple[Tensor, Tensor]:
            start, length, own, _ = self._fields(words)
            skipped = g.minimum(own, 1) * length
            size = (own + (length - skipped)) * is_wanted
            held, inside = read(self.entries, flat(g, start) + skipped, size, offset)
            bytes_ = g.gather(g.cast(self.byte_of, "float32"), g.cast(held, "int32"))
            return (bytes_ * inside), size

        is_word, zeros = g.minimum(endings + 1, 1), endings * 0
        first, size = spell(ids, is_word, zeros)
        second, _ = spell(seconds, g.maximum(endings - 1, 0), size + 1)
        placed = [
            [*(bytes(at) + ending).ljust(self.width, b"\0")]
            for ending in _ENDINGS
            for at in range(self.width - 1)
        ]
        ending = pick(g, placed, g.maximum(endings, 0) * (self.width - 1) + size)
        start, end = (g.gather(spans, side, axis=1) for side in (0, 1))
        typed_size = g.minimum(end - start, self.width) * (1 - is_word)
        typed, inside = read(data, start, typed_size, zeros)
        typed = g.cast(typed, "float32") * inside
        return g.cast(first + ending + (second + typed), "uint8")


@dataclass(frozen=True)
class Compared:
    """As `evidence.Comparison`, all float32."""

    shape: Tensor  # [N, 1]
    pairs: Tensor  # [N, len(PAIRS)]
    counts: Tensor  # [N, COUNTS]


def compare(
    g: Graph,
    typed: Name,
    word_rows: Tensor,
    word_of: Tensor,
    b: Tensor,
    length_b: Tensor,
    lexicon: Lexicon,
) -> Compared:
    """`b` is each candidate's letters, and `word_of` [N] the typed word that it is for."""
    places, inside = _layout()
    lengths = flat(g, typed.length)
    at = g.lookup(places, g.cast(lengths, "int32")) + word_rows * _W
    a = g.cast(g.gather(flat(g, typed.letters), at), "float32") * pick(g, inside, lengths)
    # Four blocks side by side: the typed word shifted by -1, 0 and 1, and both words backwards.
    shifted = g.concat([g.slice(a, start, start + _W, axis=1) for start in (1, 2, 3, _WIDE)], 1)
    forwards = g.slice(b, 2, 2 + _W, axis=1)
    repeated = g.concat([forwards] * 3 + [g.slice(b, _WIDE, None, axis=1)], 1)
    differ = unequal(g, g.gather(shifted, word_of), repeated)

    so_far = np.kron([[0, 0], [1, 0], [0, 0], [0, 1]], np.triu(np.ones((_W, _W))))
    agreeing = g.unit(affine(g, differ, -so_far, 1))
    runs = affine(g, agreeing, np.kron(np.eye(2), np.ones((_W, 1))))
    length_a = g.gather(typed.length, word_of)
    shorter = g.minimum(length_a, length_b)
    prefix = g.minimum(g.slice(runs, 0, 1, axis=1), shorter)
    suffix = g.minimum(g.slice(runs, 1, 2, axis=1), shorter - prefix)

    before = np.tile(np.arange(_W) < np.arange(_W + 1)[:, None], 4)
    ends = (pick(g, before, flat(g, end)) for end in (length_b - suffix, prefix))
    differ = differ * (next(ends) - next(ends))
    misses = affine(g, differ, np.kron(np.eye(4, 3), np.ones((_W, 1))))
    lost = g.unit(affine(g, differ, np.kron([[1], [1], [1], [0]], np.eye(_W)), -2))
    least = -g.reduce("max", -misses, 1)
    gap = g.maximum(length_a, length_b) - shorter
    counts = g.concat([misses, least, affine(g, lost, np.ones((_W, 1))), prefix, suffix, gap], 1)

    rows = g.cast(g.nonzero(flat(g, length_b)), "float32")
    word = g.cast(column(g, word_of), "float32")
    known = g.concat([prefix, suffix, length_a, length_b, word, rows], 1)
    edges = []
    for side, letters in enumerate((a, b)):
        matrix = np.zeros((6, 5))
        matrix[0, :3], matrix[1, 3:], matrix[2 + side, 3:], matrix[4 + side] = 1, -1, 1, _WIDE + _W
        at = affine(g, known, matrix, [1, 2, 3, 1, 2])
        edges.append(g.gather(flat(g, letters), g.cast(at, "int32")))
    first, second = np.eye(10)[evidence.PAIRS.T]
    pairs = affine(g, g.concat(edges, 1), (first * (lexicon.foreign + 1) + second).T)

    def capped(x: Tensor, most: int) -> Tensor:
        return x - g.apply("relu", x - most)

    sizes = affine(g, known, [[-1, -1], [-1, -1], [1, 0], [0, 1], [0, 0], [0, 0]])
    longest = evidence.LONGEST_MIDDLE
    shape = affine(g, capped(sizes, longest), [[longest + 1], [1]])
    return Compared(shape, pairs, capped(counts, evidence.MAX_COUNT))
