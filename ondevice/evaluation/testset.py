"""A test set: the user's rows, and their noisy copies, made once so that all models read alike."""

import dataclasses
import functools
import hashlib
import json
import logging
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence, Sized
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

from ondevice.data.columns import Wanted
from ondevice.data.examples import Example, Span, split_labels
from ondevice.data.formats import open_table
from ondevice.data.formats.memory import sources_of
from ondevice.data.labels import read_label_map, renamed
from ondevice.data.markup import has_markup
from ondevice.data.noise import KINDS, load_misspellings
from ondevice.data.noise.alignment import moved_spans
from ondevice.data.noise.refusals import refusals
from ondevice.data.options import Data, Reading, column_names, is_regular, source_name, source_path
from ondevice.data.reading import Place, read_examples, stream_placed, stream_texts
from ondevice.errors import OndeviceError
from ondevice.evaluation.conditions import CLEAN, RECORDED, Condition
from ondevice.evaluation.predictors import Predictor, Task
from ondevice.evaluation.slots import Marks, marks_of
from ondevice.files import PathLike

_log = logging.getLogger(__name__)

Runs = list[list[str]]  # [run][row]

_MANY_TEXTS = 3_000_000
_PAIR = ("noisy", "clean")
_NOT_FOR_CORRECTORS = {"worst", *(name for name, kind in KINDS.items() if kind.surrounds)}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def rows_sha256(examples: Iterable[Example]) -> str:
    return digest(sorted(examples))


@dataclass(frozen=True)
class TestRows:
    task: Task
    examples: list[Example]  # For a corrector, the label is the clean text.
    places: Sequence[Place] = ()  # only a classifier's
    unmapped: Sequence[Example] = ()  # the same rows before the label map
    multi_label: bool = False
    out_of_scope: Sequence[str] = ()

    def names(self) -> list[str]:
        """How a report points at each row without quoting it."""
        if not self.places:
            return [f"row {number}" for number in range(1, len(self.examples) + 1)]
        if len({source for source, _, _ in self.places}) == 1:
            return [f"{unit} {number}" for _, unit, number in self.places]
        return [f"{unit} {number} of {Path(source).name}" for source, unit, number in self.places]

    def with_off_topic(self, texts: Iterable[str], is_off: Callable[[str], bool]) -> "TestRows":
        """The rows whose label `is_off` join the `texts`, in an order that no file's affects."""
        kept = [not is_off(example.label) for example in self.examples]
        examples, unmapped = ([*compress(each, kept)] for each in (self.examples, self.unmapped))
        places = [*compress(self.places, kept)]
        if not any(example.label for example in examples):
            raise OndeviceError("No test row has a class. Check the columns and the label map.")
        off_topic = sorted([*texts, *(text for text, label in self.examples if is_off(label))])
        return TestRows(self.task, examples, places, unmapped, self.multi_label, off_topic)


def _pairs(data: Data, reading: Reading) -> TestRows:
    noisy, clean = column_names(reading.text_column), column_names(reading.label_column)
    if reading.label_map or reading.multi_label or reading.slots or noisy[1:] or clean[1:]:
        raise OndeviceError(
            "A corrector is measured on one noisy and one clean column, which have no labels. "
            "Leave out --label-map, --multi-label and --slots, and name each column once."
        )
    named = (*noisy, "noisy")[0], (*clean, "clean")[0]
    otherwise = _PAIR if reading.borrowed else None
    return TestRows("corrector", list(read_examples(data, named, otherwise, reading.encoding)))


def _holds_pairs(data: Data, encoding: str | None) -> bool:
    """It looks only at what can be read twice, which a pipe or a generator cannot."""
    if isinstance(data, str | os.PathLike):
        can_reread = is_regular(source_path(data)[0])
    else:
        can_reread = isinstance(data, Sized) and sources_of(data)[0] is data
    if not can_reread:
        return False
    try:
        with open_table(data, Wanted(("noisy",), ("clean",), encoding=encoding)) as table:
            names = {column.casefold() for column in table.columns}
    except OndeviceError:
        return False
    return names >= {*_PAIR} and not names >= {"text", "label"}


def read_rows(data: Data, task: Task | None, reading: Reading) -> TestRows:
    """With no task, as for a function, `text` and `label` come first, then `noisy` and `clean`."""
    is_open = task is None and reading == Reading(encoding=reading.encoding)
    if task == "corrector" or (is_open and _holds_pairs(data, reading.encoding)):
        return _pairs(data, reading)
    renames, examples, places, unmapped = read_label_map(reading.label_map), [], [], []
    for place, row in stream_placed(data, dataclasses.replace(reading, label_map=None)):
        if (label := renamed(row.label, renames)) or reading.multi_label:
            example = Example(row.text, label)
            examples.append(example.with_spans(row.spans) if row.spans else example)
            places.append(place)
            unmapped.append(row)
    if not examples:
        raise OndeviceError(f"The label map drops every row of {source_name(data)}. Keep some.")
    return TestRows("classifier", examples, places, unmapped, reading.multi_label)


