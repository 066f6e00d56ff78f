"""The classifiers that our users would otherwise pick."""

import json
import multiprocessing
import os
import random
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ondevice.data.examples import Example
from ondevice.data.noise import misspell
from ondevice.runtime.sessions import import_onnxruntime

Predictor = Callable[[str], str]

_PREFIX = "__label__"
_TYPO_RATE = 0.3
MINILM = "Xenova/all-MiniLM-L6-v2"


def _train(lines: Path, out: Path, cutoff: int, options: dict[str, Any]) -> None:
    import fasttext

    defaults = {"minn": 2, "maxn": 5, "wordNgrams": 2, "bucket": 200_000, "lr": 1.0}
    model = fasttext.train_supervised(str(lines), thread=1, verbose=0, **(defaults | options))
    model.quantize(str(lines), cutoff=cutoff, retrain=True, qnorm=True, dsub=2, thread=1, verbose=0)
    model.save_model(str(out))


def fasttext_words(text: str) -> str:
    return " ".join(text.lower().split())


def inner_typos(text: str, rng: random.Random) -> str:
    return misspell(text, _TYPO_RATE, rng)


def train_fasttext(
    examples: Sequence[Example],
    out: Path,
    *,
    augment: bool = True,
    epochs: int = 40,
    cutoff: int = 10_000,
    dim: int = 32,
    noise: Callable[[str, random.Random], str] = inner_typos,
    copies: int = 4,
    clean: bool = False,
    **options: Any,
) -> Path:
    """Writes a quantized fastText model with character n-grams. `cutoff` sets its size.

    It reads `copies` of the examples with noise, and with `clean` one more without.
    """
    rng = random.Random(0)
    noisy = [Example(noise(text, rng), label) for text, label in [*examples] * copies * augment]
    read = [*noisy, *examples] if clean or not augment else noisy
    rows = [
        "".join(f"{_PREFIX}{label.replace(' ', '_')} " for label in example.labels)
        + fasttext_words(example.text)
        for example in read
    ]
    options |= {"dim": dim, "epoch": max(1, epochs * len(examples) // len(read))}
    rng.shuffle(rows)
    # On one thread fastText initializes only part of its matrix. In a new process with this
    # setting the rest is fresh zero pages, not leftovers that end training in NaN.
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "65536"
    try:
        with tempfile.TemporaryDirectory() as folder:
            lines = Path(folder, "train.txt")
            lines.write_text("\n".join(rows) + "\n", encoding="utf-8")
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(_train, (lines, out, cutoff, options))
    finally:
        del os.environ["MALLOC_MMAP_THRESHOLD_"]
    return out


def load_fasttext(path: Path) -> Predictor:
    """Calls the C++ method directly, which is fastText's fastest way in."""
    import fasttext

    predict = fasttext.load_model(str(path)).f.predict
    return lambda text: str(predict(text.lower() + "\n", 1, 0.0, "strict")[0][1][len(_PREFIX) :])


def fasttext_scores(path: Path, texts: Sequence[str], labels: Sequence[str]) -> Any:
    """`[texts, labels]`."""
    import fasttext

    predict = fasttext.load_model(str(path)).f.predict
    places = {_PREFIX + label.replace(" ", "_"): i for i, label in enumerate(labels)}
    scores = np.zeros((len(texts), len(labels)))
    for row, text in zip(scores, texts, strict=True):
        for score, label in predict(fasttext_words(text) + "\n", -1, 0.0, "strict"):
            row[places[label]] = score
    return scores


def download_minilm() -> tuple[Path, Path]:
    """The int8 encoder and its tokenizer."""
    from huggingface_hub import hf_hub_download

    encoder = hf_hub_download(MINILM, "onnx/model_quantized.onnx")
    return Path(encoder), Path(hf_hub_download(MINILM, "tokenizer.json"))


def open_minilm(
    encoder: Path, vocabulary: Path
) -> tuple[Callable[[Any], Any], Callable[[str], list[int]], int]:
    """A function from rows of piece numbers to vectors, one from text to those, and their count."""
    from tokenizers import Tokenizer

    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(encoder, options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(vocabulary))
    tokenizer.padding = None
    encode = tokenizer.compile().encode

    def embed(ids: Any) -> Any:
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return session.run(None, feed)[0].mean(axis=1)

    size = len(json.loads(vocabulary.read_text("utf-8"))["model"]["vocab"])
    return embed, lambda text: list(encode(text).ids), size


def load_minilm(encoder: Path, vocabulary: Path, labels: Sequence[str]) -> Predictor:
    """For timing only: the linear head has the right shape, but is not trained."""
    embed, pieces, _ = open_minilm(encoder, vocabulary)
    head = np.random.default_rng(0).standard_normal((384, len(labels)), np.float32)
    return lambda text: labels[int((embed(np.array([pieces(text)])) @ head).argmax())]
