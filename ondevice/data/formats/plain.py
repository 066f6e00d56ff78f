"""Text with no columns: fastText's lines, one text a line, and a folder for each class."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ondevice.data.cells import Row
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import Line, TextFile
from ondevice.errors import OndeviceError
from ondevice.text.decoding import NotTextError, reading_errors

_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_DEV_NAMES = frozenset(["dev", "val", "valid", "validation", "eval"])
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")


def is_fasttext(head: Sequence[Line], is_table: bool) -> bool:
    """A table may have such labels in a column, but not in its header, nor before a comma."""
    lines = [text for _, text in head[:20] if text.strip()]
    if lines and (first := _LABEL.search(lines[0])):
        return not (is_table and "," in first[1])
    labelled = sum(bool(_LABEL.search(line)) for line in lines)
    return not is_table and 2 * labelled > len(lines) and set(lines[0]).isdisjoint("\t,;")


def take_fasttext(table: Table, lines: Iterable[Line]) -> None:
    table.format, table.text, table.label = "fastText", ["text"], ["label"]
    table.rows = (
        (number, {"text": _LABEL.sub("", line), "label": _LABEL.findall(line)})
        for number, line in lines
        if line.strip()
    )


def take_lines(table: Table, lines: Iterable[Line]) -> None:
    table.format, table.text = "lines", ["text"]
    table.rows = ((number, {"text": line}) for number, line in lines)


def _entries(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir())
    return [p for p in paths if p.name[0] != "." and p.name.lower() not in _SYSTEM_FILES]


def _files(folder: Path) -> Iterator[Path]:
    for path in _entries(folder):
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():  # A link may lead back up.
            yield from _files(path)


def _folder_rows(table: Table, root: Path, classes: Sequence[Path]) -> Iterator[Row]:
    skipped = [path for path in _entries(root) if not path.is_dir()]
    recoded = []
    for folder in classes:
        for path in _files(folder):
            own = Table(str(path), table.wanted)
            with reading_errors(own.name), path.open("rb") as file:
                try:
                    text = TextFile(file, own).whole("Shorten it.")
                except NotTextError:
                    skipped.append(path)
                    continue
            recoded += [path] * bool(own.warnings())
            yield {"file": path.relative_to(root).as_posix(), "text": text, "label": folder.name}
    events = {
        "skipped what is not a text file in a class": skipped,
        "guessed the encoding of what is not UTF-8": recoded,
    }
    for event, paths in events.items():
        if paths:
            table.notes.append(
                f"{event}: {paths[0]}" + f" and {len(paths) - 1} more" * bool(paths[1:]) + "."
            )


def take_folder(table: Table, root: Path) -> None:
    table.format, table.unit, table.text, table.label = "folders", "file", ["text"], ["label"]
    classes = [path for path in _entries(root) if path.is_dir()]
    if not classes:
        raise OndeviceError(
            f"{root} has no folder in it. Give a folder for each class with a file for each text, "
            "or name the data files themselves."
        )
    named = {path.name.lower(): path for path in classes}
    if "train" in named and ("test" in named or (named.keys() & _DEV_NAMES and len(named) == 2)):
        raise OndeviceError(f"{root} holds a split, not classes. Give {named['train']}.")
    table.rows = enumerate(_folder_rows(table, root, classes), 1)
