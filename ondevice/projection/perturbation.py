"""How far typos move a word's bits, beside how far different words lie apart."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from ondevice.data.noise.typos import TypoKind, typo
from ondevice.data.word_edits import WORD
from ondevice.errors import OndeviceError, require_choice
from ondevice.projection import reference, spec
from ondevice.projection.config import ProjectionSettings
from ondevice.projection.numpy_ops import word_signs
from ondevice.text.nfc import nfc

_LONGEST = ProjectionSettings(max_bytes=spec.MAX_BYTES, max_words=spec.MAX_WORDS)


@dataclass(frozen=True)
class Perturbation:
    """Mean Hamming distances between projections of `bits` bits."""

    bits: int
    between_words: float  # over all pairs of different words
    per_word: float  # from each word to its noisy copy, touched or not
    per_misspelled_word: float
    misspelled: float  # the share of words that the noise changed


def perturbation(
    texts: str | Iterable[str],
    *,
    rate: float = 0.2,
    per: Literal["word", "character"] = "word",
    kind: TypoKind = "all",
    bits: int | Sequence[int] = (840, 980, 1120, 1260),
    seed: int = 0,
) -> list[Perturbation]:
    """The analysis of Sankar, Ravi and Kozareva on `texts`, with one result for each of `bits`.

    Each word, or each character, draws a typo with probability `rate`. Words are those that a
    model reads, less numbers and punctuation.
    """
    require_choice("per", per, ("word", "character"))
    require_choice("kind", kind, get_args(TypoKind))
    if not 0 < rate <= 1:
        raise OndeviceError(f"rate is {rate}. Give a share above 0 and at most 1, such as 0.2.")
    sizes = [ProjectionSettings(k).bits for k in (bits if isinstance(bits, Sequence) else [bits])]
    counts = _count_words([texts] if isinstance(texts, str) else texts)
    if len(counts) < 2:
        raise OndeviceError(
            f"The texts have {len(counts)} different words. Give text with at least two."
        )
    ones, flips = np.zeros((2, spec.MAX_BITS))
    rng, misspelled = random.Random(seed), 0
    for word, count in sorted(counts.items()):
        clean = word_signs(word[: spec.WORD_LENGTH]) > 0
        ones += clean
        for _ in range(count):
            noisy = word
            for _ in range(1 if per == "word" else len(word)):
                noisy = typo(noisy, rng, kind) if rng.random() < rate else noisy
            if noisy != word:
                misspelled += 1
                flips += clean != (word_signs(noisy[: spec.WORD_LENGTH]) > 0)
    if not misspelled:
        raise OndeviceError(
            "The noise changed no word, and it spares those under three letters. "
            "Give more text, or a higher rate."
        )
    # A bit differs in every pair of a word that has it and a word that lacks it.
    apart = 2 * ones * (len(counts) - ones) / (len(counts) * (len(counts) - 1))
    return [
        Perturbation(
            bits=k,
            between_words=float(apart[:k].sum()),
            per_word=float(flips[:k].sum() / counts.total()),
            per_misspelled_word=float(flips[:k].sum() / misspelled),
            misspelled=misspelled / counts.total(),
        )
        for k in sizes
    ]


def _count_words(texts: Iterable[str]) -> Counter[str]:
    # Spaces end words, so the slow reference need read each run between them only once.
    runs: Counter[str] = Counter()
    for text in texts:
        if not isinstance(text, str):
            raise OndeviceError(f"A text is of type {type(text).__name__}. Give strings.")
        runs.update(nfc(text).split())
    counts: Counter[str] = Counter()
    for run, count in runs.items():
        for word in filter(WORD.fullmatch, reference.words(run.encode(errors="ignore"), _LONGEST)):
            counts[word] += count
    return counts
