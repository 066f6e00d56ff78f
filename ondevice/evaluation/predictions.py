"""A model's predictions on a test set, under each condition."""

import dataclasses
import difflib
import functools
import itertools
import statistics
import sys
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ondevice.data.examples import is_not_sure, split_labels
from ondevice.evaluation.conditions import CLEAN, Condition
from ondevice.evaluation.predictors import Output, Predictor, remembering
from ondevice.evaluation.slots import SlotMatches, marks_of
from ondevice.evaluation.testset import Runs, TestSet
from ondevice.evaluation.worst_case import worst_texts

_TIMED_TEXTS = 300
_BARELY_SEEN = 0.05  # of the changed texts: folding has its exceptions, such as ß in capitals


@dataclass(frozen=True)
class Predictions:
    """What a model read and predicted under one condition."""

    texts: Runs
    outputs: list[list[Output]]  # [run][row]
    truths: list[str]
    slots: SlotMatches | None = None  # if the model looks for slots, and the rows have some

    @functools.cached_property
    def labels(self) -> Runs:
        return [[output.label for output in run] for run in self.outputs]

    @functools.cached_property
    def right(self) -> NDArray[np.bool_]:
        """`[run, row]`: whether the label, or the whole corrected text, is the true one."""
        return np.array([list(map(str.__eq__, run, self.truths)) for run in self.labels])

    @functools.cached_property
    def sure(self) -> NDArray[np.bool_]:
        return np.array([[output.sure for output in run] for run in self.outputs])

    @functools.cached_property
    def sure_wrong(self) -> NDArray[np.bool_]:
        """`[run, row]`: whether a label is sure and not true."""
        _, given, hits = self.label_counts()
        return np.asarray(self.sure & (given > hits))

    def label_counts(self, counted: Collection[str] | None = None) -> NDArray[np.int64]:
        """`[3, run, row]`: the labels that are true, that were given, and that are both."""

        @functools.cache
        def count(*labels: str) -> tuple[int, int, int]:
            true, given = (
                {name for name in split_labels(label) if counted is None or name in counted}
                for label in labels
            )
            return len(true), len(given), len(true & given)

        counts = [list(map(count, self.truths, run)) for run in self.labels]
        return np.array(counts).transpose(2, 0, 1)

    def recalled(self, label: str, rows: list[int]) -> NDArray[np.float64]:
        """For each of `rows`, the share of the runs in which it was given `label`."""
        found = [[label in split_labels(run[row]) for row in rows] for run in self.labels]
        return np.asarray(np.mean(found, axis=0))

    @functools.cached_property
    def words(self) -> NDArray[np.int64]:
        """`[4, run, row]`: a corrector's misspelled, fixed, sound and kept words."""
        runs = zip(self.texts, self.labels, strict=True)
        counts = [
            list(map(_count_words, texts, predicted, self.truths)) for texts, predicted in runs
        ]
        return np.array(counts).transpose(2, 0, 1)


@dataclass(frozen=True)
class ModelPredictions:
    """All that one model predicted on one test set."""

    predictor: Predictor
    test_set: TestSet
    conditions: dict[Condition, Predictions]
    out_of_scope: list[Output]  # none if it has no scores
    obeyed: list[bool]  # for each refusal, whether it is sure of the command all the same

    @property
    def clean(self) -> Predictions:
        return self.conditions[CLEAN]

    @property
    def accepted(self) -> list[bool]:
        """For each off-topic text, whether it is sure of a class."""
        return [output.sure and not is_not_sure(output.label) for output in self.out_of_scope]

    def cannot_see(self, condition: Condition) -> bool:
        """Whether the noise changed no text, or is folded away and so changed no score."""
        if not condition.is_random:
            return False
        noisy, texts, outputs = self.conditions[condition], self.test_set.clean, self.clean.outputs
        moved = [
            self.predictor.threshold is None or _read(run_outputs[row]) != _read(outputs[0][row])
            for run, run_outputs in zip(noisy.texts, noisy.outputs, strict=True)
            for row, text in enumerate(run)
            if text != texts[row]
        ]
        return sum(moved) <= _BARELY_SEEN * len(moved)

    def without(self, left_out: Collection[Condition]) -> "ModelPredictions":
        texts = {c: runs for c, runs in self.test_set.texts.items() if c not in left_out}
        test_set = dataclasses.replace(self.test_set, texts=texts)
        conditions = {condition: self.conditions[condition] for condition in texts}
        return dataclasses.replace(self, test_set=test_set, conditions=conditions)


