"""Chooses the text and label columns: as asked, by their usual names, or by what they hold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from ondevice.data.cells import MISSING, Row, as_text, getter
from ondevice.errors import OndeviceError


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_HEADINGS = _names("subject title headline summary")
_TEXTS = _HEADINGS | _names(
    "text texts sentence sentences utterance utterances message messages body content review "
    "comment query question tweet phrase description document input example sms feedback"
)
_LABELS = _names(
    "label labels intent intents category categories class classes tag tags topic topics "
    "sentiment emotion emotions target polarity cats label_text label_name class_name intent_name"
)
_BOOKKEEPING = re.compile(
    r"(.*_)?(id|idx|index|uuid|date|time|timestamp|at)|no|nr|row|number|unnamed_\d+|"
    r"annotator|comments|split|meta|metadata|"
)
_ENOUGH_TO_REPEAT = 200  # So many rows with no label twice have no label column.
_MOST_NAMED = 12
_FIRST_WORD = " If the first word of each line is its label, put a tab after it."


class NoSuchColumnError(OndeviceError):
    """A table lacks a column that was asked for."""


@dataclass(frozen=True)
class Wanted:
    text: tuple[str, ...] = ()  # empty: find it
    label: tuple[str, ...] = ()
    labelled: bool = True
    multi_label: bool = False
    encoding: str | None = None  # None: find it
    # The text and label to take instead, if those above were named for another table than this.
    otherwise: tuple[tuple[str, ...], tuple[str, ...]] | None = None


def bare(name: str) -> str:
    """`reviewText`, `Review text ` and `review_text` are one name."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:100])
    return "_".join(re.findall(r"[^\W_]+", spaced.casefold()))


def names_in(cells: Sequence[str], wanted: Wanted) -> int:
    """How many of the two columns, text and label, a row would name if it were the header."""
    found = set(map(bare, cells)) - {""}
    roles = ((wanted.text, _TEXTS), (wanted.label, _LABELS))
    return sum(
        not found.isdisjoint({bare(name) for name in asked if not name.isdigit()} or usual)
        for asked, usual in roles
    )


def last_word(name: str) -> str:
    return bare(name).rpartition("_")[2]


def is_text_name(name: str) -> bool:
    return last_word(name) in _TEXTS


def is_label_name(name: str) -> bool:
    return bare(name) in _LABELS or last_word(name) in _LABELS


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(bare(name)))


def _listed(columns: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in columns[:_MOST_NAMED])
    return shown + ", ..." * (len(columns) > _MOST_NAMED)


def _nested(row: Row, depth: int = 2) -> Iterator[str]:
    for key, value in row.items():
        if isinstance(value, dict) and depth:
            yield from (f"{key}.{inner}" for inner in _nested(value, depth - 1))
        elif isinstance(key, str):
            yield key


