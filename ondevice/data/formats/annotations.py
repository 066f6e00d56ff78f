"""What annotation tools export beside a label: whether anybody gave it, and whether they agreed."""

import contextlib
import dataclasses
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ondevice.data.cells import MISSING, Row, as_text, getter, leaves
from ondevice.data.columns import Wanted, bare, is_bookkeeping, is_label_name, is_text_name
from ondevice.errors import OndeviceError

Rows = Iterator[tuple[int, Row]]
Skip = Callable[[int, str], None]  # a row's number, and why

_UNREACHED = "that nobody labelled"
_ANSWERS = {"accept", "reject", "ignore"}
_MARKS = ("annotation_id", "_input_hash")  # of Label Studio and Prodigy
_CHOICES = getter("value.choices")
_TEMPLATE_ANSWERS = ("sentiment", "choice", "intent", "topic")  # as projects mostly name them
_FEW_CLASSES = 20


def _results_path(row: Row) -> str:
    """Label Studio renamed the list in its version 1.0."""
    return "completions.result" if "completions" in row else "annotations.result"


def is_label_studio_task(row: Row) -> bool:
    """Another table may have columns of these names, with plain cells in them."""
    annotations = row.get("annotations", row.get("completions", ""))
    return isinstance(row.get("data"), dict) and not isinstance(annotations, str)


