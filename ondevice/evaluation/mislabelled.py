"""The rows that a model disputes most firmly, which are the likeliest to be mislabelled."""

from pathlib import Path

from ondevice.data.examples import split_labels
from ondevice.data.table_writer import table_format, table_writer
from ondevice.errors import OndeviceError
from ondevice.evaluation.predictors import Predictor
from ondevice.evaluation.testset import TestRows
from ondevice.files import PathLike, staged

_COLUMNS = ("text", "label", "prediction", "score", "doubt", "source", "line")


def require_scores(predictor: Predictor, path: PathLike) -> None:
    table_format(Path(path))
    if predictor.margin is None:
        raise OndeviceError(
            f"Finding mislabelled rows takes a classifier's scores, and {predictor.name} has none. "
            "Give an exported classifier first."
        )


def write_mislabelled(
    predictor: Predictor, rows: TestRows, path: PathLike, quote_text: bool
) -> int:
    """`doubt` is how far the row's own label trails. Labels that the model lacks come last."""
    assert predictor.margin
    known, found = set(predictor.labels or ()), []
    outputs = predictor.predict_batch([example.text for example in rows.examples])
    for example, output, place in zip(rows.examples, outputs, rows.places, strict=True):
        if output.label != example.label:
            is_known = known.issuperset(example.labels)
            doubt = round(abs(predictor.margin(*example)), 4) if is_known else None
            labels = example.labels, split_labels(output.label)
            shown = labels if predictor.multi_label else (example.label, output.label)
            cells = (example.text, *shown, round(output.score, 4), doubt, *place)
            found.append((-1 if doubt is None else doubt, dict(zip(_COLUMNS, cells, strict=True))))
    columns, path = _COLUMNS[0 if quote_text else 1 :], Path(path)
    with staged(path.parent) as scratch, table_writer(scratch, columns) as writer:
        for _, row in sorted(found, key=lambda pair: -pair[0]):
            writer.add({column: row[column] for column in columns})
        writer.write(scratch / path.name)
    return len(found)
