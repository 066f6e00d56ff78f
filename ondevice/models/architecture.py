"""A classifier's kind and sizes. This imports no TensorFlow."""

from dataclasses import dataclass
from typing import Literal, get_args

from ondevice.projection.config import ProjectionSettings

ModelName = Literal["conv", "proseqo", "sgnn"]
MODELS: tuple[ModelName, ...] = get_args(ModelName)


@dataclass(frozen=True)
class TableShape:
    """The arguments of `GramTable` that set its size."""

    slots: int
    columns: int
    sparse: bool = False
    opening: int = 0


@dataclass(frozen=True)
class TaggerShape:
    bits: int = 480
    width: int = 64
    filters: int = 96
    units: int = 32  # of each direction of its LSTM


@dataclass(frozen=True)
class Architecture:
    model: ModelName
    projection: ProjectionSettings
    width: int
    filters: int = 0  # Only `conv` has these three.
    table: TableShape | None = None
    places: int = 0  # as in `ConvEncoder`
    tagger: TaggerShape | None = None  # which is trained apart from the classifier
