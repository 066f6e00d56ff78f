"""Folders: one for each class, a Rasa project's data, or a Dialogflow agent."""

import itertools
import json
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from ondevice.data.cells import Row
from ondevice.data.formats.parquet import ARROW_REMEDY
from ondevice.data.formats.rasa import nlu_blocks, rasa_rows
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import DATA_SUFFIXES, YAML_SUFFIXES, suffix_of, whole_file
from ondevice.data.formats.utterances import is_split_name, one_row_each
from ondevice.errors import OndeviceError
from ondevice.text.decoding import NotTextError, reading_errors

_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx", "__pycache__")
_LABELS_FILE = re.compile(r"(.*[._-])?(labels?|intents?|tags?)(\.txt)?|(labels?|y)[._-].*", re.I)
_USER_SAYS = re.compile(r"(.+)_usersays_[\w-]+\.json")
_DATA_START = re.compile(rb"\W*(## ?intent:|__label__)")  # Rasa's Markdown, and fastText
_FEW_FILES = 12
# A class of at most so many files, each of at least so many lines, has a text on each line.
_LISTS_OF_TEXTS = ((1, 5), (4, 20))


def _entries(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir(), key=lambda path: path.name)  # Windows would ignore case.
    return [p for p in paths if p.name[0] != "." and p.name.lower() not in _SYSTEM_FILES]


def _files(folder: Path) -> Iterator[Path]:
    for path in _entries(folder):
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():  # A link may lead back up.
            yield from _files(path)


def _note(table: Table, event: str, paths: Sequence[Path]) -> None:
    if paths:
        table.notes.append(f"{event}: {paths[0]}{f' and {len(paths) - 1} more' * bool(paths[1:])}.")


def _class_rows(table: Table, root: Path, classes: dict[Path, list[Path]]) -> Iterator[Row]:
    skipped = [path for path in _entries(root) if not path.is_dir()]
    events = {"skipped what is not a text file in a class": skipped}
    for folder, paths in classes.items():
        for path in paths:
            if suffix_of(path) in DATA_SUFFIXES:
                skipped.append(path)
                continue
            try:
                text = whole_file(path, table)
            except NotTextError:
                skipped.append(path)
                continue
            yield {"file": path.relative_to(root).as_posix(), "text": text, "label": folder.name}
    for event, paths in events.items():
        _note(table, event, paths)


def _dialogflow_intents(table: Table, paths: Sequence[Path]) -> Iterator[Row]:
    """An intent's name is in one file, and its utterances in another for each language."""
    for path in paths:
        about = path.with_name(_USER_SAYS.sub(r"\1.json", path.name))
        texts = [whole_file(each, table) if each.exists() else "{}" for each in (about, path)]
        try:
            name = json.loads(texts[0]).get("name", about.stem)
            yield {"text": json.loads(texts[1]), "label": name}
        except (ValueError, AttributeError) as error:
            raise OndeviceError(f"Cannot read the intent {about}: {error}. Export again.") from None


def _rasa_folder_rows(table: Table, root: Path, paths: Sequence[Path]) -> Iterator[Row]:
    has_nlu = False
    for path in paths:
        own = Table(str(path), table.wanted)
        with reading_errors(own.name):
            blocks = nlu_blocks(whole_file(path, own), own)
        yield from (row for _, row in rasa_rows(blocks or [], own))
        has_nlu |= blocks is not None
        table.skipped += own.skipped
        table.notes += own.warnings()
    if not has_nlu:
        raise OndeviceError(f"No YAML file in {root} has an `nlu` list. Give Rasa's NLU data.")


def _line_count(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16)


def _has_nlu(path: Path) -> bool:
    return bool(re.search(rb"(?m)^(\xef\xbb\xbf)?nlu:", _start(path)))


