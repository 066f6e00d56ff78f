"""Settings of RED and of distillation. This imports no TensorFlow."""

import math
from dataclasses import dataclass

from ondevice.errors import OndeviceError

DEFAULT_TEACHER = "google-bert/bert-base-uncased"


@dataclass(frozen=True)
class RedSettings:
    """The defaults are tuned; `PUBLISHED` has the paper's.

    `k` candidates get the prior softmax(-distance / `tau`). With `transpositions`, swapping two
    neighbours is one edit. With `keep_typed`, a token is always a candidate for itself, and at
    least as likely as an unknown word; without, every token outside the vocabulary is replaced.
    Each of `rounds` after the first reads the context as the round before corrected it.
    """

    k: int = 30
    tau: float = 0.17
    transpositions: bool = True
    keep_typed: bool = True
    rounds: int = 1

    def __post_init__(self) -> None:
        if min(self.k, self.rounds) < 1 or not 0 < self.tau < math.inf:
            raise OndeviceError(f"k, tau and rounds must be positive, but they are in {self}.")


PUBLISHED = RedSettings(k=10, tau=0.1, transpositions=False, keep_typed=False)


@dataclass(frozen=True)
class DistillSettings:
    """`steps=0` chooses the number from the size of the text."""

    vocabulary: int = 30_000  # the most words that can be suggested
    min_count: int = 5  # a word that is on no list must occur in this many different lines
    positions: int = 300_000  # words for the teacher to label, if the text has as many
    steps: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        least = {"vocabulary": 20, "min_count": 1, "positions": 1, "steps": 0, "seed": 0}
        for name, bound in least.items():
            if getattr(self, name) < bound:
                raise OndeviceError(f"{name} is {getattr(self, name)}. Give at least {bound}.")
