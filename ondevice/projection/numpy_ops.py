"""What the TensorFlow ops give, from the reference and NumPy, for an install without them."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ondevice.projection import reference, spec
from ondevice.projection.config import ProjectionSettings, TableSettings

_A, _B = np.array(spec.A, np.float32), np.array(spec.B, np.float32)
# A batch is read once for its signs and again for its mask.
_words = functools.lru_cache(maxsize=1 << 10)(reference.words)


def _signs(features: list[int]) -> NDArray[np.int8]:
    """All `MAX_BITS` of them. The sums are small whole numbers, so float32 holds them exactly."""
    hashes = np.array(features, np.int64)
    sums = _B[hashes % spec.B_ROWS].T @ _A[hashes % spec.A_ROWS]
    return np.where(sums.ravel() >= 0, np.int8(1), np.int8(-1))


@functools.lru_cache(maxsize=1 << 15)
def word_signs(word: str) -> NDArray[np.int8]:
    return _signs(reference.word_features(word))


def _padded(rows: Sequence[Sequence[int]]) -> NDArray[np.int32]:
    padded = np.zeros((len(rows), max([1, *map(len, rows)])), np.int32)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded


def project(
    texts: Sequence[bytes], settings: ProjectionSettings, bits: int
) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
    """The first `bits` signs `[batch, rows, bits]`, padded with zeros, and each text's rows."""
    found = [_words(text, settings) for text in texts]
    counts = np.array([len(words) if settings.per_word else 1 for words in found], np.int32)
    signs = np.zeros((len(texts), counts.max(initial=1), bits), np.float32)
    for rows, words in zip(signs, found, strict=True):
        if settings.per_word:
            rows[: len(words)] = [word_signs(word)[:bits] for word in words]
        else:
            rows[0] = _signs(reference.text_features(words))[:bits]
    return signs, counts


def project_distinct(
    texts: Sequence[bytes], settings: ProjectionSettings
) -> tuple[NDArray[np.float32], NDArray[np.int32], NDArray[np.int32]]:
    """The signs of the distinct words, each text's count of words, and each word's row of signs."""
    found = [_words(text, settings) for text in texts]
    rows: dict[str, int] = {}
    ids = [rows.setdefault(word, len(rows)) for words in found for word in words]
    signs = np.array([word_signs(word)[: settings.bits] for word in rows], np.float32)
    return signs, np.array([*map(len, found)], np.int32), np.array(ids, np.int32)


def read_grams(
    texts: Sequence[bytes], settings: TableSettings, keys: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each text's matched slots and all of its hashes, both padded with zeros."""

    def matched(features: list[int]) -> list[int]:
        hashes = np.array(features, np.int64)
        slots = hashes % len(keys)
        return sorted({0, *slots[keys[slots] == hashes % spec.KEY_MODULUS].tolist()})

    limits, slots, hashes = settings.limits(), [], []
    for text in texts:
        words = reference.words(text, limits)
        hashes.append(reference.table_features(words))
        slots.append(matched(hashes[-1]))
        if settings.opening:
            slots[-1] += matched(reference.table_features(words[: settings.opening]))
    return _padded(slots), _padded(hashes)
