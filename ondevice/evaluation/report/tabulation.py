"""Results as tables, for the terminal, a notebook and the page."""

import html
from collections.abc import Iterable, Iterator
from typing import Literal

from tabulate import tabulate

from ondevice.data.options import show_size
from ondevice.evaluation.results import ConditionResult, ModelResult, Results, Spread
from ondevice.text.printing import printable

Table = dict[str, list[str]]  # each column's heading and cells
Form = Literal["simple", "html"]

SLOT_NOTE = (
    "A slot is right if its name, start and end all match. 'Frame' is the share of texts whose "
    "class and slots are all right."
)
_MOST_LABELS_NAMED = 10
# The columns that hold no figures.
_WORDS = ("model", "condition", "noise", "class", "slot", "taken for", "runtime", "")


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"


def _mean(spread: Spread | None, deviation: bool = False, digits: int = 1, unit: int = 100) -> str:
    if spread is None:
        return ""
    parts = (spread.mean, spread.deviation)[: 1 + deviation]
    return " ± ".join(f"{unit * part:,.{digits}f}" for part in parts)


def _remark(result: ConditionResult) -> str:
    if not result.level:
        return ""
    if not result.changed:
        return "changed no text"
    if result.kind == "worst":
        return "searched"
    if result.is_folded:
        return "folded away"
    return {True: "trained on", False: "unseen", None: ""}[result.trained_on]


def condition_table(results: Results, model: ModelResult) -> Table:
    several = results.runs > 1
    headline = "words right" if results.task == "corrector" else results.headline_name

    def row(name: str, result: ConditionResult) -> dict[str, str]:
        return {
            "condition": name,
            f"{headline} %": _mean(result.headline, several),
            "fixed %": _mean(result.fixed, several),
            "broken %": _mean(result.broken, several, 2),
            "macro-F1 %": _mean(result.macro_f1, several),
            "exact %": _mean(result.micro_f1 and result.accuracy),
            "slot F1 %": _mean(result.slot_f1, several),
            "frame %": _mean(result.frame_accuracy),
            "coverage %": _mean(result.coverage),
            "stay sure %": _mean(result.stay_sure),
            "precision %": _mean(result.precision),
            "sure wrong": _mean(result.sure_wrong, digits=int(several), unit=1),
            "ECE %": _mean(result.calibration_error),
            "drop": f"{100 * result.drop:z.1f}",
            "noise": _remark(result),
        }

    rows = [row(*pair) for pair in model.conditions.items()]
    return {heading: [each[heading] for each in rows] for heading in rows[0]}


def class_table(model: ModelResult) -> Table:
    classes = [each for each in model.classes if each.label not in model.unseen_labels]
    return {
        "class": [each.label for each in classes],
        "rows": [f"{each.rows:,}" for each in classes],
        "precision %": [_percent(each.clean_precision) for each in classes],
        "recall %": [_percent(each.clean_recall) for each in classes],
        "recall under noise %": [_percent(each.noisy_recall) for each in classes],
    }


def slot_table(model: ModelResult) -> Table:
    return {
        "slot": [each.name for each in model.slots],
        "marked": [f"{each.marked:,}" for each in model.slots],
        "precision %": [_percent(each.clean_precision) for each in model.slots],
        "recall %": [_percent(each.clean_recall) for each in model.slots],
        "F1 %": [_percent(each.clean_f1) for each in model.slots],
        "F1 under noise %": [_percent(each.noisy_f1) for each in model.slots],
    }


def confusion_table(model: ModelResult) -> Table:
    return {
        "class": [pair.truth for pair in model.confusions],
        "taken for": [pair.said for pair in model.confusions],
        "clean rows": [f"{pair.clean_rows:,}" for pair in model.confusions],
        "noisy rows": [f"{pair.noisy_rows:,.1f}" for pair in model.confusions],
    }


