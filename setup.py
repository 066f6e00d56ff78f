"""Builds the custom ops. Everything else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

OPS = Path("ondevice/ops")
KERNELS = sorted(str(path) for path in OPS.glob("*.c") if not path.stem.endswith("_adapter"))
OPTIMIZE = [] if "-O" in os.environ.get("CFLAGS", "") else ["-O3", "-g0"]
TABLE_SOURCES = [
    "ondevice/ops/tables.py",
    "ondevice/projection/spec.py",
    "ondevice/projection/characters.txt",
]


class BuildOps(build_ext):
    def run(self) -> None:
        sys.path.insert(0, str(Path(__file__).parent))
        from ondevice.ops.tables import header

        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        Path(self.build_temp, "tables.h").write_text(header())
        self.include_dirs.append(self.build_temp)
        super().run()


setup(
    cmdclass={"build_ext": BuildOps},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},  # One wheel serves every Python.
    # These are plain shared libraries, which the runtimes load and Python never imports.
    ext_modules=[
        Extension(
            f"ondevice.ops._{runtime}",
            sources=[str(OPS / f"{runtime}_adapter.c"), *KERNELS],
            depends=[*map(str, OPS.glob("*.h")), *TABLE_SOURCES],
            extra_compile_args=["-std=c11", "-fvisibility=hidden", *OPTIMIZE],
            libraries=["dl"] if runtime == "tensorflow" else [],
            optional=True,  # Without a compiler the package still runs builtin files.
            py_limited_api=True,
        )
        for runtime in ("tensorflow", "tflite", "onnxruntime")
    ],
)