@dataclass
class Chooser:
    where: str
    header: Sequence[str]  # as the file has it, maybe with blanks and repeats
    columns: Sequence[str]  # the rows' keys, one for each cell of the header
    sample: Sequence[Row]
    notes: list[str]

    def choose(self, wanted: Wanted) -> tuple[list[str], list[str]]:
        text = [self._asked(name, "--text-column") for name in wanted.text]
        label = [self._asked(name, "--label-column") for name in wanted.label]
        if both := set(text) & set(label):
            raise OndeviceError(
                f"{self.where}: {both.pop()!r} is both the text and the label. Name two columns."
            )
        text = text or self._usual_text(label)
        if wanted.labelled:
            label = label or self._usual_label(text, wanted.multi_label)
        if not text or (wanted.labelled and not label):
            text, label = self._guess(text, label, wanted.labelled)
        return text, label if wanted.labelled else []

    def _named(self, name: str) -> list[str]:
        pairs = list(zip(self.header, self.columns, strict=True))
        found = [key for cell, key in pairs if cell.strip().casefold() == name.strip().casefold()]
        found = found or [key for cell, key in pairs if bare(cell) == bare(name) != ""]
        if len(found) > 1:
            raise OndeviceError(
                f"{self.where}: there are {len(found)} columns named {name!r}. Rename one, or "
                "give its number to --text-column or --label-column."
            )
        return found

    def _has(self, path: str) -> bool:
        return any(value is not MISSING for value in map(getter(path), self.sample))

    def _asked(self, name: str, option: str) -> str:
        if self.header.count(name) == 1:
            return self.columns[self.header.index(name)]
        if found := self._named(name):
            return found[0]
        if re.fullmatch("[0-9]{1,5}", name) and 1 <= int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        # A path may lead nowhere in the first rows, which nobody has labelled yet.
        if self._has(name) or re.split(r"[.\[]", name.removeprefix("$."))[0] in self.columns:
            return name
        raise NoSuchColumnError(
            f"{self.where}: there is no column {name!r} (there are {_listed(self.columns)}). "
            f"Give {option} one of these, or its number from 1."
        )

    def _usual(self, names: frozenset[str], taken: Sequence[str]) -> list[str]:
        """Whole names come before those inside an object, and those before `ticket_text`."""
        named = [key for cell, key in zip(self.header, self.columns, strict=True) if cell.strip()]
        paths = dict.fromkeys(path for row in self.sample[:20] for path in _nested(row))
        inner = [path for path in paths if path not in self.columns]
        nested = [path for path in inner if bare(path.rpartition(".")[2]) in names]
        whole = [key for key in named if bare(key) in names]
        for found in (
            [] if _HEADINGS.issuperset(map(bare, whole)) else whole,  # A title may have a body.
            whole + nested if nested else [],
            [key for key in named if last_word(key) in names],
        ):
            if found := [key for key in found if key not in taken]:
                for key in found:
                    self._named(key)  # refuses a name that stands twice
                return found
        return []

    def _usual_text(self, label: Sequence[str]) -> list[str]:
        if found := [key for key in self._named("text") if key not in label]:
            return found
        found = self._usual(_TEXTS, label)
        headings = [key for key in found if re.split("[._]", bare(key))[-1] in _HEADINGS]
        if len(found) == 2 and len(headings) == 1:
            return headings + [key for key in found if key not in headings]
        if not found and "data" in self.columns:  # doccano's text, and Label Studio's fields
            data = self.sample[0].get("data") if self.sample else None
            found = [f"data.{key}" for key in data] if isinstance(data, dict) else ["data"]
        return self._only(found, "text", "Choose with --text-column, or repeat it to join several.")

    def _usual_label(self, text: Sequence[str], multi_label: bool) -> list[str]:
        for name in ("labels", "label") if multi_label else ("label",):
            if found := [key for key in self._named(name) if key not in text]:
                return found
        return self._only(self._usual(_LABELS, text), "label", "Choose with --label-column.")

    def _only(self, found: list[str], role: str, remedy: str) -> list[str]:
        if len(found) > 1:
            raise OndeviceError(
                f"{self.where}: any of {_listed(found)} could be the {role}. {remedy}"
            )
        return found

    def _values(self, column: str) -> list[str]:
        return [text for value in map(getter(column), self.sample) if (text := as_text(value))]

    def _spare(self, taken: Sequence[str], needed: int) -> list[str]:
        """The columns that are neither taken, nor empty, nor a row's number or key."""
        has_header = any(self.header)
        spare = [
            key
            for cell, key in zip(self.header, self.columns, strict=True)
            if key not in taken and not (has_header and is_bookkeeping(cell)) and self._values(key)
        ]
        for key in list(spare):
            values = self._values(key)
            is_key = len(set(values)) == len(values) and all(
                re.fullmatch(r"\S*[0-9]\S*", value[:100].strip()) for value in values
            )
            if is_key and len(spare) > needed:
                spare.remove(key)
        return spare

    def _is_label_of(self, label: str, text: str) -> bool:
        """Labels repeat more than texts do. In a handful of rows they are at least shorter."""
        labels, texts = self._values(label), self._values(text)
        if not labels or not any(char.isalpha() for value in texts for char in value):
            return False
        if 2 * len(set(labels)) <= len(set(texts)):
            return True
        if len(set(labels)) >= min(_ENOUGH_TO_REPEAT, len(set(texts)) + 1):
            return False
        return 1.5 * fmean(map(len, labels)) <= fmean(map(len, texts))

    def _guess(
        self, text: list[str], label: list[str], labelled: bool
    ) -> tuple[list[str], list[str]]:
        needed = (not text) + (labelled and not label)
        spare = self._spare([*text, *label], needed)
        if len(spare) == 1 and needed == 1 and not text:
            text = spare
        elif len(spare) == 1 and needed == 1 and self._is_label_of(spare[0], text[0]):
            label = spare
        elif len(spare) == 2 and not text and not label:
            orders = [(a, b) for a, b in (spare, spare[::-1]) if self._is_label_of(b, a)]
            if len(orders) == 1:
                text, label = [orders[0][0]], [orders[0][1]]
        if not text or (labelled and not label):
            role = "label" if text else "text"
            raise OndeviceError(
                f"{self.where}: cannot tell which column is the {role} (there are "
                f"{_listed(self.columns)}). Name it `{role}` in a header, or give its name or "
                f"number to --{role}-column.{_FIRST_WORD * (labelled and len(self.columns) == 1)}"
            )
        if len(self.columns) > 1:
            also = f" and {_listed(label)} as the label" if labelled else ""
            self.notes.append(
                f"by what they hold, took {_listed(text)} as the text{also}. "
                "To choose, use --text-column and --label-column."
            )
        return text, label
