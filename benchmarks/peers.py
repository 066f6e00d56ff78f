"""The classifiers that our users would otherwise pick."""

import multiprocessing
import os
import random
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ondevice.data.noise import misspell
from ondevice.data.tables import Example
from ondevice.runtime.sessions import import_onnxruntime

Predictor = Callable[[str], str]

_PREFIX = "__label__"
_TYPO_COPIES, _TYPO_RATE = 4, 0.3
MINILM = "Xenova/all-MiniLM-L6-v2"


def _train(lines: Path, out: Path, epochs: int, cutoff: int, dim: int) -> None:
    import fasttext

    model = fasttext.train_supervised(
        str(lines),
        dim=dim,
        minn=2,
        maxn=5,
        wordNgrams=2,
        bucket=200_000,
        lr=1.0,
        epoch=epochs,
        thread=1,
        verbose=0,
    )
    model.quantize(str(lines), cutoff=cutoff, retrain=True, qnorm=True, dsub=2, thread=1, verbose=0)
    model.save_model(str(out))


def train_fasttext(
    examples: Sequence[Example],
    out: Path,
    *,
    augment: bool = True,
    epochs: int = 40,
    cutoff: int = 10_000,
    dim: int = 32,
) -> Path:
    """Writes a quantized fastText model with character n-grams. `cutoff` sets its size."""
    rng = random.Random(0)
    copies = _TYPO_COPIES if augment else 1
    rows = [
        f"{_PREFIX}{label.replace(' ', '_')} "
        + " ".join(misspell(text, _TYPO_RATE * augment, rng).lower().split())
        for text, label in list(examples) * copies
    ]
    rng.shuffle(rows)
    # On one thread fastText initializes only part of its matrix. In a new process with this
    # setting the rest is fresh zero pages, not leftovers that end training in NaN.
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "65536"
    try:
        with tempfile.TemporaryDirectory() as folder:
            lines = Path(folder, "train.txt")
            lines.write_text("\n".join(rows) + "\n", encoding="utf-8")
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(_train, (lines, out, max(1, epochs // copies), cutoff, dim))
    finally:
        del os.environ["MALLOC_MMAP_THRESHOLD_"]
    return out


def load_fasttext(path: Path) -> Predictor:
    """Calls the C++ method directly, which is fastText's fastest way in."""
    import fasttext

    predict = fasttext.load_model(str(path)).f.predict
    return lambda text: str(predict(text.lower() + "\n", 1, 0.0, "strict")[0][1][len(_PREFIX) :])


def download_minilm() -> tuple[Path, Path]:
    """The int8 encoder and its tokenizer."""
    from huggingface_hub import hf_hub_download

    encoder = hf_hub_download(MINILM, "onnx/model_quantized.onnx")
    return Path(encoder), Path(hf_hub_download(MINILM, "tokenizer.json"))


def load_minilm(encoder: Path, vocabulary: Path, labels: Sequence[str]) -> Predictor:
    """For timing only: the linear head has the right shape, but is not trained."""
    from tokenizers import Tokenizer

    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(encoder, options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(vocabulary))
    tokenizer.padding = None
    encode = tokenizer.compile().encode
    head = np.random.default_rng(0).standard_normal((384, len(labels)), np.float32)

    def predict(text: str) -> str:
        ids = np.array([encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return labels[int((session.run(None, feed)[0][0].mean(axis=0) @ head).argmax())]

    return predict
