"""Results as tables, for the terminal, a notebook and the page."""

import html
import textwrap
from collections.abc import Iterable
from typing import Literal

from tabulate import tabulate

from ondevice.data.options import show_size
from ondevice.evaluation.report import glossary
from ondevice.evaluation.results import ConditionResult, ModelResult, Results, Spread
from ondevice.text.printing import printable

Table = dict[str, list[str]]  # each column's heading and cells
Form = Literal["simple", "html"]

_MOST_LABELS_NAMED = 10
_FEWEST_CONFUSED = 0.5  # rows of an average noisy copy
_HEADING_WIDTH = 9
# The columns that hold no figures.
WORD_COLUMNS = ("model", "condition", "noise", "class", "slot", "taken for", "runtime", "")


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


def condition_table(results: Results, conditions: dict[str, ConditionResult]) -> Table:
    several = results.runs > 1
    headline = "words right" if results.task == "corrector" else results.headline_name

    def row(name: str, result: ConditionResult) -> dict[str, str]:
        return {
            "condition": name,
            f"{headline} %": _mean(result.headline, several),
            "points lost": f"{100 * result.drop:z.1f}",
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
            "noise": _remark(result),
        }

    rows = [row(*pair) for pair in conditions.items()]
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
    """Without the pairs that only a rare stroke of noise confuses."""
    pairs = [p for p in model.confusions if p.clean_rows or p.noisy_rows >= _FEWEST_CONFUSED]
    has_noise = any(condition.is_noisy for condition in model.conditions.values())
    return {
        "class": [pair.truth for pair in pairs],
        "taken for": [pair.said for pair in pairs],
        "clean rows": [f"{pair.clean_rows:,}" for pair in pairs],
        "mean rows under noise": [f"{pair.noisy_rows:,.1f}" * has_noise for pair in pairs],
    }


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
        "points lost": [f"{100 * (a - b):z.1f}" for a, b in zip(clean, noisy, strict=True)],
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


def filled(table: Table) -> Table:
    """Without its empty columns, and with cells that are safe to print."""
    return {name: list(map(printable, cells)) for name, cells in table.items() if any(cells)}


def terms_in(*tables: Table) -> dict[str, str]:
    """The meanings of their headings and remarks."""
    shown = list(map(filled, tables))
    remarks = (
        cell for t in shown for name in ("condition", "noise", "") for cell in t.get(name, ())
    )
    return glossary.explained([*(name for table in shown for name in table), *remarks])


def render(table: Table, form: Form = "simple") -> str:
    """In HTML, tabulate escapes the cells. A terminal gets narrow headings."""
    shown = filled(table)
    align = ["left" if name in WORD_COLUMNS else "right" for name in shown]
    narrow = [textwrap.fill(name, _HEADING_WIDTH, break_on_hyphens=False) for name in shown]
    headings = list(shown) if form == "html" else narrow
    return tabulate(shown, headings, form, disable_numparse=True, colalign=align)


def method_note(results: Results) -> str:
    if results.runs == 1:
        return f"{results.rows:,} rows; one run of noise."
    return f"{results.rows:,} rows; mean ± deviation over {results.runs} runs of noise."


def render_all(parts: Iterable[Table | list[str] | str], form: Form = "simple") -> str:
    """Tables, lists of lines and paragraphs, for a terminal or a notebook."""

    def paragraph(part: list[str] | str) -> str:
        lines = [part] if isinstance(part, str) else part
        if form == "html":
            return f"<p>{'<br>'.join(map(html.escape, lines))}</p>"
        return "\n".join(map(printable, lines))

    return "\n\n".join(render(p, form) if isinstance(p, dict) else paragraph(p) for p in parts if p)
