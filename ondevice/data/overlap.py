"""A sketch of a model's training texts, which shows whether a test set shares rows with them.

Each distinct text sets one bit in a bitmap of 128 bits a text, at a place given by a keyed hash.
One in 128 of all other texts matches too, so only many matches are evidence. That is still enough
to narrow down guesses at a text, and so no exported file may hold a sketch. Only the start of a
large bitmap is kept, and it then speaks for a random sample of the texts.
"""

import base64
import hashlib
import math
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import text_key

_BITS_A_TEXT = 128
_MOST_BITS = 32_768 * _BITS_A_TEXT  # about 65 kB, once compressed and written as text
_FALSE_ALARMS = 0.001


def _distinct_keys(texts: Iterable[str]) -> NDArray[np.uint64]:
    return np.unique(np.fromiter(map(text_key, texts), "<u8"))


def _places(keys: NDArray[np.uint64], salt: str, bits: int, kept: int) -> NDArray[np.int64]:
    """The bits of those texts that fall in the part which is kept."""
    hashes = (
        hashlib.blake2b(int(key).to_bytes(8, "little"), digest_size=8, key=salt.encode()).digest()
        for key in keys
    )
    places = (int.from_bytes(each, "little") % bits for each in hashes)
    return np.fromiter((place for place in places if place < kept), np.int64)


def sketch_texts(texts: Iterable[str]) -> dict[str, Any]:
    """As JSON, for a Keras model's record. The same texts give the same sketch, in any order."""
    keys = _distinct_keys(texts)
    salt, bits = hashlib.sha256(keys.tobytes()).hexdigest()[:16], _BITS_A_TEXT * max(len(keys), 1)
    bitmap = np.zeros(min(bits, _MOST_BITS), bool)
    bitmap[_places(keys, salt, bits, len(bitmap))] = True
    packed = zlib.compress(np.packbits(bitmap).tobytes(), 9)
    return {"salt": salt, "bits": bits, "bitmap": base64.b64encode(packed).decode()}


def _chance_of(matches: int, tries: int, rate: float) -> float:
    """Of at least so many matches by accident: the tail of the binomial distribution."""
    fewer, log_term = 0.0, tries * math.log1p(-rate)
    for count in range(matches):
        fewer += math.exp(log_term)
        log_term += math.log((tries - count) / (count + 1) * rate / (1 - rate))
    return 1 - fewer


def overlap(sketch: Any, texts: Iterable[str]) -> float:
    """About what share of the distinct `texts` was sketched; 0 unless that is beyond chance.

    Raises a ValueError if the sketch is not one.
    """
    try:
        salt, bits, packed = sketch["salt"], sketch["bits"], base64.b64decode(sketch["bitmap"])
        unpacked = zlib.decompressobj().decompress(packed, _MOST_BITS // 8)
        bitmap = np.unpackbits(np.frombuffer(unpacked, np.uint8))
        matches = bitmap[_places(_distinct_keys(texts), salt, bits, len(bitmap))]
    except (LookupError, TypeError, AttributeError, ArithmeticError, zlib.error) as error:
        raise ValueError(error) from None
    rate = float(bitmap.mean())
    if not 0 < rate < 1 or _chance_of(int(matches.sum()), len(matches), rate) > _FALSE_ALARMS:
        return 0.0
    return (float(matches.mean()) - rate) / (1 - rate)
