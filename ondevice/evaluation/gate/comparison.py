"""A candidate's predictions against a baseline or a reference model's, or as a new baseline."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import show_labels, split_labels
from ondevice.errors import OndeviceError
from ondevice.evaluation.conditions import CLEAN, Condition
from ondevice.evaluation.gate.baseline import Baseline
from ondevice.evaluation.gate.figures import (
    REJECTED,
    SLOT_F1,
    SLOT_FIGURES,
    SURE_MARGINS,
    WRONG,
    Figures,
    Limit,
    class_figure_name,
    paired_limits,
    rows_within,
    watched_figures,
)
from ondevice.evaluation.gate.verdict import Finding, Verdict
from ondevice.evaluation.predictions import ModelPredictions
from ondevice.evaluation.predictors import Predictor

_MOST_LISTED = 20
_SAME_SCORES = 2e-4  # Two exports of one model are each within half of this of its scores.
_CANNOT_FAIL = "too few right rows for any change to count"


def _compare(limits: Mapping[str, Limit], figures: Figures, rows: str = "") -> Iterator[Finding]:
    """`rows` says which rows the figures are of, if they are not of all."""
    for name, given in limits.items():
        if name in figures:
            value, limit = figures[name].value, given.for_figure(figures[name])
            detail = f"{value:.2%}{rows * (name != REJECTED)}, was {limit.value:.2%}"
            if not limit.can_fail:
                yield Finding(name, "skipped", f"{detail}: {_CANNOT_FAIL}")
                continue
            change = f"{100 * (value - limit.value):+z.2f} points"
            detail += f" ({change}, tolerance {100 * limit.tolerance:.2f})"
            yield Finding(name, "passed" if limit.allows(value) else "failed", detail)
        elif name in SURE_MARGINS:
            yield Finding(name, "skipped", "the model gave no sure answer, or has no scores")
        elif name in SLOT_FIGURES:
            yield Finding(name, "failed", f"the model finds no slots, was {given.value:.2%}")
        else:
            raise OndeviceError(
                f"The baseline has a figure {name!r}, which its test set does not give. "
                "Write it again with --update."
            )


def _names_kept(
    kind: str,
    names: Collection[str] | None,
    former: Collection[str] | None,
    retired: Collection[str],
) -> Iterator[Finding]:
    if names is None or not former:
        return
    vanished = sorted(set(former) - set(names) - set(retired))
    for name in vanished:
        yield Finding(f"{kind} {name}", "failed", "vanished; if that is meant, give it to --retire")
    if not vanished:
        yield Finding(f"{kind}s", "passed", "none vanished")


def _teacher_notes(candidate: Predictor, former: str | None) -> list[str]:
    if None in (candidate.teacher, former) or candidate.teacher == former:
        return []
    return [f"The models differ in their teacher: it was {former}, and is {candidate.teacher}."]


def judge_by_baseline(
    candidate: ModelPredictions, stored: Baseline, retired: Collection[str] = ()
) -> Verdict:
    tested = {
        *candidate.test_set.classes,
        *candidate.test_set.slot_names.intersection(stored.slots),
    }
    if still_tested := sorted(tested.intersection(retired)):
        raise OndeviceError(
            f"The baseline's figures count the retired name {still_tested[0]!r}. "
            "Use --against with the shipped file, or write a new baseline with --update."
        )
    left_out = [c for c in candidate.conditions if c.name in stored.left_out]
    kept = candidate.without(left_out)
    figures, notes = watched_figures(kept), _teacher_notes(candidate.predictor, stored.teacher)
    if stored.runtime and candidate.predictor.runtime not in (None, stored.runtime):
        notes.append(f"The baseline was made on the runtime {stored.runtime!r}.")
    # The means must be over the baseline's own conditions, but these only repeat `clean`.
    repeats = [f"condition {c.name}" for c in kept.conditions if kept.cannot_see(c)]
    if repeats:
        notes.append(
            "The baseline's means count noise that this model cannot see. --update leaves it out."
        )
    if WRONG in figures and WRONG not in stored.figures:
        notes.append("The baseline lacks figures of the sure answers. --update adds them.")
    if SLOT_F1 in figures and SLOT_F1 not in stored.figures:
        notes.append("The baseline lacks figures of the slots. --update adds them.")
    limits = {n: limit for n, limit in stored.figures.items() if n.split(",")[0] not in repeats}
    # To the baseline's models this noise was clean text. A candidate that sees it must do as well.
    for name in (f"condition {c.name}" for c in left_out if not candidate.cannot_see(c)):
        if "condition clean" in limits:
            limits[name] = limits["condition clean"]
            figures[name] = watched_figures(candidate)[name]
    findings = [
        *_compare(limits, figures),
        *_names_kept("label", candidate.predictor.labels, stored.labels, retired),
        *_names_kept("slot", candidate.predictor.slot_names, stored.slots, retired),
    ]
    newly_wrong, title = [], f"{candidate.predictor.name} against its baseline"
    if stored.sure_wrong_rows is not None:
        was_wrong = np.isin(range(len(candidate.test_set.truths)), stored.sure_wrong_rows)
        newly_wrong = _listed(candidate, {CLEAN: candidate.clean.sure_wrong[0] & ~was_wrong})
    return Verdict(title, findings, notes=notes, newly_wrong=newly_wrong)


def _is_same_model(one: ModelPredictions, other: ModelPredictions) -> bool:
    """The same file or object, or one that gives the same scores, as another format does."""
    if one.predictor.identity == other.predictor.identity:
        return True
    if one.predictor.threshold is None or one.predictor.threshold != other.predictor.threshold:
        return False
    pairs = zip(one.clean.outputs[0], other.clean.outputs[0], strict=True)
    is_same = all(a.top == b.top and abs(a.score - b.score) <= _SAME_SCORES for a, b in pairs)
    return is_same and one.clean.slots == other.clean.slots


def judge_against(
    candidate: ModelPredictions, reference: ModelPredictions, retired: Collection[str] = ()
) -> Verdict:
    new, old, tested = candidate.predictor, reference.predictor, set(candidate.test_set.classes)
    # The reference misses every row of a new class, and that gain would hide a loss elsewhere.
    shared = tested.intersection(old.labels or tested).difference(retired)
    if not shared:
        raise OndeviceError(
            f"{old.name} has none of the test set's labels. Give the model that is replaced."
        )
    slots = set(old.slot_names or candidate.test_set.slot_names).difference(retired)  # likewise
    before, after = (watched_figures(each, shared, slots) for each in (reference, candidate))
    if not slots:
        before = {name: figure for name, figure in before.items() if name not in SLOT_FIGURES}
    scope = "" if shared == tested else " on the shared classes"
    findings = [
        *_compare(paired_limits(before, after), after, scope),
        *_names_kept("label", new.labels, old.labels, retired),
        *_names_kept("slot", new.slot_names, old.slot_names, retired),
    ]
    rows = rows_within(candidate, shared)
    was_right, is_right = reference.clean.right[0, rows], candidate.clean.right[0, rows]
    lost, gained = sum(was_right & ~is_right), sum(is_right & ~was_right)
    notes = [f"Clean rows{scope}: {lost} lost, {gained} gained.", *_teacher_notes(new, old.teacher)]
    if added := sorted(tested.difference(shared, retired).intersection(new.labels or tested)):
        everything = watched_figures(candidate)
        for label in added:
            recall = everything[class_figure_name(label)].value
            notes.append(f"New class {label!r}, left out of the comparison: recall {recall:.1%}.")
    added = sorted(set(new.slot_names or ()).difference(old.slot_names or (), retired))
    if added and old.slot_names is not None:
        notes.append(f"New slots, left out of the comparison: {', '.join(added)}.")
    warnings = []
    if _is_same_model(candidate, reference):
        warnings.append("--against is the very same model, so the comparison shows nothing.")
    failures = {finding.name for finding in findings if finding.outcome == "failed"}
    failed = {label for label in shared if class_figure_name(label) in failures}
    pairs = {c: (reference.conditions[c], now) for c, now in candidate.conditions.items()}
    flips = {c: rows & then.right[0] & ~now.right[0] for c, (then, now) in pairs.items()}
    wrong = {c: rows & now.sure_wrong[0] & ~then.sure_wrong[0] for c, (then, now) in pairs.items()}
    listed = _listed(candidate, flips, failed), _listed(candidate, wrong, failed)
    return Verdict(f"{new.name} against the shipped {old.name}", findings, warnings, notes, *listed)


def _listed(
    model: ModelPredictions,
    marks: Mapping[Condition, NDArray[np.bool_]],
    first: Collection[str] = (),
) -> list[Finding]:
    """The marked rows. Those of the `first` classes lead, then those marked most often."""
    test_set, found = model.test_set, []
    marked: dict[int, list[Condition]] = defaultdict(list)
    for condition in (c for c in marks if c.kind != "worst"):  # Its texts depend on the model.
        for row in np.flatnonzero(marks[condition]).tolist():
            marked[row].append(condition)

    def rank(row: int) -> tuple[bool, int, int]:
        return {*split_labels(test_set.truths[row])}.isdisjoint(first), -len(marked[row]), row

    for row in sorted(marked, key=rank)[:_MOST_LISTED]:
        predictions = model.conditions[condition := marked[row][0]]
        labels = predictions.labels[0][row], test_set.truths[row]
        name = f"{test_set.row_names[row]} ({condition.name})"
        found.append(wrong_row(name, predictions.texts[0][row], *labels, test_set.task))
    return found


def wrong_row(name: str, text: str, predicted: str, truth: str, task: str) -> Finding:
    """A corrector's "labels" are the user's sentences, and so are quoted only with the text."""
    mistake = f"gave {show_labels(predicted)!r}, not {show_labels(truth)!r}"
    detail = mistake if task == "classifier" else "came out wrong"
    return Finding(name, "failed", detail, f"{text!r} {mistake}")


def describe_baseline(baseline: Baseline, seeds: Sequence[ModelPredictions]) -> Verdict:
    """The seeds set its figures, so they neither pass nor fail them."""
    findings = [
        Finding(name, "recorded", f"{limit.value:.2%} (tolerance {100 * limit.tolerance:.2f})")
        if limit.can_fail
        else Finding(name, "skipped", f"{limit.value:.2%}: {_CANNOT_FAIL}")
        for name, limit in baseline.figures.items()
    ]
    notes = []
    for seed in seeds:
        if failures := judge_by_baseline(seed, baseline).failures:
            names = ", ".join(finding.name for finding in failures)
            notes.append(
                f"{seed.predictor.name} is so far behind the others that it would fail: {names}."
            )
    return Verdict(", ".join(seed.predictor.name for seed in seeds), findings, notes=notes)
