"""Which slots the rows mark, and which of the listed values belong to each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ondevice.data.examples import Example, phrase_key
from ondevice.data.formats.table import SHARED_LIST, Table, some
from ondevice.data.values import SlotValues, ValueLists, merged


def _lists_of(slot: str, table: Table | None = None) -> list[str]:
    """The names of the lists that may be a slot's, best last: `city.origin` takes `city`'s."""
    kinds = table.kinds.get(slot) if table else None
    return list(kinds or dict.fromkeys([slot.rpartition(".")[0] or slot, slot]))


def _exported(
    table: Table, slot: str, marked: Iterable[str], listed: Mapping[str, Sequence[str]]
) -> SlotValues:
    """What one source lists for a slot, of which the `marked` and `listed` phrases are known."""
    own = [entry for kind in _lists_of(slot, table) for entry in table.lists.get(kind, ())]
    if table.format.startswith("Rasa"):
        # Its synonyms name no slot, and its lookup tables list synonyms as if they were values.
        known = set(map(phrase_key, [*marked, *listed, *(value for value, _ in own)]))
        shared = [
            (value, synonyms)
            for value, synonyms in table.lists.get(SHARED_LIST, ())
            if not known.isdisjoint(map(phrase_key, [value, *synonyms]))
        ]
        taken = {
            phrase_key(each) for _, synonyms in [*shared, *listed.items()] for each in synonyms
        }
        own = shared + [entry for entry in own if phrase_key(entry[0]) not in taken]
    gathered = ValueLists()
    for value, synonyms in own:
        gathered.add(slot, value, synonyms, table.name)
    return gathered.values()


class SlotSurvey:
    def __init__(self, tables: Sequence[Table], given: SlotValues) -> None:
        self._tables, self._given, self._marked = tables, given, ValueLists()
        self._phrases: dict[str, set[str]] = {}  # of each slot, where Rasa's synonyms need them
        self.counts: Counter[str] = Counter()

    def add(self, table: Table, number: int, example: Example) -> None:
        for name, start, end, value in example.spans:
            self.counts[name] += 1
            if value:
                self._marked.add(name, value, [example.text[start:end]], table.at(number))
            elif table.format.startswith("Rasa"):
                self._phrases.setdefault(name, set()).add(example.text[start:end])

    def values(self) -> SlotValues:
        """Of the slots that rows mark: the user's lists, what the spans say, and the exports'."""
        kinds = ((slot, kind) for slot in self.counts for kind in _lists_of(slot))
        given = ({slot: self._given[kind]} for slot, kind in kinds if kind in self._given)
        known = merged(*given, self._marked.values())
        exported = (
            _exported(table, slot, self._phrases.get(slot, ()), known.get(slot, {}))
            for table in self._tables
            for slot in self.counts
        )
        return merged(known, *exported)

    def _unused(self, values: SlotValues) -> Iterator[str]:
        yield from self._given.keys() - {kind for slot in self.counts for kind in _lists_of(slot)}
        listed = {phrase_key(value) for each in values.values() for value in each}
        for table in self._tables:
            taken = {kind for slot in self.counts for kind in _lists_of(slot, table)}
            yield from table.lists.keys() - taken - {SHARED_LIST}
            shared = (value for value, _ in table.lists.get(SHARED_LIST, ()))
            yield from (value for value in shared if phrase_key(value) not in listed)

    def warnings(self, values: SlotValues) -> Iterator[str]:
        if marked := [table.at(table.first_marked) for table in self._tables if table.first_marked]:
            yield f"The data marks slots, first in {marked[0]}. To read them, add --slots."
        elif self._tables[0].wanted.slots and not self.counts:
            yield "No row marks a slot. Write one as in `dim the [kitchen](room) lights`."
        elif unused := sorted(set(self._unused(values))):
            yield f"No marked slot has these lists, which are left out: {some(unused)}."
