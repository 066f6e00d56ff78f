"""`ondevice.check`: the regression gate."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from ondevice.data.labels import read_label_map
from ondevice.data.options import (
    Columns,
    Data,
    LabelMap,
    Reading,
    parse_share,
    parse_size,
    source_name,
)
from ondevice.errors import OndeviceError
from ondevice.evaluation.conditions import CLEAN, CORRECTOR_NOISE, parse_conditions
from ondevice.evaluation.gate import rules
from ondevice.evaluation.gate.baseline import Baseline, read_baseline
from ondevice.evaluation.gate.verdict import Verdict
from ondevice.evaluation.predictions import ByCondition, predict_test_set
from ondevice.evaluation.predictors import (
    Model,
    Models,
    Predictor,
    PredictorOptions,
    chain,
    common_task,
    open_corrector,
    open_predictor,
    open_predictors,
)
from ondevice.evaluation.report.tabulation import unseen_note
from ondevice.evaluation.scoring import confidence, unseen_labels
from ondevice.evaluation.testset import TestRows, TestSet, add_noise, read_test_rows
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
    they meet the budgets. docs/gate.md describes the options.
    """
    budgets = rules.Budgets(
        None if max_size is None else parse_size(max_size),
        None if min_accuracy is None else parse_share("min_accuracy", min_accuracy),
        None if max_drop is None else parse_share("max_drop", max_drop),
    )
    renames = read_label_map(label_map)
    options = PredictorOptions(threshold, renames, multi_label)
    candidates = open_predictors(model, options)
    has_rule = must_pass is not None or budgets != rules.Budgets(None, None, None)
    _require_one_mode(len(candidates), baseline, update, against is not None, has_rule)
    reference = [] if against is None else [open_predictor(against, None, options)]
    if corrector is not None:
        first = open_corrector(corrector)
        candidates, reference = (
            [chain(first, s) for s in each] for each in (candidates, reference)
        )
    # Reading it before an update keeps its noise, and keeps a mistyped path from being replaced.
    is_new = baseline is None or (update and not Path(baseline).exists())
    stored = None if is_new or baseline is None else read_baseline(baseline)
    multi_label = multi_label or any(
        candidate.multi_label for candidate in [*candidates, *reference]
    )
    reading = Reading(text_column, label_column, label_map, multi_label)
    rows = read_test_rows(data, common_task([*candidates, *reference]), reading, renames)
    required = []
    if must_pass is not None:  # It is written by hand, and need not have the test set's columns.
        borrowed = dataclasses.replace(reading, borrowed=True)
        required = read_test_rows(must_pass, rows.task, borrowed, renames).examples
    test_set = _add_noise(rows, stored, noise, misspellings, multi_label)
    if stored and baseline and not update:
        if [c.name for c in test_set.texts if c.level] != stored.noise:
            raise OndeviceError(f"{baseline} has other noise. Leave out --noise, or add --update.")
        stored = stored.renamed(rows, renames)
        stored.require_same(test_set, baseline, source_name(data))

    predicted = [predict_test_set(candidate, test_set, progress) for candidate in candidates]
    retired = [retire] if isinstance(retire, str) else list(retire)
    retired += [old for old, new in renames.items() if not new and old not in test_set.classes]
    former_bytes, fresh = None, None
    if update:
        fresh, verdict = rules.judge_seeds(candidates, predicted, test_set)
    elif reference:
        old = predict_test_set(reference[0], test_set, progress)
        verdict = rules.judge_against(
            candidates[0], predicted[0], reference[0], old, test_set, retired
        )
        former_bytes = reference[0].bytes
    elif stored:
        verdict = rules.judge_by_baseline(candidates[0], predicted[0], stored, test_set, retired)
        former_bytes = stored.bytes
    else:
        verdict = Verdict(candidates[0].name, [], [], [])

    findings, notes = [*verdict.findings], [*_notes(candidates[0], predicted[0], test_set)]
    for candidate, by_condition in zip(candidates, predicted, strict=True):
        own = [*rules.within_budgets(candidate, test_set, by_condition, budgets, former_bytes)]
        own += rules.no_miss(candidate, required, quote_text) if required else ()
        suffix = f" ({candidate.name})" * (len(candidates) > 1)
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


def _notes(candidate: Predictor, by_condition: ByCondition, test_set: TestSet) -> Iterator[str]:
    yield unseen_note(unseen_labels(candidate, test_set))
    if test_set.multi_label:
        yield "The overall figure, the conditions and the budgets are micro-F1."
    if candidate.is_renamed:
        yield f"{candidate.name} still has old labels, and the label map renamed its answers."
    if candidate.threshold:
        coverage, precision, _ = confidence(by_condition[CLEAN])
        right = f", with a precision of {precision.mean:.1%}" if precision else ""
        yield f"Sure of {coverage.mean:.1%} of the clean rows at {candidate.threshold:.3g}{right}."


def _add_noise(
    rows: TestRows,
    stored: Baseline | None,
    noise: str | Sequence[str] | None,
    misspellings: PathLike | None,
    multi_label: bool,
) -> TestSet:
    task = rows.task
    if stored and stored.task != task:
        raise OndeviceError(f"The baseline is a {stored.task}'s. Give this {task} its own.")
    usual = GATE_NOISE if task == "classifier" else CORRECTOR_NOISE
    conditions = parse_conditions(usual if noise is None else noise)
    # The noise's hash depends on its order, so the same conditions keep the baseline's.
    if stored and (noise is None or {c.name for c in conditions} == set(stored.noise)):
        conditions = parse_conditions(stored.noise)
    runs, seed = (stored.runs, stored.seed) if stored else (GATE_RUNS, 0)
    return add_noise(task, rows.examples, conditions, runs, seed, misspellings, multi_label)
