"""The registry of noise kinds, which training and evaluation read. docs/robustness.md has each.

Baselines hold figures measured under these kinds, so a seed must always give the same noisy text.
"""

import functools
import importlib.resources
import importlib.util
import os
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from ondevice.data import red_noise
from ondevice.data.examples import Example
from ondevice.data.noise import courtesies, disguises, everyday
from ondevice.data.noise.alignment import moved_spans
from ondevice.data.noise.typos import TypoKind
from ondevice.data.noise.typos import misspell as misspell
from ondevice.errors import OndeviceError, missing_extra
from ondevice.files import PathLike

# A text, the share of its words to change, and the only source of chance.
Noise = Callable[[str, float, random.Random], str]
Misspellings = Mapping[str, Sequence[str]]
# Names, which may be joined by commas, and the user's own functions.
NoiseChoice = str | Callable[..., str] | Iterable[str | Callable[..., str]]


@dataclass(frozen=True)
class NoiseKind:
    name: str
    change: Callable[..., str]
    levels: tuple[int, ...] = (20, 50)  # the usual percentages of words
    default: bool = True  # It is measured when no kind is named.
    needs_misspellings: bool = False
    surrounds: bool = False  # It adds to a text and spares its words. Its level counts texts.

    def function(self, misspellings: Misspellings | None = None) -> Noise:
        """A kind that needs `misspellings` takes codespell's if it is given none."""
        if not self.needs_misspellings:
            return self.change
        listed = load_misspellings(None) if misspellings is None else misspellings
        return functools.partial(self.change, misspellings=listed)


def _kind(change: Noise, **traits: Any) -> NoiseKind:
    return NoiseKind(change.__name__, change, **traits)


def _inner(name: TypoKind) -> NoiseKind:
    return NoiseKind(name, functools.partial(misspell, kind=name), (20, 40, 60))


_around = functools.partial(_kind, levels=(100,), surrounds=True)
_disguise = functools.partial(_kind, levels=(20, 60), default=False)

KINDS = {
    kind.name: kind
    for kind in (
        *map(_inner, get_args(TypoKind)),
        _kind(red_noise.synthetic),
        NoiseKind("natural", red_noise.natural, needs_misspellings=True),
        *map(_kind, (everyday.keyboard, everyday.split, everyday.join)),
        *map(_kind, (everyday.stretch, everyday.clip, everyday.vowels)),
        _kind(everyday.accents, levels=(100,)),
        _kind(everyday.case, levels=(50,)),
        *map(_around, (courtesies.punctuation, courtesies.courtesy, courtesies.letter)),
        *map(_disguise, (disguises.lookalike, disguises.leet, disguises.spaced)),
        *map(_disguise, (disguises.invisible, disguises.styled, disguises.stretched)),
    )
}
DISGUISES = tuple(name for name, kind in KINDS.items() if not kind.default)


def with_noise(example: Example, noise: Noise, rate: float, rng: random.Random) -> Example:
    """The example with noise in its text, and its spans in step. They do not affect the noise."""
    noisy = Example(noise(example.text, rate, rng), example.label)
    spans = moved_spans(example.spans, example.text, noisy.text)
    return noisy.with_spans(spans) if spans else noisy


def split_noise(noise: NoiseChoice) -> list[str | Callable[..., str]]:
    """Each name, in lower case, and each function."""
    found: list[str | Callable[..., str]] = []
    for each in noise if isinstance(noise, Iterable) and not isinstance(noise, str) else [noise]:
        if not isinstance(each, str) and not callable(each):
            raise OndeviceError(f"The noise is {each!r:.40}. Give a kind's name, or a function.")
        found += each.lower().replace(",", " ").split() if isinstance(each, str) else [each]
    return found


def load_misspellings(path: PathLike | None, encoding: str | None = None) -> Misspellings:
    """A user's table, or else codespell's dictionary."""
    if path is not None:
        if not (listed := red_noise.read_misspellings([os.fspath(path)], encoding)):
            raise OndeviceError(f"{path} lists no one-word misspelling. Add some, or leave it out.")
        return listed
    if not importlib.util.find_spec("codespell_lib"):
        raise missing_extra("Natural noise without --misspellings", "codespell", "report")
    dictionary = importlib.resources.files("codespell_lib") / "data" / "dictionary.txt"
    found = defaultdict(list)
    for line in sorted(dictionary.read_text("utf-8").lower().splitlines()):
        wrong, _, rights = line.partition("->")
        if wrong.replace("'", "").isalpha():
            for right in rights.split(","):
                found[right.strip()].append(wrong)
    return dict(found)