@dataclass(frozen=True)
class Export:
    """The columns of a table, and the first rows, by which the tool that wrote it is known."""

    where: str
    columns: Sequence[str]
    sample: Sequence[Row]
    wanted: Wanted
    notes: list[str]

    def _is_prodigy(self) -> bool:
        answers = {as_text(row.get("answer")) for row in self.sample} - {""}
        is_marked = "_input_hash" in self.columns or "_task_hash" in self.columns
        has_question = "label" in self.columns or "accept" in self.columns
        return bool(answers) and answers <= _ANSWERS and (is_marked or has_question)

    def _is_flat(self) -> bool:
        """Label Studio's JSON-MIN or CSV."""
        has_times = "lead_time" in self.columns or "updated_at" in self.columns
        return has_times and {"annotator", "annotation_id"} <= set(self.columns)

    def _is_doccano(self) -> bool:
        """Its field for remarks gives it away, or in older versions its name for the text."""
        row = self.sample[0] if self.sample else {}
        is_old = isinstance(row.get("label"), list) and (
            isinstance(row.get("comments"), list) or ("data" in row and "text" not in row)
        )
        return "id" in row and (is_old or "Comments" in row or "annotation_approver" in row)

    def with_label_column(self) -> Wanted:
        """Where the annotator's answer is, unless the user has named a column."""
        if self.wanted.label:
            return self.wanted
        found = []
        if self._is_prodigy() and "accept" in self.columns:
            found = ["accept"]
        elif tasks := list(filter(is_label_studio_task, self.sample)):
            found = [self._choices_path(tasks)]
        elif self._is_doccano() and isinstance(self.sample[0].get("cats"), list):
            found = ["cats"]
        elif self._is_flat() and len(found := self._flat_answers()) > 1:
            raise OndeviceError(
                f"{self.where}: any of {', '.join(map(repr, found[:12]))} could be the annotator's "
                "answer, and the others came with the imported tasks. Choose with --label-column."
            )
        return dataclasses.replace(self.wanted, label=tuple(found))

    def _choices_path(self, tasks: Sequence[Row]) -> str:
        path = _results_path(tasks[0])
        results = [r for r in leaves(list(map(getter(path), tasks))) if isinstance(r, dict)]
        chosen = [result for result in results if _CHOICES(result) is not MISSING]
        if results and not chosen:
            raise OndeviceError(
                f"{self.where}: the annotations are of the type {results[0].get('type')!r}, not "
                "choices. Give --label-column the path to the label, as in "
                f"'{path.replace('.', '[0].')}[0].value.taxonomy[0][-1]'."
            )
        questions = list(dict.fromkeys(as_text(result.get("from_name")) for result in chosen))
        if len(questions) > 1 and not self.wanted.multi_label:
            raise OndeviceError(
                f"{self.where}: the annotators answered {', '.join(map(repr, questions[:12]))}. "
                f"Choose one, as in --label-column '{path}[from_name={questions[0]}].value.choices'"
                ", or add --multi-label."
            )
        return f"{path}.value.choices"

    def _flat_answers(self) -> list[str]:
        """JSON-MIN has the imported fields, then `id`, then the answers.

        That order is lost in CSV, which sorts them all, and where the tasks had their own `id`.
        """

        def values(key: str, rows: Iterable[Row] = self.sample) -> set[str]:
            return {as_text(row.get(key)) for row in rows} - {""}

        def is_free(key: str) -> bool:
            is_tools = is_bookkeeping(key) or key in ("agreement", "was_cancelled")
            return not (is_tools or key in self.wanted.text or values(key, unreached))

        def has_classes(key: str) -> bool:
            is_few = len(values(key)) <= max(len(self.sample) // 2, _FEW_CLASSES)
            return is_few and any(not value.isdigit() for value in values(key))

        unreached = [row for row in self.sample if not as_text(row.get("annotation_id"))]
        orders = [list(row) for row in self.sample if {"id", "annotator"} <= row.keys()]
        orders = [keys for keys in orders if 0 < keys.index("id") < keys.index("annotator")]
        between = (key for k in orders for key in k[k.index("id") : k.index("annotator")])
        free = [key for key in self.columns if is_free(key) and not is_text_name(key)]
        named = [key for key in free if is_label_name(key) or key == "choice"]
        labels = set().union(*map(values, named))
        likely = [key for key in free if key in named or values(key) & labels]
        if not orders:
            others = [key for key in free if key not in likely and has_classes(key)]
            if not others or len(likely) != 1 or bare(likely[0]) not in _TEMPLATE_ANSWERS:
                return [*likely, *others]
            self.notes.append(
                f"took {likely[0]!r} as the annotator's answer, and {others[0]!r} as imported "
                "with the tasks. To choose, use --label-column."
            )
            return likely
        answers = list(filter(is_free, dict.fromkeys(between)))
        return [key for key in answers if key in likely] or [*likely, *answers]

    def reviewed(self, rows: Rows, text: Sequence[str], label: Sequence[str], skip: Skip) -> Rows:
        """Without the rows that are no examples, and with an empty list where none applies."""
        if len(label) > 1:
            return rows
        column = label[0].removesuffix("[0]")  # whose cells may have to be made lists first
        if self._is_prodigy():
            return _prodigy_rows(rows, text, label[0], self.wanted.multi_label, skip)
        if self._is_flat() or any(map(is_label_studio_task, self.sample)):
            return _label_studio_rows(rows, label[0], column, skip)
        if self._is_doccano():
            return _doccano_rows(rows, column, self.where, self.wanted.multi_label, skip)
        marks = [mark for mark in _MARKS if mark not in self.columns]
        return _unannotated_rows(rows, marks, self.where)


def _unannotated_rows(rows: Rows, marks: Sequence[str], where: str) -> Rows:
    """The first rows showed no sign of a tool, so their labels have been taken as they stand."""
    for number, row in rows:
        if not row.keys().isdisjoint(marks):
            raise OndeviceError(
                f"{where}: the first rows have no annotator's answer, but some later ones do. "
                "Export only the annotated rows, or put the two kinds in separate files."
            )
        yield number, row


def _prodigy_rows(rows: Rows, text: Sequence[str], label: str, multi: bool, skip: Skip) -> Rows:
    """`label` is a question, of which each row asks one. So a text's labels lie in several rows."""
    first: dict[str, tuple[int, Row]] = {}
    answers: dict[str, dict[str, bool]] = defaultdict(dict)
    getters = list(map(getter, text))
    for number, row in rows:
        answer = as_text(row.get("answer"))
        if answer not in ("accept", "reject"):
            skip(number, "that the annotator ignored or never reached")
        elif multi and label == "label" and isinstance(row.get(label), str):
            key = as_text([get(row) for get in getters])
            first.setdefault(key, (number, row))
            answers[key][row[label]] = answer == "accept"
        elif answer == "accept" or label == "answer":
            yield number, {"accept": row.get("label", MISSING)} | row if label == "accept" else row
        else:
            skip(number, "that the annotator rejected")
    asked = {name for given in answers.values() for name in given}
    for key, (number, row) in first.items():
        accepted = [name for name, is_accepted in answers[key].items() if is_accepted]
        if accepted or answers[key].keys() == asked:
            yield number, row | {label: accepted}
        else:
            skip(number, "where the annotator rejected some labels and was not asked the others")


def _label_studio_rows(rows: Rows, label: str, column: str, skip: Skip) -> Rows:
    get = getter(label)
    for number, row in rows:
        if is_label_studio_task(row):
            if label.startswith("data"):  # The user asked for what was imported.
                yield number, row
                continue
            results = getter(_results_path(row))(row)
            is_done, is_empty = results is not MISSING, not any(leaves(results))
        else:
            is_done = (
                bool(as_text(row.get("annotation_id"))) and row.get("was_cancelled") is not True
            )
            if isinstance(cell := row.get(column), str) and cell.startswith('{"choices"'):
                with contextlib.suppress(ValueError):  # Its CSV has several choices as JSON.
                    row = row | {column: json.loads(cell)["choices"]}
            elif cell and isinstance(cell, str) and column != label:
                row = row | {column: [cell]}
            is_empty = get(row) is MISSING
        if is_done:
            yield number, row | {label: []} if is_empty else row
        else:
            skip(number, _UNREACHED)


def _doccano_rows(rows: Rows, label: str, where: str, multi: bool, skip: Skip) -> Rows:
    """It writes a row that nobody has reached just as it writes one to which no label applies."""
    get = getter(label)
    for number, row in rows:
        value = get(row)
        if isinstance(value, list) and any(isinstance(item, list) for item in value):
            raise OndeviceError(f"{where}: the labels mark spans. Export a classification project.")
        if multi and not any(map(as_text, leaves(value))):
            skip(number, f"{_UNREACHED} (doccano does not tell them from examples of no label)")
        elif isinstance(value, str) and as_text(row.get("Comments")).startswith("["):
            names = value.split("#")  # as its CSV separates them
            yield number, row | {label: names if all(names) else [value]}
        else:
            yield number, row
