import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.preprocessing import normalize
from training_fixtures import ROWS

from ondevice.data.examples import Example, text_key
from ondevice.data.reading import read_examples
from ondevice.models.networks import Labels, build_classifier
from ondevice.training.fitting import Fitting, Step
from ondevice.training.lessons import Lessons, telling_words
from ondevice.training.teaching import Teacher
from ondevice.training.validation import DevSet

SHOP = list(read_examples(Path(__file__).parent / "answers" / "shop" / "train.csv"))


@pytest.fixture
def lessons_for(plan_for):
    def make(rows, **options):
        plan = plan_for(rows, **{"epochs": 20, "teacher": "none", **options})
        return plan, Lessons(plan, Teacher(plan))

    return make


def test_no_invented_text_repeats_a_row(lessons_for):
    pools = lessons_for(SHOP)[1].pools([])
    pools.pop("names", None)
    assert pools.keys() >= {"variants", "nonsense", "small talk", "refusals", "requests"}
    invented = {text_key(text) for pool in pools.values() for text in pool.texts}
    assert invented.isdisjoint(text_key(text) for text, _ in SHOP)


def test_a_refusal_goes_to_the_class_that_has_such_rows_or_else_to_none(lessons_for):
    plan, lessons = lessons_for(SHOP, epochs=60)
    pool, classes = lessons.pools([])["refusals"], plan.task.classes

    def of(command):
        found = [i for i, text in enumerate(pool.texts) if text.endswith(command)]
        return pool.targets[found].mean(axis=0), pool.scopes[found].mean()

    targets, scope = of("cancel my order")
    assert (targets.argmax(), scope > 0.5) == (classes["keep_order"], True)
    assert of("reset my password")[1] < 0.1


def test_the_rows_say_whether_small_talk_is_off_topic_whatever_the_classes_are_called(lessons_for):
    rng = random.Random(0)
    chat = list(lessons_for(ROWS)[1].pools([])["small talk"].texts[::3])
    offers = [f"win {rng.randrange(999)} pounds now, text CLAIM to {i}" for i in range(40)]

    def scope(ham, names):
        rows = [*((text, names[0]) for text in ham), *((text, names[1]) for text in offers)]
        return lessons_for(rows, seed=1)[1].pools([])["small talk"].scopes.mean()

    receipts = [f"your parcel {i} was sent on day {rng.randrange(30)}" for i in range(40)]
    assert scope(receipts, ("ham", "spam")) < 0.1
    assert scope(chat, ("a", "b")) > 0.5


def test_without_negatives_only_the_users_texts_are_out_of_scope(lessons_for):
    pools = lessons_for(SHOP, negatives=False, out_of_scope=["who won"])[1].pools(["who won"])
    given = pools.pop("out of scope")
    assert (given.texts, given.scopes.tolist(), given.targets.any()) == (["who won"], [0], False)
    assert min(pool.scopes.min() for pool in pools.values()) == pytest.approx(1)


def test_a_fold_learns_nothing_from_its_held_out_rows(tiny_encoder, lessons_for):
    plan, lessons = lessons_for(ROWS, teacher=tiny_encoder, unlabelled=["The rain", "fog"])
    held = np.flatnonzero([label == "music" for _, label in ROWS])
    whole, fold = lessons.pools([]), lessons.pools([], without=held)
    music = plan.task.classes["music"]
    assert whole["variants"].targets[:, music].max() > 0.9
    assert fold["variants"].targets[:, music].max() < 0.4
    assert len(fold["variants"].texts) < 3 / 4 * len(whole["variants"].texts)
    assert fold["unlabelled"].texts == ["fog"]


@pytest.mark.slow
def test_a_taught_model_learns_to_predict_the_teachers_vectors(
    tiny_encoder, lessons_for, monkeypatch
):
    monkeypatch.setattr("ondevice.training.fitting._HINTED_WEIGHTS", 1)
    plan, lessons = lessons_for(ROWS, teacher=tiny_encoder, epochs=100)
    model = build_classifier(plan.architecture, Labels(list(plan.task.classes), name="labels"))
    step = Step(model, plan.task, lessons.hint_width)

    def cosine():
        said = step.network(np.array([text for text, _ in ROWS], object))["hints"]
        return (normalize(said) * lessons.hints_of(plan.task.rows)).sum(axis=1).mean()

    assert abs(cosine()) < 0.3
    Fitting(step, plan, lessons, lessons.pools([]).values(), DevSet(plan.task)).run(None, float)
    assert cosine() > 0.6
    assert "hints" not in [layer.name for layer in model.layers]


def test_hints_count_in_full_in_the_default_network_and_hardly_in_a_tiny_one(plan_for):
    def share(**sizes):
        plan = plan_for(ROWS, **sizes)
        model = build_classifier(plan.architecture, Labels(list(plan.task.classes)))
        return Step(model, plan.task).hint_share

    assert share(bits=280, width=24) < 0.05
    assert share(bits=None, width=96) == 1


def test_a_courtesy_that_is_a_label_is_not_added_to_texts_that_may_have_several(lessons_for):
    rows = [
        Example(f"thank you {word}", "gratitude") for word in ("all", "so much", "again", "sir")
    ]
    rows += [Example(f"thanks {word}", "gratitude") for word in ("all", "a lot", "again", "mate")]
    rows += [Example(f"i hate this {word}", "anger") for word in ("film", "song", "town", "day")]

    def thanks(**options):
        return sum(text == "thanks" for text in lessons_for(rows, **options)[1].padding.thanks)

    assert thanks() > 0 == thanks(multi_label=True)


def test_a_class_that_every_word_seems_to_mean_gets_only_twice_its_share():
    targets = np.full((5000, 10), 0.001, np.float32)
    targets[:, 0] = 0.99
    targets[:9] = np.eye(10)[1:]
    tops = targets[telling_words(targets)].argmax(axis=1)
    assert np.bincount(tops).tolist() == [240, *[1] * 9]
