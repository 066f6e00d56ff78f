"""Keras models to TFLite and ONNX. TensorFlow is loaded on first use."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ondevice.data.options import Columns, Data, Reading
from ondevice.errors import OndeviceError, require_choice
from ondevice.export.variants import OPS, QUANTIZATIONS, SUFFIXES, Ops, Quantize, require_sureness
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
    threshold: float | None = None,
    dev: Data | None = None,
    precision: float | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    encoding: str | None = None,
) -> Path:
    """Writes a model, or a `.keras` file, as the `.tflite` or `.onnx` file `out`.

    The file is run against Keras first; if they disagree, `out` is left as it was.
    `labels` names the scores of a model that `ondevice.train` did not make. Such a model is
    calibrated on the labelled `dev` rows, and without them or a `threshold` it is never sure.
    """
    path = Path(out)
    if path.suffix.lower() not in SUFFIXES:
        raise OndeviceError(f"The ending of {path} names no format. Use {' or '.join(SUFFIXES)}.")
    require_choice("quantize", quantize, QUANTIZATIONS)
    require_choice("ops", ops, OPS)
    require_sureness(precision, threshold)
    if precision is not None and dev is None:
        raise OndeviceError("A precision can be set only on dev rows. Give dev data too.")
    load_training_stack("Exporting")
    from ondevice.corrector.student import Student
    from ondevice.data.reading import stream_examples
    from ondevice.data.store import MOST_SIDE_ROWS, sample
    from ondevice.export.classifier_exporter import ClassifierExporter
    from ondevice.export.corrector.exporter import CorrectorExporter
    from ondevice.export.keras_files import load_keras
    from ondevice.export.own_calibration import calibrated
    from ondevice.models.networks import Labels

    if isinstance(model, str | os.PathLike):
        model = load_keras(model)
    exporter: CorrectorExporter | ClassifierExporter
    if isinstance(model, Student):
        if any(given is not None for given in (labels, threshold, dev)):
            raise OndeviceError(
                "The model is a corrector, which has no labels or threshold. Leave them out."
            )
        exporter = CorrectorExporter(model)
    else:
        if dev is not None:
            if any(isinstance(layer, Labels) for layer in model.layers):
                raise OndeviceError("Training has calibrated this model. Leave out the dev data.")
            reading = Reading(text_column, label_column, encoding=encoding)
            rows = sample(stream_examples(dev, reading), MOST_SIDE_ROWS)
            model, threshold = calibrated(model, labels, rows, precision, threshold)
        exporter = ClassifierExporter(model, labels, threshold)
    with staged_file(path) as scratch:
        exporter.write(scratch, quantize, ops)
    return path
