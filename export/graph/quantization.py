"""Rounds weight matrices. Activations stay float32, so every runtime gives the same scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.export.variants import Quantize

Array = NDArray[Any]

INT4_ROW = 32  # TFLite 2.14 misreads int4 rows of some other lengths, or writes past its buffer.
# Shares of a column's largest weight to try as int4's range: clipping a few buys finer steps.
_CLIPS = np.linspace(0.4, 1.0, 25)


@dataclass(frozen=True)
class Matrix:
    """A stored matrix, which stands for `values * scale`."""

    mode: Quantize
    values: Array  # float32, float16, or int8 for both integer modes
    scale: Array  # float32: one number, or for int4 one for each output, shaped to broadcast

    def restored(self) -> Array:
        return np.asarray(self.values.astype(np.float32) * self.scale)

    def transposed(self) -> "Matrix":
        return Matrix(self.mode, self.values.T, self.scale.T)

    def for_bits(self, bias: Array) -> tuple["Matrix", Array]:
        """The kernel and bias that do for inputs of 0 and 1 what these do for -1 and +1."""
        folded = bias - self.restored().sum(axis=0, dtype=np.float64)
        return Matrix(self.mode, self.values, 2 * self.scale), folded.astype(np.float32)


def quantize_matrix(weights: Array, mode: Quantize) -> Matrix:
    """Rounds a matrix of shape `[inputs, outputs]`."""
    weights = np.asarray(weights, np.float32)
    if mode in ("none", "float16"):
        dtype = np.float32 if mode == "none" else np.float16
        return Matrix(mode, weights.astype(dtype), np.ones((), np.float32))
    if mode == "int8":
        scale = np.asarray(np.abs(weights).max() / 127 or 1, np.float32)
        return Matrix(mode, np.round(weights / scale).astype(np.int8), scale)

    def rounded(scale: Array) -> Array:
        return np.asarray(np.clip(np.round(weights / scale), -7, 7))

    largest = np.abs(weights).max(axis=0)
    scales = np.maximum(np.outer(_CLIPS, largest / 7), 1e-12).astype(np.float32)
    errors = [np.square(rounded(scale) * scale - weights).sum(axis=0) for scale in scales]
    scale = np.take_along_axis(scales, np.argmin(errors, axis=0)[None], axis=0)
    return Matrix(mode, rounded(scale).astype(np.int8), scale)
