"""Prints what each part adds to an APK, for one ABI, as README.md's table: `sizes.py BUILD`."""

import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from tabulate import tabulate


def member(archive: Path, name: str) -> bytes:
    with zipfile.ZipFile(archive) as files:
        return files.read(name)


def parts(build: Path) -> Iterator[tuple[str, bytes]]:
    apk = build / "ondevice-demo.apk"
    yield "TFLite 2.16.1, arm64-v8a", member(apk, "lib/arm64-v8a/libtensorflowlite_jni.so")
    desktop = build / "jars/build/com.microsoft.onnxruntime.onnxruntime.jar"
    library = member(desktop, "ai/onnxruntime/native/linux-aarch64/libonnxruntime.so")
    yield "onnxruntime 1.22, arm64 Linux build", library
    yield "Java: this library, TFLite's and the app", member(apk, "classes.dex")
    yield "the custom ops, arm64-v8a", member(apk, "lib/arm64-v8a/libondevice_ops.so")
    for kind, name in (("classifier", "the demo's classifier"), ("corrector", "English corrector")):
        for ops in ("builtin", "custom"):
            yield f"{name}, {ops}", (build / f"cases/{kind}-{ops}.tflite").read_bytes()
    yield "the whole demo APK, with two ABIs", apk.read_bytes()


if __name__ == "__main__":
    rows = [
        (name, round(len(content) / 1000), round(len(zlib.compress(content)) / 1000))
        for name, content in parts(Path(sys.argv[1]))
    ]
    print(tabulate(rows, ("part", "kB", "deflated, kB"), "github", intfmt=","))
