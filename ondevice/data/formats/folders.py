"""Folders: one for each class, or those of a chatbot's project."""

import itertools
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from ondevice.data.cells import Row
from ondevice.data.columns import SPLITS
from ondevice.data.formats.chatbots import take_agent
from ondevice.data.formats.parquet import ARROW_REMEDY
from ondevice.data.formats.rasa import rasa_folder_rows, take_rasa
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import DATA_SUFFIXES, YAML_SUFFIXES, suffix_of, whole_file
from ondevice.errors import OndeviceError
from ondevice.text.decoding import NotTextError

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")
_LABELS_FILE = re.compile(r"(.*[._-])?(labels?|intents?|tags?)(\.txt)?|(labels?|y)[._-].*", re.I)
_DATA_START = re.compile(rb"\A\W*(## ?intent:|__label__)")  # Rasa's Markdown, and fastText
_NLU = re.compile(rb"(?m)^(\xef\xbb\xbf)?nlu:")
_FEW_FILES = 12
# A class of at most so many files, each of at least so many lines, has a text on each line.
_LISTS_OF_TEXTS = {"one file": (1, 5), "a few files": (4, 20)}
_NO_TEXT = "where a file is not a text in a class"


def _entries(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir(), key=lambda path: path.name)  # Windows would ignore case.
    return [p for p in paths if p.name[0] != "." and p.name.lower() not in _SYSTEM_FILES]


def _files(folder: Path) -> Iterator[Path]:
    for path in _entries(folder):
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():  # A link may lead back up.
            yield from _files(path)


def _class_rows(table: Table, root: Path, files: Sequence[Path]) -> Iterator[Row]:
    for path in files:
        place = path.relative_to(root)
        try:
            if suffix_of(path) in DATA_SUFFIXES or path.parent == root:
                raise NotTextError
            yield {
                "file": place.as_posix(),
                "text": whole_file(path, table),
                "label": place.parts[0],
            }
        except NotTextError:
            table.skip(place, _NO_TEXT)


def _line_count(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def _starts_with(path: Path, pattern: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        return bool(pattern.search(file.read(1 << 16)))


def _other_layouts(root: Path, own: list[Path], classes: dict[Path, list[Path]]) -> Iterator[str]:
    """Each sign that these are not classes with a file for each text, and its remedy."""
    inside = list(itertools.chain(*classes.values()))
    for paths in (own, *classes.values()):
        labels = [path for path in paths[:_FEW_FILES] if _LABELS_FILE.fullmatch(path.name)]
        if labels and len(paths) <= _FEW_FILES:
            counts = list(map(_line_count, paths))
            if (count := _line_count(labels[0])) > 1 and counts.count(count) > 1:
                yield (
                    f"{labels[0]}, which seems to label a parallel file of texts, line by line. "
                    "Join the two into one table, as `paste TEXTS LABELS > data.tsv` does"
                )
    if any(path.suffix == ".arrow" for path in own + inside):
        yield f"a data set {ARROW_REMEDY}"
    for paths in (*classes.values(), own + inside):
        tables = [path for path in paths if suffix_of(path) in DATA_SUFFIXES]
        marked = [path for path in paths[:_FEW_FILES] if _starts_with(path, _DATA_START)]
        if marked or 2 * len(tables) >= len(paths) > 0:
            yield (
                f"tables or other data files, such as {(marked or tables)[0]}, not one text a "
                "file. Name the files themselves, each with a column of labels"
            )
    if not inside:
        yield "no folder of texts. Give one for each class, or name the data files themselves"
    for what, (files, lines) in _LISTS_OF_TEXTS.items():
        is_few = all(0 < len(paths) <= files for paths in classes.values())
        if is_few and statistics.median(map(_line_count, inside)) >= lines:
            yield (
                f"for each class {what} of many lines, such as {inside[0]}, which would be one "
                "text. Give a file for each text, or a table of texts and labels"
            )
    inner = {tuple(p.name for p in _entries(folder) if p.is_dir()) for folder in classes}
    if len(classes) > 1 and len(inner) == 1 and len(names := inner.pop()) > 1:
        yield (
            f"the folders {', '.join(names[:5])} in each of its own, so either level could be the "
            f"classes. Give folders whose own folders are the classes, such as {min(classes)}"
        )


def take_folder(table: Table, root: Path) -> None:
    table.format, table.unit = "folders", "file"
    if (root / "domain.yml").exists() and (root / "data").is_dir():  # Rasa's, with tests beside it
        root = root / "data"
    classes = {path: list(_files(path)) for path in _entries(root) if path.is_dir()}
    names = {path.name.lower(): path for path in classes}
    if names.keys() >= {"train", "test"} or {"train"} < names.keys() <= SPLITS:
        raise OndeviceError(f"{root} holds a split, not classes. Give {names['train']}.")
    own = [path for path in _entries(root) if path.is_file()]
    files = [*own, *itertools.chain(*classes.values())]
    yaml = [path for path in files if suffix_of(path) in YAML_SUFFIXES]
    if any(_starts_with(path, _NLU) for path in yaml) or 2 * len(yaml) >= len(files) > 0:
        table.unit = "example"
        take_rasa(table, enumerate((row for _, row in rasa_folder_rows(table, files)), 1))
    elif not take_agent(table, files):
        if layout := next(_other_layouts(root, own, classes), None):
            raise OndeviceError(f"{root} holds {layout}.")
        table.rows = enumerate(_class_rows(table, root, files), 1)
