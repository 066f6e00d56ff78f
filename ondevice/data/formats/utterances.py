"""Chatbot files, which hold a list of utterances for each intent. One rule serves every vendor."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ondevice.data.cells import Row, as_text, getter, is_phrase
from ondevice.data.columns import Wanted, is_bookkeeping, is_label_name, is_text_name, last_word
from ondevice.errors import OndeviceError

# By the last word of a field's name, so that `sampleUtterances` and `userSays` count.
_EXAMPLES = frozenset(
    ["examples", "utterances", "patterns", "samples", "phrases", "says", "expressions", "questions"]
)
_NO_EXAMPLES = re.compile(
    r".*(respons|answer|repl|context|entit|slot|test|synonym|keyword|token|option|choice|accept|"
    r"comment|annotation|prediction|draft|span|event|param|output).*"
)
_NAMES = ("displayName", "display_name", "name")
_DISTINCT_SHARE = 0.8  # of labels among intents, one of which may be listed twice
_SPLITS = frozenset(["train", "training", "dev", "val", "valid", "validation", "eval", "test"])
# [words](entity), [words]{"entity": ...} and [words][{"entity": ...}, ...]
_ENTITY = re.compile(r"\[([^\[\]]++)\](?:\([^()]++\)|\{[^{}]++\}|\[\s*\{[^\[\]]++\])")


def without_markup(utterance: str) -> str:
    return _ENTITY.sub(r"\1", utterance)


def is_split_name(name: str) -> bool:
    return name.lower() in _SPLITS


def utterance_text(item: Any) -> str | None:
    """An utterance is a string, an object with its text, or fragments cut at its entities."""
    if isinstance(item, str):
        return without_markup(item)
    if isinstance(item, Mapping):
        texts = [v for k, v in item.items() if isinstance(v, str) and is_text_name(str(k))]
        if isinstance(text := item.get("text", texts[0] if len(texts) == 1 else None), str):
            return text
        item = item.get("data", item.get("parts"))
    if not isinstance(item, list) or not item:
        return None
    if all(isinstance(token, str) for token in item):
        return " ".join(item)
    if all(isinstance(part, Mapping) and isinstance(part.get("text"), str) for part in item):
        return "".join(part["text"] for part in item)
    return None


def _listed(value: Any) -> list[Any]:
    """The items of a list, or of a list for each language."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping) and all(isinstance(inner, list) for inner in value.values()):
        return [item for inner in value.values() for item in inner]
    return list(value) if isinstance(value, list | tuple) else []


def _is_labelled(item: Any) -> bool:
    """A row of a table, which needs no intent around it."""
    if isinstance(item, Mapping):
        return any(is_label_name(str(key)) for key in item)
    return isinstance(item, list) and all(not isinstance(cell, Mapping) for cell in item)


def _has_examples(record: Any) -> bool:
    return isinstance(record, Mapping) and any(
        last_word(key) in _EXAMPLES
        and any(utterance_text(item) and not _is_labelled(item) for item in _listed(value))
        for key, value in record.items()
    )


def _as_examples(fields: Row) -> Row:
    """Under an intent's name and with no label beside it, a list of texts is its examples."""
    lists = [key for key, value in fields.items() if is_text_name(key) and isinstance(value, list)]
    if len(lists) != 1 or _has_examples(fields) or _is_labelled(fields):
        return fields
    return {"examples" if key in lists else key: value for key, value in fields.items()}


def _keyed(intents: Any) -> list[Row] | None:
    if not isinstance(intents, dict) or not all(
        isinstance(v, dict | list) for v in intents.values()
    ):
        return None
    return [
        {"intent": name} | ({"examples": inner} if isinstance(inner, list) else _as_examples(inner))
        for name, inner in intents.items()
    ]


def _intent_lists(value: dict[str, Any], depth: int = 3) -> Iterator[tuple[str, list[Any]]]:
    for key, inner in value.items():
        records = (_keyed(inner) if key == "intents" else None) or inner
        if isinstance(records, list) and any(map(_has_examples, records[:100])):
            yield key, records
        elif isinstance(inner, dict) and depth:
            yield from _intent_lists(inner, depth - 1)


