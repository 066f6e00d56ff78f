"""Runs a model over an exam, and marks what it answered."""

import difflib
import functools
import itertools
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ondevice.data.examples import split_labels
from ondevice.evaluation.asking import Said
from ondevice.evaluation.conditions import Condition
from ondevice.evaluation.exam import Exam, Runs
from ondevice.evaluation.subjects import Subject
from ondevice.evaluation.worst_case import worst_texts

_TIMED_TEXTS = 300


@dataclass(frozen=True)
class Answers:
    """What a model read and said under one condition."""

    texts: Runs
    said: Runs
    truths: list[str]
    scored: list[list[Said]] | None = None  # `said` in full, if the model has scores

    @functools.cached_property
    def right(self) -> NDArray[np.bool_]:
        """`[run, row]`: whether the label, or the whole corrected text, is the true one."""
        return np.array([list(map(str.__eq__, run, self.truths)) for run in self.said])

    def recalled(self, label: str, rows: list[int]) -> NDArray[np.float64]:
        """For each of `rows`, the share of the runs in which it was given `label`."""
        found = [[label in split_labels(run[row]) for row in rows] for run in self.said]
        return np.asarray(np.mean(found, axis=0))

    @functools.cached_property
    def words(self) -> NDArray[np.int64]:
        """`[4, run, row]`: a corrector's misspelled, fixed, sound and kept words."""
        runs = zip(self.texts, self.said, strict=True)
        counts = [list(map(_count_words, texts, said, self.truths)) for texts, said in runs]
        return np.array(counts).transpose(2, 0, 1)


Sheet = dict[Condition, Answers]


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


def _count_words(text: str, said: str, truth: str) -> tuple[int, int, int, int]:
    words = truth.split()
    before, after = (matching_words(words, other.split()) for other in (text, said))
    kept = sum(itertools.compress(after, before))
    return len(words) - sum(before), sum(after) - kept, sum(before), kept


def _search(subject: Subject, exam: Exam, most: int) -> Iterator[list[str]]:
    margin = subject.margin or (lambda text, label: 1.0 if subject.answer(text) == label else -1.0)
    for text, truth in zip(exam.clean, exam.truths, strict=True):
        lead = functools.partial(lambda label, typed: margin(typed, label), truth)
        yield worst_texts(text, lead, most, graded=subject.margin is not None)


def sit(subject: Subject, exam: Exam, progress: bool = False) -> Sheet:
    """Asks for each distinct text once: light noise leaves many of them as they were."""
    bar = functools.partial(tqdm, leave=False, disable=not (progress and sys.stderr.isatty()))
    most = max((c.level for c in exam.texts if c.kind == "worst"), default=0)
    searches = _search(subject, exam, most) if most else ()
    worst = list(bar(searches, desc="worst typos", total=len(exam.clean)))
    known: dict[str, str] = {}
    scored: dict[str, Said] = {}
    sheet = {}
    for condition, runs in bar(exam.texts.items(), desc=subject.name, unit=" conditions"):
        runs = runs or [[found[condition.level - 1] for found in worst]]
        new = [text for text in dict.fromkeys(itertools.chain(*runs)) if text not in known]
        if subject.say_all:
            scored.update(zip(new, subject.say_all(new), strict=True))
        labels = [scored[text].label for text in new] if scored else subject.answer_all(new)
        known.update(zip(new, labels, strict=True))
        said = [[known[text] for text in run] for run in runs]
        in_full = [[scored[text] for text in run] for run in runs] if scored else None
        sheet[condition] = Answers(runs, said, exam.truths, in_full)
    return sheet


def latency_us(subject: Subject, exam: Exam) -> float:
    """The median time from one clean text to its answer."""
    times = []
    for text in exam.clean[:: max(1, len(exam.clean) // _TIMED_TEXTS)]:
        start = time.perf_counter()
        subject.answer(text)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6
