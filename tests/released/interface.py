"""Describes the public Python names and the command line, as plain data."""

import ast
import functools
import inspect
import pkgutil
import re
import sys
import typing
from pathlib import Path

import click

import ondevice
from ondevice.cli import main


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


@functools.cache
def _names_in(module):
    """With those that it imports only for type checkers."""
    names = dict(vars(sys.modules[module]))
    for statement in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(statement, ast.If) and ast.unparse(statement.test) == "TYPE_CHECKING":
            exec(compile(ast.Module(statement.body, []), module, "exec"), names)
    return names


def _hints(thing):
    names = _names_in(thing.__module__) if _is_ours(thing) else None
    return inspect.get_annotations(thing, globals=names, eval_str=bool(names))


def _classes_in(hint):
    if typing.get_origin(hint) is None:
        return [hint] if inspect.isclass(hint) and _is_ours(hint) else []
    return [cls for part in typing.get_args(hint) for cls in _classes_in(part)]


def _described(name, thing, seen=()):
    """A name with its parameters, and all that a caller reaches from it.

    A result is named by the way to it, as in `ondevice.load().predict().label`, since its class
    may move or be renamed.
    """
    if inspect.ismodule(thing):
        own = [n for n, value in vars(thing).items() if inspect.getmodule(value) is thing]
        yield name, None
        for member in getattr(thing, "__all__", own):
            yield from _described(f"{name}.{member}", getattr(thing, member))
        return
    is_error = inspect.isclass(thing) and issubclass(thing, Exception)
    yield name, " ".join(parameters(thing)) if callable(thing) and not is_error else None
    if inspect.isclass(thing):
        yield from _members_of(f"{name}()", thing, seen)
    elif inspect.isroutine(thing):
        yield from _members_of(f"{name}()", _hints(thing).get("return"), seen)


def _members_of(name, hint, seen):
    for cls in set(_classes_in(hint)) - set(seen):
        fields = {k: v for base in cls.__mro__ for k, v in _hints(base).items()}
        for member in members(cls):
            value = inspect.getattr_static(cls, member, None)
            if inspect.isfunction(value):
                yield from _described(f"{name}.{member}", value, (*seen, cls))
                continue
            if getter := getattr(value, "fget", None) or getattr(value, "func", None):
                fields[member] = _hints(getter).get("return")
            yield f"{name}.{member}", None
            yield from _members_of(f"{name}.{member}", fields.get(member), (*seen, cls))


def python_names(roots):
    """Everything that is reached from these dotted names, with the parameters it takes."""
    found = (pair for root in roots for pair in _described(root, pkgutil.resolve_name(root)))
    return dict(sorted(found, key=lambda pair: pair[0]))


def documented_names():
    """The dotted names in the installed release's docs, and every word of their code."""
    root = Path(ondevice.__file__).parents[1]
    text = "".join(
        page.read_text("utf-8") for page in [root / "README.md", *root.glob("docs/*.md")]
    )
    code = " ".join(re.findall(r"```python.*?```|`[^`\n]+`", text, re.DOTALL))
    roots = set(re.findall(r"(?<![\w./])ondevice(?:\.\w+)+", code))
    roots -= {"ondevice.c", "ondevice.h", "ondevice.aar"}  # files
    roots = {name for name in roots if not name.startswith(("ondevice.android", "ondevice._"))}
    return sorted(roots | {"ondevice"}), set(re.findall(r"\w+", code))


def promised_names():
    """Of all that is reached from the docs' names, what the docs show at every step."""
    roots, shown = documented_names()
    shown |= set(ondevice.__all__)
    found = python_names(roots)
    return roots, {n: p for n, p in found.items() if shown.issuperset(re.findall(r"\w+", n))}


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
