"""The tiny model files that a release wrote, which need no training. See released/record.py."""

import tarfile
from pathlib import Path

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("released/*/answers.json"))


def unpack(folder, release=RELEASES[0]):
    with tarfile.open(release / "files.tar.xz") as archive:
        for member in archive:
            (folder / member.name).write_bytes(archive.extractfile(member).read())
    return folder
