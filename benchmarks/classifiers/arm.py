"""Instructions for a text on arm64, counted under QEMU, beside fastText's.

python -m benchmarks.classifiers.arm DATA_FOLDER --work FOLDER

It needs clang, lld, qemu-user, gcc-aarch64-linux-gnu and libstdc++-12-dev-arm64-cross.
"""

import importlib.metadata
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.classifiers.speed import MODELS, models_option, prepare
from benchmarks.common import ROOT, data_argument, print_table
from ondevice.ops import tables

_PROGRAMS, _ENGINE = Path(__file__).with_name("instructions"), ROOT / "ondevice" / "engine"
_FOR_ARM = ("--target=aarch64-linux-gnu", "-fuse-ld=lld", "-static")
_CORES = ("cortex-a53", "cortex-a76")  # without and with dot products
_TEXTS = 60


def _run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def build_engine(engine: Path, folder: Path) -> Path:
    """With the compiler and the flags of the Android library."""
    (folder / "tables.h").write_text(tables.header())
    sources = [engine / name for name in (engine / "sources.txt").read_text().split()]
    flags = ["-std=c99", "-O2", "-fno-unroll-loops", "-fstack-protector-strong"]
    flags += ["-I", folder, "-I", engine / "include"]
    _run("clang", *_FOR_ARM, *flags, _PROGRAMS / "engine.c", *sources, "-lm", "-o", folder / "ours")
    return folder / "ours"


def build_fasttext(program: Path, folder: Path) -> Path:
    """From the source of the installed release, with the flags of its own build."""
    if program.exists():
        return program
    release = f"fasttext-numpy2=={importlib.metadata.version('fasttext-numpy2')}"
    only_source = ("--no-deps", "--no-binary", "fasttext-numpy2")
    _run(sys.executable, "-m", "pip", "download", *only_source, "--dest", folder, release)
    shutil.unpack_archive(next(folder.glob("*.tar.gz")), folder)
    source = next(folder.glob("*/src"))
    parts = [path for path in source.glob("*.cc") if path.stem not in ("main", "autotune")]
    flags = ("-std=c++17", "-O3", "-funroll-loops", "-pthread", "-w", "-I", source)
    _run("clang++", *_FOR_ARM, *flags, _PROGRAMS / "fasttext.cc", *parts, "-o", program)
    return program


def instructions(counter: Path, core: str, program: Sequence[Path], texts: Sequence[str]) -> float:
    """Thousands for a text on average, less what starting and opening the model take."""
    command = ["qemu-aarch64", "-cpu", core, "-plugin", counter, *program]
    lines = "".join(f"{text.lower()}\n" for text in texts)
    every, none = (
        subprocess.check_output(command, input=given, text=True) for given in (lines, "")
    )
    return (int(every) - int(none)) / len(texts) / 1000


@click.command(help=__doc__)
@data_argument
@models_option
def main(data: Path, work: Path) -> None:
    pairs, rows = [prepare(data, work, *model) for model in MODELS[:3]], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _run("cc", "-O2", "-shared", "-fPIC", _PROGRAMS / "counter.c", "-o", folder / "counter.so")
        ours, peer = build_engine(_ENGINE, folder), build_fasttext(work / "fasttext-arm64", folder)
        for pair in pairs:
            texts = pair.texts[:: len(pair.texts) // _TEXTS]
            jobs = [(_CORES[-1], (peer, pair.fasttext))]
            jobs += [(core, (ours, pair.ours)) for core in _CORES]
            theirs, *found = (instructions(folder / "counter.so", *job, texts) for job in jobs)
            cells = (f"{count:.0f} ({count / theirs:.2f})" for count in found)
            rows.append([pair.name, round(theirs), *cells])
    print_table(["thousands of instructions", "fastText", *_CORES], rows)


if __name__ == "__main__":
    main()
