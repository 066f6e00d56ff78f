"""RED against its baselines, after Selby et al. See docs/papers.md.

python -m benchmarks.papers.red sst2 DATA_FOLDER
python -m benchmarks.papers.red mrpc DATA_FOLDER
python -m benchmarks.papers.red ours DATA_FOLDER
python -m benchmarks.papers.red shortcuts DATA_FOLDER
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.common import data_argument, for_peers, print_table, work_option
from benchmarks.papers.readings import FAMILIES, Methods
from benchmarks.papers.rows import Texts, answered, read_rows, sample, trained_by_us, with_interval
from benchmarks.peers.correctors import score
from ondevice.data.red_noise import read_misspellings
from ondevice.evaluation.conditions import CLEAN, Condition
from ondevice.red import MaskedLM, Red
from ondevice.red.parameters import DEFAULT_TEACHER
from ondevice.runtime import ENGLISH_CORRECTOR, load_classifier

CONDITIONS = [CLEAN, *(Condition(k, level) for level in (20, 50) for k in ("synthetic", "natural"))]
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_SHARES = [
    ("student", "RED"),
    ("student", "RED, our settings"),
    ("student, ensemble", "RED-Ensemble"),
]
Logits = Callable[[list[Texts]], Sequence[Sequence[float]]]
Inputs = dict[str, list[list[list[Texts]]]]  # by method, [condition][row][reading]


def noisy_sample(data: Path, name: str, count: int) -> tuple[list[str], list[list[Texts]]]:
    """The labels of a sample of dev, and its texts [condition][row]."""
    rows = sample(read_rows(data, name, "dev"), count)
    recorded = read_misspellings([data / "misspellings" / "belinkov_bisk_en.tsv"])
    columns = list(zip(*(row.texts for row in rows), strict=True))
    noisy = [
        [c.apply(texts, 0, run, recorded) for run, texts in enumerate(columns)]
        for c in CONDITIONS[1:]
    ]
    return [row.label for row in rows], [[*zip(*n, strict=True)] for n in (columns, *noisy)]


def prepare(methods: Methods, rows: int, families: Sequence[str]) -> tuple[list[str], Inputs]:
    truths, noisy = noisy_sample(methods.data, methods.name, rows)
    flat = [text for row in zip(*noisy, strict=True) for texts in row for text in texts]
    found = methods.read(flat, families or FAMILIES)
    return truths, {
        method: [
            [[*zip(*(found[text][method] for text in texts), strict=True)] for texts in condition]
            for condition in noisy
        ]
        for method in found[flat[0]]
    }


def share_kept(gain: np.ndarray, peer_gain: np.ndarray) -> str:
    """One gain as a share of another, with a bootstrap's 95% interval over the rows."""
    draws = np.random.default_rng(0).integers(len(gain), size=(2000, len(gain)))
    below = peer_gain[draws].mean(1)
    if np.mean(below <= 0) > 0.025:
        return "no share: the peer's own gain is within chance"
    low, high = np.percentile(gain[draws].mean(1) / np.maximum(below, 1e-9), [2.5, 97.5])
    return f"{gain.mean() / peer_gain.mean():.0%} ({low:.0%} to {high:.0%})"


def report(
    truths: list[str], inputs: Inputs, labels: Sequence[str], model: Logits, cache: Path
) -> None:
    asked = (r for method in inputs.values() for rows in method for row in rows for r in row)
    logits = answered(cache, asked, model, step=1000)

    def said(readings: list[Texts]) -> str:
        return labels[np.mean([logits[reading] for reading in readings], 0).argmax()]

    right = {
        method: (np.array([[*map(said, rows)] for rows in conditions]) == truths).astype(float)
        for method, conditions in inputs.items()
    }
    gains = {method: (hits - right["Naive"])[1:].mean(0) for method, hits in right.items()}
    print_table(
        [f"{len(truths)} rows", *(c.name for c in CONDITIONS), "won back"],
        ([m, *map(with_interval, hits), with_interval(gains[m], "+")] for m, hits in right.items()),
    )
    for ours, peer in _SHARES:
        if {ours, peer} <= gains.keys():
            lead = with_interval(gains[ours] - gains[peer], "+")
            print(f"{ours} / {peer}: {share_kept(gains[ours], gains[peer])}; lead {lead}")
    print()


def report_encoder(truths: list[str], inputs: Inputs, model: str | Path, work: Path) -> None:
    from benchmarks.papers.pretrained import Encoder

    encoder, cache = Encoder(model), for_peers(work) / "logits" / f"{Path(model).name}.sqlite"
    report(truths, inputs, encoder.labels, encoder.logits, cache)


@click.group()
def main() -> None:
    """Accuracy ± its 95% interval. "Won back" is the mean gain over Naive under noise."""


