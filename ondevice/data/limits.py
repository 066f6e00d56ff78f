"""The limits of reading. Each is far above real use, and keeps a hostile file out of memory."""

from typing import Any

from ondevice.errors import OndeviceError

MOST_CHARACTERS = 10_000_000  # in a row, and so in a text; also in what has to be parsed whole
MOST_COLUMNS = 16_384  # as in Excel
MOST_ROWS = 50_000_000
MOST_CLASSES = 10_000
MOST_LABEL_CHARACTERS = 500
MOST_PHRASES = 1_000_000  # in a file of slots' values
MOST_DEPTH = 50  # of lists and objects in a row that is written out again
MOST_SHEET_ROWS = 1_048_576
MOST_UNPACKED_BYTES = 1_000_000_000  # of a part that a library holds whole

# Text packs 3 to 10 times and verbose JSON 30 times. Only padding comes near deflate's 1,032.
_MOST_EXPANSION = 300
_HARMLESS_BYTES = 16_000_000


def too_long(where: str, remedy: str = "Shorten it, or check the kind of file.") -> OndeviceError:
    return OndeviceError(
        f"{where}: more than {MOST_CHARACTERS:,} characters in one piece. {remedy}"
    )


def too_many_rows(name: str) -> OndeviceError:
    return OndeviceError(f"{name} has more than {MOST_ROWS:,} rows. Give a sample of them.")


def require_shallow(where: str, row: dict[str, Any]) -> None:
    level: list[Any] = [row]
    for _ in range(MOST_DEPTH):
        inside = (v for each in level for v in (each.values() if isinstance(each, dict) else each))
        if not (level := [value for value in inside if isinstance(value, dict | list)]):
            return
    raise OndeviceError(f"{where} is nested too deeply (over {MOST_DEPTH} levels). Flatten it.")


def require_modest(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_HARMLESS_BYTES, _MOST_EXPANSION * packed):
        raise OndeviceError(
            f"{name} unpacks to more than {_MOST_EXPANSION} times its size, which real data does "
            "not. If you trust it, unpack it and give it as plain CSV."
        )
