"""The two plots: accuracy against noise, and robustness against bytes."""

import io
import math
import warnings
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ondevice.evaluation.results import ModelResult, Results

_PANELS_ACROSS = 4
_LONGEST_NAME = 60
_STYLE = {
    "svg.fonttype": "none",  # The reader's fonts cover more scripts than ours.
    "svg.hashsalt": "ondevice",  # The same figures give the same file.
}


def _name(model: ModelResult) -> str:
    """Cut at the front, since paths differ at their ends. A `$` would start a formula."""
    name = "".join(char if char.isprintable() else " " for char in model.name)
    return (name if len(name) <= _LONGEST_NAME else "…" + name[-_LONGEST_NAME:]).replace("$", r"\$")


def _tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)


def as_svg(figure: Figure) -> bytes:
    out = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None})
    return out.getvalue()


def noise_plot(models: Sequence[ModelResult]) -> Figure | None:
    """A panel for each kind of noise that changed any text, and a line for each model."""
    kinds = [*dict.fromkeys(c.kind for c in models[0].conditions.values() if c.level and c.changed)]
    if not kinds:
        return None
    across = min(len(kinds), _PANELS_ACROSS + (len(kinds) in (5, 9, 10)))
    down = math.ceil(len(kinds) / across)
    figure = Figure((10, 2.1 * down + 0.3 + 0.12 * len(models)), layout="constrained")
    first, measure = None, "micro-F1" if models[0].conditions["clean"].micro_f1 else "accuracy"
    for i, kind in enumerate(kinds):
        # The search goes far lower than random noise, and would flatten the other panels.
        axes = figure.add_subplot(down, across, i + 1, sharey=None if kind == "worst" else first)
        first = first or (None if kind == "worst" else axes)
        lines, trained = [], set()
        for model in models:
            shown = [c for c in model.conditions.values() if c.kind in ("clean", kind)]
            shown.sort(key=lambda c: c.level)
            levels, means = [c.level for c in shown], [100 * c.headline.mean for c in shown]
            errors = [100 * c.headline.deviation for c in shown]
            style = "o--" if shown[-1].trained_on else "o-"
            lines.append(axes.errorbar(levels, means, errors, fmt=style, markersize=3.5).lines[0])
            trained.add(bool(shown[-1].trained_on))
        axes.set_title(kind + " (trained on)" * all(trained), fontsize=10)
        axes.set_xticks(levels)
        axes.set_xlabel("typos" if kind == "worst" else "% of words", fontsize=8, color="0.4")
        axes.set_ylabel(f"{measure}, %" if i % across == 0 else "")
        _tidy(axes)
    if len(models) > 1:
        figure.legend(lines, [*map(_name, models)], loc="outside lower center", ncols=2)
    return figure


def draw_front(
    axes: Axes, results: Results, front: Sequence[ModelResult], color: str, marker: str
) -> None:
    """Hollow points for the models that are beaten, and filled ones on steps for the front."""

    def points(models: Sequence[ModelResult]) -> tuple[list[float], list[float]]:
        sizes = [(model.bytes or 0) / 1000 for model in models]
        return sizes, [100 * results.robustness(model) for model in models]

    sized = [model for model in results.models if model.bytes]
    axes.plot(*points(sized), marker, color=color, markerfacecolor="white", alpha=0.7)
    axes.step(*points(front), marker + "-", color=color, where="post")
    axes.set(xscale="log", xlabel="file size, kB")
    axes.set_ylabel(f"{results.headline_name} on {results.ranking_conditions()[0]}, %")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    _tidy(axes)


def frontier_plot(results: Results) -> Figure | None:
    if not (front := results.front()):
        return None
    figure = Figure((10, max(3.0 + (len(front) > 2), 0.3 * len(front))), layout="constrained")
    axes = figure.add_subplot()
    draw_front(axes, results, front, "C0", "o")
    marks = []
    for number, model in enumerate(front, 1):
        at = ((model.bytes or 0) / 1000, 100 * results.robustness(model))
        axes.annotate(str(number), at, (-4, 5), textcoords="offset points", ha="right")
        marks += axes.plot(*at, "o", color="C0")
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.5, high * 1.5)
    axes.margins(y=0.15)
    names = [f"{number}  {_name(model)}" for number, model in enumerate(front, 1)]
    figure.legend(marks, names, loc="outside right upper", title="Pareto front", frameon=False)
    return figure
