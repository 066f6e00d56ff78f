"""The release's number, which pyproject.toml sets."""

import importlib.metadata
import tomllib
from pathlib import Path

from ondevice.errors import DISTRIBUTION


def checkout() -> Path | None:
    """The clone or the sdist that this package lies in, if it was not copied out of one."""
    settings = Path(__file__).parents[1] / "pyproject.toml"
    is_ours = settings.is_file() and f'\nname = "{DISTRIBUTION}"'.encode() in settings.read_bytes()
    return settings.parent if is_ours else None


def version() -> str:
    """A build has no installed metadata yet, and an editable install's may be out of date."""
    if root := checkout():
        settings = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))
        return str(settings["project"]["version"])
    return importlib.metadata.version(DISTRIBUTION)
