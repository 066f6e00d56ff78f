"""An evaluation as rows of text, for the terminal and for the page."""

from tabulate import tabulate

from ondevice.evaluation.results import ConditionResult, Evaluation, ModelResult, Spread
from ondevice.evaluation.units import show_size

Table = tuple[list[str], list[list[str]]]  # the header and the rows

_MOST_LABELS_NAMED = 10


def _percent(spread: Spread | None, digits: int = 1) -> str:
    if spread is None:
        return ""
    return f"{100 * spread.mean:.{digits}f} ± {100 * spread.deviation:.{digits}f}"


def _remark(result: ConditionResult) -> str:
    if not result.level:
        return ""
    if not result.changed:
        return "changed no text"
    if result.kind == "worst":
        return "searched"
    return {True: "trained on", False: "unseen", None: ""}[result.trained_on]


def condition_table(evaluation: Evaluation, model: ModelResult) -> Table:
    labelled = evaluation.task == "classifier"
    middle = ["accuracy %", "macro-F1 %"] if labelled else ["words right %", "fixed %", "broken %"]
    rows = []
    for name, c in model.conditions.items():
        more = [_percent(c.macro_f1)] if labelled else [_percent(c.fixed), _percent(c.broken, 2)]
        rows.append([name, _percent(c.accuracy), *more, f"{100 * c.drop:z.1f}", _remark(c)])
    return ["condition", *middle, "drop", "noise"], rows


def summary_table(evaluation: Evaluation) -> Table:
    front = evaluation.front() if len(evaluation.models) > 1 else []
    rows = []
    for model in evaluation.models:
        clean, noisy = model.conditions["clean"].accuracy.mean, evaluation.robustness(model)
        figures = [f"{100 * share:z.1f}" for share in (clean, noisy, clean - noisy)]
        cost = [show_size(model.bytes), f"{model.latency_us:,.0f} µs"]
        rows.append([model.name, *figures, *cost, "on the front" * (model in front)])
    return [
        "model",
        "clean %",
        f"{evaluation.yardstick()[0]} %",
        "drop",
        "size",
        "latency",
        "",
    ], rows


def unseen_note(rows_by_label: dict[str, int]) -> str:
    if not rows_by_label:
        return ""
    named = [f"{label!r} ({rows})" for label, rows in rows_by_label.items()]
    rest = ", ..." if len(named) > _MOST_LABELS_NAMED else ""
    return (
        f"Test rows with a label that the model never saw count as errors. There are "
        f"{sum(rows_by_label.values())}: {', '.join(named[:_MOST_LABELS_NAMED])}{rest}."
    )


def render(table: Table) -> str:
    header, rows = table
    align = ["left", *["right"] * (len(header) - 2), "left"]
    return tabulate(rows, header, disable_numparse=True, colalign=align)


def as_text(evaluation: Evaluation) -> str:
    parts = []
    for model in evaluation.models:
        table = render(condition_table(evaluation, model))
        parts += [model.name, table, unseen_note(model.unseen_labels)]
    method = f"{evaluation.rows:,} rows; mean ± deviation over {evaluation.runs} runs of noise."
    return "\n\n".join(filter(None, [*parts, render(summary_table(evaluation)), method]))
