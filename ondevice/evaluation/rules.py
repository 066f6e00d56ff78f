"""Each rule of the gate, from measurements to findings."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ondevice.data.examples import Example, show_labels, split_labels
from ondevice.errors import OndeviceError
from ondevice.evaluation.answers import Sheet
from ondevice.evaluation.chance import Limit
from ondevice.evaluation.conditions import CLEAN
from ondevice.evaluation.exam import Exam
from ondevice.evaluation.figures import Figures
from ondevice.evaluation.scoring import headline
from ondevice.evaluation.subjects import Subject
from ondevice.evaluation.verdict import Finding, Regression

_HARMLESS_GROWTH = 1.1  # A few new classes fit in this; a lost quantization does not.
_ROUNDING = 1e-6  # A baseline keeps six digits.
_MOST_FLIPPED = 20


@dataclass(frozen=True)
class Budgets:
    max_bytes: int | None
    min_accuracy: float | None
    max_drop: float | None


def compare(limits: Mapping[str, Limit], figures: Figures) -> Iterator[Finding]:
    for name, limit in limits.items():
        if name not in figures:
            raise OndeviceError(
                f"The baseline has a figure {name!r}, which its test set does not give. "
                "Write it again with --update."
            )
        value = figures[name].value
        yield Finding(
            name,
            passed=value >= limit.value - limit.tolerance - _ROUNDING,
            detail=f"{value:.2%}, was {limit.value:.2%} "
            f"({100 * (value - limit.value):+z.2f} points, tolerance {100 * limit.tolerance:.2f})",
        )


def labels_kept(
    subject: Subject, former: Collection[str], retired: Collection[str]
) -> Iterator[Finding]:
    if subject.labels is None or not former:
        return
    vanished = sorted(set(former) - set(subject.labels) - set(retired))
    for label in vanished:
        yield Finding(f"label {label}", False, "vanished; if that is meant, give it to --retire")
    if not vanished:
        yield Finding("labels", True, "none vanished")


def within_budgets(
    subject: Subject, exam: Exam, sheet: Sheet, budgets: Budgets, former_bytes: int | None
) -> Iterator[Finding]:
    if (most := budgets.max_bytes) is not None:
        if subject.bytes is None:
            raise OndeviceError(f"The function {subject.name} has no size. Leave out max_size.")
        detail = f"{subject.bytes:,}, at most {most:,}"
        yield Finding("budget bytes", subject.bytes <= most, detail)
    elif former_bytes and subject.bytes:
        most = int(former_bytes * _HARMLESS_GROWTH)
        detail = f"{subject.bytes:,}, was {former_bytes:,}, at most {most:,} without --max-size"
        yield Finding("budget bytes", subject.bytes <= most, detail)
    means = {c: headline(answers, exam).mean for c, answers in sheet.items()}
    if (least := budgets.min_accuracy) is not None:
        detail = f"{means[CLEAN]:.2%} on clean text, at least {least:.2%}"
        yield Finding("budget accuracy", means[CLEAN] >= least - _ROUNDING, detail)
    if (deepest := budgets.max_drop) is not None:
        worst = min(means, key=means.__getitem__)
        drop = means[CLEAN] - means[worst]
        detail = f"{100 * drop:.2f} points under {worst.name}, at most {100 * deepest:.2f}"
        yield Finding("budget drop", drop <= deepest + _ROUNDING, detail)


def no_miss(subject: Subject, cases: Sequence[Example], quote_text: bool) -> Iterator[Finding]:
    answers = subject.answer_all([case.text for case in cases])
    misses = [(i, said) for i, said in enumerate(answers) if said != cases[i].label]
    for i, said in misses:
        quoted = (
            f"{cases[i].text!r} gave {show_labels(said)!r}, not {show_labels(cases[i].label)!r}"
        )
        yield Finding(f"must-pass row {i + 1}", False, quoted if quote_text else "missed")
    if not misses:
        yield Finding("must-pass", True, f"all {len(cases)} right")


def flipped(
    shipped: Sheet, new: Sheet, failed_labels: Collection[str], retired: Collection[str]
) -> list[Regression]:
    """Failed classes come first, then the rows that are lost under the most conditions."""
    lost = {c: shipped[c].right[0] & ~new[c].right[0] for c in new if c.kind != "worst"}
    truths = [set(split_labels(truth)) for truth in new[CLEAN].truths]
    losses = {row: [c for c in lost if lost[c][row]] for row in range(len(truths))}
    rows = [row for row, under in losses.items() if under and truths[row].isdisjoint(retired)]
    rows.sort(key=lambda row: (truths[row].isdisjoint(failed_labels), -len(losses[row])))
    found = []
    for row in rows[:_MOST_FLIPPED]:
        answers = new[condition := losses[row][0]]
        labels = show_labels(answers.truths[row]), show_labels(answers.said[0][row])
        found.append(Regression(condition.name, answers.texts[0][row], *labels))
    return found