def _read(output: Output) -> object:
    """Without the slots' offsets, which even noise that is folded away may move."""
    return output._replace(slots=None), [(slot.name, slot.score) for slot in output.slots or ()]


def matching_words(words: list[str], others: list[str]) -> list[bool]:
    """For each of `words`, whether `others` has it in its place."""
    if len(words) == len(others):
        return list(map(str.__eq__, words, others))
    matches = [False] * len(words)
    for change, i, j, _, _ in difflib.SequenceMatcher(None, words, others, False).get_opcodes():
        if change == "equal":
            matches[i:j] = [True] * (j - i)
    # A text with a word too many must not pass for a perfect one.
    return [*matches[:-1], False] if all(matches) and matches else matches


def _count_words(text: str, predicted: str, truth: str) -> tuple[int, int, int, int]:
    words = truth.split()
    before, after = (matching_words(words, other.split()) for other in (text, predicted))
    kept = sum(itertools.compress(after, before))
    return len(words) - sum(before), sum(after) - kept, sum(before), kept


def _search(predictor: Predictor, test_set: TestSet, most: int) -> Iterator[list[str]]:
    def right_or_wrong(text: str, label: str) -> float:
        return 1.0 if predictor.predict(text).label == label else -1.0

    margin = predictor.margin or right_or_wrong
    for text, truth in zip(test_set.clean, test_set.truths, strict=True):
        lead = functools.partial(lambda label, typed: margin(typed, label), truth)
        yield worst_texts(text, lead, most, graded=predictor.margin is not None)


def predict_test_set(
    predictor: Predictor, test_set: TestSet, progress: bool = False
) -> ModelPredictions:
    """Asks for each distinct text once: light noise leaves many of them as they were."""
    bar = functools.partial(tqdm, leave=False, disable=not (progress and sys.stderr.isatty()))
    most = max((c.level for c in test_set.texts if c.kind == "worst"), default=0)
    searches = _search(predictor, test_set, most) if most else ()
    worst = list(bar(searches, desc="worst typos", total=len(test_set.clean)))
    predict_batch, by_condition = remembering(predictor, {}).predict_batch, {}
    for condition, runs in bar(test_set.texts.items(), desc=predictor.name, unit=" conditions"):
        runs = runs or [[found[condition.level - 1] for found in worst]]
        outputs, slots = list(map(predict_batch, runs)), None
        if test_set.spans and outputs[0][0].slots is not None:
            found = [[marks_of(output.slots or ()) for output in run] for run in outputs]
            slots = SlotMatches(list(map(test_set.slots_in, runs)), found)
        by_condition[condition] = Predictions(runs, outputs, test_set.truths, slots)
    if predictor.threshold is None:
        return ModelPredictions(predictor, test_set, by_condition, [], [])
    refused = test_set.refusals
    answers = zip(refused, predictor.predict_batch([row.text for row in refused]), strict=True)
    obeyed = [o.sure and not {*row.labels}.isdisjoint(split_labels(o.label)) for row, o in answers]
    out_of_scope = predictor.predict_batch(test_set.out_of_scope)
    return ModelPredictions(predictor, test_set, by_condition, out_of_scope, obeyed)


def latency_us(predictor: Predictor, test_set: TestSet) -> float:
    """The median time from one clean text to its prediction."""
    times = []
    for text in test_set.clean[:: max(1, len(test_set.clean) // _TIMED_TEXTS)]:
        start = time.perf_counter()
        predictor.predict(text)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6
