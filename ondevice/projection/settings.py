"""What each model chooses about its projection."""

from dataclasses import dataclass

from ondevice.errors import OndeviceError
from ondevice.projection import spec


@dataclass(frozen=True)
class ProjectionSettings:
    """The fields are in the order of the custom op's second input."""

    bits: int = spec.DEFAULT_BITS
    per_word: bool = True
    max_bytes: int = spec.DEFAULT_MAX_BYTES
    max_words: int = spec.DEFAULT_MAX_WORDS

    def __post_init__(self) -> None:
        limits = {"bits": spec.MAX_BITS, "max_bytes": spec.MAX_BYTES, "max_words": spec.MAX_WORDS}
        for name, most in limits.items():
            value = getattr(self, name)
            if not isinstance(value, int) or not 1 <= value <= most:
                raise OndeviceError(f"{name} is {value!r}. Use a whole number from 1 to {most}.")
