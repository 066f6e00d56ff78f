"""Rasa's NLU training data, in YAML."""

from collections.abc import Iterator
from typing import Any

from ondevice.data.cells import Row
from ondevice.data.formats.table import Table
from ondevice.data.formats.utterances import without_markup
from ondevice.errors import OndeviceError, missing_extra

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


def rasa_rows(blocks: list[Any], table: Table) -> Iterator[tuple[int, Row]]:
    read: set[int] = set()
    others = 0
    for block in blocks:
        fields, line = _fields(block), block.start_mark.line + 1
        intent, examples = fields.get("intent"), fields.get("examples")
        if fields.keys() & {"synonym", "regex", "lookup"} and intent is None:
            others += 1
            continue
        if not intent or not examples or intent.id != "scalar":
            table.skip(line, "of `nlu` without an intent or examples")
            continue
        if id(examples) in read:  # Aliases could multiply a small file without end.
            raise OndeviceError(f"{table.at(line)}: an alias repeats examples. Write them out.")
        read.add(id(examples))
        for number, text in _texts(examples, table):
            yield number, {"text": without_markup(text), "label": intent.value}
    if others:
        table.notes.append(f"skipped the synonym, regex and lookup blocks ({others}).")


def nlu_blocks(text: str, table: Table) -> list[Any] | None:
    documents = [node.value if node.id == "mapping" else () for node in yaml_nodes(text, table)]
    lists = [v for pairs in documents for k, v in pairs if k.value == "nlu" and v.id == "sequence"]
    return [block for each in dict.fromkeys(lists) for block in each.value] if lists else None


def take_rasa(table: Table, text: str) -> None:
    table.format = "Rasa"
    if (blocks := nlu_blocks(text, table)) is None:
        raise OndeviceError(f"{table.name} has no `nlu` list. Give Rasa's NLU training data.")
    table.text, table.label, table.rows = ["text"], ["label"], rasa_rows(blocks, table)
