"""Keras models to TFLite and ONNX. TensorFlow is loaded on first use."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ondevice.errors import OndeviceError, require_choice
from ondevice.export.options import OPS, QUANTIZATIONS, SUFFIXES, Ops, Quantize
from ondevice.files import PathLike, staged_file
from ondevice.stack import load_training_stack

if TYPE_CHECKING:
    import keras

__all__ = ["export_model"]


def export_model(
    model: "keras.Model | PathLike",
    out: PathLike,
    *,
    quantize: Quantize = "int8",
    ops: Ops = "builtin",
    labels: Sequence[str] | None = None,
) -> Path:
    """Writes a model, or a `.keras` file, as the `.tflite` or `.onnx` file `out`.

    The file is run against Keras first; if they disagree, `out` is left as it was.
    `labels` names the scores of a model that `ondevice.train` did not make.
    """
    path = Path(out)
    if path.suffix.lower() not in SUFFIXES:
        raise OndeviceError(f"The ending of {path} names no format. Use {' or '.join(SUFFIXES)}.")
    require_choice("quantize", quantize, QUANTIZATIONS)
    require_choice("ops", ops, OPS)
    load_training_stack("Exporting")
    from ondevice.corrector.student import Student
    from ondevice.export.classifier import ClassifierExporter
    from ondevice.export.corrector.exporter import CorrectorExporter
    from ondevice.export.keras_files import load_keras

    if isinstance(model, str | os.PathLike):
        model = load_keras(model)
    if labels is not None and isinstance(model, Student):
        raise OndeviceError("The model is a corrector, which has no labels. Leave them out.")
    exporter = (
        CorrectorExporter(model)
        if isinstance(model, Student)
        else ClassifierExporter(model, labels)
    )
    with staged_file(path) as scratch:
        exporter.write(scratch, quantize, ops)
    return path