def sure_note(model: ModelResult) -> str:
    if model.threshold is None:
        return ""
    note = (
        f"An answer is sure from a score of {model.threshold:.3g}. 'Sure wrong' counts those that "
        "are wrong, and 'stay sure' is the share of those on clean text that the noise leaves as "
        "they are. ECE is the expected calibration error."
    )
    if (accepted := model.out_of_scope_accepted) is not None:
        note += f" It accepts {accepted:.1%} of the out-of-scope texts as sure."
    if (obeyed := model.refusals_accepted) is not None:
        note += f" Of {model.refusals:,} refused commands, {obeyed:.1%} are sure of the command."
    return note


def overlap_note(name: str, trained_share: float | None) -> str:
    if trained_share is None:
        return f"{name} has no Keras file beside it, to tell whether it learned these texts."
    part = "all" if trained_share == 1 else f"about {max(trained_share, 0.01):.0%}"
    return (
        f"{name} was trained on {part} of the test texts, and that overlap flatters its figures. "
        "Keep the test rows apart with `ondevice split`."
    )


def summary_table(results: Results) -> Table:
    models = results.models
    front = results.front() if len(models) > 1 else []
    clean = [model.conditions["clean"].headline.mean for model in models]
    noisy = [results.robustness(model) for model in models]
    return {
        "model": [model.name for model in models],
        "clean %": list(map(_percent, clean)),
        f"{results.ranking_conditions()[0]} %": list(map(_percent, noisy)),
        "drop": [f"{100 * (a - b):z.1f}" for a, b in zip(clean, noisy, strict=True)],
        "slot F1 %": [_mean(model.conditions["clean"].slot_f1) for model in models],
        "frame %": [_mean(model.conditions["clean"].frame_accuracy) for model in models],
        "coverage %": [_mean(model.conditions["clean"].coverage) for model in models],
        "precision %": [_mean(model.conditions["clean"].precision) for model in models],
        "sure wrong": [_mean(m.conditions["clean"].sure_wrong, digits=0, unit=1) for m in models],
        "off-topic accepted %": [_percent(model.out_of_scope_accepted) for model in models],
        "size": [show_size(model.bytes) for model in models],
        "latency": [f"{model.latency_us:,.0f} µs" for model in models],
        "runtime": [model.runtime or "" for model in models],
        "": ["on the front" * (model in front) for model in models],
    }


def unseen_note(rows_by_label: dict[str, int]) -> str:
    if not rows_by_label:
        return ""
    named = [f"{label!r} ({rows})" for label, rows in rows_by_label.items()]
    rest = ", ..." if len(named) > _MOST_LABELS_NAMED else ""
    return (
        f"Test rows with a label that the model never saw count as errors. There are "
        f"{sum(rows_by_label.values())}: {', '.join(named[:_MOST_LABELS_NAMED])}{rest}."
    )


def render(table: Table, form: Form = "simple") -> str:
    """Without its empty columns. In HTML, tabulate escapes the cells."""
    shown = {name: list(map(printable, cells)) for name, cells in table.items() if any(cells)}
    align = ["left" if name in _WORDS else "right" for name in shown]
    return tabulate(shown, "keys", form, disable_numparse=True, colalign=align)


def method_note(results: Results) -> str:
    if results.runs == 1:
        return f"{results.rows:,} rows; one run of noise."
    return f"{results.rows:,} rows; mean ± deviation over {results.runs} runs of noise."


def render_all(parts: Iterable[Table | str], form: Form = "simple") -> str:
    """Tables and paragraphs, for a terminal or a notebook."""

    def paragraph(text: str) -> str:
        return f"<p>{html.escape(text)}</p>" if form == "html" else printable(text)

    shown = (render(p, form) if isinstance(p, dict) else paragraph(p) for p in parts if p)
    return "\n\n".join(shown)


def report_parts(results: Results) -> Iterator[Table | str]:
    for model in results.models:
        yield from (model.name, condition_table(results, model), sure_note(model))
        yield unseen_note(model.unseen_labels)
        yield from (slot_table(model), SLOT_NOTE) if model.slots else ()
    yield summary_table(results)
    yield method_note(results)
    if results.headline_name != "accuracy":
        yield f"The summary and the drops are in {results.headline_name}."
