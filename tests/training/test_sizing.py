import random

import numpy as np
import pytest

import ondevice
from ondevice.data.examples import Example
from ondevice.data.store import ExampleStore
from ondevice.demonstration import INTENTS
from ondevice.export.classifier_exporter import untrained_size
from ondevice.models.networks import Labels, build_classifier
from ondevice.training.settings import TrainingSettings
from ondevice.training.sizing import BudgetError, choose_architecture
from ondevice.training.task import Task


def random_words(count, rng):
    return ["".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(count)]


def chosen(examples, dev=(), **options):
    """The architecture, and the size of its larger export."""
    settings = TrainingSettings(**options)
    with ExampleStore(examples) as store:
        task = Task(store, store.rows(), dev)
        labels = Labels(list(task.classes))
        architecture = choose_architecture(settings, task, labels)
    model = build_classifier(architecture, labels)
    return architecture, untrained_size(model, settings.quantize, settings.ops)


def random_examples(rows, classes, vocabulary):
    rng = random.Random(0)
    words = random_words(vocabulary, rng)
    return [Example(" ".join(rng.choices(words, k=8)), f"{i % classes:015}") for i in range(rows)]


@pytest.mark.parametrize(
    ("rows", "classes", "vocabulary", "form"),
    [
        (200, 8, 700, None),
        (1500, 80, 3000, "sparse"),
        (2000, 1000, 3000, None),
    ],
)
def test_a_small_set_gets_a_table_by_its_vocabulary_within_300_kb(rows, classes, vocabulary, form):
    architecture, size = chosen(random_examples(rows, classes, vocabulary))
    assert (architecture.table and ["dense", "sparse"][architecture.table.sparse]) == form
    assert 200_000 < size <= 300_000


@pytest.mark.slow
def test_a_budget_is_nearly_filled_whatever_the_model():
    examples = random_examples(3500, 40, 8000)
    for model, budget, quantize, ops in [
        ("conv", 40_000, "int4", "custom"),
        ("conv", 400_000, "int8", "builtin"),
        ("sgnn", 100_000, "int8", "custom"),
        ("proseqo", 60_000, "float16", "custom"),
    ]:
        found, size = chosen(examples, model=model, max_size=budget, quantize=quantize, ops=ops)
        assert 0.85 * budget < size <= budget, found


def test_the_smallest_size_is_named_and_is_enough(tmp_path, cli):
    options = {"ops": "custom", "quantize": "int4", "epochs": 1, "progress": False}
    with pytest.raises(BudgetError, match="the smallest takes") as refusal:
        ondevice.train(INTENTS, tmp_path, max_size="1kB", teacher="never asked for", **options)
    assert not list(tmp_path.iterdir())
    smallest = refusal.value.smallest
    result = ondevice.train(INTENTS, tmp_path, max_size=smallest, **options)
    assert smallest - 1500 < max(path.stat().st_size for path in (result.tflite, result.onnx))
    assert max(result.sizes) <= smallest
    assert ondevice.inspect(result.onnx)["quantize"] == "int4"
    assert "--ops custom" in cli("train", INTENTS, "--out", tmp_path, "--max-size", "50kB").stderr


@pytest.mark.slow
@pytest.mark.parametrize("rare_words_matter", [True, False])
def test_the_dev_rows_say_whether_a_table_is_worth_its_bytes(rare_words_matter):
    """Both sets have the same words. In one, a label is whether two words are in order."""
    rng = random.Random(0)
    words = random_words(4000, rng)

    def example(label):
        if rare_words_matter:
            return Example(" ".join(rng.choices(words[label::2], k=8)), str(label))
        first, last = ["north", "south"][:: 1 - 2 * label]
        middle = rng.choices(words, k=6)
        return Example(" ".join([*middle[:1], first, *middle[1:5], last, *middle[5:]]), str(label))

    examples = list(map(example, np.arange(4500) % 2))
    architecture, _ = chosen(examples[:4000], examples[4000:], epochs=8)
    assert bool(architecture.table) == rare_words_matter
