"""Which keys lie beside which, on the QWERTY, Russian and Greek keyboards."""

from collections.abc import Iterator

# Each row sits a little to the right of the one above it.
_LAYOUTS = (
    ("qwertyuiop", "asdfghjkl", "zxcvbnm"),
    ("йцукенгшщзхъ", "фывапролджэ", "ячсмитьбю"),
    (" ςερτυθιοπ", "ασδφγηξκλ", "ζχψωβνμ"),
)
_ADJACENT = ((0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0))


def _neighbours() -> Iterator[tuple[str, str]]:
    for rows in _LAYOUTS:
        at = {(y, x): key for y, row in enumerate(rows) for x, key in enumerate(row) if key != " "}
        for (y, x), key in at.items():
            yield key, "".join(at.get((y + dy, x + dx), "") for dy, dx in _ADJACENT)


# Lower-case keys, row by row. Seeded noise draws from these strings, so their order is fixed.
NEIGHBOURS = dict(_neighbours())
