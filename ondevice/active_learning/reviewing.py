"""`review`: from a model and its logs to a short table that is worth labelling."""

import numbers
from collections import Counter
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

from ondevice.active_learning.likeness import groups, likeness, representatives
from ondevice.active_learning.tally import Tally
from ondevice.data.markup import marked_up_with
from ondevice.data.options import Columns, Data, require_distinct, source_name
from ondevice.data.reading import stream_texts
from ondevice.data.table_writer import table_format, table_writer
from ondevice.errors import OndeviceError
from ondevice.files import PathLike, staged_file
from ondevice.runtime import load_classifier
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.container import Source
from ondevice.text.printing import printable

MOST_ROWS = 2000
_CANDIDATES = 4000
_SHOWN_GROUPS, _EXAMPLES, _SHOWN_CHARACTERS = 5, 3, 90


@dataclass(frozen=True)
class Pick:
    text: str
    label: None  # for the user to fill in
    prediction: str
    score: float
    count: int  # of the logs' lines that repeat it
    group: int


@dataclass(frozen=True)
class Group:
    """Like texts. The groups are numbered from 1, by how many of their lines are not sure."""

    number: int
    unsure: int  # lines. In a large log this is an estimate.
    prediction: str  # the commonest
    examples: tuple[str, ...]  # the most typical first


@dataclass(frozen=True, repr=False)
class Review:
    """Returned by `ondevice.review`. `print` shows its largest groups."""

    lines: int
    unsure: int
    picks: list[Pick]
    groups: list[Group]

    def __repr__(self) -> str:
        share = self.unsure / self.lines
        shown = [f"Of {self.lines:,} texts, {self.unsure:,} ({share:.1%}) are not sure."]
        for group in self.groups[:_SHOWN_GROUPS]:
            if group.unsure:
                nearest = f"nearest to {group.prediction or 'no label'}"
                shown.append(f"Group {group.number}: {group.unsure:,} not sure, {nearest}")
                shown += [f"    {text[:_SHOWN_CHARACTERS]}" for text in group.examples]
        return "\n".join(map(printable, shown))


def _choose(model: Classifier, tally: Tally, rows: int) -> Review:
    texts = tally.kept[:_CANDIDATES]
    # In a priority sample, a text under the first priority that is left out stands for that much.
    floor = tally.kept[_CANDIDATES].priority if tally.kept[_CANDIDATES:] else 0
    lines = np.array([max(each.count, floor / each.doubt) for each in texts], np.float32)
    doubts = np.array([each.doubt for each in texts], np.float32)
    unsure = lines * [not each.prediction.sure for each in texts]
    written = [each.text for each in texts]
    alike = likeness(written, model.scores_batch(written))

    # The sure texts would bridge groups, or hide a missing class in a known one.
    parts = np.flatnonzero(unsure), np.flatnonzero(unsure == 0)
    members = [part[own].tolist() for part in parts for own in groups(alike[np.ix_(part, part)])]
    found, group_of = [], dict[int, int]()
    for number, own in enumerate(sorted(members, key=lambda x: -unsure[x].sum()), 1):
        typical = representatives(alike[np.ix_(own, own)], (lines * doubts)[own], _EXAMPLES)
        said = Counter(texts[i].prediction.label for i in own).most_common(1)[0][0]
        examples = tuple(written[own[i]] for i in typical)
        found.append(Group(number, round(unsure[own].sum()), said, examples))
        group_of |= dict.fromkeys(own, number)

    picks = []
    for i in representatives(alike, lines * doubts**2, rows):
        text, answer, count = written[i], texts[i].prediction, texts[i].count
        picks.append(Pick(text, None, answer.label, round(answer.score, 4), count, group_of[i]))
    picks.sort(key=lambda pick: (pick.group, -pick.count))
    return Review(tally.lines, tally.unsure, picks, found)


def _with_slots(model: Classifier, text: str) -> str:
    """An unmarked row would teach the model to miss its slots. A value would list a typo."""
    if not model.slot_names:
        return text
    return marked_up_with(text, (slot._replace(value=None) for slot in model.parse(text).slots))


def review(
    model: Source | Classifier,
    logs: Data,
    out: PathLike | None = None,
    *,
    rows: int = 50,
    text_column: Columns = None,
    encoding: str | None = None,
) -> Review:
    """Picks the texts of `logs` that are most worth labelling, and writes them to the table `out`.

    `model` is an exported classifier. docs/updating.md describes the table.
    """
    if not isinstance(rows, numbers.Integral) or not 1 <= rows <= MOST_ROWS:
        raise OndeviceError(f"rows is {rows!r}. Use a whole number from 1 to {MOST_ROWS:,}.")
    if out is not None:
        table_format(Path(out))
        require_distinct([out], [model, logs])
        if Path(out).is_file():
            raise OndeviceError(
                f"{out} exists, and may hold labels that you filled in. Name a new file."
            )
    classifier = model if isinstance(model, Classifier) else load_classifier(model)
    tally = Tally(classifier, stream_texts(logs, text_column, encoding=encoding))
    if not tally.lines:
        raise OndeviceError(f"{source_name(logs)} has no text. Give logs with one text a line.")
    found = _choose(classifier, tally, rows)
    if out is not None:
        columns = [field.name for field in fields(Pick)]
        with staged_file(Path(out)) as scratch, table_writer(scratch.parent, columns) as writer:
            for pick in found.picks:
                writer.add(asdict(pick) | {"text": _with_slots(classifier, pick.text)})
            writer.write(scratch)
    return found
