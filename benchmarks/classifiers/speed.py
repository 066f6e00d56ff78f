"""Time from raw string to label, load time, memory and the engine's size, beside fastText.

python -m benchmarks.classifiers.speed DATA_FOLDER --work FOLDER
"""

import compileall
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import ondevice.engine
from benchmarks.common import data_argument, print_table, split_file, trained_folder, work_option
from benchmarks.peers import classifiers as peers
from ondevice.data.noise import misspell
from ondevice.data.reading import read_examples
from ondevice.runtime import load_classifier

Job = tuple[Callable[[], Callable[[Any], object]], Sequence[Any]]  # an opener, and its inputs

MODELS = [(name, "conv") for name in ("atis", "clinc150", "mrda")]
MODELS += [("atis", "sgnn"), ("atis", "proseqo")]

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
    """Our default file, and a quantized fastText of the same set."""

    name: str
    ours: Path
    fasttext: Path
    texts: list[str]


def prepare(data: Path, work: Path, name: str, model: str) -> Pair:
    ours, fasttext = trained_folder(data, work, name, model, 0), work / f"{name}-speed.ftz"
    if not fasttext.exists():  # Its time depends on its shape, and not on how well it is trained.
        train = list(read_examples(split_file(data, name, "train")))
        peers.train_fasttext(train, fasttext, augment=False, epochs=2)
    texts = [example.text for example in read_examples(split_file(data, name, "test"))]
    return Pair(f"{name}, {model}", ours / "model.tflite", fasttext, texts)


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
        rng = random.Random(0)
        noisy = [misspell(text, 0.5, rng) for text in pair.texts]
        ours, theirs = partial(opened, pair.ours), partial(peers.load_fasttext, pair.fasttext)
        jobs: dict[str, Job] = {
            "fastText": (theirs, pair.texts),
            "clean": (ours, pair.texts),
            "fastText, typos": (theirs, noisy),
            "typos": (ours, noisy),
            "no cache": (partial(opened_without_cache, pair.ours), pair.texts),
        }
        times = time_calls(jobs, rounds)
        median = {name: float(np.median(found)) for name, found in times.items()}
        shown = [
            f"{median[side]:.1f} / {np.percentile(times[side], 99):.0f}"
            for side in ("fastText", "clean")
        ]
        clean, uncached = (median[job] / median["fastText"] for job in ("clean", "no cache"))
        rows.append(
            [pair.name, *shown, clean, median["typos"] / median["fastText, typos"], uncached]
        )
    header = ["fastText µs", "engine µs", "x fastText", "with typos", "without the cache"]
    print_table(["median / p99", *header], rows)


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
    for pair in pairs:
        jobs: dict[str, Job] = {
            "predict": (partial(one_by_one, pair.ours), [pair.texts]),
            "batch": (lambda p=pair: load_classifier(p.ours).predict_batch, [pair.texts]),
        }
        single, batch = (found[0] / len(pair.texts) for found in time_calls(jobs, rounds).values())
        rows.append([pair.name, len(pair.texts), single, batch, batch / single])
    header = ["texts", "predict µs", f"predict_batch µs, {os.cpu_count()} cores", "ratio"]
    print_table(["mean for a text", *header], rows)


def report_lengths(pairs: Sequence[Pair], rounds: int) -> None:
    """Short words, so that 1,024 fit the limit in bytes; random ones, so that few are cached."""
    rng, counts = random.Random(0), (16, 64, 256, 1024)

    def text(words: int) -> str:
        return " ".join(
            "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=3)) for _ in range(words)
        )

    texts = {count: [text(count) for _ in range(8192 // count)] for count in counts}
    rows = []
    for pair in pairs:
        times = time_calls({n: (partial(opened, pair.ours), texts[n]) for n in counts}, rounds)
        rows.append([pair.name, *(float(np.median(times[n])) / n for n in counts)])
    print_table(["µs a new word", *(f"{count} words" for count in counts)], rows)


def report_loading(pairs: Sequence[Pair], rounds: int) -> None:
    def measure(opening: str, path: Path, texts: Sequence[str], before: str) -> np.ndarray:
        command = [sys.executable, "-P", "-c", _LOAD.format(before=before, opening=opening), path]
        runs = [
            subprocess.check_output(command, input="\n".join(texts), text=True)
            for _ in range(rounds)
        ]
        return np.array([run.split() for run in runs], float).min(axis=0)

    # pip compiled fastText's modules, and leaves those of an editable install as they are.
    compileall.compile_dir(Path(ondevice.__file__).parent, quiet=1)
    rows = []
    for pair in pairs:
        sides = {"fastText": (_OPEN_FASTTEXT, pair.fasttext)}
        sides["engine"] = _OPEN_OURS.format("engine"), pair.ours
        if pair is pairs[0]:
            sides["LiteRT"] = _OPEN_OURS.format("litert"), pair.ours
            sides["onnxruntime"] = _OPEN_OURS.format("onnxruntime"), pair.ours.with_suffix(".onnx")
        for name, side in sides.items():
            cold, warm = (measure(*side, pair.texts, before) for before in ("", "import numpy"))
            shown = [f"{figure:.1f}" for figure in (*cold[:2], *warm)]
            rows.append([f"{pair.name}: {name}", *shown])
    header = ["ms", "MB", "ms after NumPy", "MB after NumPy", "MB after all texts"]
    print_table(["import, open and answer", *header], rows)


def report_size() -> None:
    def run(*command: object) -> None:
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory() as folder:
        run("cmake", "-S", *ondevice.engine.__path__, "-B", folder, "-DBUILD_SHARED_LIBS=ON")
        run("cmake", "--build", folder, "--target", "ondevice")
        run("strip", library := Path(folder, "libondevice.so"))
        print_table(["the library, stripped", "kB"], [["x86-64", library.stat().st_size // 1000]])


_REPORTS = ("latency", "others", "batches", "lengths", "loading", "size")


@click.command(help=__doc__)
@data_argument
@work_option
@click.option("--rounds", default=8, help="Passes over the test texts.")
@click.option("--only", type=click.Choice(_REPORTS), multiple=True, default=_REPORTS)
def main(data: Path, work: Path, rounds: int, only: tuple[str, ...]) -> None:
    pairs = [prepare(data, work, *model) for model in MODELS]
    reports = {
        "latency": partial(report_latency, pairs, rounds),
        "others": partial(report_others, pairs[0], rounds),
        "batches": partial(report_batches, pairs[:2], rounds),
        "lengths": partial(report_lengths, [pairs[0], *pairs[2:]], rounds),
        "loading": partial(report_loading, pairs[:2], rounds),
        "size": report_size,
    }
    for name in only:
        reports[name]()


if __name__ == "__main__":
    main()
