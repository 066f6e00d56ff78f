"""The rows that a model disputes most firmly, which are the likeliest to be mislabelled."""

import importlib.util
import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ondevice.data.discretion import short_name
from ondevice.data.doubt import DOUBTFUL, Values, doubts
from ondevice.data.examples import Example, text_key
from ondevice.data.f1 import label_matrix
from ondevice.data.table_writer import table_format, table_writer
from ondevice.errors import OndeviceError, missing_extra
from ondevice.evaluation.predictors import Predictor
from ondevice.evaluation.testset import TestRows
from ondevice.files import PathLike, staged_file
from ondevice.projection import spec

_log = logging.getLogger(__name__)

_COLUMNS = ("text", "label", "prediction", "score", "doubt", "source", "line")
_ROWS_A_JUDGE = 20_000


def require_scores(predictor: Predictor, path: PathLike) -> None:
    table_format(Path(path))
    if predictor.scores is None:
        raise OndeviceError(
            f"Finding mislabelled rows takes a classifier's scores, and {predictor.name} has none. "
            "Give an exported classifier first."
        )


def _left_out_scores(
    examples: Sequence[Example], classes: Sequence[str], multi_label: bool
) -> Values:
    """Each row's, by a judge of spelling that is fitted to the other rows."""
    if not importlib.util.find_spec("sklearn"):
        raise missing_extra("Judging rows that the model may have learnt", "scikit-learn", "train")
    from ondevice.training.teacher.head import Head
    from ondevice.training.teacher.letters import Letters

    _log.info("The model may have learnt these rows, so cross-validation judges them instead.")
    # Copies of a row are one row, or each would vouch for the other's label.
    keys = [(text_key(text), label) for text, label in examples]
    distinct = sorted(dict(zip(keys, examples, strict=True)).items())
    scores: dict[tuple[int, str], Values] = {}
    for part in np.array_split(np.arange(len(distinct)), 1 + len(distinct) // _ROWS_A_JUDGE):
        own, rows = zip(*(distinct[i] for i in part), strict=True)
        texts = [text[: spec.DEFAULT_MAX_BYTES] for text, _ in rows]
        truths = label_matrix([label for _, label in rows], classes)
        head = Head(Letters(texts, spec.Folding.KANA)(texts), truths, multi_label)
        scores |= zip(own, head.probabilities(head.left_out), strict=True)
    return np.array([scores[key] for key in keys])


def write_mislabelled(
    predictor: Predictor | None, rows: TestRows, path: PathLike, quote_text: bool
) -> int:
    """Without a `predictor`, the rows are cross-validated. Labels that it lacks come last.

    A model agrees with the wrong labels that it has learnt, and so cannot judge its own rows.
    """
    examples, multi_label, threshold = rows.examples, rows.multi_label, 0.5
    if predictor and predictor.scores and predictor.threshold is not None:
        classes, threshold = list(predictor.labels or ()), predictor.threshold
        scores = np.array([predictor.scores(text) for text, _ in examples])
    else:
        classes = sorted({name for example in examples for name in example.labels})
        scores = _left_out_scores(examples, classes, multi_label)
    truths, known = label_matrix([label for _, label in examples], classes), set(classes)
    is_known = np.array([known.issuperset(example.labels) for example in examples])
    chances = np.ones(len(examples))
    chances[is_known] = doubts(scores[is_known], truths[is_known], multi_label)
    sources = {source for source, _, _ in rows.places}
    names = {source: short_name(source, sources if quote_text else ()) for source in sources}
    listed = np.flatnonzero(chances >= DOUBTFUL).tolist()
    columns, path = _COLUMNS[0 if quote_text else 1 :], Path(path)
    with staged_file(path) as scratch, table_writer(scratch.parent, columns) as writer:
        for i in sorted(listed, key=lambda i: -chances[i] * is_known[i]):
            example, (source, _, line), top = examples[i], rows.places[i], scores[i].argmax()
            said = tuple(classes[each] for each in np.flatnonzero(scores[i] >= threshold))
            shown = (example.labels, said) if multi_label else (example.label, classes[top])
            figures = round(float(scores[i, top]), 4), round(chances[i], 4) if is_known[i] else None
            cells = (example.text, *shown, *figures, names[source], line)
            writer.add(dict(zip(columns, cells[-len(columns) :], strict=True)))
        writer.write(scratch)
    return len(listed)
