"""What annotation tools export beside a label: whether anybody gave it, and whether they agreed."""

import contextlib
import json
import re
from collections.abc import Callable

from ondevice.data.cells import MISSING, Row, as_text, leaves, look_up
from ondevice.data.columns import bare, is_bookkeeping, is_label_name, is_text_name
from ondevice.data.formats.table import Rows, Table, some

UNREACHED = "that nobody labelled"

_ANSWERS = {"accept", "reject", "ignore"}
_MARKS = {"annotation_id", "_input_hash"}  # of Label Studio and Prodigy
_FEW_CLASSES = 20


def _results_path(row: Row) -> str:
    """Label Studio renamed the list in its version 1.0."""
    return "completions.result" if "completions" in row else "annotations.result"


def is_label_studio_task(row: Row) -> bool:
    """Another table may have columns of these names, with plain cells in them."""
    annotations = row.get("annotations", row.get("completions", ""))
    return isinstance(row.get("data"), dict) and not isinstance(annotations, str)


def label_studio_regions(task: Row, table: Table) -> list[Row]:
    """The spans of the annotation that gives the label, or else of the first."""
    chosen = re.match(r"\w+(\[-?\d+\])\.result", table.label[0])
    results = look_up(task, _results_path(task).replace(".", f"{chosen[1] if chosen else '[0]'}."))
    values = (result.get("value") for result in leaves(results) if isinstance(result, dict))
    return [value for value in values if isinstance(value, dict) and value.get("labels")]


def annotation_tool(table: Table) -> tuple[list[str], Callable[[Table, Rows], Rows]]:
    """The column of the annotator's answer, if the tool has its own, and what reviews the rows."""
    columns, first = table.columns.keys(), table.sample[0] if table.sample else {}
    is_open = table.wanted.labelled and not table.wanted.label
    answers = {as_text(row.get("answer")) for row in table.sample} - {""}
    asks = table.format == "JSON Lines" and columns & {"label", "accept"}
    if answers and answers <= _ANSWERS and (asks or columns & {"_input_hash", "_task_hash"}):
        return ["accept"] * ("accept" in columns), _prodigy_rows
    if tasks := list(filter(is_label_studio_task, table.sample)):
        return [_choices_path(table, tasks)] if is_open else [], _label_studio_rows
    if columns >= {"annotator", "annotation_id"} and columns & {"lead_time", "updated_at"}:
        return _flat_answer(table) if is_open else [], _label_studio_rows
    # Its field for remarks gives doccano away, or in older versions its name for the text.
    is_old = isinstance(first.get("label"), list) and (
        isinstance(first.get("comments"), list) or ("data" in first and "text" not in first)
    )
    is_marked = "id" in first and (is_old or first.keys() & {"Comments", "annotation_approver"})
    is_retyped = list(map(bare, columns)) == ["id", "text", "label", "comments"]
    if is_marked or (is_retyped and "#" in as_text(table.sample)):
        return ["cats"] * isinstance(first.get("cats"), list), _doccano_rows
    return [], _unannotated_rows


def _choices_path(table: Table, tasks: list[Row]) -> str:
    path = _results_path(tasks[0])
    results = [r for r in leaves([look_up(task, path) for task in tasks]) if isinstance(r, dict)]
    chosen = [result for result in results if look_up(result, "value.choices") is not MISSING]
    if results and not chosen:
        raise table.error(
            f"the annotations are of the type {results[0].get('type')!r}, not choices. Give "
            "--label-column the path to the label, as in "
            f"'{path.replace('.', '[0].')}[0].value.taxonomy[0][-1]'."
        )
    questions = list(dict.fromkeys(as_text(result.get("from_name")) for result in chosen))
    if len(questions) > 1 and not table.wanted.multi_label:
        raise table.error(
            f"the annotators answered {some(questions)}. Choose one, as in --label-column "
            f"'{path}[from_name={questions[0]}].value.choices', or add --multi-label."
        )
    return f"{path}.value.choices"


