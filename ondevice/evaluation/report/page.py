"""An evaluation as one HTML page, with no script and nothing to fetch."""

import base64
import importlib.resources
from typing import TYPE_CHECKING

from ondevice.evaluation.predictions import matching_words
from ondevice.evaluation.report import findings, glossary, require_drawing, tabulation
from ondevice.evaluation.results import Results

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LINES = 8


def _marked(text: str, other: str) -> list[tuple[str, bool]]:
    """Each word of `text`, and whether `other` has it too."""
    words = text.split()
    return list(zip(words, matching_words(words, other.split()), strict=True))


def as_html(results: Results) -> str:
    require_drawing("The HTML report")
    import jinja2

    from ondevice.evaluation.report import plots

    drawn = results.models
    if len(drawn) > _MOST_LINES:
        drawn = (results.front() or drawn)[-_MOST_LINES:]

    def picture(figure: "Figure | None") -> str:
        if figure is None:
            return ""
        return "data:image/svg+xml;base64," + base64.b64encode(plots.as_svg(figure)).decode()

    frontiers = (plots.frontier_plot(results, narrow) for narrow in (False, True))
    pictures = {
        "noise": {kind: picture(figure) for kind, figure in plots.noise_plots(drawn).items()},
        "lines": {model.name: plots.colour(number) for number, model in enumerate(drawn)},
        "frontier": [picture(each) for each in frontiers if each]
        if len(results.models) > 1
        else [],
        "thresholds": {model.name: picture(plots.threshold_plot(model)) for model in drawn},
    }
    source = importlib.resources.files("ondevice.evaluation.report").joinpath("page.html")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return environment.from_string(source.read_text("utf-8")).render(
        results=results,
        pictures=pictures,
        findings=findings,
        glossary=glossary,
        tabulation=tabulation,
        marked=_marked,
    )
