"""Joins the engine's C files into one, as SQLite ships.

Each file follows the headers that it includes, and a private name that is already taken gets a
suffix. That also lets one file hold the kernels twice, for any processor and for AVX2.
"""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ondevice.ops import tables
from ondevice.version import version

ENGINE = Path(__file__).parents[1] / "engine"
HEADER = ENGINE / "include" / "ondevice.h"

_TABLES = ENGINE.with_name("ops") / "tables.h"
_INCLUDE = re.compile(r'^#include "(.+)".*\n', re.MULTILINE)
_TEXT = r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\#include\ <.*?>"""
_NAME = re.compile(rf"{_TEXT}|(?:\.|->|@@)\w+|(\w+)", re.DOTALL)  # The group skips members.
_STRUCT = re.compile(r"\bstruct \w* ?{[^{}]*}")
_DIRECTIVE = re.compile(r"^#(?:.*\\\n)*.*", re.MULTILINE)
_OPENING = """\
/* The ondevice engine {version}, under the Apache License 2.0. ondevice.h describes it.
 * `ondevice bundle` joined this file from the engine's sources, so do not edit it. */
#include "ondevice.h"

#ifdef __GNUC__ /* These would come only of joining the files. */
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#endif
#define OD_DEFINE_TABLES
"""


def _statements(code: str) -> Iterator[list[str]]:
    """The tokens of each declaration at file scope, with all that is in brackets as one token."""
    statement: list[str] = []
    depth = 0
    for token in re.findall(r"\w+|\S", code):
        if depth:
            statement[-1] += f" {token}"
        else:
            statement.append(token)
        depth += (token in "([{") - (token in ")]}")
        ends_function = token == "}" and not depth and statement[-2].startswith("(")
        if ends_function or (token == ";" and not depth):
            yield statement
            statement = []


class _File:
    def __init__(self, path: Path) -> None:
        self.text = tables.header() if path == _TABLES else path.read_text("utf-8")
        found = (os.path.normpath(path.parent / name) for name in _INCLUDE.findall(self.text))
        self.includes = [included for included in map(Path, found) if included != HEADER]
        code = re.sub(_TEXT, "", self.text, flags=re.DOTALL)
        self.tests_avx2 = bool(re.search(r"\bOD_AVX2\b", code))
        self.links = False  # whether it declares something that other files link to
        self.private = set(re.findall(r"(?m)^#define (\w+)", code)) - {"OD_DEFINE_TABLES"}
        for statement in _statements(_DIRECTIVE.sub("", code)):
            self._declare([token for token in statement if token != "OD_VECTOR"])

    def _declare(self, tokens: list[str]) -> None:
        if "enum" in tokens:
            body = next((token for token in tokens if token.startswith("{")), "")
            self.private.update(re.findall(r"[{,] (\w+)", body))
        if {"static", "OD_INLINE", "typedef"}.isdisjoint(tokens):
            self.links |= tokens[0] not in ("enum", "struct")
            return
        for declarator in re.sub(r"[(\[{].*", "@", "\n".join(tokens)).split(","):
            words = re.findall(r"\w+", declarator.partition("=")[0])
            self.private.update([word for word in words if word != "__attribute__"][-1:])


def _renamed(text: str, names: dict[str, str]) -> str:
    """A struct's member keeps its name, where it is declared and where it is used."""
    marked = _STRUCT.sub(lambda found: re.sub(r"\w+(?=[;,\[])", "@@\\g<0>", found[0]), text)
    return _NAME.sub(lambda found: names.get(found[1], found[0]), marked).replace("@@", "")


_read = functools.cache(_File)


def _with_headers(path: Path) -> list[Path]:
    """Each file comes after those that it includes."""
    headers = (each for header in _read(path).includes for each in _with_headers(header))
    return list(dict.fromkeys([*headers, path]))


class _Joiner:
    def __init__(self) -> None:
        self.taken: set[str] = set()
        self.written: dict[Path, dict[str, str]] = {}  # each file's private names, as they now are

    def join(self, source: Path, suffix: str) -> str:
        """The source, after those of its headers that are not written yet."""
        paths = [path for path in _with_headers(source) if path not in self.written]
        return "".join(self._write(path, suffix) for path in paths)

    def _write(self, path: Path, suffix: str) -> str:
        headers = _with_headers(path)[:-1]
        seen = {old: new for header in headers for old, new in self.written[header].items()}
        own = self.written[path] = {name: name for name in _read(path).private - seen.keys()}
        for name in own:
            while own[name] in self.taken:
                own[name] += suffix
        self.taken.update(own.values())
        text = _renamed(_INCLUDE.sub("", _read(path).text), seen | own)
        return f"\n/* ======== {path.relative_to(ENGINE.parent).as_posix()} */\n{text}"

    def join_again(self, sources: list[Path]) -> str:
        """For AVX2. Only the headers whose types both compilations use are not written again."""
        headers = {path for source in sources for path in _with_headers(source)[:-1]}
        shared = {each for path in headers if _read(path).links for each in _with_headers(path)}
        self.written = {path: self.written[path] for path in shared if not _read(path).tests_avx2}
        wrapper = _INCLUDE.sub("", _read(_TABLES.with_name("avx2.h")).text)
        before, after = wrapper.split("#include OD_SOURCE\n")
        return "".join(["\n", before, *(self.join(path, "_avx2") for path in sources), after])


def amalgamation() -> str:
    """The text of ondevice.c, which needs only ondevice.h beside it."""
    listed = (ENGINE / "sources.txt").read_text("ascii").split()
    sources = [Path(os.path.normpath(ENGINE / name)) for name in listed if "_avx2" not in name]
    twice = [path for path in sources if path.with_stem(f"{path.stem}_avx2").exists()]
    joiner = _Joiner()
    once = "".join(joiner.join(path, f"_{path.stem}") for path in sources)
    return _OPENING.format(version=version()) + once + joiner.join_again(twice)
