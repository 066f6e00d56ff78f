"""The registry of noise kinds, which training, evaluation and the manual's table all read.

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

from ondevice.data import red_noise
from ondevice.data.noise import courtesies, disguises, everyday
from ondevice.data.noise.typos import TypoKind, misspell
from ondevice.errors import OndeviceError, missing_extra
from ondevice.files import PathLike

__all__ = [
    "DISGUISES",
    "KINDS",
    "Misspellings",
    "Noise",
    "NoiseChoice",
    "NoiseKind",
    "load_misspellings",
    "misspell",
    "split_noise",
]

# A text, the share of its words to change, and the only source of chance.
Noise = Callable[[str, float, random.Random], str]
Misspellings = Mapping[str, Sequence[str]]
# Names, which may be joined by commas, and the user's own functions.
NoiseChoice = str | Callable[..., str] | Iterable[str | Callable[..., str]]


@dataclass(frozen=True)
class NoiseKind:
    name: str
    description: str  # what happens to a word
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


def _inner(name: TypoKind, description: str) -> NoiseKind:
    return NoiseKind(name, description, functools.partial(misspell, kind=name), (20, 40, 60))


def _disguise(change: Noise, description: str) -> NoiseKind:
    return NoiseKind(change.__name__, description, change, (20, 60), default=False)


def _around(change: Noise, description: str) -> NoiseKind:
    return NoiseKind(change.__name__, description, change, (100,), surrounds=True)


_DISGUISES = (
    _disguise(disguises.lookalike, "Letters give way to their Latin, Cyrillic or Greek twins."),
    _disguise(disguises.leet, 'Digits and signs replace some of its letters: "fr33".'),
    _disguise(disguises.spaced, 'Dots, dashes or blanks stand between its letters: "f.r.e.e".'),
    _disguise(disguises.invisible, "Characters of no width stand between its letters."),
    _disguise(disguises.styled, "Its Latin letters become full-width, circled or mathematical."),
    _disguise(disguises.stretched, 'Vowels, or its last letter, are drawn out: "freeee".'),
)
DISGUISES = tuple(kind.name for kind in _DISGUISES)

KINDS = {
    kind.name: kind
    for kind in (
        _inner("drop", "An inner letter is dropped. Words under three letters are spared."),
        _inner("add", "A letter is added inside it. Words under three letters are spared."),
        _inner("swap", "Two inner letters that are neighbours change places."),
        _inner("all", "One of `drop`, `add` and `swap`."),
        NoiseKind(
            "synthetic",
            "Any letter is deleted, inserted or replaced, or any two are swapped.",
            red_noise.synthetic,
        ),
        NoiseKind(
            "natural",
            "A recorded misspelling takes its place, if there is one.",
            red_noise.natural,
            needs_misspellings=True,
        ),
        NoiseKind(
            "keyboard",
            "A neighbouring key replaces a letter, on the QWERTY, Russian or Greek layout.",
            everyday.keyboard,
        ),
        NoiseKind("split", "A space appears inside it.", everyday.split),
        NoiseKind("join", "The space after it is lost.", everyday.join),
        NoiseKind("stretch", 'One letter comes two to four more times: "sooo".', everyday.stretch),
        NoiseKind(
            "clip",
            'If it has five letters or more, it is cut short and keeps at least three: "appoin".',
            everyday.clip,
        ),
        NoiseKind(
            "vowels",
            'Its inner vowels are left out, in Latin, Cyrillic and Greek: "tmrrw".',
            everyday.vowels,
        ),
        NoiseKind(
            "accents",
            "Latin and Greek accents are lost, and ё becomes е. Other scripts keep their marks.",
            everyday.accents,
            levels=(100,),
        ),
        NoiseKind(
            "case",
            "It changes to lower case, capitals or one capital.",
            everyday.case,
            levels=(50,),
        ),
        _around(courtesies.punctuation, "The text gets other closing punctuation, or an emoji."),
        _around(courtesies.courtesy, "The text gets a short greeting, a please or thanks."),
        _around(courtesies.letter, "The text gets a long preamble, an e-mail signature or both."),
        *_DISGUISES,
    )
}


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
