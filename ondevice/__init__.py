"""Tiny text classifiers that shrug off typos."""

import contextlib
import importlib
from typing import TYPE_CHECKING, Any

from ondevice.errors import OndeviceError as OndeviceError

if TYPE_CHECKING:
    from ondevice.active_learning.reviewing import review as review
    from ondevice.bundling.bundling import bundle as bundle
    from ondevice.data.reading import summarize as summarize
    from ondevice.data.splitting import split as split
    from ondevice.distillation.distilling import distill as distill
    from ondevice.evaluation.evaluating import evaluate as evaluate
    from ondevice.evaluation.gate.checking import check as check
    from ondevice.evaluation.sweeps.sweeping import sweep as sweep
    from ondevice.export import export_model as export_model
    from ondevice.export.keras_files import load_keras as load_keras
    from ondevice.models.projection import Projection as Projection
    from ondevice.runtime import inspect as inspect
    from ondevice.runtime import load as load
    from ondevice.runtime import load_corrector as load_corrector
    from ondevice.training.pipeline import train as train

# Imported on first use: prediction must start fast, and the build imports this without NumPy.
_HOMES = {
    "Projection": "models.projection",
    "bundle": "bundling.bundling",
    "check": "evaluation.gate.checking",
    "distill": "distillation.distilling",
    "evaluate": "evaluation.evaluating",
    "export_model": "export",
    "inspect": "runtime",
    "load": "runtime",
    "load_corrector": "runtime",
    "load_keras": "export.keras_files",
    "review": "active_learning.reviewing",
    "split": "data.splitting",
    "summarize": "data.reading",
    "sweep": "evaluation.sweeps.sweeping",
    "train": "training.pipeline",
}
__all__ = ["OndeviceError", *_HOMES]
_NEED_KERAS = ("Projection", "load_keras")


def __dir__() -> list[str]:
    """Without the names that need Keras, which `help` and the like would load, or fail to."""
    return [name for name in {*__all__, *globals()} if name not in _NEED_KERAS]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        with contextlib.suppress(ModuleNotFoundError):  # A copy that pip did not install has none.
            return importlib.import_module("ondevice.version").version()
    if name not in _HOMES:
        raise AttributeError(f"module 'ondevice' has no attribute {name!r}")
    if name in _NEED_KERAS:
        from ondevice.stack import load_training_stack

        load_training_stack(f"ondevice.{name}")
    globals()[name] = getattr(importlib.import_module(f"ondevice.{_HOMES[name]}"), name)
    return globals()[name]
