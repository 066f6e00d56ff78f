"""Time from raw string to label, load time, memory and the engine's size, beside fastText.

python -m benchmarks.classifiers.speed DATA_FOLDER --work FOLDER
"""

import compileall
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import click
import numpy as np

import ondevice.engine
from benchmarks.common import data_argument, print_table, split_file
from benchmarks.peers import classifiers as peers
from ondevice.data.noise import misspell
from ondevice.data.reading import read_examples
from ondevice.runtime import load_classifier

Job = tuple[Callable[[], Callable[[Any], object]], Sequence[Any]]  # an opener, and its inputs

MODELS = [(name, "conv") for name in ("atis", "clinc150", "mrda")]
MODELS += [("atis", "sgnn"), ("atis", "proseqo")]

# Only the models are kept, and every figure is measured anew, so they can outlast a change of code.
models_option = click.option(
    "--work",
    type=click.Path(path_type=Path),
    default="build/benchmarks/speed",
    help="Keeps the models. Empty it when the default networks' sizes change.",
)

# Both sides are timed from before their import, in a new process.
_LOAD = """
import os, sys, time
{before}
def memory():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
path, texts = sys.argv[1], sys.stdin.read().splitlines()
at_first, start = memory(), time.perf_counter()
{opening}
predict(texts[0])
seconds, loaded = time.perf_counter() - start, memory()
for text in texts:
    predict(text)
print(seconds * 1e3, (loaded - at_first) / 1e6, (memory() - at_first) / 1e6)
"""
_OPEN_OURS = "import ondevice; predict = ondevice.load(path, {!r}).predict"
_OPEN_FASTTEXT = (
    "import fasttext; call = fasttext.load_model(path).f.predict\n"
    "predict = lambda text: call(text + '\\n', 1, 0.0, 'strict')"
)


@dataclass(frozen=True)
class Pair:
    """Our TFLite file, and a quantized fastText of the same set."""

    name: str
    ours: Path
    fasttext: Path
    texts: list[str]


def prepare(data: Path, work: Path, name: str, model: str) -> Pair:
    """Both sides train briefly, since it is a model's shape that sets its time."""
    ours, fasttext = work / f"{name}-{model}" / "model.tflite", work / f"{name}.ftz"
    train, dev, test = (split_file(data, name, split) for split in ("train", "dev", "test"))
    if not ours.exists():
        options: dict[str, Any] = {"dev": dev, "model": model, "epochs": 2, "teacher": "none"}
        if (off_topic := data / name / "oos_train.tsv").exists():
            options["out_of_scope"] = off_topic
        ondevice.train(train, ours.parent, progress=False, **options)
    if not fasttext.exists():
        peers.train_fasttext(list(read_examples(train)), fasttext, augment=False, epochs=2)
    return Pair(f"{name}, {model}", ours, fasttext, [row.text for row in read_examples(test)])


def opened(path: Path, runtime: Any = "engine") -> Callable[[str], object]:
    return load_classifier(path, runtime).predict


def opened_without_cache(path: Path) -> Callable[[str], object]:
    classifier = load_classifier(path, "engine")
    classifier._model = ondevice.engine.Engine(path.read_bytes(), cache_bytes=0)
    return classifier.predict


