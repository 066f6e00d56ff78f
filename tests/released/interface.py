"""Describes the public Python names and the command line, as plain data."""

import inspect
import pkgutil
import re

import click

import ondevice
import ondevice.red
from ondevice.cli import main

_SHOWN_IN_THE_DOCS = [
    "ondevice.data.red_noise",
    "ondevice.ops.library_path",
    "ondevice.runtime.ensembling.CorrectedClassifier",
]


def _is_ours(thing):
    return getattr(thing, "__module__", "").startswith("ondevice.")


def parameters(function):
    """Each as in a signature, but with a bare `=` for any default."""
    found = []
    for parameter in inspect.signature(function).parameters.values():
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        if parameter.kind == parameter.KEYWORD_ONLY and not any(p[0] == "*" for p in found):
            found.append("*")
        found.append(stars + parameter.name + "=" * (parameter.default is not parameter.empty))
    return found


def members(cls):
    ours = [base for base in cls.__mro__ if _is_ours(base)]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names if not name.startswith("_"))


def _results(thing):
    """The classes of ours that a function returns, or that a class has as fields."""
    hints = inspect.get_annotations(thing)
    hints = hints.values() if inspect.isclass(thing) else [hints.get("return")]
    for name in re.findall(r"ondevice[\w.]+", repr(list(hints))):
        yield name, pkgutil.resolve_name(name)


def python_names():
    """Every public name, and every class that comes out of one, with the parameters it takes."""
    names = [f"{m.__name__}.{name}" for m in (ondevice, ondevice.red) for name in m.__all__]
    waiting = [(name, pkgutil.resolve_name(name), True) for name in names + _SHOWN_IN_THE_DOCS]
    found = {}
    while waiting:
        name, thing, is_called = waiting.pop(0)
        if name in found:
            continue
        found[name] = None
        if inspect.ismodule(thing):
            own = (n for n, value in vars(thing).items() if inspect.getmodule(value) is thing)
            waiting += [(f"{name}.{n}", getattr(thing, n), True) for n in own if n[0] != "_"]
        elif inspect.isclass(thing):
            if is_called and not issubclass(thing, Exception):
                found[name] = " ".join(parameters(thing))
            waiting += [(f"{name}.{n}", getattr(thing, n, None), True) for n in members(thing)]
        elif inspect.isroutine(thing):
            found[name] = " ".join(parameters(thing))
        if inspect.isclass(thing) or inspect.isfunction(thing):
            waiting += [(*result, False) for result in _results(thing)]
    return dict(sorted(found.items()))


def command_line():
    """What each option and argument accepts, under "command --flag" or "command #position"."""
    found = {}
    for name in main.list_commands(None):
        declared = main.get_command(None, name).params
        arguments = [p for p in declared if isinstance(p, click.Argument)]
        for p in declared:
            traits = {
                "required": p.required,
                "repeats": p.multiple or p.nargs < 0,
                "flag": getattr(p, "is_flag", False),
            }
            accepted = [trait for trait, holds in traits.items() if holds]
            accepted += [f"={choice}" for choice in getattr(p.type, "choices", ())]
            spellings = [f"#{arguments.index(p)}"] if p in arguments else p.opts + p.secondary_opts
            found |= {f"{name} {spelling}": " ".join(accepted) for spelling in spellings}
    return found
