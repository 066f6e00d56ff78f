"""fastText's lines, also as people and doccano write them, with a table's separators and quotes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ondevice.data.discretion import quoted
from ondevice.data.formats.annotations import UNREACHED
from ondevice.data.formats.delimited import records
from ondevice.data.formats.table import Rows, Table
from ondevice.data.formats.text_file import Line
from ondevice.errors import OndeviceError

_PREFIX, _COMMENT = "__label__", "__comment__"
# A separator is no part of a label if it stands before the prefix, a blank or the next label.
_LABEL = re.compile(r"[,;|]?__label__((?:(?![,;|]?__label__|[,;|](?!\S))\S)+)[,;|]?\s*")
_LABEL_TO_SEPARATOR = re.compile(r"[,;|]?__label__((?:(?!__label__)[^\s,;|])+)[,;|]?\s*")
_SEPARATOR = re.compile("[,;|]")
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')


def is_fasttext(head: Sequence[Line], is_table: bool) -> bool:
    """A table may have such labels in a column, but not in its header."""
    lines = [line for _, line in head if line.strip()]
    if not lines or re.match(r'"__label__[^"\s]*"[,;\t]', lines[0]):
        return False
    if re.search(r'(?<!\S)"?__label__' if is_table else _PREFIX, lines[0]):
        return True
    own = [line for line in lines if not line.startswith((" ", '" '))]  # not doccano's empty rows
    labelled = sum(_PREFIX in line for line in own)
    has_header = own and _PREFIX not in own[0] and re.search("[\t,;]", own[0])
    return 2 * labelled > len(own) and not (is_table or has_header)


def _label_pattern(table: Table, head: Sequence[Line]) -> re.Pattern[str]:
    """`__label__arts,crafts` is one label, unless other words come after `arts,` too."""
    names = {name: number for number, line in reversed(head) for name in _LABEL.findall(line)}
    spellings = Counter(_SEPARATOR.split(name)[0] for name in names)
    unclear = [name for name in names if spellings[_SEPARATOR.split(name)[0]] > 1]
    lines = [line for _, line in head if _PREFIX in line]
    if all(re.search(r"__label__[^\s,;|]+[,;|]", line) for line in lines):
        repeats = len(names) < len(lines) and all(_LABEL.sub("", line).strip() for line in lines)
        return _LABEL if repeats and not unclear else _LABEL_TO_SEPARATOR
    for name in filter(_SEPARATOR.search, unclear):
        raise OndeviceError(
            f"{table.at(names[name])}: the label {quoted(name)} has a comma or the like in it. "
            "Put a space after each label, and __label__ before each."
        )
    return _LABEL


def _unquoted(text: str) -> str:
    found = _QUOTED.fullmatch(text.strip())
    return found[1].replace('""', '"') if found else text


def _split(
    table: Table, lines: Iterable[Line], label: re.Pattern[str]
) -> Iterator[tuple[int, str, list[str]]]:
    """Lines between a text's quotes are one row, as long as only one of them has labels."""
    for number, taken, cells in records(table, lines, table.delimiter):
        whole = "\n".join(taken)
        is_one = cells and sum(_PREFIX in line for line in taken) <= 1
        for at, line in enumerate([whole] if is_one else taken, number):
            if line.startswith(('"__label__', '" ')):  # a table of one column
                line = _unquoted(line)
            line = line.partition(_COMMENT)[0]
            if line.strip():
                yield at, label.sub("", line), label.findall(line)


def take_fasttext(table: Table, head: Sequence[Line], lines: Iterable[Line]) -> None:
    table.format = "fastText"
    label = _label_pattern(table, head)
    beside = (
        re.search(r'__label__[^\s"]+?([\s,;|])"|"([\s,;|])__label__', line) for _, line in head
    )
    table.delimiter = next((found[1] or found[2] for found in beside if found), " ")
    # Quotes around a text are its own, unless the file shows that a table's writer put them there.
    cells = [_QUOTED.fullmatch(text.strip()) for _, text, _ in _split(table, head, label)]
    is_escaped = any(re.search('\n|""', cell[1]) for cell in cells if cell)
    quotes = table.delimiter in ",;|" or all(cells) or is_escaped

    def rows() -> Rows:
        for number, text, labels in _split(table, lines, label):
            if text.startswith(" ") and not labels:  # as doccano writes a row with none
                table.skip(number, UNREACHED)
            else:
                yield number, {"text": _unquoted(text) if quotes else text, "label": labels}

    table.rows = rows()
