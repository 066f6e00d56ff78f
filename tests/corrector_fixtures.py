"""Fixtures for the tests of RED, the corrector and its distillation."""

import json
import random

import numpy as np
import pytest

SUBJECTS = ["the doctor", "my sister", "our neighbour", "the teacher", "somebody", "Zoë"]
PHRASES = [
    "didn't order {} from the café",
    "wants to cook {} for dinner",
    "bought fresh {} at the market",
    "carried {} into the kitchen",
    "can't find {} in the garden",
]
THINGS = ["potatoes", "tomatoes", "chicken", "bread", "carrots", "mushrooms", "apples", "cheese"]


@pytest.fixture(scope="session")
def sentences():
    lines = [f"{s} {p.format(t)}." for s in SUBJECTS for p in PHRASES for t in THINGS]
    return random.Random(0).sample(lines, len(lines))


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory, sentences):
    """A folder in Hugging Face's layout, with random weights."""
    from safetensors.numpy import save_file

    words = {word for line in sentences for word in line.lower().strip(".").split()}
    whole = sorted(word for word in words if word.isascii() and word.isalpha())
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "'", "##s", "##ing", *whole]
    rng, width = np.random.default_rng(0), 32
    shapes = {
        "bert.embeddings.word_embeddings.weight": (len(pieces), width),
        "bert.embeddings.position_embeddings.weight": (64, width),
        "bert.embeddings.token_type_embeddings.weight": (2, width),
        "cls.predictions.bias": (len(pieces),),
    }
    denses = {"cls.predictions.transform.dense": (width, width)}
    norms = ["bert.embeddings", "cls.predictions.transform"]
    for at in ("bert.encoder.layer.0", "bert.encoder.layer.1"):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            denses[f"{at}.attention.{name}"] = (width, width)
        denses |= {f"{at}.intermediate.dense": (64, width), f"{at}.output.dense": (width, 64)}
        norms += [f"{at}.attention.output", f"{at}.output"]
    for name, shape in denses.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    shapes |= {f"{name}.LayerNorm.{part}": (width,) for name in norms for part in ("gamma", "beta")}
    tensors = {
        name: rng.normal(name.endswith("gamma"), 0.2, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    folder = tmp_path_factory.mktemp("bert")
    save_file(tensors, folder / "model.safetensors")
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
    config = {"num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 64}
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", **config}))
    return folder


@pytest.fixture(scope="session")
def english():
    from ondevice.runtime import load_corrector

    return load_corrector()


@pytest.fixture(scope="session")
def student():
    import ondevice
    from ondevice.runtime import ENGLISH_CORRECTOR

    return ondevice.load_keras(ENGLISH_CORRECTOR.with_suffix(".keras"))
