"""Prints what each part adds to an APK, as README.md's table: `sizes.py BUILD`."""

import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate


def parts(build: Path) -> Iterator[tuple[str, bytes]]:
    path = build / "ondevice-demo.apk"
    with zipfile.ZipFile(path) as apk:
        for name in sorted(apk.namelist()):
            if name.endswith("/libondevice.so"):
                yield f"the engine, {Path(name).parent.name}", apk.read(name)
        yield "Java: the library and the app", apk.read("classes.dex")
        for kind in ("classifier", "corrector"):
            yield f"the {kind}", apk.read(f"assets/{kind}.model")
    yield "the whole APK", path.read_bytes()
    for name, library in (
        ("TFLite 2.16.1", "tflite/runtime/jni/arm64-v8a/libtensorflowlite_jni.so"),
        ("the custom ops", "ops/jni/arm64-v8a/libondevice_ops.so"),
    ):
        yield f"optional: {name}, arm64-v8a", (build / library).read_bytes()


if __name__ == "__main__":
    rows = [
        (name, round(len(content) / 1000), round(len(zlib.compress(content)) / 1000))
        for name, content in parts(Path(sys.argv[1]))
    ]
    print(tabulate(rows, ("part", "kB", "deflated, kB"), "github", intfmt=","))
