"""Rendering results. The page and the plots need packages that the base install lacks."""

import importlib.util

from ondevice.errors import missing_extra


def require_drawing(task: str) -> None:
    for package in ("matplotlib", "jinja2"):
        if importlib.util.find_spec(package) is None:
            raise missing_extra(task, package, "report")
