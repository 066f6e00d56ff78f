"""Each rule of the gate, from a candidate's predictions to findings."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ondevice.data.examples import Example, show_labels, split_labels
from ondevice.errors import OndeviceError
from ondevice.evaluation.conditions import CLEAN
from ondevice.evaluation.gate.baseline import Baseline, make_baseline
from ondevice.evaluation.gate.figures import (
    Figures,
    Limit,
    class_figure_name,
    paired_limits,
    watched_figures,
)
from ondevice.evaluation.gate.verdict import Finding, Regression, Verdict
from ondevice.evaluation.predictions import ByCondition
from ondevice.evaluation.predictors import Predictor
from ondevice.evaluation.scoring import headline
from ondevice.evaluation.testset import TestSet

_HARMLESS_GROWTH = 1.1  # A few new classes fit in this; a lost quantization does not.
_ROUNDING = 1e-6  # A baseline keeps six digits.
_MOST_FLIPPED = 20


@dataclass(frozen=True)
class Budgets:
    max_bytes: int | None
    min_accuracy: float | None
    max_drop: float | None


def judge_by_baseline(
    candidate: Predictor,
    by_condition: ByCondition,
    stored: Baseline,
    test_set: TestSet,
    retired: Collection[str] = (),
) -> Verdict:
    if still_tested := sorted(set(retired) & set(test_set.classes)):
        raise OndeviceError(
            f"The baseline's figures count the retired label {still_tested[0]!r}. "
            "Use --against with the shipped file, or write a new baseline with --update."
        )
    findings = [
        *compare(stored.figures, watched_figures(by_condition, test_set)),
        *labels_kept(candidate, stored.labels, retired),
    ]
    return Verdict(f"{candidate.name} against its baseline", findings, [], [])


def judge_against(
    candidate: Predictor,
    by_condition: ByCondition,
    reference: Predictor,
    by_reference: ByCondition,
    test_set: TestSet,
    retired: Collection[str] = (),
) -> Verdict:
    # The shipped model misses every row of a new class, and that gain would hide a loss elsewhere.
    tested = set(test_set.classes)
    shared = tuple(tested.intersection(reference.labels or tested).difference(retired))
    if not shared:
        raise OndeviceError(
            f"{reference.name} has none of the test set's labels. Give the model that is replaced."
        )
    old, new = (watched_figures(each, test_set, shared) for each in (by_reference, by_condition))
    findings = [
        *compare(paired_limits(old, new), new),
        *labels_kept(candidate, reference.labels or (), retired),
    ]
    before, after = by_reference[CLEAN].right[0], by_condition[CLEAN].right[0]
    notes = [f"Clean rows: {sum(before & ~after)} lost, {sum(after & ~before)} gained."]
    everything = watched_figures(by_condition, test_set)
    for label in sorted(
        tested.difference(shared, retired).intersection(candidate.labels or tested)
    ):
        recall = everything[class_figure_name(label)].value
        notes.append(f"New class {label!r}, left out of the comparison: recall {recall:.1%}.")
    failures = {finding.name for finding in findings if not finding.passed}
    failed = [label for label in shared if class_figure_name(label) in failures]
    flipped = _regressions(by_reference, by_condition, failed, retired)
    return Verdict(f"{candidate.name} against {reference.name}", findings, notes, flipped)


def judge_seeds(
    candidates: Sequence[Predictor], predicted: Sequence[ByCondition], test_set: TestSet
) -> tuple[Baseline, Verdict]:
    """A new baseline, and its figures as a verdict. The seeds set them, and so cannot fail them."""
    seeds = [watched_figures(by_condition, test_set) for by_condition in predicted]
    baseline = make_baseline(test_set, candidates, seeds)
    findings = [
        Finding(name, True, f"{limit.value:.2%} (tolerance {100 * limit.tolerance:.2f} points)")
        for name, limit in baseline.figures.items()
    ]
    notes = [
        f"{candidate.name} is so far behind the others that it would fail: {', '.join(names)}."
        for candidate, figures in zip(candidates, seeds, strict=True)
        if (names := [f.name for f in compare(baseline.figures, figures) if not f.passed])
    ]
    return baseline, Verdict(
        ", ".join(candidate.name for candidate in candidates), findings, notes, []
    )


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
    candidate: Predictor, former: Collection[str], retired: Collection[str]
) -> Iterator[Finding]:
    if candidate.labels is None or not former:
        return
    vanished = sorted(set(former) - set(candidate.labels) - set(retired))
    for label in vanished:
        yield Finding(f"label {label}", False, "vanished; if that is meant, give it to --retire")
    if not vanished:
        yield Finding("labels", True, "none vanished")


def within_budgets(
    candidate: Predictor,
    test_set: TestSet,
    by_condition: ByCondition,
    budgets: Budgets,
    former_bytes: int | None,
) -> Iterator[Finding]:
    if (most := budgets.max_bytes) is not None:
        if candidate.bytes is None:
            raise OndeviceError(f"The function {candidate.name} has no size. Leave out max_size.")
        detail = f"{candidate.bytes:,}, at most {most:,}"
        yield Finding("budget bytes", candidate.bytes <= most, detail)
    elif former_bytes and candidate.bytes:
        most = int(former_bytes * _HARMLESS_GROWTH)
        detail = f"{candidate.bytes:,}, was {former_bytes:,}, at most {most:,} without --max-size"
        yield Finding("budget bytes", candidate.bytes <= most, detail)
    means = {c: headline(predictions, test_set).mean for c, predictions in by_condition.items()}
    if (least := budgets.min_accuracy) is not None:
        detail = f"{means[CLEAN]:.2%} on clean text, at least {least:.2%}"
        yield Finding("budget accuracy", means[CLEAN] >= least - _ROUNDING, detail)
    if (deepest := budgets.max_drop) is not None:
        worst = min(means, key=means.__getitem__)
        drop = means[CLEAN] - means[worst]
        detail = f"{100 * drop:.2f} points under {worst.name}, at most {100 * deepest:.2f}"
        yield Finding("budget drop", drop <= deepest + _ROUNDING, detail)


def no_miss(candidate: Predictor, rows: Sequence[Example], quote_text: bool) -> Iterator[Finding]:
    labels = [output.label for output in candidate.predict_batch([row.text for row in rows])]
    misses = [(i, said) for i, said in enumerate(labels) if said != rows[i].label]
    for i, said in misses:
        quoted = f"{rows[i].text!r} gave {show_labels(said)!r}, not {show_labels(rows[i].label)!r}"
        yield Finding(f"must-pass row {i + 1}", False, quoted if quote_text else "missed")
    if not misses:
        yield Finding("must-pass", True, f"all {len(rows)} right")


def _regressions(
    reference: ByCondition,
    new: ByCondition,
    failed_labels: Collection[str],
    retired: Collection[str],
) -> list[Regression]:
    """Failed classes come first, then the rows that are lost under the most conditions."""
    lost = {c: reference[c].right[0] & ~new[c].right[0] for c in new if c.kind != "worst"}
    truths = [set(split_labels(truth)) for truth in new[CLEAN].truths]
    losses = {row: [c for c in lost if lost[c][row]] for row in range(len(truths))}
    rows = [row for row, under in losses.items() if under and truths[row].isdisjoint(retired)]
    rows.sort(key=lambda row: (truths[row].isdisjoint(failed_labels), -len(losses[row])))
    found = []
    for row in rows[:_MOST_FLIPPED]:
        predictions = new[condition := losses[row][0]]
        labels = show_labels(predictions.truths[row]), show_labels(predictions.labels[0][row])
        found.append(Regression(condition.name, predictions.texts[0][row], *labels))
    return found