def _flat_answer(table: Table) -> list[str]:
    """Label Studio's JSON-MIN has the imported fields, then `id`, then the answers.

    That order is lost in its CSV, which sorts them all, and where the tasks had their own `id`.
    """

    def could_be(key: str) -> bool:
        if is_bookkeeping(key) or key in ("agreement", "was_cancelled", *table.wanted.text):
            return False
        if key in table.slot_columns:
            return False
        given = [row for row in table.sample if as_text(row.get(key))]
        is_few = len({as_text(row[key]) for row in given}) <= max(len(given) // 2, _FEW_CLASSES)
        is_imported = not given or not all(as_text(row.get("annotation_id")) for row in given)
        return (is_few or is_label_name(key)) and not is_imported

    found = list(filter(could_be, table.columns))
    orders = (list(row) for row in table.sample if {"id", "annotator"} <= row.keys())
    after = {
        k for ks in orders if ks[0] != "id" for k in ks[ks.index("id") : ks.index("annotator")]
    }
    found = [key for key in found if key in after or not is_text_name(key)]
    named = [key for key in found if is_label_name(key) or key == "choice"]
    if after:
        found = [key for key in named if key in after] or [
            k for k in found if k in {*named, *after}
        ]
    return table.only(found, "the annotator's answer", "--label-column")


def _unannotated_rows(table: Table, rows: Rows) -> Rows:
    """The first rows showed no sign of a tool, so their labels are taken as they stand."""
    marks = _MARKS - table.columns.keys()
    for number, row in rows:
        if not row.keys().isdisjoint(marks):
            raise table.error(
                "the rows up to here have no annotator's answer, but some later ones do. "
                "Export only the annotated rows, or put the two kinds in separate files."
            )
        yield number, row


def _prodigy_rows(table: Table, rows: Rows) -> Rows:
    """`label` is a question, of which each row asks one. So a text's labels lie in several rows."""
    texts: dict[str, tuple[int, Row, dict[str, bool]]] = {}
    label = table.label[0]
    for number, row in rows:
        answer = as_text(row.get("answer"))
        if answer not in ("accept", "reject"):
            table.skip(number, "that the annotator ignored or never reached")
        elif table.wanted.multi_label and label == "label" and isinstance(row.get(label), str):
            text = as_text([look_up(row, column) for column in table.text])
            texts.setdefault(text, (number, row, {}))[2][row[label]] = answer == "accept"
        elif answer == "accept" or label == "answer":
            yield number, {"accept": row.get("label", MISSING)} | row
        else:
            table.skip(number, "that the annotator rejected")
    asked = {name for _, _, given in texts.values() for name in given}
    for number, row, given in texts.values():
        if any(given.values()) or given.keys() == asked:
            yield number, row | {label: [name for name in given if given[name]]}
        else:
            table.skip(
                number, "where the annotator rejected some labels and was not asked the others"
            )


def _label_studio_rows(table: Table, rows: Rows) -> Rows:
    label = table.label[0]
    column = label.removesuffix("[0]")  # whose cells have to be made lists first
    for number, row in rows:
        if not is_label_studio_task(row):
            is_done = as_text(row.get("annotation_id")) and row.get("was_cancelled") is not True
            answer = row.get(column)
            if isinstance(answer, str) and answer.startswith('{"choices"'):
                with contextlib.suppress(ValueError):  # Its CSV has several choices as JSON.
                    row = row | {column: json.loads(answer)["choices"]}
            elif answer and isinstance(answer, str) and column != label:
                row = row | {column: [answer]}
            is_empty = look_up(row, label) is MISSING
        elif label.startswith("data"):  # The user asked for what was imported.
            is_done, is_empty = True, False
        else:
            results = look_up(row, _results_path(row))
            is_done, is_empty = results is not MISSING, not any(leaves(results))
        if is_done:
            yield number, row | {label: []} if is_empty else row
        else:
            table.skip(number, UNREACHED)


def _doccano_rows(table: Table, rows: Rows) -> Rows:
    """It writes a row that nobody has reached just as it writes one to which no label applies."""
    label = table.label[0].removesuffix("[0]")
    for number, row in rows:
        value = look_up(row, label)
        if isinstance(value, list) and any(isinstance(item, list) for item in value):
            raise table.error(
                "the labels mark spans, and no text has a class. Export a project of "
                "classification, or of intent detection and slot filling."
            )
        if table.wanted.multi_label and not any(map(as_text, leaves(value))):
            table.skip(
                number, f"{UNREACHED} (doccano does not tell them from examples of no label)"
            )
        elif isinstance(value, str) and ("#" in value or label != table.label[0]):
            names = value.split("#")  # Its CSV sorts a row's labels, and joins them so.
            yield number, row | {label: names if all(names) and names == sorted(names) else [value]}
        else:
            yield number, row
