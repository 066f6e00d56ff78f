"""`ondevice.split`: train, dev and test sets that stay put as the data grows."""

import contextlib
import itertools
import logging
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ondevice.data.examples import Example, text_key
from ondevice.data.formats.memory import sources_of
from ondevice.data.formats.table import counted_rows, some
from ondevice.data.markup import marked_up, plain_text
from ondevice.data.options import Columns, Data, LabelMap, Reading, parse_share, require_distinct
from ondevice.data.reading import stream_examples, stream_texts
from ondevice.data.survey import Survey
from ondevice.data.table_writer import TABLE_FORMATS, table_format, table_writer
from ondevice.data.values import merged, read_values
from ondevice.errors import OndeviceError, require_choice
from ondevice.files import PathLike, staged

_log = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class SplitResult:
    """Returned by `ondevice.split`. A part whose share is 0 has no file."""

    train: Path
    dev: Path | None
    test: Path | None
    rows: dict[str, int]

    def __repr__(self) -> str:
        return "\n".join(
            f"{getattr(self, part)}\t{counted_rows(n)}" for part, n in self.rows.items()
        )


def part_of(text: str, dev: float, test: float) -> str:
    """Test and dev start from opposite ends, so that changing one share leaves the other alone."""
    place = text_key(text) / 2**64
    return "test" if place < test else "dev" if dev and place >= 1 - dev else "train"


def _apart_from_writing(examples: Iterator[Example]) -> Iterator[Example]:
    """`staged` would blame the output folder for an OSError of a user's generator."""
    try:
        yield from examples
    except OSError as error:
        raise OndeviceError(f"Cannot read the rows: {error}. Mend what yields them.") from error


def _texts(path: Path, survey: Survey) -> list[str]:
    try:
        texts = stream_texts(path) if path.is_file() else ()
        return list(map(plain_text, texts) if survey.slots else texts)
    except OndeviceError:  # Then no split wrote it.
        return []


def _refuse_overlap(path: Path, part: str, survey: Survey, dev: float, test: float) -> None:
    """A part in another format may be the user's own, and so is not touched."""
    if any(survey.has(text for text in _texts(path, survey) if part_of(text, dev, test) != part)):
        raise OndeviceError(
            f"{path} has texts that the new split puts outside {part}, so it must not be used "
            "beside it. Remove it, or give --out another folder."
        )


def _retire(path: Path, survey: Survey) -> None:
    """An earlier split's part must not pass for this one's. A user's own test set may stay."""
    if not any(shared := survey.has(_texts(path, survey))):
        return
    if all(shared):
        path.unlink()
        _log.warning("Removed %s, as the new parts have all of its texts.", path)
        return
    names = (path.with_name(f"{path.name}.old{n or ''}") for n in itertools.count())
    kept = path.rename(next(name for name in names if not name.exists()))
    _log.warning("Renamed %s to %s, as it shares texts with the new parts.", path, kept.name)


def split(
    data: Data,
    out: PathLike,
    *,
    dev: float | str = 0.1,
    test: float | str = 0.1,
    format: str = "csv",
    text_column: Columns = None,
    label_column: Columns = None,
    label_map: LabelMap = None,
    multi_label: bool = False,
    encoding: str | None = None,
    slots: bool = False,
) -> SplitResult:
    """Writes `train`, `dev` and `test` tables into `out`. A text's hash alone decides its part."""
    shares = {"train": 1.0, "dev": parse_share("dev", dev), "test": parse_share("test", test)}
    if shares["dev"] + shares["test"] >= 1:
        raise OndeviceError(f"dev ({dev}) and test ({test}) leave nothing to train on. Lower them.")
    format = format.removeprefix(".")
    require_choice("format", format.lower().removesuffix(".gz").rpartition(".")[2], TABLE_FORMATS)
    paths = {part: Path(out, f"{part}.{format}") for part, share in shares.items() if share}
    table_format(paths["train"])
    sources = sources_of(data)
    unwanted = [Path(out, f"{part}.{format}") for part in shares if part not in paths]
    require_distinct([*paths.values(), *filter(Path.is_file, unwanted)], [sources, label_map])
    reading = Reading(text_column, label_column, label_map, multi_label, encoding, slots=slots)
    survey = Survey()
    columns = ("text", "labels" if multi_label else "label")
    classes: dict[str, Counter[str]] = {part: Counter() for part in paths}
    with staged(Path(out)) as scratch, contextlib.ExitStack() as stack:
        writers = {part: stack.enter_context(table_writer(scratch, columns)) for part in paths}
        for example in _apart_from_writing(stream_examples(sources, reading, survey)):
            part = part_of(example.text, shares["dev"], shares["test"])
            label = example.labels if multi_label else example.label
            text = marked_up(example) if slots else example.text
            writers[part].add({"text": text, columns[1]: label})
            for name in example.labels:
                classes[part][name] += 1
        summary = survey.summary()
        summary.log()
        inputs = {Path(each).resolve() for each in sources if isinstance(each, str | os.PathLike)}
        for part, ending, packed in itertools.product(
            ("test", "dev", "train"), TABLE_FORMATS, ("", ".gz")
        ):
            path = Path(out, f"{part}.{ending}{packed}")
            if ending + packed != format.lower() and (
                part != "train" or path.resolve() not in inputs
            ):
                _refuse_overlap(path, part, survey, shares["dev"], shares["test"])
        for part, writer in writers.items():
            if not writer.count:
                raise OndeviceError(
                    f"None of the {summary.rows:,} rows falls into {part}. Give more examples, and "
                    "not one part of an earlier split; or give dev or test a share of 0."
                )
            writer.write(scratch / paths[part].name)
        if survey.out_of_scope:
            others = stack.enter_context(table_writer(scratch, ("text",)))
            for text in survey.out_of_scope:
                others.add({"text": text})
            others.write(scratch / f"out-of-scope.{format}")
            _log.info("The fallback phrases are in out-of-scope.%s, for --out-of-scope.", format)
        if summary.values:
            earlier = Path(out, f"slot-values.{format}")  # The user may have added to it.
            values = merged(read_values(earlier if earlier.is_file() else None), summary.values)
            lists = stack.enter_context(table_writer(scratch, ("slot", "value", "synonyms")))
            for slot, listed in values.items():
                for value, synonyms in listed.items():
                    lists.add({"slot": slot, "value": value, "synonyms": synonyms})
            lists.write(scratch / earlier.name)
            _log.info("The slots' values are in slot-values.%s, for --values.", format)
    for part, counts in classes.items():
        if absent := [name for name in summary.classes if name not in counts]:
            _log.warning("No row of these classes falls into %s: %s.", part, some(absent))
    for path in unwanted:
        _retire(path, survey)
    rows = {part: writer.count for part, writer in writers.items()}
    return SplitResult(paths["train"], paths.get("dev"), paths.get("test"), rows)
