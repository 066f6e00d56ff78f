"""A tiny sentence encoder in a folder, rows that it understands, and plans for any rows."""

import contextlib
import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from ondevice.data.examples import Example
from ondevice.training.settings import TrainingSettings
from ondevice.training.task import open_task

TOPICS = {
    "weather": ["rain", "snow", "wind", "storm", "fog", "frost", "drizzle"],
    "music": ["song", "jazz", "piano", "album", "guitar", "band", "concerto"],
    "food": ["bread", "soup", "pizza", "rice", "cheese", "salad", "dumpling"],
}
# No row has a topic's last word.
ROWS = [
    Example(f"{start} {word}", label)
    for label, words in TOPICS.items()
    for word in words[:-1]
    for start in ("the", "i like")
]


@pytest.fixture(scope="session")
def tiny_encoder(tiny_bert, tmp_path_factory):
    """Its layers are nearly idle, and the words of one topic are alike."""
    folder = shutil.copytree(tiny_bert, tmp_path_factory.mktemp("teacher") / "tiny-encoder")
    tensors = load_file(folder / "model.safetensors")
    tensors = {
        name.removeprefix("bert."): x / 20 + ("gamma" in name) for name, x in tensors.items()
    }
    words = [word for topic in TOPICS.values() for word in topic]
    pieces = ["[UNK]", "[CLS]", "[SEP]", "the", "i", "like", *words]
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(4, 32)).repeat([6, 7, 7, 7], axis=0)
    table = centres + 0.2 * rng.normal(size=centres.shape)
    tensors["embeddings.word_embeddings.weight"] = table
    save_file({k: x.astype(np.float32) for k, x in tensors.items()}, folder / "model.safetensors")
    vocabulary = {piece: i for i, piece in enumerate(pieces)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {
            "type": "WordPiece",
            "vocab": vocabulary,
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


@pytest.fixture
def task_for():
    with contextlib.ExitStack() as stack:
        yield lambda rows, **options: stack.enter_context(
            open_task(rows, TrainingSettings(**options))
        )


@pytest.fixture
def plan_for(task_for):
    """Any width spares the plan the exports that size the default network."""
    from ondevice.models.networks import Labels
    from ondevice.training.plan import make_plan

    def make(rows, **options):
        task = task_for(rows, **{"width": 24, "bits": 280, "progress": False, **options})
        return make_plan(task, Labels(list(task.classes)))

    return make
