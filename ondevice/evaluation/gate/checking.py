"""`ondevice.check`: the regression gate."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from ondevice.data.discretion import file_name, quoting
from ondevice.data.examples import Example
from ondevice.data.labels import read_label_map
from ondevice.data.noise import NoiseChoice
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
from ondevice.evaluation.conditions import (
    CORRECTOR_NOISE,
    LEVELS,
    Condition,
    parse_conditions,
    suited_conditions,
)
from ondevice.evaluation.gate.baseline import Baseline, make_baseline, read_baseline
from ondevice.evaluation.gate.budgets import Budgets, must_pass_findings, within_budgets
from ondevice.evaluation.gate.comparison import describe_baseline, judge_against, judge_by_baseline
from ondevice.evaluation.gate.verdict import Finding, Verdict
from ondevice.evaluation.predictions import ModelPredictions, predict_test_set
from ondevice.evaluation.predictors import (
    Model,
    Models,
    PredictorOptions,
    chain,
    open_corrector,
    open_predictor,
    open_predictors,
)
from ondevice.evaluation.report.tabulation import overlap_note, unseen_note
from ondevice.evaluation.scoring import unseen_labels
from ondevice.evaluation.testset import TestRows, add_noise, read_rows, read_test_rows
from ondevice.files import PathLike
from ondevice.runtime.choice import Runtime

# No natural noise: a new release of its list would void every baseline.
GATE_NOISE = (
    "all-20 all-60 synthetic-20 keyboard-20 split-20 join-20 accents case punctuation courtesy"
)
GATE_RUNS = 3


def check(
    model: Models,
    data: Data,
    *,
    baseline: PathLike | None = None,
    update: bool = False,
    against: Model | None = None,
    corrector: Model | None = None,
    out_of_scope: Data | None = None,
    max_size: int | str | None = None,
    min_accuracy: float | str | None = None,
    max_drop: float | str | None = None,
    min_slot_f1: float | str | None = None,
    min_frame_accuracy: float | str | None = None,
    must_pass: Data | None = None,
    retire: Collection[str] = (),
    noise: NoiseChoice | None = None,
    misspellings: PathLike | None = None,
    threshold: float | None = None,
    runtime: Runtime = "auto",
    text_column: Columns = None,
    label_column: Columns = None,
    label_map: LabelMap = None,
    multi_label: bool = False,
    slots: bool = False,
    encoding: str | None = None,
    quote_text: bool = False,
    progress: bool = False,
) -> Verdict:
    """Holds a model to a `baseline` file or to the shipped model (`against`), and to budgets.

    With `update` it writes the baseline, from one model or from a list of seeds, provided that
    they meet the budgets. docs/gate.md describes the options.
    """
    shares = {"min_accuracy": min_accuracy, "max_drop": max_drop}
    shares |= {"min_slot_f1": min_slot_f1, "min_frame_accuracy": min_frame_accuracy}
    budgets = Budgets(
        None if max_size is None else parse_size(max_size),
        **{name: parse_share(name, share) for name, share in shares.items() if share is not None},
    )
    renames = read_label_map(label_map, encoding)
    options = PredictorOptions(threshold, renames, multi_label, show_folders=False, runtime=runtime)
    predictors = open_predictors(model, options)
    has_rule = must_pass is not None or budgets != Budgets()
    _require_one_mode(len(predictors), baseline, update, against is not None, has_rule)
    if against is not None:
        predictors.append(open_predictor(against, None, options))
    if corrector is not None:
        first = open_corrector(corrector)
        predictors = [chain(first, predictor) for predictor in predictors]
    # Reading it before an update keeps its noise, and keeps a mistyped path from being replaced.
    is_new = baseline is None or (update and not Path(baseline).exists())
    stored = None if is_new or baseline is None else read_baseline(baseline)

    # A candidate that has lost its slots must fail on them, and not read their markup as text.
    has_slot_budget = bool(budgets.min_slot_f1 or budgets.min_frame_accuracy)
    slots = slots or has_slot_budget or bool(stored and (stored.slots or stored.slots_sha256))
    slots = slots or any(predictor.slot_names for predictor in predictors)
    reading = Reading(
        text_column, label_column, renames or None, multi_label, encoding, slots=slots
    )
    with quoting(quote_text):
        # Until it is renewed, a baseline that counted `not sure` as a class goes on doing so.
        classes = stored.classes if stored and not update else ()
        rows, required = read_test_rows(predictors, data, out_of_scope, reading, classes), []
        if must_pass is not None:  # It is written by hand, and need not have the same columns.
            borrowed = replace(reading, multi_label=rows.multi_label, borrowed=True)
            required = read_rows(must_pass, rows.task, borrowed).examples
    if has_slot_budget and not any(row.spans for row in rows.examples):
        raise OndeviceError(
            f"There is a budget for slots, and {source_name(data)} marks none. Mark them, as in "
            "[kitchen](room), or leave the budget out."
        )
    conditions = _conditions(rows, noise, stored, update)
    runs, seed = (stored.runs, stored.seed) if stored else (GATE_RUNS, 0)
    test_set = add_noise(rows, conditions, runs, seed, misspellings, encoding)
    if stored and baseline and not update:
        stored = stored.renamed(rows, renames)
        stored.require_same(test_set, baseline, source_name(data))

    models = [predict_test_set(predictor, test_set, progress) for predictor in predictors]
    left_out = []
    if update or not stored:  # A stored baseline's means are over its own conditions.
        left_out = [c for c in test_set.texts if all(each.cannot_see(c) for each in models)]
        models = [each.without(left_out) for each in models]
    candidates = models if update else models[:1]
    retired = [retire] if isinstance(retire, str) else list(retire)
    retired += [old for old, new in renames.items() if not new and old not in test_set.classes]
    former_bytes, fresh = None, None
    if update:
        fresh = make_baseline(candidates, [condition.name for condition in left_out])
        verdict = describe_baseline(fresh, candidates)
    elif against is not None:
        verdict, former_bytes = judge_against(models[0], models[1], retired), predictors[1].bytes
    elif stored:
        verdict, former_bytes = judge_by_baseline(models[0], stored, retired), stored.bytes
    else:
        verdict = Verdict(predictors[0].name)

    findings = [*verdict.findings, *_own_rules(candidates, budgets, former_bytes, required)]
    has_failed = any(finding.outcome == "failed" for finding in findings)
    if not has_failed:
        _require_power(verdict.findings, len(test_set.truths))
    notes = [*filter(None, _notes(models[0], left_out)), *verdict.notes]
    if fresh and baseline:
        if not has_failed:
            fresh.write(baseline)
        notes.append(f"{'Did not write' if has_failed else 'Wrote'} {file_name(baseline)}.")
    names = [p.name for p in predictors[: len(candidates)]] + [f"The shipped {predictors[-1].name}"]
    for name, predictor in zip(names, predictors, strict=False):
        if (share := predictor.trained_share(rows.examples)) != 0:
            (verdict.warnings if share else notes).append(overlap_note(name, share))
    title = f"{verdict.title} on {file_name(data)}"
    return replace(verdict, title=title, findings=findings, notes=notes, quote_text=quote_text)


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


def _conditions(
    rows: TestRows, noise: NoiseChoice | None, stored: Baseline | None, update: bool
) -> list[Condition]:
    if stored is None:
        usual = GATE_NOISE if rows.task == "classifier" else CORRECTOR_NOISE
        return suited_conditions(usual, rows.examples) if noise is None else parse_conditions(noise)
    if stored.task != rows.task:
        raise OndeviceError(f"The baseline is a {stored.task}'s. Give this {rows.task} its own.")
    names = [*stored.noise, *stored.left_out]
    if noise is None and (own := [n for n in names if n.partition("-")[0] not in LEVELS]):
        raise OndeviceError(
            f"The baseline has the noise {own[0]!r}, which is not built in. Call ondevice.check "
            "with the `noise` that made it."
        )
    given = {c.name: c for c in parse_conditions(names if noise is None else noise)}
    if set(stored.noise) <= given.keys() <= set(names):
        # The noise's hash depends on its order, so the same conditions keep the baseline's.
        return [given[name] for name in names if name in given]
    if not update:
        raise OndeviceError("The baseline has other noise. Leave out --noise, or add --update.")
    return list(given.values())


def _own_rules(
    candidates: Sequence[ModelPredictions],
    budgets: Budgets,
    former_bytes: int | None,
    required: Sequence[Example],
) -> Iterator[Finding]:
    for candidate in candidates:
        suffix = f" ({candidate.predictor.name})" * (len(candidates) > 1)
        for finding in (
            *within_budgets(candidate, budgets, former_bytes),
            *must_pass_findings(candidate, required),
        ):
            yield replace(finding, name=finding.name + suffix)


def _require_power(compared: Sequence[Finding], rows: int) -> None:
    outcomes = {f.outcome for f in compared if f.name.startswith(("overall", "condition", "class"))}
    if outcomes == {"skipped"}:
        raise OndeviceError(
            f"The comparison cannot fail: so few of the {rows:,} test rows were right before that "
            "a model which is always wrong would pass. Add test rows, or use --must-pass alone."
        )


def _notes(candidate: ModelPredictions, left_out: Sequence[Condition]) -> Iterator[str]:
    predictor = candidate.predictor
    yield unseen_note(unseen_labels(predictor, candidate.test_set))
    if predictor.runtime:
        yield f"Ran on the runtime {predictor.runtime!r}."
    if left_out:
        yield f"Left out noise that the model cannot see: {', '.join(c.name for c in left_out)}."
    if candidate.test_set.multi_label:
        yield "The overall figure, the conditions and the budgets are micro-F1."
    if predictor.is_renamed:
        yield f"{predictor.name} still has old labels, and the label map renamed its answers."
    if predictor.threshold is not None:
        sure, wrong = candidate.clean.sure.mean(), candidate.clean.sure_wrong.sum()
        yield f"Sure of {sure:.1%} of all test rows at {predictor.threshold:.3g}; {wrong:,} wrong."
    if accepted := candidate.accepted:
        yield f"Accepts {fmean(accepted):.1%} of the {len(accepted):,} out-of-scope texts."