def read_test_rows(
    predictors: Sequence[Predictor],
    data: Data,
    out_of_scope: Data | None,
    reading: Reading,
    classes: Collection[str] = (),
) -> TestRows:
    """For these models. A row that is `not sure` is off-topic, unless that is among `classes`."""
    tasks = {predictor.task: predictor.name for predictor in predictors if predictor.task}
    if len(tasks) > 1:
        raise OndeviceError(
            f"{tasks['classifier']} is a classifier and {tasks['corrector']} a corrector. "
            "Measure them apart, or put the corrector in front with --corrector."
        )
    if out_of_scope is not None and (blind := [p for p in predictors if p.threshold is None]):
        raise OndeviceError(
            f"{blind[0].name} has no scores, so it cannot be unsure. Leave out --out-of-scope."
        )
    if any(predictor.multi_label for predictor in predictors):
        reading = dataclasses.replace(reading, multi_label=True)
    if slotted := [predictor.name for predictor in predictors if predictor.slot_names]:
        reading = dataclasses.replace(reading, slots=True)
    rows = read_rows(data, next(iter(tasks), None), reading)
    if slotted and not any(row.spans for row in rows.examples):
        _log.warning("%s marks no slot, so those of %s go untested.", source_name(data), slotted[0])
    is_plain = rows.task == "classifier" and not reading.slots
    if is_plain and any(has_markup(row.text) for row in rows.examples):
        _log.warning("%s has slots' markup, which is read as text. Add --slots.", source_name(data))
    return rows.with_off_topic(
        read_out_of_scope(out_of_scope, reading),
        lambda label: label not in classes and any(p.means_off_topic(label) for p in predictors),
    )


def read_out_of_scope(data: Data | None, reading: Reading) -> list[str]:
    if data is None:
        return []
    found = stream_texts(data, reading.text_column, borrowed=True, encoding=reading.encoding)
    if not (texts := list(found)):
        raise OndeviceError(f"{source_name(data)} has no text. Add some, or drop --out-of-scope.")
    return texts


@dataclass(frozen=True)
class TestSet:
    task: Task
    truths: list[str]
    texts: dict[Condition, Runs]  # No runs for `worst`, whose texts depend on the model.
    runs: int
    seed: int
    sha256: str  # of the test set, whatever the order of its rows
    multi_label: bool
    row_names: list[str]
    out_of_scope: Sequence[str]
    refusals: Sequence[Example]  # each under the label of the command that it refuses
    spans: Sequence[Sequence[Span]] = ()  # each clean text's, unless no row has any
    _moved: dict[tuple[int, str], Marks] = field(default_factory=dict, repr=False)

    @functools.cached_property
    def classes(self) -> dict[str, list[int]]:
        """The rows that have each label, by name."""
        rows = defaultdict(list)
        for row, truth in enumerate(self.truths):
            for name in split_labels(truth):
                rows[name].append(row)
        return dict(sorted(rows.items()))

    @property
    def clean(self) -> list[str]:
        return self.texts[CLEAN][0]

    @property
    def slot_names(self) -> set[str]:
        return {span.name for spans in self.spans for span in spans}

    def slots_in(self, texts: Sequence[str]) -> list[Marks]:
        """The true slots of a noisy copy. They are kept, since each model asks for them."""
        for row, text in enumerate(texts):
            if (row, text) not in self._moved:
                self._moved[row, text] = marks_of(
                    moved_spans(self.spans[row], self.clean[row], text)
                )
        return [self._moved[key] for key in enumerate(texts)]

    def slots_sha256(self) -> str | None:
        return digest([sorted(marks_of(spans)) for spans in self.spans]) if self.spans else None

    def noise_sha256(self, left_out: Collection[str] = ()) -> str:
        return digest([digest(runs) for c, runs in self.texts.items() if c.name not in left_out])


def add_noise(
    test_rows: TestRows,
    conditions: Sequence[Condition],
    runs: int,
    seed: int = 0,
    misspellings: PathLike | None = None,
    encoding: str | None = None,
) -> TestSet:
    task = test_rows.task
    if runs < 1:
        raise OndeviceError(f"runs is {runs}. Use 1 or more.")
    kinds = {condition.kind for condition in conditions}
    if task == "corrector" and (unfit := sorted(kinds & _NOT_FOR_CORRECTORS)):
        raise OndeviceError(f"The noise `{unfit[0]}` is for classifiers. Leave it out.")
    if misspellings is not None and "natural" not in kinds:
        raise OndeviceError(f"No noise would use {misspellings}. Add `natural` to --noise.")
    listed = load_misspellings(misspellings, encoding) if "natural" in kinds else {}
    # Sorted, so that sorting the file changes neither the noise nor the hash.
    named = sorted(
        zip(test_rows.examples, test_rows.names(), strict=True),
        key=lambda pair: (pair[0], sorted(marks_of(pair[0].spans)), pair[1]),
    )
    rows, names = [row for row, _ in named], [name for _, name in named]
    if (copies := len(rows) * runs * len(conditions)) > _MANY_TEXTS:
        message = "This makes %s noisy texts in memory. For fewer, use --runs, --noise or a sample."
        _log.warning(message, f"{copies:,}")
    given, truths = [row.text for row in rows], [row.label for row in rows]
    texts = {CLEAN: [given]} if task == "classifier" else {CLEAN: [truths], RECORDED: [given]}
    for condition in conditions:
        count = runs if condition.is_random else 0
        # The key leaves a user's function behind, since a sweep sends its test sets to workers.
        key = Condition(condition.kind, condition.level)
        texts[key] = [condition.apply(texts[CLEAN][0], seed, i, listed) for i in range(count)]
    facts = rows_sha256(rows), test_rows.multi_label, names, test_rows.out_of_scope
    refused = refusals(rows, seed) if task == "classifier" else []
    spans = [row.spans for row in rows]
    return TestSet(task, truths, texts, runs, seed, *facts, refused, spans if any(spans) else ())
