"""The words that a student knows."""

import functools
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ondevice.corrector.words import Word, split
from ondevice.projection.spec import SYMBOL_MODULUS, WORD_LENGTH

MAX_ALPHABET = 62
FILTER_PROBES = 7
FILTER_BITS_PER_WORD = 14  # One typo in 700 passes for a word.
FREQUENCY_STEP = 0.1  # of a natural logarithm


@dataclass(frozen=True)
class Lexicon:
    """`spellings` can be suggested, commonest first. `filter` only recognizes rarer words.

    A letter is its place in `alphabet` plus one; 0 is padding, and `foreign` any other character.
    A word's probability is exp(-rarity * FREQUENCY_STEP). `filter` is a Bloom filter.
    A word is looked up by its *name*: its key, and then an apostrophe if it has one anywhere, so
    that "were" and "we're" are two words. Without `apostrophes`, a name is just the key.
    """

    alphabet: str
    spellings: tuple[str, ...]
    rarity: NDArray[np.uint8]
    filter: NDArray[np.uint8]
    apostrophes: bool = True

    @property
    def foreign(self) -> int:
        return len(self.alphabet) + 1

    @functools.cached_property
    def words(self) -> list[Word]:
        """Most are plain letters, for which `split` would take most of the time to open a file."""
        return [
            Word(typed[:WORD_LENGTH].decode(), 0, len(typed), typed)
            if typed.isalpha() and typed.islower()
            else split(typed)[0]
            for typed in map(str.encode, self.spellings)
        ]

    @functools.cached_property
    def keys(self) -> list[str]:
        return [word.key for word in self.words]

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        """By name, in the order of `spellings`."""
        return {self._whole_name(word): index for index, word in enumerate(self.words)}

    def _whole_name(self, word: Word) -> str:
        return word.key + "'" * (self.apostrophes and word.has_apostrophe)

    def is_possessive(self, word: Word) -> bool:
        """Whether the word is a stem and "'s". A contraction, such as "it's", is not."""
        return self.apostrophes and word.ends_like_possessive and f"{word.key}'" not in self.ids

    def name(self, word: Word) -> str:
        """Of a typed word, or of its stem if it is a possessive."""
        return word.key[:-1] if self.is_possessive(word) else self._whole_name(word)

    @functools.cached_property
    def letters(self) -> NDArray[np.uint8]:
        return self.encode(self.keys)

    @functools.cached_property
    def marks(self) -> NDArray[np.uint8]:
        """2 for a name with an apostrophe, 1 for any other spelling that is not its key."""
        pairs = zip(self.words, self.ids, strict=True)
        return np.array([word.marked + name.endswith("'") for word, name in pairs], np.uint8)

    @property
    def log_frequency(self) -> NDArray[np.float32]:
        return self.rarity.astype(np.float32) * np.float32(-FREQUENCY_STEP)

    def encode(self, keys: Sequence[str]) -> NDArray[np.uint8]:
        """The letters of keys or names, [words, WORD_LENGTH]."""
        keys = [key.removesuffix("'") for key in keys]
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
        return replace(self, filter=packed)
