"""Opens a `.keras` file, after screening it for code.

Keras's safe mode is not enough alone: a setting of the process overrides it, and it lets a file
name, and so call, any Keras function that is not on a list of dangerous ones.
"""

import json
import re
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.runtime.container import require_model_size
from ondevice.runtime.metadata import damaged

if TYPE_CHECKING:
    import keras

_HOLDERS_OF_CODE = ("__lambda__", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer")
_PURE_FUNCTION = re.compile(
    r"keras(\.src)?\.(activations|constraints|initializers|losses|metrics|ops|regularizers)"
    r"(\.\w+)*\.(?!(get|serialize|deserialize)$)\w+"
)


def _code_named(entry: dict[str, Any]) -> str | None:
    kind, module = entry.get("class_name"), str(entry.get("module"))
    name = str(entry.get("config") if kind == "function" else kind)
    last = name.rpartition(".")[2]
    if last in _HOLDERS_OF_CODE:
        return last
    # Outside its own modules, Keras finds only what the calling program has registered.
    is_keras_function = module.startswith("keras") and not last[:1].isupper()
    if is_keras_function and not _PURE_FUNCTION.fullmatch(f"{module}.{name}"):
        return f"{module}.{name}"
    return None


def screen_keras_file(path: Path) -> Any:
    """Refuses a file that is too large, packed or unpacked, or whose layers would run code.

    Returns its configuration.
    """

    def screen(entry: dict[str, Any]) -> dict[str, Any]:
        if "class_name" in entry and (code := _code_named(entry)):
            raise OndeviceError(
                f"{path} holds code ({code[:80]!a}), which ondevice never runs from a file. "
                "Build the model from Keras's own layers, or load it yourself if you trust it."
            )
        return entry

    require_model_size(path.stat().st_size, path)
    try:
        with zipfile.ZipFile(path) as archive:
            require_model_size(sum(member.file_size for member in archive.infolist()), path)
            return json.loads(archive.read("config.json"), object_hook=screen)
    except OndeviceError:
        raise
    except Exception:  # Each of zipfile's decompressors has errors of its own.
        raise damaged(path, "it has no readable Keras configuration") from None


def load_keras(path: PathLike) -> "keras.Model":
    """Opens a `.keras` file that may hold layers of ondevice. It runs no code from the file."""
    import keras

    import ondevice.models.networks  # Importing the layers registers them with Keras.
    import ondevice.models.tagger  # noqa: F401
    from ondevice.corrector.first_format import FirstStudent
    from ondevice.models.gram_table import GramTable

    path = Path(path)
    remedy = "Give the model.keras from `ondevice train`, or one saved by Keras 3."
    if not path.is_file():
        raise OndeviceError(f"The model file {path} does not exist. {remedy}")
    if path.suffix.lower() in (".onnx", ".tflite"):
        raise OndeviceError(f"{path} is not a Keras model, but an export of one. {remedy}")
    if path.suffix != ".keras" or not zipfile.is_zipfile(path):
        raise OndeviceError(f"{path} is damaged, or is not a Keras model. {remedy}")
    renamed = {}
    match screen_keras_file(path):
        case {"class_name": "Student", "config": {**config}} if config.get("version", 1) == 1:
            renamed = {"ondevice>Student": FirstStudent}
    try:
        with keras.saving.custom_object_scope(renamed):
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
