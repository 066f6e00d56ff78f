"""The conditions that a model is measured under, and their names: `clean`, `swap-20`, `worst-1`."""

import functools
import importlib.resources
import importlib.util
import logging
import os
import random
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ondevice.data import red_noise
from ondevice.data.noise import everyday as everyday_noise
from ondevice.data.noise import misspell
from ondevice.errors import OndeviceError, missing_extra
from ondevice.files import PathLike

_log = logging.getLogger(__name__)

Noise = Callable[[str, float, random.Random], str]
Misspellings = Mapping[str, Sequence[str]]

_NOISES: dict[str, Noise] = {
    "drop": functools.partial(misspell, kind="drop"),
    "add": functools.partial(misspell, kind="add"),
    "swap": functools.partial(misspell, kind="swap"),
    "all": misspell,
    "synthetic": red_noise.synthetic,
    "keyboard": everyday_noise.keyboard,
    "accents": everyday_noise.accents,
    "case": everyday_noise.case,
    "split": everyday_noise.split,
    "join": everyday_noise.join,
    "stretch": everyday_noise.stretch,
    "clip": everyday_noise.clip,
    "vowels": everyday_noise.vowels,
}
_LEVELS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(("drop", "add", "swap", "all"), (20, 40, 60)),
    **dict.fromkeys(("synthetic", "natural", "keyboard", "split", "join"), (20, 50)),
    **dict.fromkeys(("stretch", "clip", "vowels"), (20, 50)),
    "accents": (100,),
    "case": (50,),
    "worst": (1, 2),
}
KINDS = tuple(_LEVELS)
FOLDED_KINDS = ("case", "accents")  # The projection undoes these, so they test nothing of a model.
_INNER = {"drop", "add", "swap"}
_EDITS = {*_INNER, "keyboard"}  # the four edits that `synthetic` is made of


@dataclass(frozen=True)
class Condition:
    kind: str
    level: int = 0  # the percentage of words hit; for `worst`, the number of typos

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.level}" if self.level else self.kind

    @property
    def is_random(self) -> bool:
        return bool(self.level) and self.kind != "worst"

    def is_among(self, kinds: Collection[str]) -> bool:
        """Whether training on `kinds` has shown a model such typos, by this name or another."""
        seen = set(kinds)
        seen |= _INNER if "all" in seen else set()
        if "synthetic" in seen or seen >= _EDITS:
            seen |= {"synthetic", *_EDITS}
        return seen >= _INNER if self.kind == "all" else self.kind in seen

    def apply(
        self, texts: Iterable[str], seed: int, run: int, misspellings: Misspellings
    ) -> list[str]:
        # A string seeds through SHA-512, so each condition has its own stream on every machine.
        rng = random.Random(f"{self.name} {seed} {run}")
        if self.kind == "natural":
            return [red_noise.natural(text, self.level / 100, rng, misspellings) for text in texts]
        return [_NOISES[self.kind](text, self.level / 100, rng) for text in texts]


CLEAN = Condition("clean")
RECORDED = Condition("recorded")  # the `noisy` column of a corrector's test set


def parse_conditions(names: str | Iterable[str]) -> list[Condition]:
    """A kind alone stands for its usual levels. Names may be joined by commas."""
    found: list[Condition] = []
    joined = names if isinstance(names, str) else ",".join(names)
    for name in joined.lower().replace(",", " ").split():
        if name == CLEAN.name:
            continue
        match = re.fullmatch(r"([a-z]+)(?:-([0-9]{1,3}))?", name)
        if not match or match[1] not in KINDS:
            raise OndeviceError(
                f"There is no noise called {name!r}. Use one of {', '.join(KINDS)}, alone or with "
                "a percentage of words, as in swap-30."
            )
        kind, most = match[1], 2 if match[1] == "worst" else 100
        if match[2] and not 1 <= int(match[2]) <= most:
            raise OndeviceError(f"{name} is out of range. Use {kind}-1 to {kind}-{most}.")
        found += [Condition(kind, n) for n in ([int(match[2])] if match[2] else _LEVELS[kind])]
    return list(dict.fromkeys(found))


def random_kinds(misspellings: object) -> list[str]:
    """Every random kind, less `natural` if there is no list to draw it from."""
    kinds = [kind for kind in KINDS if kind != "worst"]
    if misspellings is None and not importlib.util.find_spec("codespell_lib"):
        _log.warning("Left out natural noise. Give --misspellings, or install the report extra.")
        kinds.remove("natural")
    return kinds


def load_misspellings(path: PathLike | None) -> Misspellings:
    """A user's table, or else codespell's dictionary."""
    if path is not None:
        if not (listed := red_noise.read_misspellings([os.fspath(path)])):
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