def _is_bare(item: Any) -> bool:
    """An utterance with nothing beside it that could be a label."""
    fields = item.items() if isinstance(item, dict) else ()
    return bool(fields) and all(
        is_text_name(key) or is_bookkeeping(key) or isinstance(v, list) for key, v in fields
    )


def find_intents(document: dict[str, Any]) -> list[Any] | None:
    """A record for each intent of a JSON document, whether it lists them or keys them by name."""
    if lists := list(_intent_lists(document)):
        lists = [pair for pair in lists if pair[0] == "intents"] or lists
        return lists[0][1] if len(lists) == 1 else None
    if _has_examples(document):
        names = (key for key, value in document.items() if isinstance(value, str))
        is_intent = any(is_label_name(key) or key in _NAMES for key in names)
        return [document] if is_intent else None
    records = _keyed(document) or []
    items = [item for inner in document.values() if isinstance(inner, list) for item in inner[:9]]
    if sum(map(is_split_name, document)) > 1 or not all(map(_is_bare, items)):
        return None
    has_fragments = any(isinstance(item.get("data"), list) for item in items)
    return records if sum(map(_has_examples, records)) + has_fragments > 1 else None


def _label_column(columns: Sequence[str], sample: Sequence[Row], wanted: Wanted) -> str | None:
    if wanted.label:
        return wanted.label[0]
    plain = [key for key in columns if not any(isinstance(row.get(key), dict) for row in sample)]
    filled = [key for key in plain if any(as_text(row.get(key)).strip("[]") for row in sample)]
    named = [key for key in filled if is_label_name(key)] or [n for n in _NAMES if n in columns][:1]
    return named[0] if len(named) == 1 else None


def utterance_columns(
    where: str, columns: Sequence[str], sample: Sequence[Row], wanted: Wanted
) -> tuple[str, str | None] | None:
    """The column of utterances and that of their intent, if the rows are intents.

    A list is the tokens of one text, unless its name says otherwise or nearly every row has a
    label of its own.
    """
    label = _label_column(columns, sample, wanted)
    names = [as_text(value) for value in map(getter(label), sample)] if label else []
    is_one_each = len(set(names)) >= _DISTINCT_SHARE * len(sample)
    texts = [
        k for k in columns if is_text_name(k) and any(isinstance(r.get(k), str) for r in sample)
    ]
    has_text = not wanted.text and "text" in texts
    if len(wanted.text) > 1 or (has_text and not (wanted.labelled and is_one_each)):
        return None
    found = []
    for key in wanted.text or columns:
        items = [utterance_text(item) for row in sample for item in _listed(getter(key)(row))]
        if key == label or not any(items):
            continue
        if last_word(key) in _EXAMPLES and (is_one_each or wanted.text or not texts):
            found += [(0, key), *[(0, "text")] * has_text]  # That text may be the bot's reply.
        elif wanted.labelled and is_one_each and not has_text:
            is_texts = is_text_name(key) and last_word(key) != "messages"  # They may be the bot's.
            is_other = _NO_EXAMPLES.fullmatch(key.lower()) or is_label_name(key)
            is_free = wanted.text or not (is_other or set(texts) - {"description", "title"})
            if is_free and (is_text_name(key) or any(map(is_phrase, filter(None, items)))):
                found.append((1 if is_texts else 2, key))
    best = [key for rank, key in dict.fromkeys(found) if rank == min(found)[0]]
    if len(best) > 1:
        raise OndeviceError(
            f"{where}: any of {', '.join(map(repr, best[:12]))} could be the list of utterances. "
            "Choose with --text-column."
        )
    return (best[0], label) if best else None


def one_row_each(
    name: str, intents: Iterable[tuple[int, Row]], column: str
) -> Iterator[tuple[int, Row]]:
    get = getter(column)
    for number, row in intents:
        value = get(row)
        for item in [value] if isinstance(value, str) else _listed(value):
            is_empty = not item or (isinstance(item, Mapping) and item.get("text", 1) is None)
            if (text := utterance_text(item)) is None and not is_empty:
                raise OndeviceError(
                    f"{name}: the utterance {as_text(item)[:60]!r} has no text. Give --text-column "
                    f"the path to it, as in {column}.text."
                )
            yield number, row | {column: text}
