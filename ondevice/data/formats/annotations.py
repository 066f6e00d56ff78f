"""What annotation tools export beside a label: whether anybody gave it, and whether they agreed."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ondevice.data.cells import MISSING, Row, as_text, getter, leaves
from ondevice.data.columns import Wanted, is_bookkeeping, is_label_name, is_text_name
from ondevice.errors import OndeviceError

Rows = Iterator[tuple[int, Row]]
Skip = Callable[[int, str], None]  # a row's number, and why

_UNREACHED = "that nobody labelled"
_ANSWERS = {"accept", "reject", "ignore"}


def is_label_studio_task(row: Row) -> bool:
    """Another table may have columns of these names, with plain cells in them."""
    return isinstance(row.get("data"), dict) and not isinstance(row.get("annotations", ""), str)


@dataclass(frozen=True)
class Export:
    """The columns of a table, and the first rows, by which the tool that wrote it is known."""

    where: str
    columns: Sequence[str]
    sample: Sequence[Row]
    wanted: Wanted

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
        elif any(map(is_label_studio_task, self.sample)):
            found = ["annotations.result.value.choices"]
        elif self._is_flat() and len(found := self._flat_answers()) > 1:
            raise OndeviceError(
                f"{self.where}: any of {', '.join(map(repr, found[:12]))} could be the annotator's "
                "answer, and the others came with the imported tasks. Choose with --label-column."
            )
        return dataclasses.replace(self.wanted, label=tuple(found))

    def _flat_answers(self) -> list[str]:
        """JSON-MIN has the imported fields, then `id`, then the answers. CSV sorts them all."""

        def values(key: str) -> set[str]:
            return {as_text(row.get(key)) for row in self.sample} - {""}

        def is_free(key: str) -> bool:
            is_text = is_text_name(key) or key in self.wanted.text
            return not (is_text or is_bookkeeping(key) or key in ("agreement", "was_cancelled"))

        orders = [list(row) for row in self.sample if {"id", "annotator"} <= row.keys()]
        between = (key for k in orders for key in k[k.index("id") : k.index("annotator")])
        answers = list(filter(is_free, dict.fromkeys(between)))
        free = list(filter(is_free, self.columns))
        named = [key for key in free if is_label_name(key) or key == "choice"]
        labels = set().union(*map(values, named))
        likely = [key for key in free if key in named or values(key) & labels]
        return [key for key in answers if key in likely] or [*likely, *answers]

    def reviewed(self, rows: Rows, text: Sequence[str], label: Sequence[str], skip: Skip) -> Rows:
        """Without the rows that are no examples, and with an empty list where none applies."""
        if len(label) > 1:
            return rows
        if self._is_prodigy():
            return _prodigy_rows(rows, text, label[0], self.wanted.multi_label, skip)
        if self._is_flat() or any(map(is_label_studio_task, self.sample)):
            return _label_studio_rows(rows, label[0], skip)
        if self._is_doccano() and self.wanted.multi_label:
            return _doccano_rows(rows, label[0], self.where, skip)
        return rows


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


def _label_studio_rows(rows: Rows, label: str, skip: Skip) -> Rows:
    get, results = getter(label), getter("annotations.result")
    for number, row in rows:
        if is_label_studio_task(row):
            if label.startswith("data"):  # The user asked for what was imported.
                yield number, row
                continue
            is_done, is_empty = results(row) is not MISSING, not any(leaves(results(row)))
        else:
            is_done = (
                bool(as_text(row.get("annotation_id"))) and row.get("was_cancelled") is not True
            )
            is_empty = get(row) is MISSING
        if is_done:
            yield number, row | {label: []} if is_empty else row
        else:
            skip(number, _UNREACHED)


def _doccano_rows(rows: Rows, label: str, where: str, skip: Skip) -> Rows:
    """It writes a row that nobody has reached just as it writes one to which no label applies."""
    get = getter(label)
    for number, row in rows:
        value = get(row)
        if isinstance(value, list) and any(isinstance(item, list) for item in value):
            raise OndeviceError(f"{where}: the labels mark spans. Export a classification project.")
        if not any(map(as_text, leaves(value))):
            skip(number, f"{_UNREACHED} (doccano does not tell them from examples of no label)")
        elif isinstance(value, str) and "Comments" in row and all(value.split("#")):
            yield number, row | {label: value.replace("#", ",")}  # as its CSV separates them
        else:
            yield number, row
