"""Opening a `.keras` file."""

import zipfile
from pathlib import Path

import keras

import ondevice.corrector.student
import ondevice.models.networks  # noqa: F401  Importing the layers registers them with Keras.
from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.keras_archive import screen_keras_file
from ondevice.models.gram_table import GramTable
from ondevice.runtime.metadata import damaged


def load_keras(path: PathLike) -> keras.Model:
    """Opens a `.keras` file that may hold layers of ondevice. It runs no code from the file."""
    path = Path(path)
    remedy = "Give the model.keras from `ondevice train`, or one saved by Keras 3."
    if not path.is_file():
        raise OndeviceError(f"The model file {path} does not exist. {remedy}")
    if path.suffix.lower() in (".onnx", ".tflite"):
        raise OndeviceError(f"{path} is not a Keras model, but an export of one. {remedy}")
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise OndeviceError(f"{path} is damaged, or is not a Keras model. {remedy}")
    screen_keras_file(path)
    try:
        model = keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # Keras passes on whatever its readers raise.
        cause: BaseException = error
        while not isinstance(cause, OndeviceError) and cause.__context__ is not None:
            cause = cause.__context__
        if isinstance(cause, OndeviceError):
            raise cause from None
        reason = str(cause).partition("\n")[0][:200]
        raise OndeviceError(
            f"Keras cannot open {path}: {reason} {remedy} For a model with layers of your own, "
            "call ondevice.export_model from Python."
        ) from error
    if any(isinstance(x, GramTable) and x.is_damaged for x in getattr(model, "layers", ())):
        raise damaged(path, "its gram table names a class that it lacks")
    return model
