"""Prints, as JSON, what Python makes of the rules that the Java library repeats."""

import json
import random
import sys

from ondevice.text.casing import prefers_curly, restore_case, stray_apostrophe
from ondevice.text.guards import in_placeholders


def casings(rng):
    letters = "iIıİsSßσςΣǅǆéÉдД𐐀𐐨'’1今"
    for _ in range(2000):
        typed = "".join(rng.choices(letters, k=rng.randint(1, 4)))
        tail = "".join(rng.choices(letters, k=rng.randint(1, 3)))
        spelling = (typed[: rng.randint(0, 3)] + tail).lower()
        yield spelling, typed, restore_case(spelling, typed)


def punctuations(rng):
    """A text with one "dont", and what its surroundings say of that word."""
    parts = [*"{}[]<>'’‘`aé ", "[[", "]]", " 'a", "a" * 510]
    for _ in range(1000):
        before, after = ("".join(rng.choices(parts, k=rng.randint(0, 9))) for _ in range(2))
        text = f"{before} dont" + rng.choice("'’ ") + after
        data, start = text.encode(), len(before.encode()) + 1
        inside = bool(in_placeholders(data)[start])
        yield text, start, inside, stray_apostrophe(data, start, start + 4), prefers_curly(data)


def documents():
    """JSON as a file holds it, and as its checksum reads it."""
    value = {
        "😀": [1e-05, 1.0, -0.0, 1e22, 2**70, 0.1 + 0.2],
        "\uffee": {"b": None, "a": [True, False, {}, []], "": "null"},
        "ab": "".join(map(chr, range(0xA1))) + "\u2028😀",
        "a": "1",
    }
    compact = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return [
        (text, json.dumps(value, sort_keys=True)) for text in (compact, json.dumps(value, indent=1))
    ]


if __name__ == "__main__":
    record = {
        "casings": list(casings(random.Random(0))),
        "punctuations": list(punctuations(random.Random(0))),
        "documents": documents(),
    }
    json.dump(record, sys.stdout)
