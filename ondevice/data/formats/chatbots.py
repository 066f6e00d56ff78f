"""What each vendor's export holds beside its utterances: slots' values, titles and test rows."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ondevice.data.cells import Row, as_text, leaves, look_up
from ondevice.data.columns import bare
from ondevice.data.discretion import named
from ondevice.data.examples import FALLBACK
from ondevice.data.formats.choosing import take_records
from ondevice.data.formats.table import Rows, Table
from ondevice.data.formats.text_file import whole_file
from ondevice.data.formats.utterances import filled, listed
from ondevice.data.formats.value_lists import add_list
from ondevice.errors import OndeviceError

_USER_SAYS = re.compile(r"(.+)_usersays_[\w-]+\.json")
_ENTRIES = re.compile(r"(.+)_entries_[\w-]+\.json")
_REFERENCE = re.compile(r"(?<!\w)@\w")
# {slot}, or {some words|slot}
_SLOT = re.compile(r"\{(?:(?P<words>[^{}|]+)\|(?P<named>[^{}]+)|(?P<slot>[^{}]+))\}")
_AZURE_FIELDS = {"text", "intent", "entities", "language", "dataset"}


def _objects(*lists: Any) -> list[Row]:
    return [item for each in lists for item in listed(each) if isinstance(item, dict)]


def _load(path: Path, table: Table) -> Any:
    try:
        return json.loads(whole_file(path, table))
    except json.JSONDecodeError as error:
        raise OndeviceError(f"{path} is not valid JSON ({error}). Export it again.") from None


def _values(node: Any, key: str = "") -> Iterator[str]:
    """A slot type's values and their synonyms, which each of Amazon's formats nests otherwise."""
    for leaf in leaves(node):
        if isinstance(leaf, dict):
            yield from (value for name in leaf for value in _values(leaf[name], name))
        elif key in ("value", "synonyms") and leaf:
            yield as_text(leaf)


def _amazon(table: Table, model: Row, column: str) -> Iterator[Row]:
    """Alexa's or Lex's intents, or the one that `model` is, with their placeholders filled."""
    table.has_intents, table.wanted = True, replace(table.wanted, text=(column,))
    kinds = _objects(model.get("types"), model.get("slotTypes"))
    values = {bare(as_text(kind.get("name"))): list(_values(kind)) for kind in kinds}
    for kind in kinds if table.wanted.slots else ():
        add_list(table, bare(as_text(kind.get("name"))), list(kind.values()))
    for intent in _objects(model.get("intents", [model])):
        slots, types = {}, {}
        for slot in _objects(intent.get("slots")):
            own = bare(as_text(slot.get("type", slot.get("slotType", slot.get("slotTypeName")))))
            name = as_text(slot.get("name"))
            slots[name], types[name] = values.get(own, []), own
        for name in slots:
            if not slots[name] and f"{{{name}}}" in as_text(intent.get(column)):
                table.notes.append(
                    f"the slot {named(name)} is not learned, as its type lists no values. Add some"
                    if table.wanted.slots
                    else "left out the placeholders of slots that it lists no values for"
                )
        yield intent | {column: filled(intent.get(column), _SLOT, slots, types)}


def _lex_v2(table: Table, intent: Any, folder: Path) -> Iterator[Row]:
    """Each slot and each slot type has a file of its own."""
    parts = {"slots": "Slots/*/Slot.json", "slotTypes": "../../SlotTypes/*/SlotType.json"}
    found = {key: [_load(path, table) for path in folder.glob(parts[key])] for key in parts}
    return _amazon(table, found | dict(*_objects([intent])), "sampleUtterances")


def _watson(skill: Row) -> Iterator[Row]:
    actions = _objects(skill.get("actions"))
    titles = {as_text(look_up(each, "condition.intent")): each.get("title") for each in actions}
    for intent in _objects(skill["intents"]):
        yield intent | {"intent": titles.get(as_text(name := intent.get("intent"))) or name}
    yield {"intent": FALLBACK, "examples": skill.get("counterexamples")}


def _nlpjs(intents: Any, entities: Row) -> Iterator[Row]:
    options = {name: look_up(entities, f"['{name}'].options") for name in entities}
    slots = {name: list(map(as_text, listed(each))) for name, each in options.items()}
    marks = re.compile(rf"(?<!\w)[@%](?P<slot>{'|'.join(map(re.escape, slots))})\b%?")
    for intent in _objects(intents):
        yield intent | {"utterances": filled(intent.get("utterances"), marks, slots)}


def exported_intents(document: Row, table: Table) -> Iterable[Row] | None:
    """The intents of a JSON file, if its vendor keeps some of their words or names elsewhere."""
    match document:
        case {"interactionModel": dict(inner)} | {"workspace": dict(inner)}:
            return exported_intents(inner, table)
        case {"languageModel": dict(model)}:
            return _amazon(table, model, "samples")
        case {"resource": {"intents": _} | {"sampleUtterances": _} as model}:
            return _amazon(table, model, "sampleUtterances")
        case {"name": _, "sampleUtterances": _} | {"name": _, "parentIntentSignature": _}:
            return _lex_v2(table, document, Path(table.name).parent)
        case {"intents": [{"intent": _, "examples": _}, *_]}:
            return _watson(document)
        case {"data": [{"utterances": _}, *_], "entities": dict(entities)} if entities:
            return _nlpjs(document["data"], entities)
    return None


def azure_rows(table: Table, rows: Rows) -> Rows:
    """Azure's test rows are read as `FILE#test`, and the others as `FILE`."""
    for_test = (table.part or "").lower() == "test"
    for number, row in rows:
        if {"text", "intent"} < row.keys() <= _AZURE_FIELDS:
            table.part = None if for_test else table.part
            if (as_text(row.get("dataset")).lower() == "test") != for_test:
                table.skip(number, "of training" if for_test else "of the test set (FILE#test)")
                continue
            row = row | {"intent": FALLBACK} if row["intent"] == "None" else row
        yield number, row


