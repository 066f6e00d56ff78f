"""Reading the texts and word lists that a corrector is made from."""

import gzip
import math
import zlib
from collections.abc import Iterable
from pathlib import Path

from ondevice.data.options import Columns, source_path
from ondevice.errors import OndeviceError
from ondevice.text.nfc import nfc

_TABLES = {".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx", ".parquet", ".yml", ".yaml"}


def read_lines(path: Path) -> list[str]:
    try:
        content = path.read_bytes()
        is_packed = path.suffix.lower() == ".gz"
        text = (gzip.decompress(content) if is_packed else content).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise OndeviceError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise OndeviceError(f"Cannot read {path}: {reason}. Give a whole text file.") from None
    return nfc(text).splitlines()


def read_texts(path: Path, text_column: Columns = None) -> list[str]:
    """The distinct lines of a text file, or the distinct texts of a table, labelled or not."""
    file = source_path(path)[0]
    if file.is_dir() or _TABLES & {suffix.lower() for suffix in file.suffixes[-2:]}:
        from ondevice.data.reading import stream_texts  # `ondevice correct` starts without it.

        # JSON can hold half an emoji, which is not UTF-8.
        texts = [text.encode(errors="ignore").decode() for text in stream_texts(path, text_column)]
    else:
        texts = read_lines(path)
    distinct = dict.fromkeys(filter(None, (" ".join(text.split()) for text in texts)))
    if not distinct:
        raise OndeviceError(f"{path} has no text. Give a file with one sentence a line.")
    return list(distinct)


def read_word_lists(paths: Iterable[Path]) -> dict[str, float]:
    """Each line is a word and, if its frequency is known, a count."""
    counts: dict[str, float] = {}
    for path in paths:
        for number, line in enumerate(read_lines(path), 1):
            if not (cells := line.split()):
                continue
            try:
                count = float("".join(cells[1:]) or 0)
            except ValueError:
                count = math.nan
            if len(cells) > 2 or not 0 <= count < math.inf:
                raise OndeviceError(
                    f"{path}, line {number}: {line[:60]!r} is not a word with an optional count. "
                    "Put one word on each line."
                )
            counts[cells[0]] = counts.get(cells[0], 0) + count
    return counts
