"""The exported corrector beside SymSpell and RED with BERT.

python -m benchmarks.corrector.measure accuracy DATA_FOLDER
python -m benchmarks.corrector.measure adapt DATA_FOLDER
python -m benchmarks.corrector.measure speed
python -m benchmarks.corrector.measure chain DATA_FOLDER
"""

import itertools
import random
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np

import ondevice
from benchmarks.common import data_argument, print_table, split_file, trained_folder, work_option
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
from ondevice.export.options import OPS, SUFFIXES
from ondevice.red import PUBLISHED, DistillSettings, MaskedLM, Red, RedSettings
from ondevice.runtime import ENGLISH_CORRECTOR, load_classifier, load_corrector
from ondevice.runtime.ensembling import CorrectedClassifier

RATE = 0.2
SENTENCE = "i would like to tranfser some money form my savings acount today"
STUDENT = ENGLISH_CORRECTOR.with_suffix(".keras")
STARTS = {"banking77": "english", "ru_chatbot_intents": None}
split_option = click.option("--split", type=click.Choice(["dev", "test"]), default="test")


def noisy_pairs(data: Path, name: str, split: str, noise: Callable[..., str]) -> Pairs:
    rng = random.Random(0)
    texts = [example.text for example in read_examples(split_file(data, name, split))]
    return [(noise(text, RATE, rng), text) for text in texts]


def evaluation_sets(data: Path, split: str) -> dict[str, Pairs]:
    rows = (data / "typos" / f"jfleg_{split}.tsv").read_text("utf-8").splitlines()[1:]
    jfleg, rng = [(row.split("\t")[0], row.split("\t")[1]) for row in rows], random.Random(0)
    lists = [data / "misspellings" / f"{name}.tsv" for name in ("wikipedia", "twitter_typo")]
    recorded = red_noise.read_misspellings(lists)
    return {
        "clinc150, synthetic": noisy_pairs(data, "clinc150", split, red_noise.synthetic),
        "jfleg": jfleg,
        "sst2, synthetic": noisy_pairs(data, "sst2", split, red_noise.synthetic),
        "jfleg, synthetic": [(red_noise.synthetic(clean, RATE, rng), clean) for _, clean in jfleg],
        "clinc150, natural": noisy_pairs(
            data, "clinc150", split, lambda *given: red_noise.natural(*given, recorded)
        ),
    }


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
@data_argument
@split_option
@click.option("--model", "models", multiple=True, help="Another exported corrector to measure.")
@click.option("--bert-words", default=1500, help="BERT is slow: it reads this many words of a set.")
def accuracy(data: Path, split: str, models: tuple[str, ...], bert_words: int) -> None:
    """Fixed / broken, in percent: on whole sets, then on a sample of each with BERT too.

    The bundled corrector is also compared with each --model, text by text.
    """
    correctors = {name: load_corrector(name).correct for name in ("english", *models)}
    everyone: dict[str, Correct] = {**correctors, "SymSpell": symspell()}

    def table(sets: dict[str, Pairs]) -> dict[str, list[Counts]]:
        counts = {
            name: [count(c, pairs) for pairs in sets.values()] for name, c in everyone.items()
        }
        errors = (Score.of(found).wrong for found in counts["english"])
        header = [f"{name} ({wrong} errors)" for name, wrong in zip(sets, errors, strict=True)]
        print_table(["", *header], ([name, *map(Score.of, row)] for name, row in counts.items()))
        return counts

    sets = evaluation_sets(data, split)
    counts = table(sets)
    for model in models:
        # The last two sets repeat earlier ones' texts, so together they would not be independent.
        ours, theirs = ([*counts[name], np.vstack(counts[name][:3])] for name in ("english", model))
        rows = zip(
            [*sets, "the first three together"], map(paired_gains, ours, theirs), strict=True
        )
        header = [f"english less {model}", "fixed", "broken", "net"]
        print_table(header, ([name, *gains] for name, gains in rows))
    if bert_words:
        everyone |= red_with_bert(rounds=2)
        sets = {name: sets[name] for name in ("clinc150, synthetic", "jfleg")}
        for name, pairs in sets.items():
            texts = bert_words / statistics.mean(len(clean.split()) for _, clean in pairs)
            sets[name] = random.Random(0).sample(pairs, min(round(texts), len(pairs)))
        table(sets)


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
        pairs = noisy_pairs(data, name, "test", red_noise.synthetic)
        for label, correct in correctors.items():
            jargon = correct("my topup needs an iban") if start else ""
            rows.append([name, label, score(correct, pairs), jargon])
    print_table(["test set", "corrector", "fixed / broken", "my topup needs an iban"], rows)


@main.command()
def speed() -> None:
    """One 12-word sentence, from string to string. Run it with OMP_NUM_THREADS=1."""
    runs: dict[str, Correct] = {"SymSpell": symspell(), **red_with_bert(rounds=1)}
    sizes = {}
    with tempfile.TemporaryDirectory() as folder:
        for ops, suffix in itertools.product(OPS, SUFFIXES):
            name = ops + suffix
            path = ondevice.export_model(STUDENT, Path(folder, name), ops=ops)
            runs[name], sizes[name] = load_corrector(path).correct, path.stat().st_size
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(7):  # In turns, so that a busy moment slows them all alike.
        for name, run in runs.items():
            for _ in range(1 if "BERT" in name else 40):
                start = time.perf_counter()
                run(SENTENCE)
                times[name].append(time.perf_counter() - start)
    medians = {name: 1000 * statistics.median(values) for name, values in times.items()}
    slow = [name for name in runs if "BERT" in name]
    print_table(
        ["", "bytes", "ms", *(f"times faster than {name}" for name in slow)],
        (
            [name, sizes.get(name, ""), ms, *(round(medians[peer] / ms) for peer in slow)]
            for name, ms in medians.items()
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
