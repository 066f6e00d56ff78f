"""The bindings' sources, which lie outside this package in a clone. setup.py copies them in."""

from pathlib import Path

from ondevice.version import checkout

COPIES = "copies"
PATTERNS = (
    "LICENSE",
    "NOTICE",
    "android_demo/library/*.*",
    "android_demo/library/src/**/*.*",
    "swift/Package.swift",
    "swift/Sources/**/*.swift",
    "web/package.json",
    "web/tsconfig.json",
    "web/page/*.*",
    "web/src/*.*",
    "web/tools/bundle.js",
)

Files = dict[str, bytes]  # by their paths in a folder, with forward slashes


def sources(folder: str = "") -> Files:
    """Those under `folder`, which ends in a slash, by their paths from there."""
    root = checkout() or Path(__file__).with_name(COPIES)
    found = (path for pattern in PATTERNS for path in sorted(root.glob(pattern)))
    names = (path.relative_to(root).as_posix() for path in found if not path.name.startswith("."))
    return {
        name.removeprefix(folder): (root / name).read_bytes()
        for name in names
        if name.startswith(folder)
    }
