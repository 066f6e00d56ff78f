"""The exported corrector beside SymSpell and RED with BERT.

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
from benchmarks.peers.correctors import (
    Correct,
    Counts,
    Pairs,
    Score,
    count,
    paired_gains,
    score,
    symspell,
)
from ondevice.data import red_noise
from ondevice.data.reading import read_examples
from ondevice.distillation.distilling import distill
from ondevice.export.variants import OPS, SUFFIXES
from ondevice.red import PUBLISHED, DistillSettings, MaskedLM, Red, RedSettings
from ondevice.runtime import ENGLISH_CORRECTOR, load_classifier, load_corrector
from ondevice.runtime.ensembling import CorrectedClassifier

CAUTION = 0.9
SENTENCE = "i would like to tranfser some money form my savings acount today"
STUDENT = ENGLISH_CORRECTOR.with_suffix(".keras")
STARTS = {"banking77": "english", "ru_chatbot_intents": None}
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


def red_with_bert(rounds: int) -> dict[str, Correct]:
    bert = MaskedLM()
    words = ondevice.load_keras(STUDENT).spellings.split()
    whole = set(bert.whole_words())
    return {
        "RED with BERT, tuned": Red(words, bert, RedSettings(rounds=rounds)).correct,
        "RED with BERT, published": Red(filter(whole.__contains__, words), bert, PUBLISHED).correct,
    }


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
@click.option("--bert-words", default=0, help="Also run RED with BERT, on so many words of jfleg.")
def accuracy(data: Path, split: str, models: tuple[str, ...], bert_words: int) -> None:
    """Fixed / broken, in percent. The bundled corrector is also compared with each --model."""
    correctors = everyone(models)

    def table(named: dict[str, Pairs]) -> dict[str, dict[str, Counts]]:
        counts = {
            s: {c: count(f, pairs) for c, f in correctors.items()} for s, pairs in named.items()
        }
        rows = (
            [name, Score.of(row["english"]).wrong, *map(Score.of, row.values())]
            for name, row in counts.items()
        )
        print_table(["text", "errors", *correctors], rows)
        return counts

    sentences = sets.misspelled_sentences(data, split)
    counts = table(sentences | sets.misspelled_words(data, split))
    print_table(
        ["sentences restored", "sentences", *correctors],
        (
            [
                name,
                len(pairs),
                *(
                    f"{100 * statistics.mean(f(a) == b for a, b in pairs):.1f}"
                    for f in correctors.values()
                ),
            ]
            for name, pairs in sets.phone_slips(data, split).items()
        ),
    )
    for model in models:
        rows = (
            [name, *paired_gains(counts[name]["english"], counts[name][model])]
            for name in sentences
        )
        print_table([f"english less {model}", "fixed", "broken", "net"], rows)
    if bert_words:
        correctors |= red_with_bert(rounds=2)
        pairs = sentences["jfleg"]
        texts = bert_words / statistics.mean(len(clean.split()) for _, clean in pairs)
        table({"jfleg, a sample": random.Random(0).sample(pairs, min(round(texts), len(pairs)))})


@main.command()
@data_argument
@work_option
@click.option(
    "--set", "names", multiple=True, type=click.Choice(list(STARTS)), default=list(STARTS)
)
def adapt(data: Path, work: Path, names: tuple[str, ...]) -> None:
    """Adapts to banking77's training table, and distills Russian without a teacher."""
    rows = []
    for name in names:
        start, began = STARTS[name], time.perf_counter()
        settings = DistillSettings() if start else DistillSettings(min_count=2)
        result = distill(
            split_file(data, name, "train"),
            work / name,
            start=start,
            teacher=None,
            settings=settings,
        )
        print(f"{name}: {time.perf_counter() - began:.0f} s, {len(result.new_words)} new words")
        correctors = {f"from {name}": load_corrector(result.onnx).correct}
        if start:
            print(*result.new_words)
            correctors |= {start: load_corrector().correct, "SymSpell": symspell()}
        pairs = sets.noisy_pairs(data, name, "test", red_noise.synthetic)
        for label, correct in correctors.items():
            jargon = correct("my topup needs an iban") if start else ""
            rows.append([name, label, score(correct, pairs), jargon])
    print_table(["test set", "corrector", "fixed / broken", "my topup needs an iban"], rows)


@main.command()
@data_argument
@click.option(
    "--stock", is_flag=True, help="Also export every variant, and time its stock runtime."
)
@click.option("--bert", is_flag=True, help="Also time RED with BERT.")
def speed(data: Path, stock: bool, bert: bool) -> None:
    """Texts of 12 words, from string to string. Run it with OMP_NUM_THREADS=1."""
    runs = {"SymSpell": symspell(), "engine": load_corrector(runtime="engine").correct}
    sizes = {"engine": ENGLISH_CORRECTOR.stat().st_size}
    with tempfile.TemporaryDirectory() as folder:
        for ops, suffix in itertools.product(OPS if stock else (), SUFFIXES):
            name, runtime = ops + suffix, "onnxruntime" if suffix == ".onnx" else "litert"
            path = ondevice.export_model(STUDENT, Path(folder, name), ops=ops)
            runs[name], sizes[name] = load_corrector(path, runtime).correct, path.stat().st_size
    runs |= red_with_bert(rounds=1) if bert else {}
    essays = (noisy.split() for noisy, _ in sets.jfleg(data, "test"))
    kinds = {
        "three typos": [SENTENCE] * 100,
        "jfleg": [" ".join(words[:12]) for words in essays if len(words) >= 12][:100],
    }
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for kind, texts in kinds.items():
        for first in range(0, len(texts), 20):  # In turns, so that a busy moment slows all alike.
            for name, run in runs.items():
                for text in texts[first : first + (1 if "BERT" in name else 20)]:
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
@click.option("--set", "names", multiple=True, default=["clinc150"])
@click.option("--classifier", "given", help="Instead of training one, for a single set.")
@click.option("--model", default="english", help="The corrector.")
def chain(
    data: Path, work: Path, split: str, names: tuple[str, ...], given: str | None, model: str
) -> None:
    """A classifier's accuracy alone, with RED and with RED-Ensemble."""
    corrector, rows = load_corrector(model), []
    for name in names:
        alone = load_classifier(given or trained_folder(data, work, name, "conv", 0) / "model.onnx")
        chains = [alone, *(CorrectedClassifier(alone, corrector, samples) for samples in (1, 10))]
        examples = list(read_examples(split_file(data, name, split)))
        for rate in (0, 0.2, 0.5):
            rng = random.Random(0)
            noisy = [(red_noise.synthetic(text, rate, rng), label) for text, label in examples]
            hits = ([c.predict(text).label == label for text, label in noisy] for c in chains)
            rows.append([name, f"{rate:.0%}", *(100 * sum(h) / len(h) for h in hits)])
    print_table(["set", "synthetic noise", "alone", "RED", "RED-Ensemble"], rows)


if __name__ == "__main__":
    main()
