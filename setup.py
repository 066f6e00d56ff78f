"""Finds the packages, and builds the engine and the custom ops. The rest is in pyproject.toml.

The system's compiler builds them, except on Windows, where few have one and MSVC lacks the vector
extensions, and for the platform that ONDEVICE_PLATFORM names. Then zig does, which pip fetches.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.errors import CompileError

sys.path.insert(0, str(Path(__file__).parent))  # What is imported from there needs no package.

OPS, ENGINE = Path("ondevice/ops"), Path("ondevice/engine")
KERNELS = sorted(path for path in OPS.glob("*.c") if not path.stem.endswith("_adapter"))
ENGINE_SOURCES = [
    Path(os.path.normpath(ENGINE / name))
    for name in (ENGINE / "sources.txt").read_text("ascii").split()
]
# The engine is tuned by hand. More optimization, such as clang's unrolling, only makes it larger.
FOR_ENGINE = ["-std=c99", "-O2", "-fno-unroll-loops", "-fno-asynchronous-unwind-tables"]
FOR_ENGINE += ["-DONDEVICE_BUILD_DLL"]
FOR_OPS = ["-std=c11", "-O3"]
TABLE_SOURCES = [
    OPS / "tables.py",
    *Path("ondevice/text").glob("*.py"),
    *(Path("ondevice/projection", name) for name in ("spec.py", "trie.py")),
    *Path("ondevice/projection").glob("*.txt"),
]
ZIG_TARGETS = {  # by a wheel's platform tag
    "manylinux2014_x86_64": "x86_64-linux-gnu.2.17",
    "manylinux2014_aarch64": "aarch64-linux-gnu.2.17",
    "macosx_11_0_x86_64": "x86_64-macos.11.0",
    "macosx_11_0_arm64": "aarch64-macos.11.0",
    "win_amd64": "x86_64-windows-gnu",
    "win_arm64": "aarch64-windows-gnu",
}
ASKED = os.environ.get("ONDEVICE_PLATFORM")
if ASKED and ASKED not in ZIG_TARGETS:
    sys.exit(f"ONDEVICE_PLATFORM is {ASKED!r}. Use one of: {', '.join(ZIG_TARGETS)}.")
ZIG_TARGET = ZIG_TARGETS.get(ASKED or sysconfig.get_platform().replace("win-", "win_"))


class BuildPackage(build_py):
    """Adds the bindings' sources, for `ondevice bundle`."""

    def run(self) -> None:
        from ondevice.bundling.sources import COPIES, sources

        super().run()
        folder = Path(self.build_lib, "ondevice", "bundling", COPIES)
        shutil.rmtree(folder, ignore_errors=True)
        for name, content in sources().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


class BuildLibraries(build_ext):
    def run(self) -> None:
        from ondevice.ops.tables import header

        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        Path(self.build_temp, "tables.h").write_text(header(), "ascii")
        self.include_dirs.append(self.build_temp)
        super().run()

    def get_ext_filename(self, fullname: str) -> str:
        if not ZIG_TARGET:
            return super().get_ext_filename(fullname)
        return str(Path(*fullname.split("."))) + (".pyd" if "windows" in ZIG_TARGET else ".abi3.so")

    def build_extension(self, ext: Extension) -> None:
        if not ZIG_TARGET:
            return super().build_extension(ext)
        library = Path(self.get_ext_fullpath(ext.name))
        built = Path(self.build_temp, library.name)  # zig leaves an import library beside a DLL.
        command = [sys.executable, "-m", "ziglang", "cc", "-target", ZIG_TARGET, "-shared", "-s"]
        command += [*ext.extra_compile_args, "-I", self.build_temp, *ext.sources, "-o", built]
        if "macos" in ZIG_TARGET:
            command.append(f"-Wl,-install_name,@rpath/{library.name}")
        if subprocess.run(command, check=False).returncode:
            raise CompileError(f"zig could not build {ext.name}")
        library.parent.mkdir(parents=True, exist_ok=True)
        self.copy_file(str(built), str(library))
        return None


def library(name: str, sources: list[Path], flags: list[str], libraries: list[str]) -> Extension:
    """A plain shared library, which ctypes or a runtime loads and Python never imports."""
    if "-O" in os.environ.get("CFLAGS", "") and not ZIG_TARGET:
        flags = [flag for flag in flags if not flag.startswith("-O")]
    else:
        flags = [*flags, "-g0"]
    included = [*OPS.glob("*.[ch]"), *ENGINE.rglob("*.[ch]"), *TABLE_SOURCES]
    return Extension(
        name,
        sources=[path.as_posix() for path in sources],
        depends=[path.as_posix() for path in included],
        extra_compile_args=[*flags, "-fvisibility=hidden"],
        libraries=libraries,
        optional=not ASKED,  # Without a compiler the package still trains, and runs builtin files.
        py_limited_api=True,
    )


# One wheel serves every Python but the free-threaded ones, for which pip accepts no such tag.
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
options = {"bdist_wheel": {} if IS_FREE_THREADED else {"py_limited_api": "cp311"}}
if ASKED:
    options["bdist_wheel"]["plat_name"] = ASKED
    options["build"] = {"build_base": f"build/wheels/{ASKED}"}

setup(
    packages=[
        *find_namespace_packages(include=["ondevice", "ondevice.*"]),
        *(f"ondevice.{name}" for name in find_namespace_packages(include=["export", "export.*"])),
    ],
    setup_requires=["ziglang==0.17.1"] if ZIG_TARGET else [],
    cmdclass={"build_py": BuildPackage, "build_ext": BuildLibraries},
    options=options,
    ext_modules=[
        library("ondevice.engine._engine", ENGINE_SOURCES, FOR_ENGINE, ["m"]),
        *(
            library(
                f"ondevice.ops._{runtime}",
                [OPS / f"{runtime}_adapter.c", *KERNELS],
                FOR_OPS,
                ["dl"] if runtime == "tensorflow" else [],
            )
            for runtime in ("tensorflow", "tflite", "onnxruntime")
        ),
    ],
)
