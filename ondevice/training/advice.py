"""Tells the user what to expect of a model, where it is weakest, and what would help."""

import logging
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ondevice.confidence import report_sure, with_interval
from ondevice.data.discretion import named
from ondevice.data.doubt import doubts
from ondevice.data.examples import show_labels
from ondevice.data.f1 import micro_f1
from ondevice.data.formats.table import counted_rows, some
from ondevice.training.task import Floats, Task, Truths
from ondevice.training.teaching import NO_ROW, Teacher
from ondevice.training.threshold import Outcomes
from ondevice.training.validation import predicted

_log = logging.getLogger(__name__)
_SLIGHT_GAIN = 0.1  # of the errors that always answering the largest class makes
_NAMED = 3  # classes, and pairs
_FIRM_DOUBT, _NAMED_ROWS = 0.5, 10
_WEAK_RECALL = 0.8
_OUTNUMBERED = 3  # times
_OVERLAP = 0.1  # the share of a pair's learned rows that the model still confuses


def _confusions(scores: Floats, truths: Truths) -> NDArray[np.int64]:
    """`[true class, predicted class]`."""
    counts = np.zeros((truths.shape[1],) * 2, np.int64)
    np.add.at(counts, (truths.argmax(axis=1), scores.argmax(axis=1)), 1)
    return counts


def weak_classes(outcomes: Outcomes, threshold: float) -> list[str]:
    """Each with how many of its held-out rows are right, the worst first."""
    task, truths = outcomes.task, outcomes.truths
    said = predicted(outcomes.scores, threshold if task.multi_label else None)
    tested, right = truths.sum(axis=0), (truths & said).sum(axis=0)
    worst = np.argsort((right + 1) / (tested + 2), kind="stable")
    weak = [i for i in worst if tested[i] - right[i] > 1 and right[i] < _WEAK_RECALL * tested[i]]
    names = list(task.classes)
    return [f"{names[i]!r} ({right[i]} of {tested[i]} right)" for i in weak[:_NAMED]]


def confused_pairs(outcomes: Outcomes) -> Iterator[str]:
    """A sentence for each of the most confused, with the remedy that fits its cause."""
    names, sizes = list(outcomes.task.classes), outcomes.task.whole().sizes
    held = _confusions(outcomes.scores, outcomes.truths)
    learned = _confusions(outcomes.own_scores, outcomes.own_truths)
    errors, tested = np.triu(held + held.T, 1), held.sum(axis=1)
    # An error weighs more in a small class, which the accuracy hardly shows.
    rates = held / (tested[:, None] + 5)
    worth = np.where(errors > 1, rates + rates.T, 0)
    for place in np.argsort(-worth, axis=None, kind="stable")[:_NAMED]:
        small, large = pair = sorted(np.unravel_index(place, worth.shape), key=sizes.__getitem__)
        if worth.flat[place] < (1 - _WEAK_RECALL) / 2:
            return
        if sizes[large] >= _OUTNUMBERED * sizes[small] and held[small, large] > held[large, small]:
            remedy = (
                f"{names[small]!r} has only {counted_rows(int(sizes[small]))}: add more, or give "
                "--class-weight balanced"
            )
        elif learned[small, large] + learned[large, small] > _OVERLAP * learned[pair].sum():
            remedy = "Even learned rows are: check their labels, or merge the two"
        else:
            remedy = "Add rows that tell them apart in other words"
        yield (
            f"{names[small]!r} and {names[large]!r} are confused in "
            f"{counted_rows(int(errors.flat[place]))}. {remedy}."
        )


def report_doubts(teacher: Teacher, task: Task) -> None:
    head, rows = teacher.head, teacher.rows
    chances = doubts(head.probabilities(head.left_out), head.truths, task.multi_label)
    doubted = [i for i in np.argsort(-chances) if chances[i] > _FIRM_DOUBT and rows[i] != NO_ROW]
    names = list(task.classes)

    def show(i: int) -> str:
        given, likelier = show_labels(teacher.examples[i].label), names[head.left_out[i].argmax()]
        instead = f", but like {named(likelier)}" * (not head.truths[i, task.classes[likelier]])
        return f"\n  {task.place(rows[i])}: {named(given)}{instead}"

    if doubted:
        first = f", of which {_NAMED_ROWS} follow" * (len(doubted) > _NAMED_ROWS)
        message = "The other rows speak against the labels of %s%s. Check them:%s"
        _log.info(
            message, counted_rows(len(doubted)), first, "".join(map(show, doubted[:_NAMED_ROWS]))
        )


def _warn_of_guessing(outcomes: Outcomes, accuracy: float) -> None:
    task, largest = outcomes.task, int(outcomes.task.sizes.argmax())
    always = np.broadcast_to(np.arange(len(task.classes)) == largest, outcomes.truths.shape)
    guessed = micro_f1(outcomes.truths, always)
    if accuracy - guessed < _SLIGHT_GAIN * (1 - guessed):
        _log.warning(
            "The model scores %.1f%% on the dev rows, and always answering %r would score "
            "%.1f%%. Unless training was cut short, check the text and label columns, and "
            "look for mislabelled rows.",
            100 * accuracy,
            list(task.classes)[largest],
            100 * guessed,
        )


def report(outcomes: Outcomes, threshold: float) -> None:
    task = outcomes.task
    if (accuracy := outcomes.accuracy(threshold)) is None:
        _log.warning(
            "No class can spare a dev row, so the scores are not calibrated and `sure` says "
            "little. Add examples, or give dev data."
        )
        return
    scores, right = outcomes.answers()
    sure = scores >= threshold
    if task.multi_label and right[sure].any():
        message = "From a score of %.3f, expect %s of labels to be found, and %s to be right."
        _log.info(message, threshold, with_interval(sure[right]), with_interval(right[sure]))
    else:
        report_sure(threshold, task.settings.precision, sure[: len(outcomes.scores)], right[sure])
    if len(outcomes.out_of_scope):
        refused = outcomes.out_of_scope.max(axis=1) < threshold
        _log.info("Expect %s of out-of-scope texts not to be sure.", with_interval(refused))
    _warn_of_guessing(outcomes, accuracy)
    if weak := weak_classes(outcomes, threshold):
        _log.warning("The weakest classes, on held-out rows: %s.", ", ".join(weak))
    for sentence in () if task.multi_label else confused_pairs(outcomes):
        _log.info("%s", sentence)
    tested = zip(task.classes, outcomes.truths.any(axis=0), strict=True)
    if untested := [name for name, is_tested in tested if not is_tested]:
        _log.warning("No held-out row tests these classes: %s.", some(untested, repr))
