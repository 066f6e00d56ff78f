"""The conditions that a model is measured under, and their names: `clean`, `swap-20`, `worst-1`."""

import dataclasses
import importlib.util
import logging
import random
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ondevice.data.examples import Example
from ondevice.data.noise import KINDS, Misspellings, NoiseChoice, NoiseKind, split_noise
from ondevice.data.noise.courtesies import unsuited_kinds
from ondevice.data.noise.custom import UNNAMED, custom_kind
from ondevice.errors import OndeviceError

_log = logging.getLogger(__name__)

LEVELS = {**{name: kind.levels for name, kind in KINDS.items()}, "worst": (1, 2)}
# A corrector takes ten times as long as a classifier, and has real typos to be measured on.
CORRECTOR_NOISE = "all-20 synthetic-20 keyboard-20"
_INNER = {"drop", "add", "swap"}
_EDITS = {*_INNER, "keyboard"}  # the four edits that `synthetic` is made of


@dataclass(frozen=True)
class Condition:
    kind: str
    level: int = 0  # the percentage of words or texts hit; for `worst`, the number of typos
    custom: NoiseKind | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.level}" if self.level else self.kind

    @property
    def is_random(self) -> bool:
        return bool(self.level) and self.kind != "worst"

    def is_among(self, kinds: Collection[str]) -> bool:
        """Whether training on `kinds` has shown a model such typos, by this name or another."""
        seen = set(kinds) - {UNNAMED}  # One lambda need not be another.
        seen |= _INNER if "all" in seen else set()
        if "synthetic" in seen or seen >= _EDITS:
            seen |= {"synthetic", *_EDITS}
        return seen >= _INNER if self.kind == "all" else self.kind in seen

    def apply(
        self, texts: Iterable[str], seed: int, run: int, misspellings: Misspellings
    ) -> list[str]:
        # A string seeds through SHA-512, so each condition has its own stream on every machine.
        rng = random.Random(f"{self.name} {seed} {run}")
        noise = (self.custom or KINDS[self.kind]).function(misspellings)
        return [noise(text, self.level / 100, rng) for text in texts]


CLEAN = Condition("clean")
RECORDED = Condition("recorded")  # the `noisy` column of a corrector's test set


def _named(name: str) -> list[Condition]:
    match = re.fullmatch(r"([a-z]+)(?:-([0-9]{1,3}))?", name)
    if not match or match[1] not in LEVELS:
        raise OndeviceError(
            f"There is no noise called {name!r}. Use one of {', '.join(LEVELS)}, alone or with "
            "a percentage of words, as in swap-30."
        )
    kind, most = match[1], 2 if match[1] == "worst" else 100
    if match[2] and not 1 <= int(match[2]) <= most:
        raise OndeviceError(f"{name} is out of range. Use {kind}-1 to {kind}-{most}.")
    return [Condition(kind, level) for level in ([int(match[2])] if match[2] else LEVELS[kind])]


def parse_conditions(noise: NoiseChoice) -> list[Condition]:
    """A kind alone stands for its usual levels."""
    found: list[Condition] = []
    for each in split_noise(noise):
        if not isinstance(each, str):
            kind = custom_kind(each)
            while any(condition.kind == kind.name for condition in found):  # as two lambdas are
                kind = dataclasses.replace(kind, name=f"{kind.name}_2")
            found += [Condition(kind.name, level, kind) for level in kind.levels]
        elif each != CLEAN.name:
            found += _named(each)
    return list(dict.fromkeys(found))


def suited_conditions(usual: NoiseChoice, examples: Sequence[Example]) -> list[Condition]:
    """A command's default noise, less what would be no fair test of these rows."""
    conditions, (unsuited, cause) = parse_conditions(usual), unsuited_kinds(examples)
    if left_out := [c.kind for c in conditions if c.kind in unsuited]:
        _log.info("Left out the noise %s, since %s.", ", ".join(left_out), cause)
    return [condition for condition in conditions if condition.kind not in unsuited]


def random_kinds(misspellings: object) -> list[str]:
    """The default kinds, less `natural` if there is no list to draw it from."""
    kinds = [name for name, kind in KINDS.items() if kind.default]
    if misspellings is None and not importlib.util.find_spec("codespell_lib"):
        _log.warning("Left out natural noise. Give --misspellings, or install the report extra.")
        kinds.remove("natural")
    return kinds
