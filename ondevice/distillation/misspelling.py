"""Invented misspellings of the kinds that people make, and the error model counted from them."""

import random
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA, Levenshtein

from ondevice.corrector.error_model import CONTEXT_LETTERS, COST_STEP, ErrorModel, trigram_rows
from ondevice.corrector.lexicon import Lexicon
from ondevice.data.red_noise import synthetic_typo
from ondevice.text.keyboards import NEIGHBOURS

VOWELS = "aeiouyаеиоуыэюя"
_SOUND_ALIKE = (
    "c-s c-k ck-k ck-c s-z ph-f f-v b-p b-v d-t g-k g-j l-r m-n t-c th-t th-s sh-s sh-ch ti-ci "
    "ti-si ti-sh sc-s x-ks x-s qu-k qu-q w-v wh-w u-w gh-g ght-t ee-ea ee-i ea-e ie-ei ie-e ie-y "
    "ou-o ou-u ou-ow oo-u oa-o ai-a au-o le-el le-al er-re ed-t ed-d es-s ies-ys ied-yed ing-eing "
    "б-п в-ф г-к д-т ж-ш з-с ш-щ тс-ц ть-т и-й"
)

_SOUNDS = [pair.split("-")[::way] for pair in _SOUND_ALIKE.split() for way in (1, -1)]
_SMOOTHING = 30  # A rate moves from that of its shorter contexts after about so many chances.
_EDITS = {
    "omit": 16,
    "omit vowel": 9,
    "undouble": 24,  # Drawn often, because few words allow it.
    "double": 7,
    "vowel": 20,
    "add vowel": 8,
    "final e": 4,
    "sound": 13,
    "transpose": 8,
    "near key": 8,
    "add near key": 3,
    "repeat": 3,
}


def _edit(word: str, kind: str, rng: random.Random, alphabet: str) -> str:
    """One edit, or the word itself where it has no place for that kind."""

    def place(options: list[int]) -> int:
        # People seldom get the first letter wrong.
        return rng.choices(options, [0.25 if i == 0 else 1 for i in options])[0] if options else -1

    everywhere = list(range(len(word)))
    vowels = [letter for letter in alphabet if letter in VOWELS][:5] or list(alphabet)
    at, removed, added = place(everywhere), 1, ""
    if kind in ("omit vowel", "vowel"):
        at = place([i for i in everywhere if word[i] in VOWELS])
        added = rng.choice(vowels) if kind == "vowel" else ""
    elif kind == "undouble":
        at = place([i for i in everywhere[1:] if word[i] == word[i - 1]])
    elif kind == "double":
        at = place([i for i in everywhere[1:] if word[i] not in VOWELS])
        added = word[at] * 2
    elif kind == "add vowel":
        added = word[at] + rng.choice(vowels)
    elif kind == "final e" and word.isascii():
        return word[:-1] if word.endswith("e") else word + "e"
    elif kind == "sound":
        if not (fitting := [pair for pair in _SOUNDS if pair[0] in word]):
            return word
        old, added = rng.choices(fitting, [len(pair[0]) ** 2 for pair in fitting])[0]
        at, removed = place([i for i in everywhere if word.startswith(old, i)]), len(old)
    elif kind == "transpose":
        removed, added = 2, word[at : at + 2][::-1]
    elif kind in ("near key", "add near key"):
        added = rng.choice(NEIGHBOURS.get(word[at], alphabet))
        if kind == "add near key":
            added = rng.choice([added + word[at], word[at] + added])
    elif kind == "repeat":
        added = word[at] + rng.choice(word)
    return word if at < 0 else word[:at] + added + word[at + removed :]


def human_typo(word: str, rng: random.Random, alphabet: str) -> str:
    """One slip of the finger or the ear; in a long word sometimes two or three."""
    edits = 1
    while edits < 3 and rng.random() < 0.03 * (len(word) - 3):
        edits += 1
    typo = word
    for _ in range(50):
        kind = rng.choices(list(_EDITS), list(_EDITS.values()))[0]
        changed = _edit(typo, kind, rng, alphabet)
        if changed and changed not in (typo, word):
            typo, edits = changed, edits - 1
            if not edits:
                return typo
    return synthetic_typo(word, rng, alphabet)