def table(name: str) -> Callable[[Callable[..., None]], click.Command]:
    """A command that is handed a sample of this set's dev split, as each method reads it."""

    def decorate(command: Callable[..., None]) -> click.Command:
        @main.command()
        @data_argument
        @work_option
        @click.option("--rows", type=click.IntRange(2), default=300, help="The sample's size.")
        @click.option("--only", multiple=True, type=click.Choice([*FAMILIES]), help="Methods.")
        @click.option("--bert", default=DEFAULT_TEACHER, help="RED's BERT: a hub name or a folder.")
        @click.option("--corrector", type=Path, default=ENGLISH_CORRECTOR, help="The student.")
        @functools.wraps(command)
        def run(
            data: Path,
            work: Path,
            rows: int,
            only: Sequence[str],
            bert: str,
            corrector: Path,
            **more: Any,
        ) -> None:
            command(
                data, work, *prepare(Methods(data, work, name, bert, corrector), rows, only), **more
            )

        return run

    return decorate


@table("sst2")
@click.option("--downstream", default=SENTIMENT, help="A hub name or a folder.")
def sst2(data: Path, work: Path, truths: list[str], inputs: Inputs, downstream: str) -> None:
    """In front of DistilBERT."""
    report_encoder(truths, inputs, downstream, work)


@table("mrpc")
@click.option("--downstream", default=MINILM, help="The BERT to fine-tune on the pairs.")
@click.option("--epochs", type=click.IntRange(1), default=1)
def mrpc(
    data: Path, work: Path, truths: list[str], inputs: Inputs, downstream: str, epochs: int
) -> None:
    """In front of MiniLM."""
    from benchmarks.papers.fine_tuning import Recipe, fine_tuned

    folder = fine_tuned(data, work, "mrpc", downstream, Recipe(epochs, rate=1e-4))
    report_encoder(truths, inputs, folder, work)


@table("sst2")
@click.option("--epochs", type=click.IntRange(1), default=3)
def ours(data: Path, work: Path, truths: list[str], inputs: Inputs, epochs: int) -> None:
    """In front of our default classifier, trained on clean text and with typos."""
    # The dev split is what is measured here, so training stops on the test split.
    train, dev = (read_rows(data, "sst2", split) for split in ("train", "test"))
    for noise in ("clean", "typos"):
        folder = work / "ours" / f"sst2-{noise}-{epochs}"
        file = trained_by_us(folder, train, dev, augment=noise == "typos", epochs=epochs)
        model = load_classifier(file)
        print(f"Trained on {noise}: {file.stat().st_size / 1000:.0f} kB\n")

        def logits(rows: list[Texts], scores: Callable[[str], Any] = model.scores) -> Any:
            return np.log(np.maximum([scores(text) for (text,) in rows], 1e-30)).tolist()

        report(truths, inputs, model.labels, logits, folder / "logits.sqlite")


@main.command()
@data_argument
@work_option
@click.option("--rows", type=click.IntRange(2), default=20)
@click.option("--bert", default=DEFAULT_TEACHER)
@click.option("--downstream", default=SENTIMENT)
def shortcuts(data: Path, work: Path, rows: int, bert: str, downstream: str) -> None:
    """What shared passes cost RED, and what int8 costs the model behind it, on sst2."""
    from benchmarks.papers.pretrained import Encoder

    _, noisy = noisy_sample(data, "sst2", rows)
    synthetic = (noisy[i] for i, c in enumerate(CONDITIONS) if c.kind == "synthetic")
    pairs = [(*a, *b) for texts in synthetic for a, b in zip(texts, noisy[0], strict=True)]
    texts, methods = [text for text, _ in pairs], Methods(data, work, "sst2", bert)
    red = Red(methods.words, MaskedLM(bert))
    path = for_peers(work) / "readings" / f"sst2-{Path(bert).name}-unshared.sqlite"
    correctors = {
        "one mask a pass": answered(path, texts, lambda new: map(red.correct, new), step=10),
        "shared passes": {
            t: r["RED, our settings"][0] for t, r in methods.read(texts, ["bert"]).items()
        },
    }
    print_table(
        ["RED, our settings", f"fixed / broken ({score(str, pairs).wrong} errors)"],
        ([name, score(found.__getitem__, pairs)] for name, found in correctors.items()),
    )
    dev, asked = read_rows(data, "sst2", "dev"), [texts for rows in noisy for texts in rows]
    int8, exact = Encoder(downstream), Encoder(downstream, int8=False)
    same = np.argmax(int8.logits(asked), 1) == np.argmax(exact.logits(asked), 1)
    print(f"int8 and float give the same label to {same.sum()} of {len(asked)} texts.")
    said = np.take(int8.labels, np.argmax(int8.logits([row.texts for row in dev]), 1))
    print(f"int8 gets {np.mean(said == [row.label for row in dev]):.1%} of clean dev right.")


if __name__ == "__main__":
    main()
