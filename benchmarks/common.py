"""What the benchmarks share: their arguments, their cache of trained models, and their tables."""

import hashlib
import inspect
import json
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

import ondevice

ROOT = Path(__file__).parents[1]
_PACKAGE = ("ondevice/**/*", "export/**/*", "benchmarks/common.py")
# What the peers use of the package: its noise, RED, and the sentence encoder.
_OF_PEERS = (
    "ondevice/data/red_noise.py",
    "ondevice/data/noise/*",
    "ondevice/evaluation/conditions.py",
    "ondevice/red/*",
    "ondevice/text/*",
    "ondevice/training/teacher/encoder.py",
    "ondevice/training/teacher/modules.py",
)


def fingerprint(*patterns: str) -> str:
    """Of the names and contents of these files in the checkout, less what building adds."""
    digest = hashlib.sha256()
    for path in sorted({path for pattern in patterns for path in ROOT.glob(pattern)}):
        if path.is_file() and path.suffix not in (".pyc", ".so", ".pyd", ".dylib"):
            digest.update(path.relative_to(ROOT).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()[:12]


def for_us(work: Path) -> Path:
    return work / f"ondevice-{fingerprint(*_PACKAGE)}"


def for_peers(ours: Path) -> Path:
    """The folder beside ours for results that outlast a change to our models."""
    return ours.with_name(f"peers-{fingerprint(*_OF_PEERS)}")


data_argument = click.argument(
    "data", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
work_option = click.option(
    "--work",
    type=click.Path(path_type=Path),
    default="build/benchmarks",
    callback=lambda _context, _option, work: for_us(work),
    help="Keeps models and results, so that a run resumes. Changed code gets a new folder in it.",
)


def split_file(data: Path, name: str, split: str) -> Path:
    plain = data / name / f"{split}.tsv"
    return plain if plain.exists() else plain.with_suffix(".tsv.gz")


def trained_folder(data: Path, work: Path, name: str, model: str, seed: int) -> Path:
    """A model trained with the default settings on a set's train split, stopping on its dev.

    A `model` such as `conv-64` has that width, `conv-100kB` has that size in int4 with the custom
    op, and `hardened` is `conv` with `harden`.
    """
    folder = work / f"{name}-{model}-{seed}"
    if not (folder / "model.keras").exists():
        train, dev = split_file(data, name, "train"), split_file(data, name, "dev")
        kind, _, width = model.partition("-")
        options: dict[str, Any] = {"dev": dev, "model": kind, "seed": seed, "progress": False}
        if kind == "hardened":
            options |= {"model": "conv", "harden": True}
        if width.endswith("kB"):
            options |= {"max_size": width, "quantize": "int4", "ops": "custom"}
        elif width:
            options["width"] = int(width)
        off_topic = [data / name / f"oos_{split}.tsv" for split in ("train", "dev")]
        options["out_of_scope"] = off_topic if off_topic[0].exists() else None
        start = time.process_time()
        ondevice.train(train, folder, **options)
        click.echo(f"trained {folder.name} in {time.process_time() - start:.0f} CPU s", err=True)
    return folder


def trained_file(data: Path, work: Path, name: str, model: str, seed: int, variant: str) -> Path:
    """An export of that model. `variant` is a file name such as `int8-custom.onnx`."""
    path = trained_folder(data, work, name, model, seed) / variant
    if not path.exists():
        options: dict[str, Any] = dict(zip(("quantize", "ops"), path.stem.split("-"), strict=True))
        ondevice.export_model(path.with_name("model.keras"), path, **options)
    return path


def _scripts_behind(function: Callable[[], Any]) -> list[str]:
    """The function's file, and the benchmarks' modules that it imports, however indirectly."""
    found = [Path(inspect.getfile(getattr(function, "func", function))).relative_to(ROOT)]
    for path in found:
        names = re.findall(r"from (benchmarks\.[\w.]+) import", (ROOT / path).read_text("utf-8"))
        paths = {Path(*name.split(".")).with_suffix(".py") for name in names}
        found += [new for new in paths - {*found} if (ROOT / new).exists()]
    return [path.as_posix() for path in found]


def remembered(path: Path, measure: Callable[[], Any]) -> Any:
    """What `measure` gives, kept as JSON until the code of its benchmark changes."""
    code = fingerprint(*_scripts_behind(measure))
    if not path.exists() or json.loads(path.read_text())["code"] != code:
        path.parent.mkdir(parents=True, exist_ok=True)
        start, result = time.perf_counter(), measure()
        path.write_text(json.dumps({"code": code, "result": result}))
        click.echo(f"{path.name}: {result} in {time.perf_counter() - start:.0f} s", err=True)
    return json.loads(path.read_text())["result"]


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