def any_typo(word: str, rng: random.Random, alphabet: str) -> str:
    return (human_typo if rng.random() < 0.5 else synthetic_typo)(word, rng, alphabet)


def _without_swap(typed: str, meant: str) -> str:
    """`meant` with two letters swapped, if that is one of the fewest edits that give `typed`."""
    if (edits := OSA.distance(typed, meant)) < Levenshtein.distance(typed, meant):
        for at in range(len(meant) - 1):
            swapped = meant[:at] + meant[at : at + 2][::-1] + meant[at + 2 :]
            if OSA.distance(typed, swapped) < edits:
                return swapped
    return meant


def _rates(events: NDArray[np.float64], chances: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each trigram, backing off to its two bigrams and from them to its middle letter."""

    def smoothed(axes: tuple[int, ...], prior: NDArray[np.float64] | float) -> NDArray[np.float64]:
        seen, possible = (counts.sum(axes, keepdims=True) for counts in (events, chances))
        return np.asarray((seen + _SMOOTHING * prior) / (possible + _SMOOTHING))

    alone = smoothed((0, 2), (events.sum() + 1) / chances.sum())
    return smoothed((), np.minimum(smoothed((0,), alone) * smoothed((2,), alone) / alone, 0.3))


def _costs(rates: NDArray[np.float64]) -> NDArray[np.uint8]:
    return np.clip(np.rint(-np.log(rates) / COST_STEP), 0, 255).astype(np.uint8)


def count_errors(lexicon: Lexicon, pairs: Iterable[tuple[str, str]]) -> ErrorModel:
    """From pairs of a typed key and the key that was meant. It keeps rates, and no word."""
    kinds, base = lexicon.foreign + 1, min(lexicon.foreign + 1, CONTEXT_LETTERS)
    found = [(typed, _without_swap(typed, meant), meant) for typed, meant in pairs]
    swaps = sum(source != meant for _, source, meant in found)
    a, b = (lexicon.encode([row[side] for row in found]) for side in (0, 1))
    added, dropped, written = np.zeros(a.shape, bool), np.zeros(b.shape, bool), b.copy()
    for row, (typed, source, _) in enumerate(found):
        for edit in Levenshtein.editops(source, typed):
            if edit.tag == "insert":
                added[row, edit.dest_pos] = True
            elif edit.tag == "delete":
                dropped[row, edit.src_pos] = True
            else:
                written[row, edit.src_pos] = a[row, edit.dest_pos]

    def trigrams(letters: NDArray[np.uint8], where: NDArray[np.bool_]) -> NDArray[np.float64]:
        counts = np.bincount(trigram_rows(letters, kinds)[where], minlength=base**3)
        return counts.reshape(base, base, base).astype(np.float64)

    meant = trigrams(b, b > 0)
    gaps = meant.sum(0)
    gaps[0] = meant[0].sum(1)
    words = trigrams(lexicon.letters, lexicon.letters > 0) + 1e-3
    second = words.sum(0) / words.sum((0, 2))[:, None]
    rates = [
        _rates(trigrams(b, dropped), meant),
        _rates(trigrams(a, added), np.broadcast_to(gaps[:, None], meant.shape)),
        (words + 5 * second) / (words.sum(2, keepdims=True) + 5),
    ]
    replaced, kept = 0.5 + _SMOOTHING * np.eye(kinds), (b > 0) & ~dropped
    np.add.at(replaced, (b[kept], written[kept]), 1)
    replaced /= replaced.sum(1, keepdims=True)
    replaced[0, 0] = (swaps + 1) / meant.sum()
    return ErrorModel(_costs(replaced), _costs(np.stack(rates, 3).reshape(-1, 3)))
