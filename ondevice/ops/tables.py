"""Writes the projection's constants as a C header: `python -m ondevice.ops.tables tables.h`.

Builds run this with the standard library alone.
"""

import sys
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

from ondevice.projection import spec, trie
from ondevice.projection.spec import Kind

_NUMBERS = (
    "WORD_LENGTH SYMBOL_FACTOR SYMBOL_MODULUS A_ROWS A_COLUMNS B_ROWS B_COLUMNS "
    "MAX_BITS MAX_BYTES MAX_WORDS CHARACTERS_END KEY_MODULUS MAX_SLOTS SCRAMBLE_MODULUS "
    "LONGEST_TAIL TABLE_VERSION"
)


def _braces(value: object) -> str:
    if isinstance(value, Sequence):
        return "{" + ",".join(map(_braces, value)) + "}\n"
    return f"{value:d}"


def _negatives(signs: Sequence[int]) -> int:
    """Eight signs as a byte."""
    return sum(1 << bit for bit, sign in enumerate(signs) if sign < 0)


def _case_runs(has_case: Callable[[str], bool], other: Callable[[str], str]) -> list[list[int]]:
    """Evenly spaced letters with one shift to their other case: first, shift, count and step."""
    runs: list[list[int]] = []
    for code in filter(lambda code: has_case(chr(code)), range(1 << 16)):
        changed = other(chr(code))
        shift = (ord(changed) - code) % (1 << 16) if len(changed) == 1 else 0
        first, last_shift, count, step = runs[-1] if runs else (0, -1, 0, 0)
        step = code - first if count == 1 else step
        if shift == last_shift and step <= 2 and code == first + count * step and count < 255:
            runs[-1][2:] = count + 1, step
        else:
            runs.append([code, shift, 1, 1])
    return [*runs, [0]]


def header() -> str:
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    codes = range(spec.CHARACTERS_END)
    roots, branches, leaves, distinct = trie.trie(
        [entry for folding in spec.Folding for entry in trie.entries(folding, codes)]
    )
    assert max(roots) < 256
    characters = [
        (first % spec.SYMBOL_MODULUS, kind, is_relative, [*map(spec.symbol, tail)] or [0])
        for kind, is_relative, first, tail in distinct
    ]
    numbers = {name: getattr(spec, name) for name in _NUMBERS.split()}
    numbers |= {"FOLDINGS": len(spec.Folding), "LEAF": trie.LEAF, "BRANCH": trie.BRANCH}
    numbers |= {"GRAMS": len(spec.GRAMS), **Kind.__members__}
    numbers["SYMBOL_INVERSE"] = pow(spec.SYMBOL_FACTOR, -1, spec.SYMBOL_MODULUS)
    numbers["LONGEST_GRAM"] = len(spec.TABLE_GRAMS[-1])
    numbers |= {"OUTLINES": len(spec.OUTLINES), "OUTLINE_SPAN": len(spec.OUTLINES[0])}
    a = [[0xFF * (sign < 0) for sign in row] for row in spec.A]
    b = [[_negatives(row[i : i + 8]) for i in range(0, len(row), 8)] for row in spec.B]
    large = {
        "uint8_t od_roots[]": roots,
        "uint16_t od_branches[]": branches,
        "uint16_t od_leaves[]": leaves,
        "od_character od_characters[]": characters,
        "od_case_run od_capitals[]": _case_runs(str.isupper, str.lower),
        "od_case_run od_small_letters[]": _case_runs(str.islower, str.upper),
        "uint8_t od_a[][OD_A_COLUMNS]": [*a, [0]],
        "uint8_t od_b[][OD_B_COLUMNS / 8]": [*b, [0]],
    }
    small = {  # Each file gets its own copy, whose numbers the compiler writes into the code.
        f"uint8_t od_joins[][{len(Kind)}]": [[spec.joins(x, y) for y in Kind] for x in Kind],
        "int od_gram_sizes[]": [len(weights) for weights in spec.GRAMS],
        "int32_t od_grams[][4]": spec.GRAMS,
        "int32_t od_table_grams[][OD_LONGEST_GRAM]": spec.TABLE_GRAMS,
        "int32_t od_outlines[][OD_OUTLINE_SPAN]": spec.OUTLINES,
        "int32_t od_pair_first[]": spec.PAIR_FIRST,
        "int32_t od_pair_second[]": spec.PAIR_SECOND,
    }
    return "\n".join(
        [
            "/* Generated from ondevice/projection/spec.py. */",
            f'#define OD_VERSION "{project["project"]["version"]}"',
            *(f"enum {{ OD_{name} = {value:d} }};" for name, value in numbers.items()),
            "typedef struct { uint16_t first; uint8_t kind, is_relative;",
            "  uint16_t tail[OD_LONGEST_TAIL]; /* symbols, then zeros */ } od_character;",
            "typedef struct { uint16_t first, shift; uint8_t count, step; } od_case_run;",
            *(f"static const {name} = {_braces(value)};" for name, value in small.items()),
            *(f"extern const {name};" for name in large),
            "#ifdef OD_DEFINE_TABLES",
            *(f"const {name} = {_braces(value)};" for name, value in large.items()),
            "#endif",
            "",
        ]
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(header(), "ascii")
