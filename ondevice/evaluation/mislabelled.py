"""The rows that a model disputes most firmly, which are the likeliest to be mislabelled."""

import importlib.util
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ondevice.data.discretion import short_name
from ondevice.data.examples import Example, split_labels, text_key
from ondevice.data.table_writer import table_format, table_writer
from ondevice.errors import OndeviceError, missing_extra
from ondevice.evaluation.predictors import Predictor, from_scores
from ondevice.evaluation.testset import TestRows
from ondevice.files import PathLike, staged_file

_log = logging.getLogger(__name__)

_COLUMNS = ("text", "label", "prediction", "score", "doubt", "source", "line")
_FOLDS = 10
_MANY_FITS = 500_000  # rows times classes, above which fewer folds keep the time in minutes


def require_scores(predictor: Predictor, path: PathLike) -> None:
    table_format(Path(path))
    if predictor.margin is None:
        raise OndeviceError(
            f"Finding mislabelled rows takes a classifier's scores, and {predictor.name} has none. "
            "Give an exported classifier first."
        )


def _out_of_fold_margins(
    examples: Sequence[Example], classes: Sequence[str]
) -> NDArray[np.float64]:
    """`[row, class]`, each from linear SVMs on n-grams that never saw the row's text."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True)
    features = grams.fit_transform([example.text for example in examples])
    count = _FOLDS if len(examples) * len(classes) < _MANY_FITS else 3
    # Copies of a text share a fold, or one would vouch for the other's label.
    folds = np.array([text_key(example.text) % count for example in examples])
    targets = np.array([[name in e.labels for name in classes] for e in examples])
    margins = np.zeros(targets.shape)
    for fold in np.unique(folds):
        held, seen, unseen = folds == fold, features[folds != fold], features[folds == fold]
        for index, target in enumerate(targets[~held].T):
            if target.any() and not target.all():
                svm = LinearSVC(C=0.5, dual=True, tol=0.01, random_state=0).fit(seen, target)
                margins[held, index] = svm.decision_function(unseen)
            else:
                margins[held, index] = 1 if target.any() else -1
    return margins


def out_of_fold(examples: Sequence[Example], multi_label: bool) -> Predictor:
    """A judge of these very rows, for a model agrees with the wrong labels that it has learnt."""
    if not importlib.util.find_spec("sklearn"):
        raise missing_extra("Judging rows that the model may have learnt", "scikit-learn", "train")
    _log.info("The model may have learnt these rows, so cross-validation judges them instead.")
    classes = sorted({name for example in examples for name in example.labels})
    # A softmax would rank worse: it hides how far below the others a row's own label is.
    scores = 1 / (1 + np.exp(-_out_of_fold_margins(examples, classes)))
    by_text = {example.text: row for example, row in zip(examples, scores, strict=True)}
    return from_scores("out-of-fold", by_text.__getitem__, classes, 0.5, multi_label)


def write_mislabelled(
    predictor: Predictor, rows: TestRows, path: PathLike, quote_text: bool
) -> int:
    """`doubt` is how far the row's own label trails. Labels that the model lacks come last."""
    assert predictor.margin
    known, found = set(predictor.labels or ()), []
    sources = {source for source, _, _ in rows.places}
    names = {source: short_name(source, sources if quote_text else ()) for source in sources}
    outputs = predictor.predict_batch([example.text for example in rows.examples])
    for example, output, (source, _, line) in zip(rows.examples, outputs, rows.places, strict=True):
        if output.label != example.label:
            is_known = known.issuperset(example.labels)
            doubt = round(abs(predictor.margin(*example)), 4) if is_known else None
            labels = example.labels, split_labels(output.label)
            shown = labels if predictor.multi_label else (example.label, output.label)
            cells = (example.text, *shown, round(output.score, 4), doubt, names[source], line)
            found.append((-1 if doubt is None else doubt, dict(zip(_COLUMNS, cells, strict=True))))
    columns, path = _COLUMNS[0 if quote_text else 1 :], Path(path)
    with staged_file(path) as scratch, table_writer(scratch.parent, columns) as writer:
        for _, row in sorted(found, key=lambda pair: -pair[0]):
            writer.add({column: row[column] for column in columns})
        writer.write(scratch)
    return len(found)
