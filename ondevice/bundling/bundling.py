"""`ondevice bundle`, from end to end."""

from pathlib import Path

from ondevice.bundling import android, c, swift, web
from ondevice.bundling.contents import Contents, read_model
from ondevice.bundling.folder import write_folder
from ondevice.errors import OndeviceError, require_choice
from ondevice.files import PathLike

_FILES = {"android": android.files, "c": c.files, "swift": swift.files, "web": web.files}
PLATFORMS = tuple(_FILES)


def bundle(
    model: PathLike | None,
    out: PathLike,
    *,
    platform: str,
    corrector: PathLike | None = None,
    examples: PathLike | None = None,
) -> Path:
    """Writes the folder `out`, to drop into an app for `platform`: android, c, swift or web.

    `model` is an exported classifier or the folder that training wrote, and `corrector` is
    "english" or one of your own. With neither, the folder has only the library. `examples` is
    a file of texts for the web's page to offer, one to a line. An earlier bundle in `out` is
    replaced, and no other file is.
    """
    require_choice("platform", platform, PLATFORMS)
    if examples is not None and (platform != "web" or model is None):
        raise OndeviceError("Examples go on the page, so they need a model and the platform web.")
    contents = Contents(
        None if model is None else read_model(model, "classifier"),
        None if corrector is None else read_model(corrector, "corrector"),
        [] if examples is None else web.read_examples(examples),
    )
    write_folder(Path(out), _FILES[platform](contents))
    return Path(out)
