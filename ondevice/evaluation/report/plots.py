"""The plots: accuracy against noise, robustness against bytes, and the threshold curve."""

import io
import math
import warnings
from collections.abc import Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ondevice.data.noise import KINDS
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
        unit = "% of texts" if kind in KINDS and KINDS[kind].surrounds else "% of words"
        axes.set_xlabel("typos" if kind == "worst" else unit, fontsize=8, color="0.4")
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
    """Every model is numbered, smallest first, and named in the legend."""
    if not (front := results.front()):
        return None
    sized = sorted((model for model in results.models if model.bytes), key=lambda m: m.bytes or 0)
    figure = Figure((10, max(3.0 + (len(sized) > 2), 0.22 * len(sized) + 1)), layout="constrained")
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
    figure.legend(marks, names, loc="outside right upper", frameon=False)
    return figure


def threshold_plot(model: ModelResult) -> Figure | None:
    if model.threshold is None or not (points := model.threshold_curve):
        return None
    figure = Figure((10, 2.6), layout="constrained")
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
    figure.legend(loc="outside right upper", frameon=False)
    return figure
