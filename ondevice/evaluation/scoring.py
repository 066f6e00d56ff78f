"""From a model's answers to its figures."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

from ondevice.evaluation.answers import Answers, Sheet, latency_us, matching_words
from ondevice.evaluation.conditions import CLEAN, Condition
from ondevice.evaluation.exam import Exam
from ondevice.evaluation.results import (
    ClassResult,
    ConditionResult,
    Confusion,
    Flip,
    ModelResult,
    Spread,
)
from ondevice.evaluation.subjects import Subject

_MOST_CONFUSIONS = _MOST_FLIPS = 20


def macro_f1(truths: Sequence[str], said: Sequence[str]) -> float:
    """Over the labels in `truths`, so that every run and model averages the same classes."""
    true, guessed = Counter(truths), Counter(said)
    hits = Counter(itertools.compress(truths, map(str.__eq__, truths, said)))
    return fmean(2 * hits[label] / (true[label] + guessed[label]) for label in true)


def _spread(values: Sequence[float]) -> Spread:
    return Spread(fmean(values), stdev(values) if len(values) > 1 else 0.0)


def _share(part: NDArray[np.int64], whole: NDArray[np.int64]) -> Spread | None:
    runs = zip(part.sum(axis=1).tolist(), whole.sum(axis=1).tolist(), strict=True)
    shares = [count / total for count, total in runs if total]
    return _spread(shares) if shares else None


def accuracy(answers: Answers, exam: Exam) -> Spread:
    if exam.task == "classifier":
        return _spread(answers.right.mean(axis=1).tolist())
    misspelled, fixed, sound, kept = answers.words.sum(axis=2)
    return _spread(((fixed + kept) / (misspelled + sound)).tolist())


def _condition(condition: Condition, sheet: Sheet, exam: Exam, subject: Subject) -> ConditionResult:
    answers, noise = sheet[condition], subject.trained_noise
    spread = accuracy(answers, exam)
    result = ConditionResult(
        condition.kind,
        condition.level,
        trained_on=None if noise is None else condition.is_among(noise),
        changed=fmean(fmean(map(str.__ne__, run, exam.clean)) for run in answers.texts),
        accuracy=spread,
        drop=accuracy(sheet[CLEAN], exam).mean - spread.mean,
    )
    if exam.task == "classifier":
        scores = [macro_f1(exam.truths, said) for said in answers.said]
        return dataclasses.replace(result, macro_f1=_spread(scores))
    misspelled, fixed, sound, kept = answers.words
    return dataclasses.replace(
        result, fixed=_share(fixed, misspelled), broken=_share(sound - kept, sound)
    )


def _classes(clean: Answers, noisy: list[Answers]) -> list[ClassResult]:
    labels, classes, rows = np.unique(clean.truths, return_inverse=True, return_counts=True)

    def recalls(sheets: list[Answers]) -> list[float]:
        right = np.concatenate([answers.right for answers in sheets]).mean(axis=0)
        return list((np.bincount(classes, right) / rows).tolist())

    under_noise = recalls(noisy) if noisy else [None] * len(labels)
    results = map(ClassResult, labels.tolist(), rows.tolist(), recalls([clean]), under_noise)
    return sorted(results, key=lambda c: (c.noisy_recall or 0, c.clean_recall, -c.rows))


def _confusions(clean: Answers, noisy: list[Answers]) -> list[Confusion]:
    def mistakes(runs: list[list[str]]) -> Counter[tuple[str, str]]:
        pairs = (zip(clean.truths, run, strict=True) for run in runs)
        return Counter(pair for pair in itertools.chain(*pairs) if pair[0] != pair[1])

    runs = [run for answers in noisy or [clean] for run in answers.said]
    on_clean = mistakes(clean.said)
    return [
        Confusion(truth, said, on_clean[truth, said], count / len(runs))
        for (truth, said), count in mistakes(runs).most_common(_MOST_CONFUSIONS)
    ]


def _flips(sheet: Sheet, exam: Exam) -> list[Flip]:
    """The conditions take turns, each with its least changed texts first."""

    def of(condition: Condition) -> Iterator[Flip]:
        answers = sheet[condition]
        texts, said = answers.texts[0], answers.said[0]
        # A corrector that changes a clean text has flipped it with no help from the noise.
        right_before = sheet[CLEAN].right[0] | (exam.task == "corrector" and condition == CLEAN)

        def damage(row: int) -> tuple[int, int]:
            words = matching_words(exam.clean[row].split(), texts[row].split())
            return words.count(False), len(texts[row])

        for row in sorted(np.flatnonzero(right_before & ~answers.right[0]).tolist(), key=damage):
            yield Flip(condition.name, exam.clean[row], texts[row], exam.truths[row], said[row])

    mildest_first = sorted(sheet, key=lambda condition: condition.level)
    chosen: dict[str, Flip] = {}
    for flip in itertools.chain.from_iterable(itertools.zip_longest(*map(of, mildest_first))):
        if flip and len(chosen) < _MOST_FLIPS:
            chosen.setdefault(flip.clean, flip)
    return list(chosen.values())


def unseen_labels(subject: Subject, exam: Exam) -> dict[str, int]:
    known = set(subject.labels or exam.truths)
    return dict(Counter(label for label in exam.truths if label not in known).most_common())


def score(subject: Subject, exam: Exam, sheet: Sheet, quote_text: bool) -> ModelResult:
    conditions = {c.name: _condition(c, sheet, exam, subject) for c in sheet}
    noisy = [answers for c, answers in sheet.items() if conditions[c.name].is_noisy]
    has_classes = exam.task == "classifier"
    return ModelResult(
        subject.name,
        subject.bytes,
        latency_us(subject, exam),
        conditions,
        unseen_labels(subject, exam),
        classes=_classes(sheet[CLEAN], noisy) if has_classes else [],
        confusions=_confusions(sheet[CLEAN], noisy) if has_classes else [],
        flips=_flips(sheet, exam) if quote_text else [],
    )
