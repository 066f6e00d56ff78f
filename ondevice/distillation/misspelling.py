"""Invented misspellings of the kinds that people make, for training the student.

The public lists of real misspellings state no licence, or a share-alike one, so the shipped
corrector learns from these rules alone.
"""

import random

from ondevice.data.red_noise import synthetic_typo
from ondevice.text.keyboards import NEIGHBOURS

_VOWELS = "aeiouyаеиоуыэюя"
_SOUND_ALIKE = (
    "c-s c-k ck-k ck-c s-z ph-f f-v b-p b-v d-t g-k g-j l-r m-n t-c th-t th-s sh-s sh-ch ti-ci "
    "ti-si ti-sh sc-s x-ks x-s qu-k qu-q w-v wh-w u-w gh-g ght-t ee-ea ee-i ea-e ie-ei ie-e ie-y "
    "ou-o ou-u ou-ow oo-u oa-o ai-a au-o le-el le-al er-re ed-t ed-d es-s ies-ys ied-yed ing-eing "
    "б-п в-ф г-к д-т ж-ш з-с ш-щ тс-ц ть-т и-й"
)

# In the order of the keys, on which the shipped corrector's training data depends.
_NEIGHBOURS = {key: [k for k in NEIGHBOURS if k in near] for key, near in NEIGHBOURS.items()}
_SOUNDS = [pair.split("-")[::way] for pair in _SOUND_ALIKE.split() for way in (1, -1)]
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
    vowels = [letter for letter in alphabet if letter in _VOWELS][:5] or list(alphabet)
    at, removed, added = place(everywhere), 1, ""
    if kind in ("omit vowel", "vowel"):
        at = place([i for i in everywhere if word[i] in _VOWELS])
        added = rng.choice(vowels) if kind == "vowel" else ""
    elif kind == "undouble":
        at = place([i for i in everywhere[1:] if word[i] == word[i - 1]])
    elif kind == "double":
        at = place([i for i in everywhere[1:] if word[i] not in _VOWELS])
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
        added = rng.choice(_NEIGHBOURS.get(word[at], alphabet))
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
