"""What a user can choose about training, each once. This imports no TensorFlow.

`train`, its command and the scikit-learn estimator all take their options from these fields.
"""

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from ondevice.data.noise import KINDS, NoiseKind, split_noise
from ondevice.data.noise.custom import custom_kind
from ondevice.data.options import Columns, Data, LabelMap, Reading, parse_size
from ondevice.data.values import Values
from ondevice.errors import OndeviceError, require_choice
from ondevice.export.variants import OPS, QUANTIZATIONS, Ops, Quantize, require_sureness
from ondevice.files import PathLike
from ondevice.models.architecture import MODELS, ModelName
from ondevice.projection import spec
from ondevice.projection.config import ProjectionSettings

_T = TypeVar("_T")
ClassWeights = Mapping[str, float] | Literal["balanced"] | None

# Training refuses a model whose Keras file would be too large to open, but must build it to know.
# From these widths on, that could fill the memory.
_TOO_WIDE = {"conv": 8192, "proseqo": 2600, "sgnn": 8192}
_LONGEST_NAME = 200


def _option(default: _T, help: str) -> _T:
    """The command has a flag for each field that has its `help` here."""
    return field(default=default, metadata={"help": help})


@dataclass(kw_only=True, eq=False, repr=False)
class ModelOptions:
    """As they were given, since scikit-learn wants an estimator's parameters left alone."""

    precision: float | None = _option(
        None, "The share of sure answers to be right. [default: 0.95; multi-label, the best F1]"
    )
    threshold: float | None = _option(None, "Set the score from which an answer is sure.")
    teacher: PathLike = "auto"  # or "none", a name on the Hugging Face hub, or a folder
    negatives: bool | None = _option(
        None, "Invent off-topic texts and refusals, not to be sure of. [default: yes]"
    )
    wordings: PathLike | None = _option(None, "A TOML file of your own courtesies and refusals.")
    model: ModelName = _option("conv", "conv is the most accurate, sgnn the fastest.")
    seed: int = _option(0, "The same seed gives the same files.")
    augment: bool = _option(True, "Add fresh typos, punctuation and courtesies every epoch.")
    harden: bool = _option(False, "Also withstand disguises, such as f.r.e.e and fr33.")
    noise: Sequence[str | Callable[..., str]] = ()  # kinds to train on beside the usual typos
    bits: int | None = _option(None, "The projection's size, up to 1280. [default: 1120]")
    width: int | None = _option(None, "Sets the model's size. [default: by model]")
    epochs: int | None = _option(None, "The most epochs. [default: by the size of DATA]")
    max_bytes: int = _option(spec.DEFAULT_MAX_BYTES, "Bytes read of each text.")
    max_words: int = _option(spec.DEFAULT_MAX_WORDS, "Words read of each text.")
    max_size: int | str | None = _option(None, "Fit each exported file to this, such as 100kB.")
    quantize: Quantize = "int8"
    ops: Ops = "builtin"


@dataclass(kw_only=True)
class TrainingSettings(ModelOptions):
    """All of `train`'s options, checked. Nothing changes them afterwards."""

    start: PathLike | None = None  # a `model.keras` to go on from
    dev: Data | None = _option(None, "Data to stop and calibrate on. [default: a part of DATA]")
    out_of_scope: Data | None = _option(None, "Texts of no class, on which not to be sure.")
    unlabelled: Data | None = _option(None, "Texts such as the app's logs, for the teacher.")
    slots: bool = False
    values: Values = _option(None, "A file of the slots' values, with their synonyms.")
    text_column: Columns = None
    label_column: Columns = None
    label_map: LabelMap = None
    multi_label: bool = False
    encoding: str | None = None
    class_weights: ClassWeights = None
    name: str | None = _option(None, "Your name or version for the model, which `inspect` shows.")
    progress: bool = True

    def __post_init__(self) -> None:
        require_choice("model", self.model, MODELS)
        require_choice("quantize", self.quantize, QUANTIZATIONS)
        require_choice("ops", self.ops, OPS)
        require_sureness(self.precision, self.threshold)
        self.max_size = None if self.max_size is None else parse_size(self.max_size)
        self._require_numbers()
        self.negatives = None if self.negatives is None else bool(self.negatives)
        if not isinstance(self.teacher, str | os.PathLike) or not os.fspath(self.teacher):
            raise OndeviceError(
                f"teacher is {self.teacher!r}. Use 'auto', 'none', a model's name or a folder."
            )
        self.teacher = os.fspath(self.teacher)
        if self.unlabelled is not None and self.teacher == "none":
            raise OndeviceError(
                "Only a teacher can label unlabelled texts. Leave out one of the two."
            )
        self.name = name = None if self.name is None else str(self.name)
        if name and not (name.isprintable() and len(name) <= _LONGEST_NAME):
            raise OndeviceError(
                f"name is {name!r:.40}. Use one line, {_LONGEST_NAME} characters at most."
            )
        if self.values is not None and not self.slots and self.start is None:
            raise OndeviceError("Values belong to slots. Give --slots as well, or leave them out.")
        self.noise = tuple(split_noise(self.noise))
        self.noise_kinds()
        self.projection()

    def _require_numbers(self) -> None:
        optional = ("bits", "width", "epochs", "max_size")
        for name in ("seed", "max_bytes", "max_words", *optional):
            value: Any = getattr(self, name)
            is_number = isinstance(value, numbers.Real)
            if is_number and value % 1 == 0:
                setattr(self, name, int(value))  # JSON has no NumPy integers.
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

    @property
    def budget(self) -> int:
        """The most bytes of each exported file, or 0."""
        return int(self.max_size or 0)

    def reading(self) -> Reading:
        columns = self.text_column, self.label_column
        return Reading(*columns, self.label_map, self.multi_label, self.encoding, slots=self.slots)

    def noise_kinds(self) -> list[NoiseKind]:
        for kind in self.noise:
            if not callable(kind):
                require_choice("noise", kind, list(KINDS))
        return [custom_kind(kind) if callable(kind) else KINDS[kind] for kind in self.noise]

    def projection(self) -> ProjectionSettings:
        bits = spec.DEFAULT_BITS if self.bits is None else self.bits
        limits = self.max_bytes, self.max_words
        return ProjectionSettings(bits, self.model != "sgnn", *limits, unmask=bool(self.harden))
