"""The gate's verdict on a model's answers: by a baseline, against a shipped model, or as seeds."""

from collections.abc import Collection, Sequence

from ondevice.errors import OndeviceError
from ondevice.evaluation import rules
from ondevice.evaluation.answers import Sheet
from ondevice.evaluation.baseline import Baseline, make_baseline
from ondevice.evaluation.chance import paired_limits
from ondevice.evaluation.conditions import CLEAN
from ondevice.evaluation.exam import Exam
from ondevice.evaluation.figures import class_figure_name, watched_figures
from ondevice.evaluation.subjects import Subject
from ondevice.evaluation.verdict import Finding, Verdict


def judge_by_baseline(
    subject: Subject, sheet: Sheet, stored: Baseline, exam: Exam, retired: Collection[str] = ()
) -> Verdict:
    if still_tested := sorted(set(retired) & set(exam.classes)):
        raise OndeviceError(
            f"The baseline's figures count the retired label {still_tested[0]!r}. "
            "Use --against with the shipped file, or write a new baseline with --update."
        )
    findings = [
        *rules.compare(stored.figures, watched_figures(sheet, exam)),
        *rules.labels_kept(subject, stored.labels, retired),
    ]
    return Verdict(f"{subject.name} against its baseline", findings, [], [])


def judge_against(
    subject: Subject,
    sheet: Sheet,
    shipped: Subject,
    shipped_sheet: Sheet,
    exam: Exam,
    retired: Collection[str] = (),
) -> Verdict:
    # The shipped model misses every row of a new class, and that gain would hide a loss elsewhere.
    tested = set(exam.classes)
    shared = tuple(tested.intersection(shipped.labels or tested).difference(retired))
    if not shared:
        raise OndeviceError(
            f"{shipped.name} has none of the test set's labels. Give the model that is replaced."
        )
    old, new = (watched_figures(each, exam, shared) for each in (shipped_sheet, sheet))
    findings = [
        *rules.compare(paired_limits(old, new), new),
        *rules.labels_kept(subject, shipped.labels or (), retired),
    ]
    before, after = shipped_sheet[CLEAN].right[0], sheet[CLEAN].right[0]
    notes = [f"Clean rows: {sum(before & ~after)} lost, {sum(after & ~before)} gained."]
    everything = watched_figures(sheet, exam)
    for label in sorted(tested.difference(shared, retired).intersection(subject.labels or tested)):
        recall = everything[class_figure_name(label)].value
        notes.append(f"New class {label!r}, left out of the comparison: recall {recall:.1%}.")
    failures = {finding.name for finding in findings if not finding.passed}
    failed = [label for label in shared if class_figure_name(label) in failures]
    flipped = rules.flipped(shipped_sheet, sheet, failed, retired)
    return Verdict(f"{subject.name} against {shipped.name}", findings, notes, flipped)


def judge_seeds(
    subjects: Sequence[Subject], sheets: Sequence[Sheet], exam: Exam
) -> tuple[Baseline, Verdict]:
    """A new baseline, and its figures as a verdict. The seeds set them, and so cannot fail them."""
    seeds = [watched_figures(sheet, exam) for sheet in sheets]
    baseline = make_baseline(exam, subjects, seeds)
    findings = [
        Finding(name, True, f"{limit.value:.2%} (tolerance {100 * limit.tolerance:.2f} points)")
        for name, limit in baseline.figures.items()
    ]
    notes = [
        f"{subject.name} is so far behind the others that it would fail: {', '.join(names)}."
        for subject, figures in zip(subjects, seeds, strict=True)
        if (names := [f.name for f in rules.compare(baseline.figures, figures) if not f.passed])
    ]
    return baseline, Verdict(", ".join(subject.name for subject in subjects), findings, notes, [])
