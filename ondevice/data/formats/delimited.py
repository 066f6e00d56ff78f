"""Cuts CSV and TSV into cells.

The `csv` module cannot go back after a stray quote, which then swallows the rows that follow.
"""

import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from ondevice.data.columns import names_in
from ondevice.data.formats.grid import MOST_TITLE_ROWS, Cells
from ondevice.data.formats.table import Table, peek
from ondevice.data.formats.text_file import Line
from ondevice.data.limits import MOST_CHARACTERS, MOST_COLUMNS

# What a spreadsheet would run. Writers put an apostrophe before it, which reading takes off.
FORMULA = re.compile(r"[\s']*+[=+\-@]")

_DELIMITERS = "\t;,|"  # Commas are common in text, so they lose a tie.
_SNIFFED_LINES = 100
_MANY_LABELS = 6  # Fewer lines of one text may end in a label by chance, as in a list of choices.
_INSIDE = r'(?:[^"]++|"")*+'
_STILL_OPEN = re.compile(_INSIDE)
# How a spreadsheet saves a cell with a quote in it, even in TSV that is otherwise unquoted.
_ESCAPED_CELL = re.compile(rf'"(?=[^"]*+""|\'{FORMULA.pattern}){_INSIDE}"')
_MAYBE_ROWS = "read quoted lines as one cell, though each looks like a row, in {rows}"
_MAYBE_ONE_CELL = "took a quote as text, though a later line could close it, in {rows}"


def _unquoted(inside: str) -> str:
    if inside.startswith("'") and FORMULA.match(inside):
        inside = inside[1:]
    return inside.replace('""', '"')


class _Splitter:
    def __init__(self, delimiter: str, table: Table) -> None:
        self.delimiter, self.table = delimiter, table
        self.width = 0  # the usual number of cells, once it is known
        self.quoted = True
        self.open_from: int | None = None  # the line of a quote that no later line closes
        self.seen: set[tuple[int, str]] = set()  # cells of the first rows, with their columns
        end = f" *(?={re.escape(delimiter)}|\\Z)"
        self._closed = re.compile(f' *"({_INSIDE})"{end}')
        self._open = re.compile(f' *"{_INSIDE}\\Z')
        self._loose = [re.compile(f' *"(.*{lazy})"{end}') for lazy in ("?", "")]

    def rows(self, lines: Iterable[Line]) -> Iterator[Cells]:
        source, delimiter = iter(lines), self.delimiter
        again: deque[Line] = deque()
        while line := (again.popleft() if again else next(source, None)):
            number, text = line
            if '"' not in text:
                cells = text.split(delimiter, MOST_COLUMNS)
            else:
                cells = self._with_quotes(line, again, source)
            yield number, cells

    def _cells(self, text: str, quoted: re.Pattern[str]) -> tuple[list[str], int | None]:
        """The cells, and where a quote opens that `quoted` does not match, if one does."""
        cells: list[str] = []
        at = 0
        while at <= len(text) and len(cells) <= MOST_COLUMNS:
            if match := quoted.match(text, at):
                inside = match[1] if quoted is self._closed else match[1].replace('\\"', '"')
                cells.append(_unquoted(inside))
                at = match.end() + 1
                continue
            end = text.find(self.delimiter, at)
            cell = text[at:] if end < 0 else text[at:end]
            if cell.lstrip(" ").startswith('"'):
                return cells, at
            cells.append(cell)
            at += len(cell) + 1
        return cells, None

    def _with_quotes(self, line: Line, again: deque[Line], source: Iterator[Line]) -> list[str]:
        number, text = line
        ahead: list[Line] = []
        cells, stuck = self._cells(text, self._closed)
        rest, size = text, len(text)
        while stuck is not None and self._open.match(rest, stuck) and len(cells) <= MOST_COLUMNS:
            parts = [rest[stuck:]]
            while size <= MOST_CHARACTERS and (
                following := (again.popleft() if again else next(source, None))
            ):
                ahead.append(following)
                parts.append(following[1])
                size += len(following[1]) + 64  # and what a line costs to hold
                if not _STILL_OPEN.fullmatch(following[1]):
                    break
            else:
                self.open_from = self.open_from or number
                break
            rest = "\n".join(parts)
            more, stuck = self._cells(rest, self._closed)
            cells += more
        texts = [text, *(following for _, following in ahead)]
        if stuck is None and not self._is_literal(number, texts, cells):
            return cells
        again.extendleft(reversed(ahead))
        if not self.quoted:
            cells = text.split(self.delimiter, MOST_COLUMNS)
            return [_unquoted(c[1:-1]) if _ESCAPED_CELL.fullmatch(c) else c for c in cells]
        self.table.count("took a stray quote as text in {rows}", number)
        return self._mended(text)

    def _is_literal(self, number: int, texts: list[str], cells: list[str]) -> bool:
        """Whether quotes that do pair up are text all the same."""
        if self.quoted and len(texts) == 1:
            return False
        rows = [text.split(self.delimiter, MOST_COLUMNS) for text in texts if text.strip()]
        if any(len(row) != self.width for row in rows):
            return not self.quoted and len(cells) != self.width
        if len(texts) == 1:
            return True
        # Between two stray quotes, each line is a whole row with a label that other rows have.
        own = set(enumerate(cells))
        known = Counter(
            i
            for row in rows
            for i, cell in enumerate(row)
            if cell.strip() and ((i, cell) in self.seen or (i, cell) in own)
        )
        labels = max(known.values(), default=0)
        are_rows = labels > max(1, len(rows) / 2)
        if are_rows and labels >= _MANY_LABELS:
            return True
        if not self.quoted and not any('""' in text for text in texts):
            self.table.count(_MAYBE_ONE_CELL, number)
            return True
        if are_rows:
            self.table.count(_MAYBE_ROWS, number)
        return False

    def _mended(self, text: str) -> list[str]:
        """Quotes inside a quoted cell that nobody doubled, or a quote that is no quoting."""
        readings = [
            cells for cells, stuck in (self._cells(text, p) for p in self._loose) if stuck is None
        ]
        cells, stuck = self._cells(text, self._closed)
        literal = cells + (
            [] if stuck is None else text[stuck:].split(self.delimiter, MOST_COLUMNS)
        )
        # In `"a" or "b"` the second quote closes the first. In `"say "a" now"` it opens another.
        closes = stuck is not None and re.match(
            r' *"[^"]*+(?<![\s\\])"[^"]*+(?<=\s)"', text[stuck:]
        )
        readings.insert(0 if closes else len(readings), literal)
        return next((cells for cells in readings if len(cells) == self.width), readings[0])


