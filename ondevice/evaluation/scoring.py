"""From a model's answers to its figures."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import show_labels, split_labels
from ondevice.evaluation.answers import Answers, Sheet, latency_us, matching_words
from ondevice.evaluation.conditions import CLEAN, Condition
from ondevice.evaluation.exam import Exam
from ondevice.evaluation.metrics import calibration_error, macro_f1, micro_f1, precision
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


def headline(answers: Answers, exam: Exam) -> Spread:
    if exam.multi_label:
        return _spread([micro_f1(exam.truths, said) for said in answers.said])
    return accuracy(answers, exam)


def sureness(answers: Answers) -> tuple[Spread | None, Spread | None, Spread | None]:
    """The coverage and the precision of the sure answers, and the calibration error."""
    if answers.scored is None:
        return None, None, None
    covered, precise, errors = [], [], []
    true_names = list(map(split_labels, answers.truths))
    for run in answers.scored:
        covered.append(fmean(said.sure for said in run))
        precise.append(precision(answers.truths, [said.label * said.sure for said in run]))
        right = [said.top in names for said, names in zip(run, true_names, strict=True)]
        errors.append(calibration_error([said.score for said in run], right))
    known = [share for share in precise if share is not None]
    return _spread(covered), _spread(known) if known else None, _spread(errors)


def _condition(condition: Condition, sheet: Sheet, exam: Exam, subject: Subject) -> ConditionResult:
    answers, noise = sheet[condition], subject.trained_noise
    spread = headline(answers, exam)
    result = ConditionResult(
        condition.kind,
        condition.level,
        trained_on=None if noise is None else condition.is_among(noise),
        changed=fmean(fmean(map(str.__ne__, run, exam.clean)) for run in answers.texts),
        accuracy=accuracy(answers, exam),
        drop=headline(sheet[CLEAN], exam).mean - spread.mean,
    )
    if exam.task == "classifier":
        scores = [macro_f1(exam.truths, said) for said in answers.said]
        coverage, precise, error = sureness(answers)
        return dataclasses.replace(
            result,
            macro_f1=_spread(scores),
            micro_f1=spread if exam.multi_label else None,
            coverage=coverage,
            precision=precise,
            calibration_error=error,
        )
    misspelled, fixed, sound, kept = answers.words
    return dataclasses.replace(
        result, fixed=_share(fixed, misspelled), broken=_share(sound - kept, sound)
    )


def _classes(exam: Exam, clean: Answers, noisy: list[Answers]) -> list[ClassResult]:
    results = []
    for label, rows in exam.classes.items():
        on_clean, *recalls = (float(a.recalled(label, rows).mean()) for a in (clean, *noisy))
        under_noise = (
            float(np.average(recalls, weights=[len(a.said) for a in noisy])) if noisy else None
        )
        results.append(ClassResult(label, len(rows), on_clean, under_noise))
    return sorted(results, key=lambda c: (c.noisy_recall or 0, c.clean_recall, -c.rows))


def _confusions(clean: Answers, noisy: list[Answers]) -> list[Confusion]:
    def mistakes(runs: list[list[str]]) -> Counter[tuple[str, str]]:
        """With several labels, each one missed is paired with each one given in error."""
        pairs = itertools.chain(*(zip(clean.truths, run, strict=True) for run in runs))
        found: Counter[tuple[str, str]] = Counter()
        for pair, rows in Counter(pairs).items():
            true, said = (set(split_labels(label)) for label in pair)
            for missed_and_given in itertools.product(sorted(true - said), sorted(said - true)):
                found[missed_and_given] += rows
        return found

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
            labels = show_labels(exam.truths[row]), show_labels(said[row])
            yield Flip(condition.name, exam.clean[row], texts[row], *labels)

    mildest_first = sorted(sheet, key=lambda condition: condition.level)
    chosen: dict[str, Flip] = {}
    for flip in itertools.chain.from_iterable(itertools.zip_longest(*map(of, mildest_first))):
        if flip and len(chosen) < _MOST_FLIPS:
            chosen.setdefault(flip.clean, flip)
    return list(chosen.values())


def unseen_labels(subject: Subject, exam: Exam) -> dict[str, int]:
    if subject.labels is None:
        return {}
    unseen = exam.classes.keys() - set(subject.labels)
    return dict(Counter({name: len(exam.classes[name]) for name in sorted(unseen)}).most_common())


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
        classes=_classes(exam, sheet[CLEAN], noisy) if has_classes else [],
        confusions=_confusions(sheet[CLEAN], noisy) if has_classes else [],
        flips=_flips(sheet, exam) if quote_text else [],
        threshold=subject.threshold,
    )
