"""The plots: accuracy against noise, robustness against bytes, and the threshold curve."""

import io
import math
import warnings
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from ondevice.evaluation.report.glossary import level_unit
from ondevice.evaluation.results import ModelResult, Results

# In inches. At these widths a phone shows the letters at about their true size.
_PANEL, _NARROW = (2.1, 1.6), 4.2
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


def colour(number: int) -> str:
    """Of the model with this number in `noise_plots`."""
    return to_hex(f"C{number}")


def noise_plots(models: Sequence[ModelResult]) -> dict[str, Figure]:
    """A small plot for each kind of noise that changed any text, with a line for each model."""
    kinds = dict.fromkeys(c.kind for c in models[0].conditions.values() if c.level and c.changed)
    figures, shared = {}, []
    for kind in kinds:
        figures[kind] = figure = Figure(_PANEL)
        axes = figure.add_axes((0.21, 0.26, 0.73, 0.7))
        for number, model in enumerate(models):
            shown = [c for c in model.conditions.values() if c.kind in ("clean", kind)]
            shown.sort(key=lambda c: c.level)
            levels, means = [c.level for c in shown], [100 * c.headline.mean for c in shown]
            errors = [100 * c.headline.deviation for c in shown]
            style = "o--" if shown[-1].trained_on else "o-"
            axes.errorbar(levels, means, errors, fmt=style, markersize=3.5, color=colour(number))
        axes.set_xticks(levels)
        axes.set_xlabel(level_unit(kind), color="0.35", labelpad=1)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.ticklabel_format(axis="y", useOffset=False)
        _tidy(axes)
        # The search goes far lower than random noise, and would flatten the other plots.
        if kind != "worst":
            shared.append(axes)
    limits = [limit for axes in shared for limit in axes.get_ylim()]
    for axes in shared:
        axes.set_ylim(max(min(limits), -2), min(max(limits), 100.9))
    return figures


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


def frontier_plot(results: Results, narrow: bool = False) -> Figure | None:
    """Every model is numbered, smallest first, and named in the legend."""
    if not (front := results.front()):
        return None
    sized = sorted((model for model in results.models if model.bytes), key=lambda m: m.bytes or 0)
    legend = 0.22 * len(sized)
    size = (_NARROW, 3.2 + legend) if narrow else (10, max(3.0 + (len(sized) > 2), legend + 1))
    figure = Figure(size, layout="constrained")
    axes = figure.add_subplot()
    draw_front(axes, results, front, "C0", "o")
    marks, names = [], []
    for number, model in enumerate(sized, 1):
        at = ((model.bytes or 0) / 1000, 100 * results.robustness(model))
        is_best = model in front
        offset, side = ((-4, 5), "right") if is_best else ((5, -9), "left")
        axes.annotate(str(number), at, offset, textcoords="offset points", ha=side)
        marks += axes.plot(*at, "o", color="C0", markerfacecolor="C0" if is_best else "none")
        names.append(f"{number}  {_name(model)}")
    low, high = axes.get_xlim()
    axes.set_xlim(low / 1.5, high * 1.5)
    axes.margins(y=0.15)
    if narrow:
        axes.tick_params(axis="x", labelrotation=90)
        figure.legend(marks, names, loc="outside lower left", frameon=False, fontsize=8.5)
    else:
        figure.legend(marks, names, loc="outside right upper", frameon=False)
    return figure


def threshold_plot(model: ModelResult) -> Figure | None:
    if model.threshold is None or not (points := model.threshold_curve):
        return None
    figure = Figure((_NARROW, 3), layout="constrained")
    axes = figure.add_subplot()
    curves: dict[str, Sequence[float | None]] = {
        "coverage": [point.coverage for point in points],
        "precision": [point.precision for point in points],
        "off-topic accepted": [point.out_of_scope_accepted for point in points],
    }
    for name, shares in curves.items():
        if any(share is not None for share in shares):
            percents = [math.nan if share is None else 100 * share for share in shares]
            axes.plot([point.threshold for point in points], percents, label=name)
    label = f"threshold in use, {model.threshold:.3g}"
    axes.axvline(model.threshold, color="0.4", linestyle=":", label=label)
    axes.set(xlim=(0, 1), ylim=(-2, 102), xlabel="threshold", ylabel="% on clean text")
    _tidy(axes)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