def time_calls(jobs: Mapping[Any, Job], rounds: int) -> dict[Any, np.ndarray]:
    """Microseconds for each call of each job's fastest pass, the one least disturbed.

    The jobs take turns. Each pass opens its model anew, and shows it each input once.
    """
    passes: dict[Any, list[list[float]]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, (opener, inputs) in jobs.items():
            function, times = opener(), []
            for item in inputs:
                start = time.perf_counter()
                function(item)
                times.append(time.perf_counter() - start)
            passes[name].append(times)
    return {name: np.array(min(found, key=np.median)) * 1e6 for name, found in passes.items()}


def report_latency(pairs: Sequence[Pair], rounds: int) -> None:
    rows = []
    for pair in pairs:
        texts, rng = pair.texts, random.Random(0)
        noisy = [misspell(text, 0.5, rng) for text in texts]
        ours, theirs = partial(opened, pair.ours), partial(peers.load_fasttext, pair.fasttext)
        jobs: dict[str, Job] = {
            "fastText": (theirs, texts),
            "no cache": (partial(opened_without_cache, pair.ours), texts),
            "clean": (ours, texts),
            "fastText, typos": (theirs, noisy),
            "typos": (ours, noisy),
        }
        times = time_calls(jobs, rounds)
        median = {name: float(np.median(found)) for name, found in times.items()}
        against = {"no cache": "fastText", "typos": "fastText, typos", "clean": "fastText"}
        cells = (f"{median[a]:.1f} ({median[a] / median[b]:.2f})" for a, b in against.items())
        slowest = [f"{np.percentile(times[job], 99):.0f}" for job in ("fastText", "no cache")]
        rows.append([pair.name, f"{median['fastText']:.1f}", *cells, " / ".join(slowest)])
    header = ["fastText", "no word cache", "new typos", "clean", "p99: fastText / no cache"]
    print_table(["median µs (x fastText)", *header], rows)


def report_idle(pairs: Sequence[Pair], rounds: int) -> None:
    """As after a pause: other work has pushed the model, and Python, out of the CPU's caches."""
    other_work, rows = np.zeros(1 << 27, np.uint8), []
    for pair in pairs:
        sides = peers.load_fasttext(pair.fasttext), opened_without_cache(pair.ours)
        times = []
        for text in pair.texts[:: len(pair.texts) // (8 * rounds)]:
            for predict in sides:
                other_work += 1
                start = time.perf_counter()
                predict(text)
                times.append((time.perf_counter() - start) * 1e6)
        theirs, ours = (float(np.median(times[side::2])) for side in (0, 1))
        rows.append([pair.name, round(theirs), round(ours), ours / theirs])
    print_table(["median µs after a pause", "fastText", "engine", "x fastText"], rows)


def report_others(pair: Pair, rounds: int) -> None:
    labels, texts = load_classifier(pair.ours).labels, pair.texts
    jobs: dict[str, Job] = {
        "fastText": (partial(peers.load_fasttext, pair.fasttext), texts),
        "LiteRT": (partial(opened, pair.ours, "litert"), texts),
        "onnxruntime": (partial(opened, pair.ours.with_suffix(".onnx"), "onnxruntime"), texts),
        "MiniLM, int8": (partial(peers.load_minilm, *peers.download_minilm(), labels), texts[:100]),
    }
    median = {name: float(np.median(found)) for name, found in time_calls(jobs, rounds).items()}
    rows = [[name, round(time), time / median["fastText"]] for name, time in median.items()]
    print_table([pair.name, "median µs", "x fastText"], rows)


def report_batches(pairs: Sequence[Pair], rounds: int) -> None:
    def one_by_one(path: Path) -> Callable[[Sequence[str]], object]:
        return partial(lambda predict, texts: list(map(predict, texts)), opened(path))

    rows = []
    for pair, count in itertools.product(pairs, (500, None)):
        texts = random.Random(0).sample(pair.texts, count or len(pair.texts))
        jobs: dict[str, Job] = {
            "predict": (partial(one_by_one, pair.ours), [texts]),
            "batch": (lambda p=pair: load_classifier(p.ours).predict_batch, [texts]),
        }
        single, batch = (found[0] / len(texts) for found in time_calls(jobs, rounds).values())
        rows.append([pair.name, len(texts), single, batch, batch / single])
    header = ["texts", "predict µs", f"predict_batch µs, {os.cpu_count()} cores", "ratio"]
    print_table(["mean for a text", *header], rows)


def report_lengths(pairs: Sequence[Pair], rounds: int) -> None:
    """Short words, so that 1,024 fit the limit in bytes; random ones, so that few are cached."""
    rng, counts = random.Random(0), (16, 102, 1024)

    def text(words: int) -> str:
        return " ".join(
            "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=3)) for _ in range(words)
        )

    def method(path: Path, name: str) -> Any:
        return getattr(load_classifier(path), name)

    texts = {count: [text(count) for _ in range(2048 // count)] for count in counts}
    rows = []
    for pair in pairs:
        for name in ("predict", "explain"):
            opener = partial(method, pair.ours, name)
            times = time_calls({n: (opener, texts[n]) for n in counts}, rounds)
            rows.append([f"{pair.name}: {name}", *(round(np.median(times[n])) for n in counts)])
    print_table(["median µs, unfamiliar words", *(f"{count} words" for count in counts)], rows)


def report_loading(pair: Pair, rounds: int) -> None:
    def measure(opening: str, path: Path, texts: Sequence[str], before: str) -> np.ndarray:
        command = [sys.executable, "-P", "-c", _LOAD.format(before=before, opening=opening), path]
        runs = [
            subprocess.check_output(command, input="\n".join(texts), text=True)
            for _ in range(rounds)
        ]
        return np.array([run.split() for run in runs], float).min(axis=0)

    # pip compiled fastText's modules, and leaves those of an editable install as they are.
    compileall.compile_dir(Path(ondevice.__file__).parent, quiet=1)
    sides = {
        "fastText": (_OPEN_FASTTEXT, pair.fasttext),
        "engine": (_OPEN_OURS.format("engine"), pair.ours),
        "LiteRT": (_OPEN_OURS.format("litert"), pair.ours),
        "onnxruntime": (_OPEN_OURS.format("onnxruntime"), pair.ours.with_suffix(".onnx")),
    }
    rows = []
    for name, side in sides.items():
        cold, warm = (measure(*side, pair.texts, before) for before in ("", "import numpy"))
        cells = (f"{run[0]:.0f} ms, {run[1]:.1f} MB" for run in (cold, warm))
        rows.append([name, *cells, f"{warm[2]:.1f} MB"])
    header = ["in a bare process", "with NumPy already imported", "the same, after all texts"]
    print_table([pair.name, *header], rows)


def report_size() -> None:
    def run(*command: object) -> None:
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory() as folder:
        run("cmake", "-S", *ondevice.engine.__path__, "-B", folder, "-DBUILD_SHARED_LIBS=ON")
        run("cmake", "--build", folder, "--target", "ondevice")
        run("strip", library := Path(folder, "libondevice.so"))
        print_table(["the library, stripped", "kB"], [["x86-64", library.stat().st_size // 1000]])


def report_wheel(pairs: Sequence[Pair], rounds: int, wheel: Path | None) -> None:
    """The wheel's library, which zig built, beside the one that is installed here."""
    if not wheel:
        return

    def opened_with(library: str, path: Path, opener: Callable[[Path], Any]) -> Any:
        with mock.patch("ondevice.engine.library_path", return_value=library):
            ondevice.engine.library.cache_clear()
            try:
                return opener(path)
            finally:
                ondevice.engine.library.cache_clear()

    rows = []
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        (name,) = (name for name in archive.namelist() if "/_engine." in name)
        libraries = str(ondevice.engine.library_path()), archive.extract(name, folder)
        for pair in pairs:
            rows.append([pair.name])
            for opener in (opened_without_cache, opened):
                jobs: dict[str, Job] = {
                    each: (partial(opened_with, each, pair.ours, opener), pair.texts[:1000])
                    for each in libraries
                }
                here, there = map(np.median, time_calls(jobs, rounds).values())
                rows[-1].append(f"{there:.1f} ({there / here:.2f})")
    print_table(["the wheel, median µs (x installed)", "no word cache", "clean"], rows)


_REPORTS = ("latency", "idle", "others", "batches", "lengths", "loading", "size", "wheel")


@click.command(help=__doc__)
@data_argument
@models_option
@click.option("--rounds", default=8, help="Passes over the test texts.")
@click.option("--only", type=click.Choice(_REPORTS), multiple=True, default=_REPORTS)
@click.option("--wheel", type=click.Path(exists=True, path_type=Path), help="One to time too.")
def main(data: Path, work: Path, rounds: int, only: tuple[str, ...], wheel: Path | None) -> None:
    pairs = [prepare(data, work, *model) for model in MODELS]
    reports = {
        "latency": partial(report_latency, pairs, rounds),
        "idle": partial(report_idle, pairs[:3], rounds),
        "others": partial(report_others, pairs[0], rounds),
        "batches": partial(report_batches, pairs[:2], rounds),
        "lengths": partial(report_lengths, [pairs[0], pairs[2]], rounds),
        "loading": partial(report_loading, pairs[0], rounds),
        "size": report_size,
        "wheel": partial(report_wheel, pairs[:3], rounds, wheel),
    }
    for name in only:
        reports[name]()


if __name__ == "__main__":
    main()
