"""An evaluation as rows of text, for the terminal and for the page."""

from collections.abc import Callable

from tabulate import tabulate

from ondevice.data.units import show_size
from ondevice.evaluation.results import ConditionResult, Evaluation, ModelResult, Spread

Table = tuple[list[str], list[list[str]]]  # the header and the rows
_Cell = Callable[[ConditionResult], str]

_MOST_LABELS_NAMED = 10


def _mean(spread: Spread | None, digits: int = 1) -> str:
    return "" if spread is None else f"{100 * spread.mean:.{digits}f}"


def _mean_and_deviation(spread: Spread | None, digits: int = 1) -> str:
    if spread is None:
        return ""
    return f"{_mean(spread, digits)} ± {100 * spread.deviation:.{digits}f}"


def _remark(result: ConditionResult, is_folded: bool) -> str:
    if not result.level:
        return ""
    if not result.changed:
        return "changed no text"
    if result.kind == "worst":
        return "searched"
    if is_folded:
        return "folded away"
    return {True: "trained on", False: "unseen", None: ""}[result.trained_on]


def _columns(evaluation: Evaluation, model: ModelResult) -> dict[str, _Cell]:
    percent = _mean_and_deviation if evaluation.runs > 1 else _mean
    if evaluation.task == "corrector":
        return {
            "words right %": lambda c: percent(c.accuracy),
            "fixed %": lambda c: percent(c.fixed),
            "broken %": lambda c: percent(c.broken, 2),
        }
    columns: dict[str, _Cell] = {
        f"{evaluation.headline_name} %": lambda c: percent(c.headline),
        "macro-F1 %": lambda c: percent(c.macro_f1),
    }
    if model.conditions["clean"].micro_f1:
        columns["exact %"] = lambda c: _mean(c.accuracy)
    if model.threshold is not None:
        columns["coverage %"] = lambda c: _mean(c.coverage)
        columns["precision %"] = lambda c: _mean(c.precision)
        columns["ECE %"] = lambda c: _mean(c.calibration_error)
    return columns


def condition_table(evaluation: Evaluation, model: ModelResult) -> Table:
    columns, rows = _columns(evaluation, model), []
    for name, c in model.conditions.items():
        remark = _remark(c, evaluation.is_folded(model, name))
        rows.append([name, *(cell(c) for cell in columns.values()), f"{100 * c.drop:z.1f}", remark])
    return ["condition", *columns, "drop", "noise"], rows


def sure_note(model: ModelResult) -> str:
    if model.threshold is None:
        return ""
    return (
        f"Coverage and precision are of the sure answers: those that score {model.threshold:.3g} "
        "or more. ECE is the expected calibration error."
    )


def summary_table(evaluation: Evaluation) -> Table:
    front = evaluation.front() if len(evaluation.models) > 1 else []
    rows = []
    for model in evaluation.models:
        clean, noisy = model.conditions["clean"].headline.mean, evaluation.robustness(model)
        figures = [f"{100 * share:z.1f}" for share in (clean, noisy, clean - noisy)]
        cost = [show_size(model.bytes), f"{model.latency_us:,.0f} µs"]
        rows.append([model.name, *figures, *cost, "on the front" * (model in front)])
    under_noise = f"{evaluation.yardstick()[0]} %"
    return ["model", "clean %", under_noise, "drop", "size", "latency", ""], rows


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
    if not any(row[-1] for row in rows):  # The last column is for remarks.
        header, rows, align = header[:-1], [row[:-1] for row in rows], align[:-1]
    return tabulate(rows, header, disable_numparse=True, colalign=align)


def method_note(evaluation: Evaluation) -> str:
    if evaluation.runs == 1:
        return f"{evaluation.rows:,} rows; one run of noise."
    return f"{evaluation.rows:,} rows; mean ± deviation over {evaluation.runs} runs of noise."


def as_text(evaluation: Evaluation) -> str:
    parts = []
    for model in evaluation.models:
        table = render(condition_table(evaluation, model))
        parts += [model.name, table, sure_note(model), unseen_note(model.unseen_labels)]
    method = method_note(evaluation)
    if evaluation.headline_name != "accuracy":
        method += f" The summary and the drops are in {evaluation.headline_name}."
    return "\n\n".join(filter(None, [*parts, render(summary_table(evaluation)), method]))
