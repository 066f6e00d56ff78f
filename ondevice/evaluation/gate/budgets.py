"""The rules that the user sets outright, with no allowance for chance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ondevice.data.examples import Example, Span
from ondevice.data.markup import marked_up
from ondevice.errors import OndeviceError
from ondevice.evaluation.conditions import CLEAN
from ondevice.evaluation.gate.comparison import wrong_row
from ondevice.evaluation.gate.figures import FRAMES, ROUNDING, SLOT_F1
from ondevice.evaluation.gate.verdict import Finding
from ondevice.evaluation.predictions import ModelPredictions
from ondevice.evaluation.scoring import headline, slot_figures
from ondevice.evaluation.slots import marks_of
from ondevice.runtime.answers import Slot

_HARMLESS_GROWTH = 1.1  # A few new classes fit in this; a lost quantization does not.


@dataclass(frozen=True)
class Budgets:
    max_bytes: int | None = None
    min_accuracy: float | None = None
    max_drop: float | None = None
    min_slot_f1: float | None = None
    min_frame_accuracy: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name.startswith("min_") and value == 0:
                flag = name.replace("_", "-")
                raise OndeviceError(f"--{flag} 0 cannot fail. Raise it, or leave it out.")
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
    slot_f1, frames = (each.mean if each else 0.0 for each in slot_figures(model.clean))
    floors = (
        ("accuracy", clean, budgets.min_accuracy),
        (SLOT_F1, slot_f1, budgets.min_slot_f1),
        (FRAMES, frames, budgets.min_frame_accuracy),
    )
    for name, value, least in floors:
        if least is not None:
            detail = f"{value:.2%} on all {len(model.test_set.truths):,} rows, at least {least:.2%}"
            yield _held(f"budget {name}", value >= least - ROUNDING, detail)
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


def _wrong_slots(name: str, row: Example, slots: Sequence[Slot]) -> Finding | None:
    """A value must be right too, where the markup gives one."""
    values = {slot.start: slot.value for slot in slots}
    are_meant = all(span.value in (None, values.get(span.start)) for span in row.spans)
    if are_meant and marks_of(slots) == marks_of(row.spans):
        return None
    found = row.with_spans(Span(s.name, s.start, s.end, s.value) for s in slots)
    quoted = f"gave {marked_up(found)!r}, not {marked_up(row)!r}"
    return Finding(name, "failed", "its slots came out wrong", quoted)


def must_pass_findings(model: ModelPredictions, rows: Sequence[Example]) -> list[Finding]:
    """Each answer must be right and, if it has a score, sure. An off-topic row's must not be.

    If any of the rows marks a slot, the slots of them all must be right.
    """
    predictor, misses, has_slots = model.predictor, [], any(row.spans for row in rows)
    outputs = predictor.predict_batch([row.text for row in rows])
    for number, (row, output) in enumerate(zip(rows, outputs, strict=True), 1):
        text, label = row
        name, is_off_topic = f"must-pass row {number}", predictor.means_off_topic(label)
        if output.label != label and not is_off_topic:
            misses.append(wrong_row(name, text, output.label, label, model.test_set.task))
        elif label and predictor.threshold is not None and output.sure == is_off_topic:
            wanted = "not be sure" if is_off_topic else f"be sure, from {predictor.threshold:.3g}"
            detail = f"gave {output.top!r} at {output.score:.3g}, and should {wanted}"
            misses.append(Finding(name, "failed", detail, f"{text!r} {detail}"))
        elif has_slots and not is_off_topic:
            misses += filter(None, [_wrong_slots(name, row, output.slots or ())])
    return misses or [Finding("must-pass", "passed", f"all {len(rows)} right")] * bool(rows)
