"""Labels every row of a table, and writes it out again with the answers beside it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ondevice.data.cells import Row
from ondevice.data.columns import Wanted
from ondevice.data.formats import open_table
from ondevice.data.formats.table import Table, peek
from ondevice.data.limits import require_shallow
from ondevice.data.options import Columns, column_names
from ondevice.data.reading import texts_in
from ondevice.data.table_writer import table_format, table_writer
from ondevice.files import staged_file


def _batches(
    source: Path, text_column: Columns, encoding: str | None
) -> Iterator[tuple[Table, list[tuple[str, Row, int]]]]:
    """At least one. As a generator, it keeps the caller's failures from being blamed on reading."""
    wanted = Wanted(column_names(text_column), labelled=False, encoding=encoding)
    with open_table(source, wanted) as table:
        rows = ((text, row, table.number) for text, row in texts_in(table))
        while batch := peek(rows)[0]:
            yield table, batch
        yield table, batch
    table.log_warnings()


def table_texts(
    source: Path, text_column: Columns, encoding: str | None = None
) -> Iterator[list[str]]:
    """Every row's text, empty ones too, in batches."""
    found = _batches(source, text_column, encoding)
    return ([text for text, _, _ in batch] for _, batch in found if batch)


def label_table(
    source: Path,
    out: Path,
    text_column: Columns,
    answer: Callable[[list[str]], Sequence[Row]],
    encoding: str | None = None,
) -> int:
    """`answer` gives the new columns for each text. They stay empty in a row with no text."""
    table_format(out)
    added = list(answer([""])[0])
    with staged_file(out) as scratch, table_writer(scratch.parent) as writer:
        for table, batch in _batches(source, text_column, encoding):
            answers = iter(answer([text for text, _, _ in batch if text]))
            for text, row, number in batch:
                require_shallow(table.at(number), row)
                if not text:
                    table.count("gave no label to {rows} with no text", number)
                prefix = ""
                while any(prefix + name in row or prefix + name in table.columns for name in added):
                    prefix += "new_"
                found = next(answers) if text else dict.fromkeys(added)
                writer.add(row | {prefix + name: value for name, value in found.items()})
        if not writer.count:
            writer.add_columns([*table.columns, *added])
        writer.write(scratch, table.delimiter)
    return writer.count
