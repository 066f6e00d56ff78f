"""The exported corrector beside SymSpell.

python -m benchmarks.corrector.measure harm
python -m benchmarks.corrector.measure accuracy DATA_FOLDER
python -m benchmarks.corrector.measure adapt DATA_FOLDER
python -m benchmarks.corrector.measure speed DATA_FOLDER
python -m benchmarks.corrector.measure chain DATA_FOLDER
"""

import functools
import itertools
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

import ondevice
from benchmarks.common import data_argument, print_table, split_file, trained_folder, work_option
from benchmarks.corrector import sets
from benchmarks.peers.correctors import Correct, Score, count, fixed_lead, score, symspell
from ondevice.data import red_noise
from ondevice.data.reading import read_examples
from ondevice.distillation.distilling import distill
from ondevice.export.variants import OPS, SUFFIXES
from ondevice.runtime import ENGLISH_CORRECTOR, load_classifier, load_corrector
from ondevice.runtime.ensembling import CorrectedClassifier

CAUTION = 0.9
SENTENCE = "i would like to tranfser some money form my savings acount today"
STUDENT = ENGLISH_CORRECTOR.with_suffix(".keras")

split_option = click.option("--split", type=click.Choice(["dev", "test"]), default="test")


model_option = click.option(
    "--model", "models", multiple=True, help="Another exported corrector to measure."
)


def everyone(models: Sequence[str]) -> dict[str, Correct]:
    english = load_corrector().correct
    return {
        "english": english,
        f"english, caution {CAUTION}": functools.partial(english, caution=CAUTION),
        **{name: load_corrector(name).correct for name in models},
        "SymSpell": symspell(),
    }


def changed(correct: Correct, texts: sets.Correct) -> tuple[int, float]:
    """How many words count, and the percentage of them that are changed."""
    kept = [
        word in answer
        for text, place in texts
        for answer in [correct(text).split()]
        for word in (text.split() if place is None else [text.split()[place]])
    ]
    return len(kept), 100 - 100 * statistics.mean(kept)


@click.group()
def main() -> None:
    pass


@main.command()
@split_option
@model_option
def harm(split: str, models: tuple[str, ...]) -> None:
    """The percentage of correct words that are changed."""
    correctors, rows = everyone(models), []
    for name, texts in sets.correct_sets(split).items():
        found = [changed(correct, texts) for correct in correctors.values()]
        rows.append([name, found[0][0], *(f"{share:.1f}" for _, share in found)])
    print_table(["text", "words", *correctors], rows)


@main.command()
@data_argument
@split_option
@model_option
def accuracy(data: Path, split: str, models: tuple[str, ...]) -> None:
    """Fixed / broken, in percent. The bundled corrector is also compared with each --model."""
    correctors = everyone(models)
    sentences = sets.misspelled_sentences(data, split)
    counts = {
        name: {label: count(correct, pairs) for label, correct in correctors.items()}
        for name, pairs in (sentences | sets.misspelled_words(data, split)).items()
    }
    print_table(
        ["text", "errors", *correctors],
        (
            [n, Score.of(row["english"]).wrong, *map(Score.of, row.values())]
            for n, row in counts.items()
        ),
    )
    restored = []
    for name, pairs in sets.phone_slips(data, split).items():
        shares = (statistics.mean(f(a) == b for a, b in pairs) for f in correctors.values())
        restored.append([name, len(pairs), *(f"{100 * share:.1f}" for share in shares)])
    print_table(["sentences restored", "sentences", *correctors], restored)
    for model in models:
        rows = ([n, fixed_lead(counts[n]["english"], counts[n][model])] for n in sentences)
        print_table([f"english less {model}", "fixed"], rows)


@main.command()
@data_argument
@work_option
@click.option("--set", "name", default="banking77")
def adapt(data: Path, work: Path, name: str) -> None:
    """Adapts the bundled corrector to a set's training table."""
    began = time.perf_counter()
    result = distill(split_file(data, name, "train"), work / name, start="english")
    print(f"{time.perf_counter() - began:.0f} s, and the new words:", *result.new_words)
    pairs = sets.noisy_pairs(data, name, "test", red_noise.synthetic)
    files = {"adapted": result.onnx, "english": ENGLISH_CORRECTOR}
    rows = ([label, score(load_corrector(file).correct, pairs)] for label, file in files.items())
    print_table(["corrector", "fixed / broken"], rows)


@main.command()
@data_argument
@click.option(
    "--stock", is_flag=True, help="Also export every variant, and time its stock runtime."
)
def speed(data: Path, stock: bool) -> None:
    """Texts of 12 words, from string to string. Run it with OMP_NUM_THREADS=1."""
    runs = {"SymSpell": symspell(), "engine": load_corrector(runtime="engine").correct}
    sizes = {"engine": ENGLISH_CORRECTOR.stat().st_size}
    with tempfile.TemporaryDirectory() as folder:
        for ops, suffix in itertools.product(OPS if stock else (), SUFFIXES):
            name, runtime = ops + suffix, "onnxruntime" if suffix == ".onnx" else "litert"
            path = ondevice.export_model(STUDENT, Path(folder, name), ops=ops)
            runs[name], sizes[name] = load_corrector(path, runtime).correct, path.stat().st_size
    essays = (noisy.split() for noisy, _ in sets.jfleg(data, "test"))
    kinds = {
        "three typos": [SENTENCE] * 100,
        "jfleg": [" ".join(words[:12]) for words in essays if len(words) >= 12][:100],
    }
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for kind, texts in kinds.items():
        for first in range(0, len(texts), 20):  # In turns, so that a busy moment slows all alike.
            for name, run in runs.items():
                for text in texts[first : first + 20]:
                    start = time.perf_counter()
                    run(text)
                    times[name, kind].append(time.perf_counter() - start)
    ms = {key: 1000 * statistics.median(values) for key, values in times.items()}
    print_table(
        ["", "bytes", *(f"{kind}: ms (x SymSpell)" for kind in kinds)],
        (
            [
                name,
                sizes.get(name, ""),
                *(f"{ms[name, k]:.2f} ({ms[name, k] / ms['SymSpell', k]:.2f})" for k in kinds),
            ]
            for name in runs
        ),
    )


@main.command()
@data_argument
@work_option
@split_option
def chain(data: Path, work: Path, split: str) -> None:
    """The default classifier's accuracy on clinc150: alone, with RED and with RED-Ensemble."""
    corrector, rows = load_corrector(), []
    alone = load_classifier(trained_folder(data, work, "clinc150", "conv", 0) / "model.onnx")
    chains = [alone, *(CorrectedClassifier(alone, corrector, samples) for samples in (1, 10))]
    examples = list(read_examples(split_file(data, "clinc150", split)))
    for rate in (0, 0.2, 0.5):
        rng = random.Random(0)
        noisy = [(red_noise.synthetic(text, rate, rng), label) for text, label in examples]
        hits = ([c.predict(text).label == label for text, label in noisy] for c in chains)
        rows.append([f"{rate:.0%}", *(100 * sum(h) / len(h) for h in hits)])
    print_table(["synthetic noise", "alone", "RED", "RED-Ensemble"], rows)


if __name__ == "__main__":
    main()
