"""What each model chooses about its projection and its gram table."""

import numbers
from dataclasses import dataclass

from ondevice.errors import OndeviceError
from ondevice.projection import spec


def _require_within(settings: object, name: str, least: int, most: int) -> None:
    value = getattr(settings, name)
    if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        raise OndeviceError(f"{name} is {value!r}. Use a whole number from {least} to {most}.")
    object.__setattr__(settings, name, int(value))  # NumPy's integers cannot be saved as JSON.


@dataclass(frozen=True)
class ProjectionSettings:
    """The fields are in the order of the custom op's second input."""

    bits: int = spec.DEFAULT_BITS
    per_word: bool = True
    max_bytes: int = spec.DEFAULT_MAX_BYTES
    max_words: int = spec.DEFAULT_MAX_WORDS

    def __post_init__(self) -> None:
        _require_within(self, "bits", 1, spec.MAX_BITS)
        _require_within(self, "max_bytes", 1, spec.MAX_BYTES)
        _require_within(self, "max_words", 1, spec.MAX_WORDS)


@dataclass(frozen=True)
class TableSettings:
    """What a gram table reads, in the order of its op's second input."""

    max_bytes: int = spec.DEFAULT_MAX_BYTES
    max_words: int = spec.DEFAULT_MAX_WORDS
    version: int = 2
    opening: int = 0  # The n-grams of this many first words count twice.

    def __post_init__(self) -> None:
        _require_within(self, "max_bytes", 1, spec.MAX_BYTES)
        _require_within(self, "max_words", 1, spec.MAX_WORDS)
        _require_within(self, "version", 1, 2)
        _require_within(self, "opening", 0, self.max_words)

    def limits(self) -> ProjectionSettings:
        return ProjectionSettings(max_bytes=self.max_bytes, max_words=self.max_words)

    def op_input(self) -> list[int]:
        """The op library of 0.2.0 takes only the first two, so version 1 leaves the others out."""
        is_first = (self.version, self.opening) == (1, 0)
        return [self.max_bytes, self.max_words, self.version, self.opening][: 2 if is_first else 4]
