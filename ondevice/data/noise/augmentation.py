"""The noise that training adds. It runs on every text of every epoch, so it must be quick."""

import random
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ondevice.data.noise import KINDS, Noise, NoiseKind
from ondevice.text.nfc import nfc

_OTHER_KINDS = 0.5
_JOINS, _SPLITS, _SLIPS = 0.05, 0.10, 0.25  # where each kind's share of the typos ends


@dataclass(frozen=True)
class Augmentation:
    kinds: tuple[str, ...]  # what `noise` amounts to, by the names in `KINDS`
    noise: Noise
    highest_rate: float = 0.8  # Each text draws its own share of words to hit, from 0 to this.

    def __call__(self, text: str, rng: random.Random) -> str:
        return self.noise(text, rng.random() * self.highest_rate, rng)

    def with_kinds(self, kinds: Sequence[NoiseKind]) -> "Augmentation":
        """Half of the texts then get one of these kinds in place of this noise."""
        if not kinds:
            return self
        others = [kind.function() for kind in kinds]

        def noise(text: str, rate: float, rng: random.Random) -> str:
            if rng.random() < _OTHER_KINDS:
                # Compose the text again, as the loaders will when the model meets it.
                return nfc(rng.choice(others)(text, rate, rng)).encode(errors="ignore").decode()
            return self.noise(text, rate, rng)

        names = dict.fromkeys([*self.kinds, *(kind.name for kind in kinds)])
        return Augmentation(tuple(names), noise, self.highest_rate)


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


def excerpt(words: list[str], most: int, dropped: float, rng: random.Random) -> str:
    """A run of at most so many words, less a share of them.

    A text's two ends, which often say most, come up more often.
    """
    if len(words) > most:
        first = int(rng.random() * (len(words) + most // 2)) - most * 3 // 4
        words = words[min(max(first, 0), len(words) - most) :][:most]
    return " ".join([word for word in words if len(words) < 3 or rng.random() >= dropped])


NO_TYPOS = Augmentation((), lambda text, _rate, _rng: text)
INNER_TYPOS = Augmentation(("drop", "add", "swap"), KINDS["all"].function())
MIXED_TYPOS = Augmentation((*INNER_TYPOS.kinds, "synthetic", "split", "join"), mixed, 1.0)
