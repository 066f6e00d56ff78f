"""`ondevice bundle`, from end to end."""

from pathlib import Path

from ondevice.bundling import android, c, swift
from ondevice.bundling.contents import Contents, read_model
from ondevice.bundling.folder import write_folder
from ondevice.errors import require_choice
from ondevice.files import PathLike

_FILES = {"android": android.files, "c": c.files, "swift": swift.files}
PLATFORMS = tuple(_FILES)


def bundle(
    model: PathLike | None,
    out: PathLike,
    *,
    platform: str,
    corrector: PathLike | None = None,
) -> Path:
    """Writes the folder `out`, to drop into an app for `platform`: android, c, swift or web.

    `model` is an exported classifier or the folder that training wrote, and `corrector` is
    "english" or one of your own. With neither, the folder has only the library. An earlier
    bundle in `out` is replaced, and no other file is.
    """
    require_choice("platform", platform, PLATFORMS)
    contents = Contents(
        None if model is None else read_model(model, "classifier"),
        None if corrector is None else read_model(corrector, "corrector"),
    )
    write_folder(Path(out), _FILES[platform](contents))
    return Path(out)