def _sample(delimiter: str, lines: Sequence[Line], table: Table) -> list[list[str]]:
    splitter = _Splitter(delimiter, Table(table.name, table.wanted))
    rows = [(number, cells) for number, cells in splitter.rows(lines) if any(map(str.strip, cells))]
    # The sample may end inside a long text, whose lines are no rows.
    whole = [cells for number, cells in rows if number < (splitter.open_from or number + 1)]
    return whole or [cells for _, cells in rows]


def _usual_width(rows: Sequence[list[str]]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _delimiter(lines: Sequence[Line], table: Table, usual: str) -> str:
    def fit(delimiter: str) -> tuple[int, int, bool]:
        rows = _sample(delimiter, lines[:_SNIFFED_LINES], table)
        named = [names_in(cells, table.wanted) for cells in rows[:MOST_TITLE_ROWS] if cells[1:]]
        count = _usual_width(rows)[1]
        return 2 in named, count if 2 * count >= len(rows) else 0, delimiter == usual and not count

    first = next((text for _, text in lines if text.strip()), "")
    is_one_cell = set(first).isdisjoint(_DELIMITERS)
    if not table.wanted.labelled and is_one_cell and names_in([first], table.wanted):
        return usual
    best = max(_DELIMITERS, key=fit)
    return best if any(fit(best)[:2]) else usual


def _is_quoted_tsv(lines: Sequence[Line], as_quoted: Sequence[list[str]], width: int) -> bool:
    """Otherwise a cell such as `"yes"` has quotes in its text, as in most TSV."""

    def is_quoted(cell: str) -> bool:
        return len(cell) > 1 and cell[0] == '"' == cell[-1]

    rows = [text.split("\t", MOST_COLUMNS) for _, text in lines if "\t" in text]
    if not rows or all(is_quoted(cell) for cell in rows[0] if cell):
        return bool(rows and any(rows[0]))
    cells = list(itertools.chain.from_iterable(rows))
    if any('"' in cell[1:-1].replace('""', "") and cell[0] != '"' != cell[-1] for cell in cells):
        return False
    misfits = sum(text.count("\t") + 1 != width for _, text in lines if text.strip())
    if sum(len(row) != width for row in as_quoted) < misfits:  # Quotes hold line breaks or tabs.
        return True
    with_commas = [cell for cell in cells if "," in cell]  # Excel quotes these too.
    return any(map(is_quoted, rows[0])) or (bool(with_commas) and all(map(is_quoted, with_commas)))


def delimited_rows(table: Table, lines: Iterable[Line], usual: str) -> Iterator[Cells]:
    """`usual` is the delimiter if the lines show none."""
    head, lines = peek(itertools.dropwhile(lambda line: not line[1].strip(), lines))
    if head and (declared := re.fullmatch(r'"?sep=(.)"?', head[0][1])):  # Excel's hint
        delimiter, head, lines = declared[1], head[1:], itertools.islice(lines, 1, None)
    else:
        delimiter = _delimiter(head, table, usual)
    splitter = _Splitter(delimiter, table)
    sample = _sample(delimiter, head, table)
    splitter.width = _usual_width(sample)[0]
    splitter.quoted = delimiter != "\t" or _is_quoted_tsv(head, sample, splitter.width)
    splitter.seen = {pair for cells in sample if cells[1:] for pair in enumerate(cells)}
    table.format, table.delimiter = "TSV" if delimiter == "\t" else "CSV", delimiter
    return splitter.rows(lines)
