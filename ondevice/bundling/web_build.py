"""Compiles the npm package and the page's script, once for each release, into the user's cache.

The engine needs a C compiler for WebAssembly, and the TypeScript needs Node or Deno. The system's
own are used if it has them, and otherwise those of the `web` extra.
"""

import contextlib
import hashlib
import importlib.util
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from ondevice.bundling.contents import engine_files
from ondevice.bundling.sources import Files, sources
from ondevice.errors import OndeviceError, missing_extra

_COMPILERS = ("esbuild", "typescript")  # of package.json's tools
_FLAGS = (
    "-std=c99 -O2 -DNDEBUG -msimd128 -mbulk-memory -mnontrapping-fptoint -msign-ext "
    "-mexec-model=reactor -fvisibility=hidden -s "
    "-Wl,--export-dynamic,--export=malloc,--export=free "
    "-Wl,-z,stack-size=262144,--max-memory=2147483648"
)
_TASK = "Bundling for the web"

_log = logging.getLogger(__name__)


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if done.returncode:
        said = (done.stdout + done.stderr).decode(errors="replace").strip()[-2000:]
        raise OndeviceError(
            f"{_TASK} failed at `{' '.join(command)}`:\n{said}\n"
            "The first bundle downloads from npm, so check the network and npm's settings."
        )


def _c_compiler(work: Path) -> list[str]:
    if clang := shutil.which("clang"):
        # The stack goes below the data, as zig puts it, so that overflowing it would trap.
        command = [clang, "--target=wasm32-wasi", "-Wl,--stack-first"]
        (work / "trial.c").write_bytes(b"#include <math.h>\n")
        with contextlib.suppress(OndeviceError):  # Most have no C library or linker for it.
            _run([*command, *_FLAGS.split(), "trial.c"], work)
            return command
    if not importlib.util.find_spec("ziglang"):
        raise missing_extra(_TASK, "a C compiler for WebAssembly", "web")
    return [sys.executable, "-m", "ziglang", "cc", "-target", "wasm32-wasi"]


def _javascript() -> tuple[list[str], list[str]]:
    """The commands that install a package's dependencies, and that run a script."""
    if (npm := shutil.which("npm")) and (node := shutil.which("node")):
        return [npm, "install", "--no-audit", "--no-fund", "--prefer-offline"], [node]
    if not importlib.util.find_spec("deno"):
        raise missing_extra(_TASK, "Node or Deno", "web")
    deno = [sys.executable, "-m", "deno"]
    return [*deno, "install"], [*deno, "run", "--allow-all"]


def _compile(inputs: Files, work: Path) -> None:
    """Leaves the result in work/build."""
    compiler, (install, run) = _c_compiler(work), _javascript()
    _log.info("Compiling the web package, once. It downloads TypeScript and esbuild from npm.")
    for name, content in inputs.items():
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_bytes(content)
    versions = json.loads(inputs["package.json"])["devDependencies"]
    manifest = {"type": "module", "dependencies": {name: versions[name] for name in _COMPILERS}}
    (work / "package.json").write_text(json.dumps(manifest), "utf-8")
    (work / "build").mkdir()
    _run(install, work)
    _run(
        [*compiler, *_FLAGS.split(), "-I.", "src/glue.c", "ondevice.c", "-obuild/engine.wasm"], work
    )
    _run([*run, "node_modules/typescript/lib/tsc.js"], work)
    _run([*run, "tools/bundle.js"], work)


def compiled() -> Path:
    """The folder with package/, and with the page's main.js."""
    inputs = sources("web/") | engine_files()
    key = hashlib.sha256(repr([_FLAGS, sorted(inputs.items())]).encode()).hexdigest()[:16]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "ondevice")
    if not (folder := cache / f"web-{key}").is_dir():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache, ignore_cleanup_errors=True) as work:
            _compile(inputs, Path(work))
            try:
                Path(work, "build").rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process was first.
                    raise
    return folder
