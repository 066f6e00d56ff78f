import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import ondevice
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.sklearn import TextClassifier

TEXTS, LABELS = map(list, zip(*read_examples(INTENTS), strict=True))
QUICK = {"width": 24, "bits": 280, "epochs": 10, "ops": "custom"}


@pytest.mark.slow
def test_it_keeps_the_labels_type_and_order_and_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    y = 3 * np.unique(LABELS, return_inverse=True)[1] - 1  # As text, 11 sorts before 2.
    fitted = TextClassifier(class_weight={-1: 2}, negatives=np.False_, **QUICK)
    fitted.fit(pd.DataFrame({"body": TEXTS}), pd.Series(y, dtype="Int64"))
    assert fitted.classifier_.metadata["training"]["negatives"] is False
    assert not list(tmp_path.iterdir())
    again = pickle.loads(pickle.dumps(fitted))
    assert again.predict(TEXTS).dtype == y.dtype
    assert again.score(TEXTS, y) > 0.6
    scores = fitted.predict_proba(TEXTS[:3])
    np.testing.assert_array_equal(again.predict_proba(TEXTS[:3]), scores)

    exported = ondevice.load(again.export("model.tflite"))
    by_label = dict(zip(exported.labels, exported.scores(TEXTS[0]), strict=True))
    np.testing.assert_allclose([by_label[str(c)] for c in again.classes_], scores[0], atol=2e-4)
    with pytest.raises(NotFittedError):
        clone(fitted).predict(TEXTS)


@pytest.mark.slow
def test_it_works_in_a_pipeline_a_search_and_cross_validation():
    table, y = pd.DataFrame({"body": TEXTS, "id": range(200)}), np.array(LABELS) < "m"
    pipeline = make_pipeline(
        ColumnTransformer([("text", "passthrough", ["body"])]),
        TextClassifier(**QUICK | {"epochs": 30}),
    )
    halves = [(np.arange(0, 200, 2), np.arange(1, 200, 2))]
    assert cross_val_score(pipeline, table, y, cv=halves, scoring="roc_auc").mean() > 0.6
    search = GridSearchCV(pipeline, {"textclassifier__max_bytes": [1, 100]}, cv=halves)
    assert search.fit(table, LABELS).best_params_ == {"textclassifier__max_bytes": 100}
    assert set(search.predict(table)) == set(LABELS)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.array([["a", "b"]] * 2), [0, 1], "2 columns"),
        (["a", None], [0, 1], "index 1"),
        (["a", "b"], [0, 1, 1], "inconsistent numbers"),
        (["a", "b"], pd.Series([1, None], dtype="Int64"), "missing label"),
        (["a", "b"], [0.5, 0.25], "continuous"),
        (["a", "b"], ["yes", "yes "], "white space"),
    ],
)
def test_bad_input_is_refused_before_training(X, y, message):
    with pytest.raises(ValueError, match=message):
        TextClassifier().fit(X, y)
