"""Rows, fixed samples and the cache of results that the papers' benchmarks share."""

import csv
import gzip
import json
import random
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import click
import numpy as np

import ondevice
from benchmarks.common import fingerprint, remembered, split_file

T = TypeVar("T")
Texts = tuple[str, ...]  # one text, or a pair


class Row(NamedTuple):
    texts: Texts
    label: str


def read_rows(data: Path, name: str, split: str) -> list[Row]:
    """In lower case, which is what every model here reads."""
    path = split_file(data, name, split)
    if not path.exists():
        raise click.ClickException(f"{data / name} has no {split}.tsv or {split}.tsv.gz.")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [
            Row(tuple(row[c].lower() for c in ("text", "text_pair") if c in row), row["label"])
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        ]


def sample(rows: Sequence[T], count: int) -> list[T]:
    """Always the same rows, and a smaller sample is the start of a larger one."""
    return random.Random(0).sample(rows, len(rows))[:count]


def answered(
    path: Path, keys: Iterable[T], compute: Callable[[list[T]], Iterable[Any]], step: int
) -> dict[T, Any]:
    """The answer for each key. Only new keys are computed, and they are saved `step` at a time."""
    path = path.with_stem(f"{path.stem}-{fingerprint('benchmarks/papers/*.py')}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as store:
        store.execute("create table if not exists answers (key text primary key, answer text)")
        known, start = dict(store.execute("select * from answers")), time.process_time()
        names = {key: json.dumps(key) for key in keys}
        new = [key for key, name in names.items() if name not in known]
        for first in range(0, len(new), step):
            part = new[first : first + step]
            found = dict(zip(map(names.get, part), map(json.dumps, compute(part)), strict=True))
            with store:
                store.executemany("insert into answers values (?, ?)", found.items())
            known |= found
    if new:
        click.echo(f"{path}: {len(new)} in {time.process_time() - start:.0f} s of CPU", err=True)
    return {key: json.loads(known[name]) for key, name in names.items()}


def with_interval(by_row: np.ndarray, sign: str = "") -> str:
    """A share in percent, with its 95% interval over the choice of rows."""
    error = by_row.std(ddof=1) / len(by_row) ** 0.5
    return f"{100 * by_row.mean():{sign}.1f} ± {196 * error:.1f}"


def trained_by_us(work: Path, train: Sequence[Row], dev: Sequence[Row], **options: Any) -> Path:
    """The exported file of `ondevice.train` with these options, and no texts but the rows."""
    rows, held_out = ([(row.texts[0], row.label) for row in part] for part in (train, dev))
    options |= {"ops": "custom", "negatives": False, "teacher": "none", "progress": False}
    remembered(
        work / "done.json", lambda: ondevice.train(rows, work, dev=held_out, **options).epochs
    )
    return work / "model.onnx"


def read_corpus(data: Path, pattern: str = "*") -> list[str]:
    """The lines of the files in the data folder's `corpus`."""
    if not (paths := sorted((data / "corpus").glob(f"{pattern}.txt.gz"))):
        raise click.ClickException(f"{data / 'corpus'} has no {pattern}.txt.gz.")
    return [
        line for path in paths for line in gzip.decompress(path.read_bytes()).decode().splitlines()
    ]