def _refuse_tables(root: Path, paths: Sequence[Path]) -> None:
    if any(path.suffix == ".arrow" for path in paths):
        raise OndeviceError(f"{root} holds a data set {ARROW_REMEDY}.")
    tables = [path for path in paths if suffix_of(path) in DATA_SUFFIXES]
    marked = [path for path in paths[:_FEW_FILES] if _DATA_START.match(_start(path))]
    if marked or 2 * len(tables) >= len(paths) > 0:
        raise OndeviceError(
            f"{root} holds tables or other data files, such as {(marked or tables)[0]}, not one "
            "text a file. Name the files themselves, each with a column of labels."
        )


def _refuse_parallel_files(paths: Sequence[Path]) -> None:
    if len(paths) <= _FEW_FILES and any(_LABELS_FILE.fullmatch(path.name) for path in paths):
        counts = list(map(_line_count, paths))
        for path, count in zip(paths, counts, strict=True):
            if _LABELS_FILE.fullmatch(path.name) and count > 1 and counts.count(count) > 1:
                raise OndeviceError(
                    f"{path} seems to label a parallel file of texts, line by line. Join the two "
                    "into one table, as `paste TEXTS LABELS > data.tsv` does."
                )


def _require_one_text_a_file(root: Path, own: list[Path], classes: list[list[Path]]) -> None:
    for paths in (own, *classes):
        _refuse_parallel_files(paths)
    for paths in (*classes, [*own, *itertools.chain(*classes)]):
        _refuse_tables(root, paths)
    if not classes:
        raise OndeviceError(
            f"{root} has no folder in it. Give a folder for each class with a file for each "
            "text, or name the data files themselves."
        )
    for files, lines in _LISTS_OF_TEXTS:
        is_few = all(0 < len(paths) <= files for paths in classes)
        if is_few and statistics.median(map(_line_count, itertools.chain(*classes))) >= lines:
            raise OndeviceError(
                f"Each class of {root} has {'a few files' if files > 1 else 'one file'} of many "
                f"lines, such as {classes[0][0]}, which would be one text. Give a file for each "
                "text, or a table of texts and labels."
            )


def _refuse_splits(root: Path, folders: Sequence[Path]) -> None:
    names = {path.name.lower(): path for path in folders}
    if "train" in names and (
        "test" in names or (names.keys() > {"train"} and all(map(is_split_name, names)))
    ):
        raise OndeviceError(f"{root} holds a split, not classes. Give {names['train']}.")


def _refuse_two_levels(root: Path, folders: Sequence[Path]) -> None:
    inner = {tuple(p.name for p in _entries(folder) if p.is_dir()) for folder in folders}
    if len(folders) > 1 and len(inner) == 1 and len(names := inner.pop()) > 1:
        raise OndeviceError(
            f"Every folder in {root} holds the folders {', '.join(names[:5])}, so either level "
            f"could be the classes. Give folders whose own folders are the classes, such as "
            f"{folders[0]}."
        )


def take_folder(table: Table, root: Path) -> None:
    table.format, table.unit, table.text, table.label = "folders", "file", ["text"], ["label"]
    if (root / "domain.yml").exists() and (root / "data").is_dir():  # Rasa's, with tests beside it
        root = root / "data"
    classes = {path: list(_files(path)) for path in _entries(root) if path.is_dir()}
    _refuse_splits(root, list(classes))
    own = [path for path in _entries(root) if path.is_file()]
    files = [*own, *(path for paths in classes.values() for path in paths)]
    yaml = [path for path in files if suffix_of(path) in YAML_SUFFIXES]
    if says := [path for path in files if _USER_SAYS.fullmatch(path.name)]:
        table.format = "Dialogflow"
        table.rows = one_row_each(
            table.name, enumerate(_dialogflow_intents(table, says), 1), "text"
        )
    elif any(map(_has_nlu, yaml)) or 2 * len(yaml) >= len(files) > 0:
        table.format, table.unit = "Rasa", "example"
        table.rows = enumerate(_rasa_folder_rows(table, root, yaml), 1)
        _note(table, "skipped what is not YAML", [path for path in files if path not in yaml])
    else:
        _require_one_text_a_file(root, own, list(classes.values()))
        _refuse_two_levels(root, list(classes))
        table.rows = enumerate(_class_rows(table, root, classes), 1)
