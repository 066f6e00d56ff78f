"""Writing a bundle into a folder, where it replaces an earlier bundle's files and no others."""

from collections.abc import Iterable
from pathlib import Path

from ondevice.bundling.sources import Files
from ondevice.errors import OndeviceError
from ondevice.files import staged_file

LISTING = ".ondevice-bundle"


def _listed(folder: Path) -> set[str]:
    """What an earlier bundle wrote. A line that leads out of the folder is not believed."""
    if not (folder / LISTING).is_file():
        return set()
    lines = (folder / LISTING).read_text("utf-8", errors="replace").splitlines()
    paths = ((line, folder / line) for line in lines if line.isprintable())
    return {
        line
        for line, path in paths
        if path.is_file() and folder.resolve() in path.resolve().parents
    }


def _write(path: Path, content: bytes) -> None:
    """A file that is up to date keeps its time, so that the app's build can skip it."""
    if not path.is_file() or path.read_bytes() != content:
        with staged_file(path) as scratch:
            scratch.write_bytes(content)


def _list(folder: Path, names: Iterable[str]) -> None:
    _write(folder / LISTING, "".join(f"{name}\n" for name in sorted(names)).encode())


def write_folder(folder: Path, files: Files) -> None:
    earlier = _listed(folder)
    if others := sorted(name for name in files.keys() - earlier if (folder / name).exists()):
        raise OndeviceError(
            f"{folder / others[0]} is in the way, and no bundle wrote it. "
            "Give the bundle a folder of its own."
        )
    _list(folder, earlier | files.keys())  # first, so that an interrupted run can be repeated
    for name, content in files.items():
        _write(folder / name, content)
    for name in earlier - files.keys():
        (folder / name).unlink(missing_ok=True)
    _list(folder, files)
