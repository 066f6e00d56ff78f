"""Labels every row of a table, and writes it out again with the answers beside it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ondevice.data.cells import Row
from ondevice.data.columns import Wanted
from ondevice.data.formats import open_table
from ondevice.data.formats.table import Table
from ondevice.data.options import Columns, column_names
from ondevice.data.tables import batches, log_warnings, text_reader
from ondevice.data.writing import table_format, table_writer
from ondevice.files import staged


def _batches(table: Table) -> Iterator[list[tuple[int, str, Row]]]:
    read = text_reader(table, table.text)
    return batches((number, read(row, number), row) for number, row in table.rows)


def table_texts(source: Path, text_column: Columns) -> Iterator[list[str]]:
    """Every row's text, empty ones too, in batches."""
    with open_table(source, Wanted(column_names(text_column), labelled=False)) as table:
        yield from ([text for _, text, _ in batch] for batch in _batches(table))
    log_warnings(table)


def label_table(
    source: Path, out: Path, text_column: Columns, answer: Callable[[list[str]], Sequence[Row]]
) -> int:
    """`answer` gives the new columns for each text. They stay empty in a row with no text."""
    table_format(out)
    added = list(answer([""])[0])
    wanted = Wanted(column_names(text_column), labelled=False)
    with staged(out.parent) as scratch, table_writer(scratch) as writer:
        with open_table(source, wanted) as table:
            for batch in _batches(table):
                answers = iter(answer([text for _, text, _ in batch if text]))
                for number, text, row in batch:
                    if not text:
                        table.count("gave no label to {rows} with no text", number)
                    prefix = ""
                    while any(
                        prefix + name in row or prefix + name in table.columns for name in added
                    ):
                        prefix += "new_"
                    found = next(answers) if text else dict.fromkeys(added)
                    writer.add(row | {prefix + name: value for name, value in found.items()})
        if not writer.count:
            writer.add_columns([*table.columns, *added])
        writer.write(scratch / out.name, table.delimiter)
    log_warnings(table)
    return writer.count
