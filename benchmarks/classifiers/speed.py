"""Time from raw string to label, one text a call on one thread, beside fastText and MiniLM.

python -m benchmarks.classifiers.speed DATA_FOLDER --work FOLDER
"""

import itertools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np
import psutil

from benchmarks.common import data_argument, print_table, split_file, trained_file, work_option
from benchmarks.peers import classifiers as peers
from ondevice.data.reading import read_examples
from ondevice.runtime import load_classifier

Opener = Callable[[], Callable[[Any], object]]
Variant = tuple[str, str, str]  # model, ops, format

MODELS, FORMATS = ("conv", "conv-64", "sgnn", "proseqo"), ("tflite", "onnx")
ROOT = Path(__file__).parents[2]


def open_ours(path: Path) -> Callable[[str], object]:
    return load_classifier(path).predict


def measure_load(opener: Opener, text: str) -> tuple[float, float]:
    """Seconds and bytes to import a runtime, open a model and answer once, in a new process."""
    before, start = psutil.Process().memory_info().rss, time.perf_counter()
    predict = opener()
    predict(text)
    return time.perf_counter() - start, psutil.Process().memory_info().rss - before


def time_calls(
    jobs: dict[Any, tuple[Callable[[Any], object], Sequence[Any]]], rounds: int
) -> dict[Any, np.ndarray]:
    """Microseconds for each call of each job's fastest pass, the one least disturbed.

    The jobs take turns. A turn is a whole pass: shorter ones would time fastText with its large
    table out of the CPU's cache.
    """
    passes: dict[Any, list[list[float]]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, (function, inputs) in jobs.items():
            passes[name].append([])
            for item in inputs:
                start = time.perf_counter()
                function(item)
                passes[name][-1].append(time.perf_counter() - start)
    return {name: np.array(min(found, key=np.median)) * 1e6 for name, found in passes.items()}


def time_kernel(texts: Sequence[str], rounds: int) -> dict[str, float]:
    """Median microseconds of the C kernel alone in its fastest pass, per word and per text."""
    from ondevice.ops.tables import header

    ops = ROOT / "ondevice" / "ops"
    kernels = [path for path in ops.glob("*.c") if not path.stem.endswith("_adapter")]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tables.h").write_text(header())
        program = Path(folder, "kernel")
        sources = [Path(__file__).with_name("kernel.c"), *kernels]
        subprocess.run(["cc", "-O3", "-I", ops, "-I", folder, *sources, "-o", program], check=True)
        # A pass takes only milliseconds, so many are needed to outlast a disturbance.
        lines = ("\n".join(texts) + "\n") * rounds * 30
        output = subprocess.check_output([program], input=lines, text=True)
    passes = np.loadtxt(output.splitlines()).reshape(-1, len(texts), 2)
    medians = np.median(passes, axis=1).min(axis=0) / 1000
    return {"per text": medians[0], "per word": medians[1]}


def report_latency(
    files: dict[Variant, Path], fasttext: Path, texts: Sequence[str], rounds: int
) -> None:
    minilm = peers.download_minilm()
    labels = load_classifier(next(iter(files.values()))).labels
    contestants: dict[Any, tuple[Opener, Path]] = {
        ("fastText",): (partial(peers.load_fasttext, fasttext), fasttext),
        ("MiniLM int8",): (partial(peers.load_minilm, *minilm, labels), minilm[0]),
        **{name: (partial(open_ours, path), path) for name, path in files.items()},
    }
    times = time_calls({name: (job[0](), texts) for name, job in contestants.items()}, rounds)
    median = {name: float(np.median(found)) for name, found in times.items()}
    unit = median["fastText",]
    rows = []
    for name, (opener, path) in contestants.items():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, memory = pool.apply(measure_load, (opener, texts[0]))
        figures = median[name], np.percentile(times[name], 99), median[name] / unit
        size = path.stat().st_size
        rows.append(
            [" ".join(name), *figures, round(seconds * 1e3), round(memory / 1e6), size // 1000]
        )
    print_table(["", "p50 us", "p99 us", "x fastText", "load ms", "memory MB", "file kB"], rows)

    def fastest(model: str, ops: str) -> float:
        return min(median[model, ops, file_format] for file_format in FORMATS) / unit

    rows = [[f"{model}, custom op", fastest(model, "custom")] for model in MODELS]
    rows += [
        [f"{model}, builtin less custom", fastest(model, "builtin") - fastest(model, "custom")]
        for model in MODELS
    ]
    rows += [[f"kernel {name}", us / unit] for name, us in time_kernel(texts, rounds).items()]
    print_table(["faster format", "x fastText"], rows)


def report_tables(data: Path, work: Path, rounds: int) -> None:
    """The default model where it has a gram table, beside a fastText of the same set."""
    rows = []
    for name in ("mrda", "sst2", "yahoo_answers_20k"):
        ours = open_ours(trained_file(data, work, name, "conv", 0, "int8-custom.tflite"))
        if not (path := work / f"{name}.ftz").exists():
            train = list(read_examples(split_file(data, name, "train")))
            peers.train_fasttext(train, path, augment=False, epochs=2)  # Only its shape matters.
        texts = [text for text, _ in read_examples(split_file(data, name, "test"))][:1000]
        jobs = {"ours": (ours, texts), "fastText": (peers.load_fasttext(path), texts)}
        mine, theirs = (float(np.median(found)) for found in time_calls(jobs, rounds).values())
        rows.append([name, mine, theirs, mine / theirs])
    print_table(["conv, custom, TFLite", "p50 us", "fastText", "x fastText"], rows)


def report_scaling(files: dict[Variant, Path], texts: Sequence[str], rounds: int) -> None:
    from ondevice.runtime.container import read_model_file
    from ondevice.runtime.sessions import open_session

    words = " ".join(texts).split()
    rows = []
    for name, path in files.items():
        classifier, session = load_classifier(path), open_session(read_model_file(path))
        jobs: dict[Any, Any] = {
            count: (classifier.predict, [" ".join(words[i : i + count]) for i in range(50)])
            for count in (50, 200)
        }
        for size in (0, 512):
            jobs["padded", size] = session, [text.encode().ljust(size, b"\0") for text in texts]
        if path.suffix == ".tflite":  # A session keeps its largest buffer, so each needs its own.
            jobs["padded", 0] = open_session(read_model_file(path)), jobs["padded", 0][1]
        median = {job: np.median(found) for job, found in time_calls(jobs, rounds).items()}

        batch = list(texts) * 10
        classifier.predict_batch(batch * (1 + 3 * (name[1] == "custom")))  # starts the workers
        spread = {
            cores: (partial(classifier.predict_batch, cores=cores), [batch]) for cores in (1, None)
        }
        best = {cores: found.min() for cores, found in time_calls(spread, 4).items()}
        padding = median["padded", 512] / median["padded", 0]
        rows.append([" ".join(name), median[200] / median[50], padding, best[1] / best[None]])
    header = [
        "",
        "200 / 50 words",
        "padded to 512 / not",
        f"batch speed-up, {os.cpu_count()} cores",
    ]
    print_table(header, rows)


def run_command(path: Path, text: str, lines: int) -> tuple[float, float]:
    """Seconds and peak megabytes of `ondevice predict`, reading this many lines."""
    with tempfile.TemporaryFile() as source:
        source.writelines(f"{text} {i}\n".encode() for i in range(lines))
        source.seek(0)
        # A child's peak counts its parent's memory before `exec`, so a small parent starts it.
        parent = (
            "import resource, subprocess, sys, time; start = time.perf_counter();"
            "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
            "print(time.perf_counter() - start, resource.getrusage(-1).ru_maxrss * 1024 / 1e6)"
        )
        command = [sys.executable, "-c", parent, sys.executable, "-m", "ondevice", "predict", path]
        seconds, megabytes = map(float, subprocess.check_output(command, stdin=source).split())
    return seconds, megabytes


def report_command(files: dict[Variant, Path], text: str, lines: int) -> None:
    runs = [(("conv", "builtin", file_format), 1) for file_format in FORMATS]
    runs += [(("sgnn", "custom", "tflite"), count) for count in (lines // 10, lines)]
    rows = [[" ".join(name), count, *run_command(files[name], text, count)] for name, count in runs]
    print_table(["ondevice predict", "lines", "seconds", "peak MB"], rows)


@click.command(help=__doc__)
@data_argument
@work_option
@click.option("--rounds", default=8, help="Passes over the test texts.")
@click.option("--lines", default=1_000_000, help="Lines to stream through the command.")
@click.option("--only", type=click.Choice(["latency", "tables", "scaling", "command"]))
def main(data: Path, work: Path, rounds: int, lines: int, only: str | None) -> None:
    texts = [example.text for example in read_examples(split_file(data, "atis", "test"))]
    files = {
        (model, ops, file_format): trained_file(
            data, work, "atis", model, 0, f"int8-{ops}.{file_format}"
        )
        for model, ops, file_format in itertools.product(MODELS, ("custom", "builtin"), FORMATS)
    }
    fasttext = work / "atis.ftz"
    if not fasttext.exists():
        peers.train_fasttext(list(read_examples(split_file(data, "atis", "train"))), fasttext)
    if only in (None, "latency"):
        report_latency(files, fasttext, texts, rounds)
    if only in (None, "tables"):
        report_tables(data, work, rounds)
    if only in (None, "scaling"):
        report_scaling(files, texts, rounds)
    if only in (None, "command"):
        report_command(files, texts[0], lines)


if __name__ == "__main__":
    main()
