"""What a user can choose about training. This imports no TensorFlow."""

import itertools
import numbers
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ondevice.data.noise import KINDS, NoiseKind
from ondevice.data.noise.custom import custom_kind
from ondevice.errors import OndeviceError, require_choice
from ondevice.export.variants import OPS, QUANTIZATIONS, Ops, Quantize
from ondevice.models.architecture import MODELS, ModelName
from ondevice.projection import spec
from ondevice.projection.config import ProjectionSettings

# Training refuses a model whose Keras file would be too large to open, but must build it to know.
# From these widths on, that could fill the memory.
_TOO_WIDE = {"conv": 8192, "proseqo": 2600, "sgnn": 8192}


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """`bits`, `width` and `epochs` are chosen for the data and `max_size` where they are `None`."""

    model: ModelName = "conv"
    seed: int = 0
    augment: bool = True
    harden: bool = False
    noise: Sequence[str | Callable[..., str]] = ()  # kinds to train on beside the usual typos
    teacher: str = "auto"  # or "none", a name on the Hugging Face hub, or a folder
    negatives: bool | None = None  # By default, the classes' names decide.
    bits: int | None = None
    width: int | None = None
    epochs: int | None = None
    max_bytes: int = spec.DEFAULT_MAX_BYTES
    max_words: int = spec.DEFAULT_MAX_WORDS
    max_size: int | None = None  # of each exported file, in bytes
    quantize: Quantize = "int8"
    ops: Ops = "builtin"

    def __post_init__(self) -> None:
        require_choice("model", self.model, MODELS)
        require_choice("quantize", self.quantize, QUANTIZATIONS)
        require_choice("ops", self.ops, OPS)
        optional = ("bits", "width", "epochs", "max_size")
        for name in ("seed", "max_bytes", "max_words", *optional):
            value: Any = getattr(self, name)
            is_number = isinstance(value, numbers.Real)
            if is_number and value % 1 == 0:
                object.__setattr__(self, name, int(value))  # JSON has no NumPy integers.
            elif value is not None or name not in optional:
                raise OndeviceError(f"{name} is {value!r}. Use a whole number.")
        if (self.width or 0) >= (limit := _TOO_WIDE[self.model]):
            raise OndeviceError(f"width is {self.width}. Use less than {limit}.")
        if not 0 <= self.seed < 2**32:
            raise OndeviceError(f"seed is {self.seed}. Use a whole number from 0 to {2**32 - 1}.")
        for name in ("width", "epochs", "max_size"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise OndeviceError(f"{name} is {value}. Use 1 or more, or leave it out.")
        if self.width and self.max_size:
            raise OndeviceError("width and max_size both set the model's size. Give one of them.")
        if not isinstance(self.teacher, str | os.PathLike) or not os.fspath(self.teacher):
            raise OndeviceError(
                f"teacher is {self.teacher!r}. Use 'auto', 'none', a model's name or a folder."
            )
        object.__setattr__(self, "teacher", os.fspath(self.teacher))
        given = [self.noise] if isinstance(self.noise, str) or callable(self.noise) else self.noise
        named = (
            kind.replace(",", " ").split() if isinstance(kind, str) else [kind] for kind in given
        )
        object.__setattr__(self, "noise", tuple(itertools.chain.from_iterable(named)))
        self.noise_kinds()
        self.projection()

    def noise_kinds(self) -> list[NoiseKind]:
        for kind in self.noise:
            if not callable(kind):
                require_choice("noise", kind, list(KINDS))
        return [custom_kind(kind) if callable(kind) else KINDS[kind] for kind in self.noise]

    def projection(self) -> ProjectionSettings:
        bits = spec.DEFAULT_BITS if self.bits is None else self.bits
        limits = self.max_bytes, self.max_words
        return ProjectionSettings(bits, self.model != "sgnn", *limits, unmask=bool(self.harden))
