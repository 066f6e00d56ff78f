"""The rows that a model disputes most firmly, which are the likeliest to be mislabelled."""

from pathlib import Path

from ondevice.data.examples import split_labels
from ondevice.data.writing import table_format, table_writer
from ondevice.errors import OndeviceError
from ondevice.evaluation.cases import Cases
from ondevice.evaluation.subjects import Subject
from ondevice.files import PathLike, staged

_COLUMNS = ("text", "label", "prediction", "score", "doubt", "source", "line")


def require_scores(subject: Subject, path: PathLike) -> None:
    table_format(Path(path))
    if subject.margin is None:
        raise OndeviceError(
            f"Finding mislabelled rows takes a classifier's scores, and {subject.name} has none. "
            "Give an exported classifier first."
        )


def write_suspects(subject: Subject, cases: Cases, path: PathLike, quote_text: bool) -> int:
    """`doubt` is how far the row's own label trails. Labels that the model lacks come last."""
    assert subject.say_all
    assert subject.margin
    known, found = set(subject.labels or ()), []
    answers = subject.say_all([example.text for example in cases.examples])
    for example, said, place in zip(cases.examples, answers, cases.places, strict=True):
        if said.label != example.label:
            is_known = known.issuperset(example.labels)
            doubt = round(abs(subject.margin(*example)), 4) if is_known else None
            labels = example.labels, split_labels(said.label)
            shown = labels if subject.multi_label else (example.label, said.label)
            cells = (example.text, *shown, round(said.score, 4), doubt, *place)
            found.append((-1 if doubt is None else doubt, dict(zip(_COLUMNS, cells, strict=True))))
    columns, path = _COLUMNS[0 if quote_text else 1 :], Path(path)
    with staged(path.parent) as scratch, table_writer(scratch, columns) as writer:
        for _, row in sorted(found, key=lambda pair: -pair[0]):
            writer.add({column: row[column] for column in columns})
        writer.write(scratch / path.name)
    return len(found)
