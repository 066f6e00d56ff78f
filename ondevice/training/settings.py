"""What a user can choose about training. This imports no TensorFlow."""

import numbers
from dataclasses import dataclass
from typing import Any

from ondevice.errors import OndeviceError, require_choice
from ondevice.models.architecture import MODELS, ModelName
from ondevice.projection import spec
from ondevice.projection.settings import ProjectionSettings

# Training refuses a model whose Keras file would be too large to open, but must build it to know.
# From these widths on, that could fill the memory.
_TOO_WIDE = {"conv": 8192, "proseqo": 2600, "sgnn": 8192}


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """`width` and `epochs` are chosen from the model and the data where they are `None`."""

    model: ModelName = "conv"
    seed: int = 0
    augment: bool = True
    bits: int = spec.DEFAULT_BITS
    width: int | None = None
    epochs: int | None = None
    max_bytes: int = spec.DEFAULT_MAX_BYTES
    max_words: int = spec.DEFAULT_MAX_WORDS

    def __post_init__(self) -> None:
        require_choice("model", self.model, MODELS)
        for name in ("seed", "width", "epochs", "bits", "max_bytes", "max_words"):
            value: Any = getattr(self, name)
            is_number = isinstance(value, numbers.Real)
            if is_number and value % 1 == 0:
                object.__setattr__(self, name, int(value))  # JSON has no NumPy integers.
            elif value is not None or name not in ("width", "epochs"):
                raise OndeviceError(f"{name} is {value!r}. Use a whole number.")
        if (self.width or 0) >= (limit := _TOO_WIDE[self.model]):
            raise OndeviceError(f"width is {self.width}. Use less than {limit}.")
        if not 0 <= self.seed < 2**32:
            raise OndeviceError(f"seed is {self.seed}. Use a whole number from 0 to {2**32 - 1}.")
        for name in ("width", "epochs"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise OndeviceError(f"{name} is {value}. Use 1 or more, or leave it out.")
        self.projection()

    def projection(self) -> ProjectionSettings:
        return ProjectionSettings(self.bits, self.model != "sgnn", self.max_bytes, self.max_words)
