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


def _require_reading(settings: object) -> None:
    _require_within(settings, "max_bytes", 1, spec.MAX_BYTES)
    _require_within(settings, "max_words", 1, spec.MAX_WORDS)
    _require_within(settings, "folding", 1, len(spec.Folding))


def _op_input(settings: list[int], folding: int, unmask: bool) -> list[int]:
    """An op that gets no more than four settings uses the first folding, and does not unmask."""
    if unmask:
        return [*settings, folding, 1]
    return settings if folding == spec.Folding.CASE else [*settings, folding]


@dataclass(frozen=True)
class ProjectionSettings:
    bits: int = spec.DEFAULT_BITS
    per_word: bool = True
    max_bytes: int = spec.DEFAULT_MAX_BYTES
    max_words: int = spec.DEFAULT_MAX_WORDS
    folding: int = spec.Folding.STYLES
    unmask: bool = False

    def __post_init__(self) -> None:
        _require_within(self, "bits", 1, spec.MAX_BITS)
        _require_reading(self)

    def op_input(self) -> list[int]:
        settings = [self.bits, int(self.per_word), self.max_bytes, self.max_words]
        return _op_input(settings, self.folding, self.unmask)


@dataclass(frozen=True)
class TableSettings:
    """What a gram table reads."""

    max_bytes: int = spec.DEFAULT_MAX_BYTES
    max_words: int = spec.DEFAULT_MAX_WORDS
    opening: int = 0  # The n-grams of this many first words count twice.
    folding: int = spec.Folding.STYLES
    unmask: bool = False

    def __post_init__(self) -> None:
        _require_reading(self)
        _require_within(self, "opening", 0, self.max_words)

    def limits(self) -> ProjectionSettings:
        return ProjectionSettings(
            max_bytes=self.max_bytes,
            max_words=self.max_words,
            folding=self.folding,
            unmask=self.unmask,
        )

    def op_input(self) -> list[int]:
        settings = [self.max_bytes, self.max_words, spec.TABLE_VERSION, self.opening]
        return _op_input(settings, self.folding, self.unmask)
