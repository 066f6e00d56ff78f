"""Builds the engine and the custom ops. Everything else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

OPS, ENGINE = Path("ondevice/ops"), Path("ondevice/engine")
KERNELS = sorted(str(path) for path in OPS.glob("*.c") if not path.stem.endswith("_adapter"))
ENGINE_SOURCES = [
    os.path.normpath(ENGINE / name) for name in (ENGINE / "sources.txt").read_text().split()
]
# The engine is tuned by hand, and more optimization would only make it larger.
FOR_ENGINE = ["-std=c99", "-O2", "-fno-asynchronous-unwind-tables"]
FOR_OPS = ["-std=c11", "-O3"]
TABLE_SOURCES = [
    "ondevice/ops/tables.py",
    "ondevice/projection/spec.py",
    "ondevice/projection/trie.py",
    *map(str, Path("ondevice/projection").glob("*.txt")),
]


class BuildLibraries(build_ext):
    def run(self) -> None:
        sys.path.insert(0, str(Path(__file__).parent))
        from ondevice.ops.tables import header

        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        Path(self.build_temp, "tables.h").write_text(header())
        self.include_dirs.append(self.build_temp)
        super().run()


def library(name: str, sources: list[str], flags: list[str], libraries: list[str]) -> Extension:
    """A plain shared library, which ctypes or a runtime loads and Python never imports."""
    if "-O" in os.environ.get("CFLAGS", ""):
        flags = [flag for flag in flags if not flag.startswith("-O")]
    else:
        flags = [*flags, "-g0"]
    included = [*OPS.glob("*.[ch]"), *ENGINE.rglob("*.[ch]")]
    return Extension(
        name,
        sources=sources,
        depends=[*map(str, included), *TABLE_SOURCES],
        extra_compile_args=[*flags, "-fvisibility=hidden"],
        libraries=libraries,
        optional=True,  # Without a compiler the package still runs builtin files.
        py_limited_api=True,
    )


setup(
    cmdclass={"build_ext": BuildLibraries},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},  # One wheel serves every Python.
    ext_modules=[
        library("ondevice.engine._engine", ENGINE_SOURCES, FOR_ENGINE, ["m"]),
        *(
            library(
                f"ondevice.ops._{runtime}",
                [str(OPS / f"{runtime}_adapter.c"), *KERNELS],
                FOR_OPS,
                ["dl"] if runtime == "tensorflow" else [],
            )
            for runtime in ("tensorflow", "tflite", "onnxruntime")
        ),
    ],
)
