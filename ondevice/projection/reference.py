"""The projection in plain Python. This is the specification: see docs/projection.md."""

from collections.abc import Sequence

from ondevice.projection import spec
from ondevice.projection.config import ProjectionSettings, TableSettings
from ondevice.projection.spec import Kind
from ondevice.projection.unmasking import unmasked_words


def _plain_words(text: str, folding: int) -> list[str]:
    found: list[str] = []
    previous = Kind.SPACE
    for code in map(ord, text):
        kind, letters = spec.folded(code, folding)
        if spec.joins(previous, kind):
            found[-1] += letters
        elif kind not in (Kind.SPACE, Kind.DROPPED):
            found.append(letters)
        if kind != Kind.DROPPED:
            previous = kind
    return found


def words(text: bytes, settings: ProjectionSettings) -> list[str]:
    """The folded words that a model reads. Text without any is one empty word."""
    read = text[: settings.max_bytes]
    if settings.unmask:  # An invalid byte is dropped, but does not make two NULs a run.
        unmasked = unmasked_words(read.decode(errors="surrogateescape"), settings.folding)
        found = [word.letters for word in unmasked]
    else:
        found = _plain_words(read.decode(errors="ignore"), settings.folding)
    return [word[: spec.WORD_LENGTH] for word in found[: settings.max_words]] or [""]


def _symbols(word: str) -> list[int]:
    return [spec.symbol(ord(letter)) for letter in word]


def _dot(weights: Sequence[int], symbols: Sequence[int]) -> int:
    return sum(weight * symbol for weight, symbol in zip(weights, symbols, strict=False))


def _grams(letters: Sequence[int], grams: Sequence[Sequence[int]]) -> list[int]:
    hashes = []
    for weights in grams if letters else ():
        symbols = letters if len(weights) == 1 else [0, *letters, 0]
        hashes += [_dot(weights, symbols[i:]) for i in range(len(symbols) - len(weights) + 1)]
    return hashes


def _grams_and_pairs(found: Sequence[Sequence[int]], grams: Sequence[Sequence[int]]) -> list[int]:
    hashes = []
    for before, word in zip([[], *found], found, strict=False):
        hashes += _grams(word, grams)
        hashes += [_dot(spec.PAIR_FIRST, before) + _dot(spec.PAIR_SECOND, word)]
    return hashes


def word_features(word: str, grams: Sequence[Sequence[int]] = spec.GRAMS) -> list[int]:
    """Hashes of the n-grams and skip-grams of a word that has the symbol 0 on either side."""
    return _grams(_symbols(word), grams)


def text_features(found: Sequence[str], grams: Sequence[Sequence[int]] = spec.GRAMS) -> list[int]:
    """Every word's features, and for each word one more that pairs it with the word before."""
    return _grams_and_pairs(list(map(_symbols, found)), grams)


def simhash(hashes: Sequence[int], bits: int) -> list[int]:
    """Bit k is 1 unless most of the features have a negative sign for it."""
    rows = [(spec.A[h % spec.A_ROWS], spec.B[h % spec.B_ROWS]) for h in hashes]
    places = (divmod(k, spec.A_COLUMNS) for k in range(bits))
    return [int(sum(a[i] * b[j] for a, b in rows) >= 0) for j, i in places]


def project(text: bytes, settings: ProjectionSettings) -> list[list[int]]:
    """One row of bits for each word, or a single row for the whole text."""
    found = words(text, settings)
    if settings.per_word:
        return [simhash(word_features(word), settings.bits) for word in found]
    return [simhash(text_features(found), settings.bits)]


def _scrambled(symbols: Sequence[int]) -> list[int]:
    return [s * (1 + s % spec.SCRAMBLE_MODULUS) % spec.SYMBOL_MODULUS for s in symbols]


def _outlines(found: Sequence[Sequence[int]]) -> list[int]:
    hashes, recent = [], [0] * len(spec.OUTLINES[0])
    for word in found:
        recent = recent[4:] + [*word, 0, 0][:2] + [0, 0, *word][-2:]
        hashes += [_dot(weights, recent) for weights in spec.OUTLINES]
    return hashes


def table_features(found: Sequence[str]) -> list[int]:
    """What a gram table may know: 2- to 5-grams, pairs of words, whole words, and outlines."""
    symbols = [_scrambled(_symbols(word)) for word in found]
    outlines = _outlines(symbols)
    whole = [_dot(spec.PAIR_FIRST, word) for word in symbols]
    return [h for h in _grams_and_pairs(symbols, spec.TABLE_GRAMS) + whole + outlines if h]


def slots(text: bytes, settings: TableSettings, keys: Sequence[int]) -> list[int]:
    """Slot 0 and each slot whose key matches a feature of the text; then the opening's again."""

    def matched(found: Sequence[str]) -> set[int]:
        hashes = table_features(found)
        return {0} | {h % len(keys) for h in hashes if keys[h % len(keys)] == h % spec.KEY_MODULUS}

    found = words(text, settings.limits())
    again = matched(found[: settings.opening]) if settings.opening else set()
    return sorted([*matched(found), *again])
