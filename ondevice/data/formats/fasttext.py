"""fastText's lines, also as people write them with a table's separators and quotes."""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence

from ondevice.data.cells import Row
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import Line
from ondevice.errors import OndeviceError

_PREFIX = "__label__"
# A separator is no part of a label if it stands before the prefix, a blank or the next label.
_LABEL = re.compile(r"[,;|]?__label__((?:(?![,;|]?__label__|[,;|](?!\S))\S)+)[,;|]?\s*")
_LABEL_TO_SEPARATOR = re.compile(r"[,;|]?__label__((?:(?!__label__)[^\s,;|])+)[,;|]?\s*")
_SEPARATOR = re.compile("[,;|]")
_INSIDE = r'(?:[^"]++|"")*+'
_OPEN, _QUOTED = re.compile(f'"{_INSIDE}'), re.compile(f'"({_INSIDE})"')
_MOST_LINES_OF_A_TEXT = 10_000


def is_fasttext(head: Sequence[Line], is_table: bool) -> bool:
    """A table may have such labels in a column, but not in its header."""
    lines = [text for _, text in head[:20] if text.strip()]
    if not lines or re.match(r'"__label__[^"\s]*"[,;\t]', lines[0]):
        return False
    if re.search(r'(?<!\S)"?__label__' if is_table else _PREFIX, lines[0]):
        return True
    labelled = sum(_PREFIX in line for line in lines)
    return not is_table and 2 * labelled > len(lines) and set(lines[0]).isdisjoint("\t,;")


def _label_pattern(table: Table, head: Sequence[Line]) -> re.Pattern[str]:
    """`__label__arts,crafts` is one label, unless other words come after `arts,` too."""
    names = [(number, name) for number, text in head for name in _LABEL.findall(text)]
    spellings = defaultdict(set)
    for _, name in names:
        spellings[_SEPARATOR.split(name)[0]].add(name)
    glued = [(number, name) for number, name in names if _SEPARATOR.search(name)]
    unclear = [(n, name) for n, name in glued if len(spellings[_SEPARATOR.split(name)[0]]) > 1]
    lines = [text for _, text in head if _PREFIX in text]
    if glued and all(re.search(r"__label__[^\s,;|]+[,;|]", text) for text in lines):
        has_text = all(_LABEL.sub("", text).strip() for text in lines)
        repeats = len(spellings) < len(names)
        return _LABEL if has_text and repeats and not unclear else _LABEL_TO_SEPARATOR
    if unclear:
        raise OndeviceError(
            f"{table.at(unclear[0][0])}: the label {unclear[0][1][:40]!r} has a comma or the like "
            "in it. Put a space after each label, and __label__ before each."
        )
    return _LABEL


def _joined(lines: Iterable[Line], label: re.Pattern[str]) -> Iterator[Line]:
    """Lines between a text's quotes are one row, as long as only one of them has labels."""
    source = iter(lines)
    again: deque[Line] = deque()
    while line := (again.popleft() if again else next(source, None)):
        number, text = line
        if '"' in text and _OPEN.fullmatch(label.sub("", text).lstrip()):
            ahead, labelled = [], int(_PREFIX in text)
            while following := (again.popleft() if again else next(source, None)):
                ahead.append(following)
                labelled += _PREFIX in following[1]
                is_open = _OPEN.fullmatch('"' + following[1])
                if labelled > 1 or not is_open or len(ahead) > _MOST_LINES_OF_A_TEXT:
                    break
            whole = "\n".join([text, *(more for _, more in ahead)])
            if labelled == 1 and _QUOTED.fullmatch(label.sub("", whole).strip()):
                text = whole
            else:
                again.extendleft(reversed(ahead))
        yield number, text


def _rows(lines: Iterable[Line], label: re.Pattern[str], quotes: bool) -> Iterator[tuple[int, Row]]:
    def unquoted(text: str) -> str:
        found = _QUOTED.fullmatch(text.strip())
        return found[1].replace('""', '"') if found else text

    for number, line in _joined(lines, label):
        if line.startswith('"') and _PREFIX in unquoted(line):  # a table of one column
            line = unquoted(line)
        text = label.sub("", line)
        if line.strip():
            is_cell = quotes or "\n" in text
            yield (
                number,
                {"text": unquoted(text) if is_cell else text, "label": label.findall(line)},
            )


def take_fasttext(table: Table, head: Sequence[Line], lines: Iterable[Line]) -> None:
    table.format, table.text, table.label = "fastText", ["text"], ["label"]
    label = _label_pattern(table, head)
    # Quotes around a text are its own, unless the file shows that a table's writer put them there.
    cells = [_QUOTED.fullmatch(label.sub("", line).strip()) for _, line in _joined(head, label)]
    quotes = (
        label is _LABEL_TO_SEPARATOR
        or all(cells)
        or any(re.search('\n|""', cell[1]) for cell in cells if cell)
        or any('",__label__' in line for _, line in head)
    )
    table.rows = _rows(lines, label, quotes)
