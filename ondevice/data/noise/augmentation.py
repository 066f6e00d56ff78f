"""The noise that training adds. It runs on every text of every epoch, so it must be quick."""

import random
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ondevice.data.noise import DISGUISES, KINDS, Noise, NoiseKind
from ondevice.data.word_edits import change_words
from ondevice.text.nfc import nfc

_JOINS, _SPLITS, _SLIPS = 0.05, 0.10, 0.25  # where each kind's share of the typos ends


@dataclass(frozen=True)
class Augmentation:
    kinds: tuple[str, ...]  # what `noise` amounts to, by the names in `KINDS`
    noise: Noise
    highest_rate: float = 0.8  # Each text draws its own share of words to hit, from 0 to this.

    def __call__(self, text: str, rng: random.Random) -> str:
        return self.noise(text, rng.random() * self.highest_rate, rng)

    def _beside(self, names: Sequence[str], others: Sequence[Noise]) -> "Augmentation":
        """Half of the texts get one of the `others` in place of this noise."""

        def noise(text: str, rate: float, rng: random.Random) -> str:
            if rng.random() < 0.5:
                # The loaders will compose such a text, and drop what UTF-8 cannot hold.
                return nfc(rng.choice(others)(text, rate, rng)).encode(errors="ignore").decode()
            return self.noise(text, rate, rng)

        return Augmentation(tuple(dict.fromkeys([*self.kinds, *names])), noise, self.highest_rate)

    def with_kinds(self, kinds: Sequence[NoiseKind]) -> "Augmentation":
        def at_its_rate(kind: NoiseKind) -> Noise:
            """A kind that has no level but 100 changes the whole of each text that it gets."""
            change = kind.function()
            return (lambda text, _, rng: change(text, 1, rng)) if kind.levels == (100,) else change

        functions = list(map(at_its_rate, kinds))
        return self._beside([kind.name for kind in kinds], functions) if kinds else self

    def with_lost_accents(self) -> "Augmentation":
        """For a model that reads accents, which people often do not type."""
        strip = KINDS["accents"].function()

        def noise(text: str, rate: float, rng: random.Random) -> str:
            return self.noise(strip(text, 1, rng) if rng.random() < 0.25 else text, rate, rng)

        return Augmentation((*self.kinds, "accents"), noise, self.highest_rate)

    def hardened(self) -> "Augmentation":
        """Substitutions come up most, since a hardened projection undoes the other disguises."""
        disguises = [KINDS[name].function() for name in (*DISGUISES, *["leet"] * 6)]
        return self._beside(DISGUISES, [*disguises, *[_any_stand_ins] * 3])


def _any_stand_ins(text: str, rate: float, rng: random.Random) -> str:
    """Prepares for tables of leet other than ours: any sign may replace a letter or two."""

    def disguise(word: str) -> str:
        letters = list(word)
        for _ in range(min(rng.randint(1, 2), len(word) // 2)):
            letters[rng.randrange(len(word))] = rng.choice(string.digits + string.punctuation)
        return "".join(letters)

    return change_words(text, rate, rng, disguise)


def _edit(word: str, draw: Callable[[], float], margin: int) -> str:
    """Adds, drops or swaps letters. With no `margin` at the word's ends, it mostly replaces one."""
    letters = string.ascii_lowercase if word.isascii() else word
    letter, room = letters[int(draw() * len(letters))], len(word) - 2 * margin
    kind = int(draw() * ((3 if room > 1 else 2) if margin else 6))
    i = margin + int(draw() * (room + (kind == 0) - (kind == 2)))
    if kind == 0:
        return word[:i] + letter + word[i:]
    if kind == 1:
        return word[:i] + word[i + 1 :]
    if kind == 2:
        return word[:i] + word[i + 1] + word[i] + word[i + 2 :]
    return word[:i] + letter + word[i + 1 :]


def mixed(text: str, rate: float, rng: random.Random) -> str:
    """Mostly inner typos, with some at a word's ends, wrong letters, and lost or stray spaces."""
    draw = rng.random
    words: list[str] = []
    for word in text.split():
        if draw() < rate:
            kind = draw()
            if kind < _JOINS:
                word = words.pop() + word if words else word
            elif kind < _SPLITS:
                cut = 1 + int(draw() * (len(word) - 1))
                word = f"{word[:cut]} {word[cut:]}" if len(word) > 3 else word
            elif len(word) > 1 + (margin := int(kind >= _SLIPS)):
                word = _edit(word, draw, margin)
        words.append(word)
    return " ".join(words)


def excerpt(words: list[str], most: int, rng: random.Random) -> str:
    """A run of at most so many words. A text's two ends, which often say most, come up more."""
    if len(words) > most:
        first = int(rng.random() * (len(words) + most // 2)) - most * 3 // 4
        words = words[min(max(first, 0), len(words) - most) :][:most]
    return " ".join(words)


NO_TYPOS = Augmentation((), lambda text, _rate, _rng: text)
INNER_TYPOS = Augmentation(("drop", "add", "swap"), KINDS["all"].function())
MIXED_TYPOS = Augmentation((*INNER_TYPOS.kinds, "synthetic", "split", "join"), mixed, 1.0)
