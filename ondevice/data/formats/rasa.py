"""Rasa's NLU training data in YAML or Markdown, and Home Assistant's tests."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ondevice.data.formats.table import SHARED_LIST, Rows, Table, peek
from ondevice.data.formats.text_file import YAML_SUFFIXES, Line, suffix_of, whole, whole_file
from ondevice.data.formats.utterances import utterance_text
from ondevice.data.spans import Annotated
from ondevice.errors import OndeviceError, missing_extra

SECTION = re.compile(r"\s*+##\s*+(intent|synonym|lookup|regex)\s*+:(.*)")

_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_MOST_NODES = 300_000


def yaml_nodes(text: str, table: Table) -> list[Any]:
    """Each document as nodes, which keep their lines and spelling: the intent `no` is not false."""
    try:
        import yaml
    except ImportError:
        raise missing_extra(f"Reading {table.name}", "PyYAML", "data") from None

    class Loader(yaml.BaseLoader):
        nodes = 0

        def compose_node(self, parent: Any, index: Any) -> Any:
            self.nodes += 1
            if self.nodes > _MOST_NODES:
                raise yaml.YAMLError(f"it has more than {_MOST_NODES:,} entries")
            return super().compose_node(parent, index)

    try:
        return list(yaml.compose_all(text, Loader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = table.at(mark.line + 1) if mark else table.name
        cause = getattr(error, "problem", None) or " ".join(str(error).split())
        raise OndeviceError(f"{where}: cannot read this YAML ({cause}). Mend it.") from None


def _fields(node: Any) -> dict[str, Any]:
    pairs = node.value if node.id == "mapping" else ()
    return {key.value: value for key, value in pairs if key.id == "scalar"}


def _texts(examples: Any, table: Table) -> Iterator[tuple[int, str]]:
    if examples.id == "scalar":
        first = examples.start_mark.line + 1 + (examples.style in ("|", ">"))
        for number, line in enumerate(map(str.strip, examples.value.split("\n")), first):
            if line.startswith("-"):
                yield number, line[1:]
            elif line:  # as Rasa does
                table.skip(number, "of examples with no dash in front")
        return
    for item in examples.value if examples.id == "sequence" else [examples]:
        node = _fields(item).get("text", item)
        yield item.start_mark.line + 1, node.value if node.id == "scalar" else ""


def _add_list(table: Table, kind: str, name: str, phrases: list[str]) -> None:
    if kind == "synonym":
        table.lists.setdefault(SHARED_LIST, []).append((name, phrases))
    else:
        table.lists.setdefault(name, []).extend((phrase, []) for phrase in phrases)


def markdown_rows(lines: Iterable[Line], table: Table) -> Rows:
    """As Rasa 1 wrote them."""
    text = whole((f"{line}\n" for _, line in lines), table.name)
    text, kind, name = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text), "", ""
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("##"):
            kind, name = (
                map(str.strip, head.groups()) if (head := SECTION.match(line)) else ("", "")
            )
        elif not line.startswith(("-", "*", "+")):
            if line and kind == "intent":
                table.skip(number, "of examples with no dash in front")
            elif line and kind == "lookup" and table.wanted.slots:
                table.notes.append("left out the lookup tables that are files of their own")
        elif kind == "intent":
            yield number, {"text": utterance_text(line[1:]), "label": name}
        elif kind in ("synonym", "lookup"):
            _add_list(table, kind, name, [line[1:]])


def rasa_rows(text: str, table: Table) -> Rows:
    documents = (node.value for node in yaml_nodes(text, table) if node.id == "mapping")
    lists = [v for pairs in documents for k, v in pairs if k.value in ("nlu", "tests")]
    read: set[Any] = set()
    for block in (b for each in dict.fromkeys(lists) if each.id == "sequence" for b in each.value):
        fields, line = _fields(block), block.start_mark.line + 1
        intent, examples = fields.get("intent"), fields.get("examples", fields.get("sentences"))
        intent = intent and _fields(intent).get("name", intent)
        kind = next((k for k in ("synonym", "lookup") if k in fields and table.wanted.slots), None)
        name = fields[kind] if kind else intent
        if not name or not examples or name.id != "scalar":
            table.count("skipped synonyms and other blocks without an intent in {rows}", line)
        elif examples in read:  # Aliases could multiply a small file without end.
            raise table.error("an alias repeats examples. Write them out.", line)
        else:
            read.add(examples)
            texts = _texts(examples, table)
            if kind:
                _add_list(table, kind, name.value, [phrase for _, phrase in texts])
            for number, example in texts:
                yield number, {"text": utterance_text(example), "label": name.value}


def take_rasa(table: Table, rows: Rows) -> None:
    table.format = "Rasa"
    first, table.rows = peek(rows)
    if not first:
        raise OndeviceError(f"{table.name} has no `nlu` list. Give Rasa's NLU data, or a CSV file.")


def rasa_folder_rows(table: Table, paths: Iterable[Path]) -> Rows:
    for path in paths:
        if suffix_of(path) not in YAML_SUFFIXES:
            table.notes.append(f"skipped the {path.suffix} files, which are not YAML")
            continue
        own = Table(str(path), table.wanted, lists=table.lists)
        for number, row in rasa_rows(whole_file(path, own), own):
            if isinstance(row["text"], Annotated):
                row["text"].place = own.at(number)
            yield number, row
        table.skipped += own.skipped
        table.notes += [warning.removesuffix(".") for warning in own.warnings()]
