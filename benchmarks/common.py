"""What the benchmarks share: their arguments, their cache of trained models, and their tables."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import click

import ondevice

data_argument = click.argument(
    "data", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
work_option = click.option(
    "--work",
    type=click.Path(path_type=Path),
    default="build/benchmarks",
    help="Keeps trained models, so that a run resumes. Empty it after changing the package.",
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


def remembered(path: Path, measure: Callable[[], Any]) -> Any:
    """What `measure` gives, kept as JSON so that a run resumes."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        start = time.perf_counter()
        path.write_text(json.dumps(measure()))
        click.echo(
            f"{path.name}: {path.read_text()} in {time.perf_counter() - start:.0f} s", err=True
        )
    return json.loads(path.read_text())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, for the docs."""
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
