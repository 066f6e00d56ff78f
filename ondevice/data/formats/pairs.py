"""Tables of two columns whose cells may be any word: label maps and lists of misspellings."""

import itertools
from collections.abc import Collection, Iterator

from ondevice.data.columns import bare
from ondevice.data.formats.delimited import delimited_rows
from ondevice.data.formats.grid import MOST_TITLE_ROWS
from ondevice.data.formats.table import Table
from ondevice.data.formats.text_file import TextFile


def pair_rows(
    table: Table, text: TextFile, usual: str, *names: Collection[str]
) -> tuple[bool, Iterator[list[str]]]:
    """Whether a header has one of each of `names`, and the rows below it with just those cells.

    Without such a header, the rows come whole. `usual` is the delimiter if the lines show none.
    """
    found = delimited_rows(table, text.lines(), usual)
    rows = (cells for _, cells in found if any(map(str.strip, cells)))
    top = list(itertools.islice(rows, MOST_TITLE_ROWS))
    for number, header in enumerate(top, 1):
        places = [[i for i, cell in enumerate(header) if bare(cell) in each] for each in names]
        if all(places):
            body = (cells for cells in itertools.chain(top[number:], rows) if cells != header)
            return True, ([cells[i] for i, *_ in places if i < len(cells)] for cells in body)
    return False, itertools.chain(top, rows)