def _dialogflow(table: Table, paths: Iterable[Path]) -> Iterator[Row]:
    """An intent's name is in one file, and its utterances in another for each language."""
    table.has_intents, table.wanted = True, replace(table.wanted, text=("userSays",))
    for path in paths:
        about = path.with_name(_USER_SAYS.sub(r"\1.json", path.name))
        intent: Row = dict(*_objects([about.exists() and _load(about, table)]))
        yield {"name": about.stem} | intent | {"userSays": _load(path, table)}


def _dialogflow_lists(table: Table, paths: Iterable[Path]) -> None:
    """Patterns are no values, nor are the entries of a composite entity, such as `@size:size`."""
    for path in paths:
        if entity := _ENTRIES.fullmatch(path.name):
            about = path.with_name(f"{entity[1]}.json")
            fields: Row = dict(*_objects([about.exists() and _load(about, table)]))
            entries = _objects(_load(path, table)) if not fields.get("isRegexp") else []
            plain = [each for each in entries if not _REFERENCE.search(as_text(each.get("value")))]
            add_list(table, fields.get("name", entity[1]), plain)


def take_agent(table: Table, files: Sequence[Path]) -> bool:
    """Whether these files are an unzipped export of Dialogflow ES or Lex V2."""
    if says := [path for path in files if _USER_SAYS.fullmatch(path.name)]:
        table.format, intents = "Dialogflow", _dialogflow(table, says)
        _dialogflow_lists(table, files if table.wanted.slots else ())
    elif lex := [path for path in files if path.name == "Intent.json"]:
        each = (_lex_v2(table, _load(path, table), path.parent) for path in lex)
        table.format, intents = "Lex", (intent for found in each for intent in found)
    else:
        return False
    table.wanted = replace(table.wanted, label=("name",))
    take_records(table, enumerate(intents, 1))
    return True
