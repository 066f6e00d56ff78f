"""The lists of values and synonyms in chatbots' exports."""

from collections.abc import Iterator
from typing import Any

from ondevice.data.cells import MISSING, Row, as_text, leaves, look_up
from ondevice.data.examples import Span, phrase_key
from ondevice.data.formats.offsets import items_of, marks_of
from ondevice.data.formats.table import SHARED_LIST, Table

_VALUES = ("value", "name.value", "sampleValue.value", "canonicalForm", "listKey")
_MOST_NESTED = 100  # entities of one utterance that are compared with the others
_PHRASES = ("value", "values", "synonyms", "list")


def _objects(node: Any, *paths: str) -> list[Row]:
    found = [look_up(node, path) for path in paths] if paths else node
    return [item for item in leaves(found) if isinstance(item, dict)]


def _strings(node: Any, key: str = "value") -> Iterator[str]:
    """A value and its synonyms, however deep each vendor nests them."""
    for leaf in leaves(node):
        if isinstance(leaf, dict):
            yield from (value for name in leaf for value in _strings(leaf[name], name))
        elif key in _PHRASES and leaf is not MISSING and as_text(leaf):
            yield as_text(leaf)


def add_list(table: Table, name: Any, entries: Any) -> None:
    for entry in _objects(entries):
        if values := [v for path in _VALUES for v in _strings(look_up(entry, path))]:
            table.lists.setdefault(as_text(name).strip(), []).append(
                (values[0], list(_strings(entry)))
            )


def _innermost(items: list[Any], composites: set[str]) -> list[Any]:
    """CLU, and LUIS before its version 7, list an entity beside its parts."""
    spans = [[mark.span for mark in marks_of(item)] for item in items]

    def holds(outer: Span, inner: Span) -> bool:
        is_wider = outer[1:3] != inner[1:3] or (outer.name in composites) > (
            inner.name in composites
        )
        return is_wider and outer.start <= inner.start and inner.end <= outer.end

    every = [span for own in spans[:_MOST_NESTED] for span in own]
    pairs = zip(items, spans, strict=True)
    return [item for item, own in pairs if not any(holds(a, b) for a in own for b in every)]


def _azure(table: Table, app: Row) -> None:
    for entity in _objects(app, "closedLists", "entities"):
        entries = _objects(entity, "subLists", "list.sublists")
        add_list(table, entity.get("name", entity.get("category")), entries)
    entities = [(as_text(each.get("name")), each) for each in _objects(app, "entities")]
    for name, entity in entities:  # A learned entity, or a part of one, takes lists as features.
        features = _strings([look_up(entity, "features.modelName"), entity.get("instanceOf")])
        if kinds := [kind for kind in features if kind in table.lists]:
            table.kinds[name] = dict.fromkeys(kinds)
        entities += [(f"{name}.{part.get('name')}", part) for part in _objects(entity, "children")]
    composites = {as_text(each.get("name")) for each in _objects(app, "composites")}
    taken: set[str] = set()
    for utterance in _objects(app, "utterances"):
        utterance["entities"] = _innermost(items_of(utterance.get("entities")), composites)
        for name in {mark.span.name for item in utterance["entities"] for mark in marks_of(item)}:
            taken |= {name, name.partition(".")[0], *table.kinds.get(name, ())}
    # Nobody labels a list entity, as Azure matches its phrases wherever they stand.
    for name, listed in table.lists.items():
        for value, synonyms in listed if name not in taken else ():
            table.matched |= dict.fromkeys(map(phrase_key, [value, *synonyms]), name)


def take_lists(table: Table, document: Row) -> None:
    """Of a JSON file that is one object. Amazon's are taken as its placeholders are filled."""
    match document:
        case {"rasa_nlu_data": dict(data)}:
            table.format = "Rasa JSON"
            add_list(table, SHARED_LIST, data.get("entity_synonyms"))
            for lookup in _objects(data, "lookup_tables"):
                if isinstance(elements := lookup.get("elements"), list):
                    add_list(table, lookup.get("name"), [{"value": each} for each in elements])
                else:
                    table.notes.append("left out the lookup tables that are files of their own")
        case {"assets": dict(app)} | ({"closedLists": _} as app):
            _azure(table, app)
        case {"entities": dict(entities)}:  # Snips, and nlp.js
            for name, entity in entities.items():
                for fields in _objects(entity):
                    options = _objects(fields, "options")
                    pairs = [{"value": v, "synonyms": each[v]} for each in options for v in each]
                    add_list(table, name, [fields.get("data"), pairs])
        case {"entities": list(entities)} | {"workspace": {"entities": list(entities)}}:  # Watson
            for entity in _objects(entities):
                add_list(table, entity.get("entity"), entity.get("values"))
