"""The rules that the user sets outright, with no allowance for chance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ondevice.data.examples import Example
from ondevice.errors import OndeviceError
from ondevice.evaluation.conditions import CLEAN
from ondevice.evaluation.gate.comparison import wrong_row
from ondevice.evaluation.gate.figures import ROUNDING
from ondevice.evaluation.gate.verdict import Finding
from ondevice.evaluation.predictions import ModelPredictions
from ondevice.evaluation.scoring import headline

_HARMLESS_GROWTH = 1.1  # A few new classes fit in this; a lost quantization does not.
_NOT_SURE = "not sure"


@dataclass(frozen=True)
class Budgets:
    max_bytes: int | None = None
    min_accuracy: float | None = None
    max_drop: float | None = None

    def __post_init__(self) -> None:
        if self.min_accuracy == 0:
            raise OndeviceError("--min-accuracy 0 cannot fail. Raise it, or leave it out.")
        if self.max_drop == 1:
            raise OndeviceError("--max-drop 100% cannot fail. Lower it, or leave it out.")


def _held(name: str, is_met: bool, detail: str) -> Finding:
    return Finding(name, "passed" if is_met else "failed", detail)


def within_budgets(
    model: ModelPredictions, budgets: Budgets, former_bytes: int | None
) -> Iterator[Finding]:
    size = model.predictor.bytes
    if (most := budgets.max_bytes) is not None:
        if size is None:
            raise OndeviceError(f"{model.predictor.name} has no size. Leave out max_size.")
        yield _held("budget bytes", size <= most, f"{size:,}, at most {most:,}")
    elif former_bytes and size:
        most = int(former_bytes * _HARMLESS_GROWTH)
        detail = f"{size:,}, was {former_bytes:,}, at most {most:,} without --max-size"
        yield _held("budget bytes", size <= most, detail)
    means = {c: headline(each, model.test_set).mean for c, each in model.conditions.items()}
    clean = means.pop(CLEAN)
    if (least := budgets.min_accuracy) is not None:
        detail = f"{clean:.2%} on all {len(model.test_set.truths):,} rows, at least {least:.2%}"
        yield _held("budget accuracy", clean >= least - ROUNDING, detail)
    if (deepest := budgets.max_drop) is not None:
        if not (noisy := [condition for condition in means if not model.cannot_see(condition)]):
            raise OndeviceError(
                "--max-drop cannot fail, since there is no noise that the model can see. "
                "Give --noise a kind such as all-20, or leave --max-drop out."
            )
        worst = min(noisy, key=means.__getitem__)
        drop = clean - means[worst]
        detail = f"{100 * drop:z.2f} points under {worst.name}, at most {100 * deepest:.2f}"
        yield _held("budget drop", drop <= deepest + ROUNDING, detail)


def must_pass_findings(model: ModelPredictions, rows: Sequence[Example]) -> Iterator[Finding]:
    """The label "not sure" asks for an answer that is not sure, unless a class has that name."""
    predictor, misses = model.predictor, 0
    can_be_unsure = predictor.threshold is not None
    outputs = predictor.predict_batch([row.text for row in rows])
    for number, (row, output) in enumerate(zip(rows, outputs, strict=True), 1):
        name, words = f"must-pass row {number}", " ".join(row.labels).lower().replace("_", " ")
        if can_be_unsure and words == _NOT_SURE and row.label not in (predictor.labels or ()):
            if output.sure:
                misses += 1
                detail = f"gave {output.top!r} at {output.score:.2f}, and should not be sure"
                yield Finding(name, "failed", detail, f"{row.text!r} {detail}")
        elif output.label != row.label:
            misses += 1
            yield wrong_row(name, row.text, output.label, row.label, model.test_set.task)
    if rows and not misses:
        yield Finding("must-pass", "passed", f"all {len(rows)} right")
