"""Cuts CSV and TSV into cells with the `csv` module, and lets no stray quote swallow a row."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ondevice.data.columns import names_in
from ondevice.data.formats.grid import MOST_TITLE_ROWS, Cells
from ondevice.data.formats.table import Table, peek
from ondevice.data.formats.text_file import Line
from ondevice.data.limits import MOST_CHARACTERS, MOST_COLUMNS, too_long

Record = tuple[int, list[str], list[str] | None]  # its first line's number, its lines, its cells

# What a spreadsheet would run. Writers put an apostrophe before it, which reading takes off.
FORMULA = re.compile(r"[\s']*+[=+\-@]")

_DELIMITERS = "\t;,|"  # Commas are common in text, so they lose a tie.
_QUOTED = re.compile(r' *".*" *')
_SPACED_QUOTE = re.compile(r'(?:^|[,;|\t]) +"(?!")')


def _parsed(first: str, more: Iterable[str], delimiter: str) -> list[str] | None:
    lines = (f"{line}\n" for line in itertools.chain([first], more))
    spaced = bool(_SPACED_QUOTE.search(first))  # Otherwise a text that spills keeps its spaces.
    try:
        cells = next(csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True))
    except csv.Error:
        return None
    return [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]


def records(table: Table, lines: Iterable[Line], delimiter: str) -> Iterator[Record]:
    """Lines that quotes hold together are one record. It has no cells if its quotes are wrong."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS))
    source = iter(lines)

    def following(number: int, taken: list[str]) -> Iterator[str]:
        size = 0
        for _, line in source:
            taken.append(line)
            if (size := size + len(line) + 1) > 2 * MOST_CHARACTERS:
                raise too_long(table.at(number))
            yield line

    for number, line in source:
        while '"' in line:
            taken = [line]
            cells = _parsed(line, following(number, taken), delimiter)
            if cells or len(taken) == 1:
                yield number, taken, cells
                break
            yield number, taken[:-1], None  # The quote that ended it may open a record of its own.
            number, line = number + len(taken) - 1, taken[-1]
        else:
            yield number, [line], line.split(delimiter, MOST_COLUMNS)


def _sample(table: Table, lines: Sequence[Line], delimiter: str) -> list[list[str]]:
    found = (cells or own[0].split(delimiter) for _, own, cells in records(table, lines, delimiter))
    return [cells for cells in found if any(map(str.strip, cells))]


def _usual_width(rows: Sequence[list[str]]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _delimiter(table: Table, lines: Sequence[Line], usual: str) -> str:
    def fit(delimiter: str) -> tuple[bool, int]:
        rows = _sample(table, lines, delimiter)
        named = [names_in(cells, table.wanted) for cells in rows[:MOST_TITLE_ROWS] if cells[1:]]
        count = _usual_width(rows)[1]
        return 2 in named, count if 2 * count >= len(rows) else 0

    first = lines[0][1] if lines else ""
    is_one_cell = set(first).isdisjoint(_DELIMITERS)
    if is_one_cell and not table.wanted.labelled and names_in([first], table.wanted):
        return usual
    best = max(_DELIMITERS, key=fit)
    return best if any(fit(best)) else usual


def _is_quoted_tsv(table: Table, lines: Sequence[Line]) -> bool:
    """Otherwise a cell such as `"yes"` has quotes in its text, as in most TSV."""
    rows = [list(filter(None, line.split("\t"))) for _, line in lines if "\t" in line]
    cells = list(itertools.chain.from_iterable(rows))
    if any('"' in cell[1:-1].replace('""', "") and cell[0] != '"' != cell[-1] for cell in cells):
        return False
    spanning = (taken for _, taken, cells in records(table, lines, "\t") if cells and taken[1:])
    if any("\t" not in line for taken in spanning for line in taken if line):
        return True
    with_commas = [cell for cell in cells if "," in cell]  # Excel quotes these.
    return any(each and all(map(_QUOTED.fullmatch, each)) for each in (*rows[:1], with_commas))


def _share_a_cell(rows: Sequence[list[str]], width: int, known: set[str], own: list[str]) -> bool:
    """Whether most have a known cell, such as a label, in one place."""
    places = range(width) if max(map(len, rows)) == width else (0, -1)
    counts = (sum(row[i] in known or row[i] in own for row in rows if row[i]) for i in places)
    return max(counts) > max(1, len(rows) / 2)


def _mended(table: Table, number: int, line: str, quoted: bool) -> list[str]:
    """A line by itself: with blanks after a cell's quotes, with `\\"`, or with a quote as text."""
    delimiter = table.delimiter
    plain = line.split(delimiter, MOST_COLUMNS)
    if not quoted or '"' not in line:
        return plain
    tidy = re.sub(f'" +(?={re.escape(delimiter)}|$)', '"', line)
    if cells := _parsed(tidy, (), delimiter) or _parsed(tidy.replace('\\"', '""'), (), delimiter):
        return cells
    if any(cell.endswith('"') for cell in tidy.split(delimiter)):
        remedy = "Put quotes around the text, and double those inside it."
        raise table.error(f"cannot tell which quotes enclose a cell. {remedy}", number)
    table.count("took a stray quote as text in {rows}", number)
    return plain


def _rows(table: Table, head: Sequence[Line], lines: Iterable[Line]) -> Iterator[Cells]:
    delimiter = table.delimiter
    width = _usual_width(_sample(table, head, delimiter))[0]
    first = [*records(table, head, delimiter)]  # The last may be a part of a long text.
    known = {cell for _, _, cells in first[:-1] for cell in cells or ()}
    quoted = delimiter != "\t" or _is_quoted_tsv(table, head)
    in_quotes = {number for number, taken, cells in first if cells and '"' in taken[0]}
    for number, taken, cells in records(table, lines, delimiter):
        if cells and (taken[1:] or (not quoted and '"' in taken[0])):
            rows, text = [line.split(delimiter) for line in taken if line.strip()], "\n".join(taken)
            could_be_rows = 1 < width <= min(map(len, rows))
            are_rows = could_be_rows and _share_a_cell(rows, width, known, cells)
            if not quoted and set(map(len, rows)) == {width} and (are_rows or '""' not in text):
                cells = None
            elif could_be_rows and text.count('"') == 2:  # More quotes show a program's hand.
                # So do other rows' quotes, and in prose a blank follows a comma.
                if are_rows or (in_quotes <= {number} and f"{delimiter} " not in text):
                    raise table.error(
                        f"a quote holds all up to line {number + len(taken) - 1} in one cell, "
                        "though those lines look like rows. If they are, remove that quote. If "
                        "they are one text, put quotes around its label too.",
                        number,
                    )
                table.count("took lines that could be rows as one quoted text in {rows}", number)
        if cells:
            yield number, cells
        else:
            for at, line in enumerate(taken, number):
                yield at, _mended(table, at, line, quoted)


def delimited_rows(table: Table, lines: Iterable[Line], usual: str) -> Iterator[Cells]:
    """`usual` is the delimiter if the lines show none."""
    head, lines = peek(itertools.dropwhile(lambda line: not line[1].strip(), lines))
    if head and (declared := re.fullmatch(r'"?sep=([^"])"?', head[0][1])):  # Excel's hint
        table.delimiter, head, lines = declared[1], head[1:], itertools.islice(lines, 1, None)
    else:
        table.delimiter = _delimiter(table, head, usual)
    table.format = "TSV" if table.delimiter == "\t" else "CSV"
    return _rows(table, head, lines)
