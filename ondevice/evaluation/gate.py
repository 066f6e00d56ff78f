"""`ondevice.check`: the regression gate."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ondevice.data.labels import read_label_map
from ondevice.data.options import Columns, Data, LabelMap, Reading, source_name
from ondevice.data.units import parse_share, parse_size
from ondevice.errors import OndeviceError
from ondevice.evaluation import rules
from ondevice.evaluation.answers import Sheet, sit
from ondevice.evaluation.asking import Asking
from ondevice.evaluation.baseline import Baseline, read_baseline
from ondevice.evaluation.cases import Cases, as_first_read, read_cases
from ondevice.evaluation.conditions import CLEAN, parse_conditions
from ondevice.evaluation.evaluating import CORRECTOR_NOISE
from ondevice.evaluation.exam import Exam, make_exam
from ondevice.evaluation.judging import judge_against, judge_by_baseline, judge_seeds
from ondevice.evaluation.scoring import sureness, unseen_labels
from ondevice.evaluation.subjects import (
    Model,
    Models,
    Subject,
    chain,
    common_task,
    open_corrector,
    open_subject,
    open_subjects,
)
from ondevice.evaluation.table import unseen_note
from ondevice.evaluation.verdict import Verdict
from ondevice.files import PathLike

# No natural noise: a new release of its list would void every baseline.
GATE_NOISE = "all-20 all-60 synthetic-20 keyboard-20 split-20 join-20 accents case"
GATE_RUNS = 3


def check(
    model: Models,
    data: Data,
    *,
    baseline: PathLike | None = None,
    update: bool = False,
    against: Model | None = None,
    corrector: Model | None = None,
    max_size: int | str | None = None,
    min_accuracy: float | str | None = None,
    max_drop: float | str | None = None,
    must_pass: Data | None = None,
    retire: Collection[str] = (),
    noise: str | Sequence[str] | None = None,
    misspellings: PathLike | None = None,
    threshold: float | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_map: LabelMap = None,
    multi_label: bool = False,
    quote_text: bool = True,
    progress: bool = False,
) -> Verdict:
    """Holds a model to a `baseline` file or to the shipped model (`against`), and to budgets.

    With `update` it writes the baseline, from one model or from a list of seeds, provided that
    they meet the budgets. docs/robustness.md describes the options.
    """
    budgets = rules.Budgets(
        None if max_size is None else parse_size(max_size),
        None if min_accuracy is None else parse_share("min_accuracy", min_accuracy),
        None if max_drop is None else parse_share("max_drop", max_drop),
    )
    renames = read_label_map(label_map)
    asking = Asking(threshold, renames, multi_label)
    subjects = open_subjects(model, asking)
    has_rule = must_pass is not None or budgets != rules.Budgets(None, None, None)
    _require_one_mode(len(subjects), baseline, update, against is not None, has_rule)
    shipped = [] if against is None else [open_subject(against, None, asking)]
    if corrector is not None:
        first = open_corrector(corrector)
        subjects, shipped = ([chain(first, s) for s in each] for each in (subjects, shipped))
    # Reading it before an update keeps its noise, and keeps a mistyped path from being replaced.
    is_new = baseline is None or (update and not Path(baseline).exists())
    stored = None if is_new or baseline is None else read_baseline(baseline)
    multi_label = multi_label or any(subject.multi_label for subject in [*subjects, *shipped])
    reading = Reading(text_column, label_column, label_map, multi_label)
    cases = read_cases(data, common_task([*subjects, *shipped]), reading, renames)
    old_cases = None
    if stored and not update:
        old_cases = as_first_read(cases, stored.data_sha256, data, reading, renames)
    cases = old_cases or cases
    required = []
    if must_pass is not None:  # It is written by hand, and need not have the test set's columns.
        borrowed = dataclasses.replace(reading, borrowed=True)
        required = read_cases(must_pass, cases.task, borrowed, renames).examples
    exam = _make_exam(cases, stored, noise, misspellings, multi_label)
    if stored and baseline and not update:
        if [c.name for c in exam.texts if c.level] != stored.noise:
            raise OndeviceError(f"{baseline} has other noise. Leave out --noise, or add --update.")
        stored = stored.renamed(cases, renames)
        stored.require_same(exam, baseline, source_name(data))

    sheets = [sit(subject, exam, progress) for subject in subjects]
    retired = [retire] if isinstance(retire, str) else list(retire)
    retired += [old for old, new in renames.items() if not new and old not in exam.classes]
    former_bytes, fresh = None, None
    if update:
        fresh, verdict = judge_seeds(subjects, sheets, exam)
    elif shipped:
        old = sit(shipped[0], exam, progress)
        verdict = judge_against(subjects[0], sheets[0], shipped[0], old, exam, retired)
        former_bytes = shipped[0].bytes
    elif stored:
        verdict = judge_by_baseline(subjects[0], sheets[0], stored, exam, retired)
        former_bytes = stored.bytes
    else:
        verdict = Verdict(subjects[0].name, [], [], [])

    findings, notes = [*verdict.findings], [*_notes(subjects[0], sheets[0], exam)]
    if old_cases:
        notes.append(
            "Read the test set as the first release did, which wrote the baseline. Some texts now "
            "read differently: to move on, run the shipped file with --update."
        )
    for subject, sheet in zip(subjects, sheets, strict=True):
        own = [*rules.within_budgets(subject, exam, sheet, budgets, former_bytes)]
        own += rules.no_miss(subject, required, quote_text) if required else ()
        suffix = f" ({subject.name})" * (len(subjects) > 1)
        findings += [dataclasses.replace(finding, name=finding.name + suffix) for finding in own]
    if fresh and baseline:
        if all(finding.passed for finding in findings):
            fresh.write(baseline)
            notes.append(f"Wrote {baseline}.")
        else:
            notes.append(f"Did not write {baseline}.")
    flipped = verdict.flipped if quote_text else []
    title = f"{verdict.title} on {source_name(data)}"
    return Verdict(title, findings, [*filter(None, notes), *verdict.notes], flipped)


def _require_one_mode(
    models: int, baseline: PathLike | None, update: bool, against: bool, has_rule: bool
) -> None:
    if baseline is not None and against:
        raise OndeviceError("There are two things to compare with. Give --baseline or --against.")
    if update and baseline is None:
        raise OndeviceError("--update has no file to write. Name it with --baseline.")
    if models > 1 and not update:
        raise OndeviceError(f"There are {models} models. Check one; only --update takes several.")
    if baseline is None and not against and not has_rule:
        raise OndeviceError("There is nothing to check. Give --baseline, --against or a budget.")


def _notes(subject: Subject, sheet: Sheet, exam: Exam) -> Iterator[str]:
    yield unseen_note(unseen_labels(subject, exam))
    if exam.multi_label:
        yield "The overall figure, the conditions and the budgets are micro-F1."
    if subject.is_renamed:
        yield f"{subject.name} still has old labels, and the label map renamed its answers."
    coverage, precision, _ = sureness(sheet[CLEAN])
    if coverage and subject.threshold:
        right = f", with a precision of {precision.mean:.1%}" if precision else ""
        yield f"Sure of {coverage.mean:.1%} of the clean rows at {subject.threshold:.3g}{right}."


def _make_exam(
    cases: Cases,
    stored: Baseline | None,
    noise: str | Sequence[str] | None,
    misspellings: PathLike | None,
    multi_label: bool,
) -> Exam:
    task = cases.task
    if stored and stored.task != task:
        raise OndeviceError(f"The baseline is a {stored.task}'s. Give this {task} its own.")
    usual = GATE_NOISE if task == "classifier" else CORRECTOR_NOISE
    conditions = parse_conditions(usual if noise is None else noise)
    # The noise's hash depends on its order, so the same conditions keep the baseline's.
    if stored and (noise is None or {c.name for c in conditions} == set(stored.noise)):
        conditions = parse_conditions(stored.noise)
    runs, seed = (stored.runs, stored.seed) if stored else (GATE_RUNS, 0)
    return make_exam(task, cases.examples, conditions, runs, seed, misspellings, multi_label)
