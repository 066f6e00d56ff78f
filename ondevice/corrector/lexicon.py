"""The words that a student knows."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.corrector.words import split
from ondevice.projection.spec import SYMBOL_MODULUS, WORD_LENGTH

MAX_ALPHABET = 62
FILTER_PROBES = 7
FILTER_BITS_PER_WORD = 16  # One typo in 1,400 passes for a word.
FREQUENCY_STEP = 0.1  # of a natural logarithm


@dataclass(frozen=True)
class Lexicon:
    """`spellings` can be suggested, commonest first. `filter` only recognizes rarer words.

    A letter is its place in `alphabet` plus one; 0 is padding, and `foreign` any other character.
    A word's probability is exp(-rarity * FREQUENCY_STEP). `filter` is a Bloom filter.
    """

    alphabet: str
    spellings: tuple[str, ...]
    rarity: NDArray[np.uint8]
    filter: NDArray[np.uint8]

    @property
    def foreign(self) -> int:
        return len(self.alphabet) + 1

    @functools.cached_property
    def keys(self) -> list[str]:
        return [split(spelling.encode())[0].key for spelling in self.spellings]

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        return {key: index for index, key in enumerate(self.keys)}

    @functools.cached_property
    def letters(self) -> NDArray[np.uint8]:
        return self.encode(self.keys)

    @functools.cached_property
    def marked(self) -> NDArray[np.bool_]:
        """Which spellings have an apostrophe or an accent that their key lacks."""
        pairs = zip(self.spellings, self.keys, strict=True)
        return np.array([len(spelling.encode()) != len(key.encode()) for spelling, key in pairs])

    @property
    def log_frequency(self) -> NDArray[np.float32]:
        return self.rarity.astype(np.float32) * np.float32(-FREQUENCY_STEP)

    def encode(self, keys: Sequence[str]) -> NDArray[np.uint8]:
        """Letters, [words, WORD_LENGTH]."""
        codes = np.array(keys, f"U{WORD_LENGTH}").view(np.uint32).reshape(-1, WORD_LENGTH)
        table = self.letter_table()
        # An exported file sees only the projection's symbols, which are code points modulo this.
        return table[np.minimum(codes % SYMBOL_MODULUS, len(table) - 1)]

    def letter_table(self) -> NDArray[np.uint8]:
        """The letter for each code point; the last entry stands for all higher ones."""
        table = np.full(ord(max(self.alphabet)) + 2, self.foreign, np.uint8)
        table[[0, *map(ord, self.alphabet)]] = np.arange(self.foreign)
        return table

    def hash_table(self) -> NDArray[np.int32]:
        """[place, letter, probe]. A word's probe is the sum of its letters' entries."""
        shape = (WORD_LENGTH, MAX_ALPHABET + 2, FILTER_PROBES)
        stream = hashlib.shake_128(b"ondevice known words").digest(4 * int(np.prod(shape)))
        table = (np.frombuffer(stream, "<u4") >> 8).astype(np.int32).reshape(shape)
        return np.asarray(table[:, : self.foreign + 1])

    def _probes(self, letters: NDArray[np.uint8]) -> NDArray[np.int64]:
        sums: NDArray[np.int64] = self.hash_table()[np.arange(WORD_LENGTH), letters].sum(1)
        return sums % (8 * len(self.filter))

    def recognizes(self, letters: NDArray[np.uint8]) -> NDArray[np.bool_]:
        bits = np.unpackbits(self.filter, bitorder="little")
        return np.asarray(bits[self._probes(letters)].all(1))

    def recognizing(self, keys: Iterable[str]) -> "Lexicon":
        """A copy whose filter also holds `keys`."""
        bits = np.unpackbits(self.filter, bitorder="little")
        bits[self._probes(self.encode(list(keys)))] = 1
        packed = np.packbits(bits, bitorder="little")
        return Lexicon(self.alphabet, self.spellings, self.rarity, packed)
