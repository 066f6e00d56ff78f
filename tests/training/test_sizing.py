import random

import pytest

import ondevice
from ondevice.data.examples import Example
from ondevice.demonstration import INTENTS
from ondevice.export.classifier_exporter import untrained_size
from ondevice.models.networks import Labels, build_classifier
from ondevice.training.sizing import BudgetError, choose_architecture


def random_words(count, rng):
    return ["".join(rng.choices("abcdefghijklmnop", k=7)) for _ in range(count)]


@pytest.fixture
def chosen(task_for):
    """The architecture, and the size of its larger export."""

    def choose(examples, **options):
        task = task_for(examples, **options)
        labels = Labels(list(task.classes))
        model = build_classifier(architecture := choose_architecture(task, labels), labels)
        return architecture, untrained_size(model, task.settings.quantize, task.settings.ops)

    return choose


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
def test_many_rare_words_bring_a_table_within_300_kb(rows, classes, vocabulary, form, chosen):
    architecture, size = chosen(random_examples(rows, classes, vocabulary))
    assert (architecture.table and ["dense", "sparse"][architecture.table.sparse]) == form
    assert 200_000 < size <= 300_000


@pytest.mark.slow
def test_a_budget_is_nearly_filled_whatever_the_model(chosen):
    examples = random_examples(3500, 40, 8000)
    for model, budget, quantize, ops in [
        ("conv", 40_000, "int4", "custom"),
        ("conv", 400_000, "int8", "builtin"),
        ("sgnn", 100_000, "int8", "custom"),
        ("proseqo", 60_000, "float16", "custom"),
    ]:
        found, size = chosen(examples, model=model, max_size=budget, quantize=quantize, ops=ops)
        assert 0.85 * budget < size <= budget, found


@pytest.mark.slow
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
