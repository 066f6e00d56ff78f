import itertools
import random

import pytest

from ondevice.data.examples import Example, Span
from ondevice.data.noise import KINDS, with_noise
from ondevice.data.noise.alignment import _distances, moved_spans
from ondevice.data.noise.augmentation import mixed

_WORDS = (
    "a", "to", "to", "the", "at", "tea", "kitchen", "Tomorrow", "receive", "lights", "7", "7:30",
    "don't", "Straße", "café", "погода", "किताब", "厨房", "👍",
)  # fmt: skip
_NOISES = {name: kind.function() for name, kind in KINDS.items()} | {"mixed": mixed}
_ACROSS_WORDS = {"join", "mixed", *(name for name, kind in KINDS.items() if kind.surrounds)}


def _marked(pieces):
    """Every second piece is a slot."""
    edges = list(itertools.pairwise(itertools.accumulate(map(len, pieces), initial=0)))
    spans = [Span(f"slot{i}", *edge, "value") for i, edge in enumerate(edges[1::2])]
    return Example("".join(pieces), "label").with_spans(spans)


def _pieces(rng):
    def words(least):
        return " ".join(rng.choices(_WORDS, k=rng.randint(least, 3)))

    pieces = [f"{words(0)} ".lstrip()]
    for _ in range(rng.randint(1, 3)):
        pieces += [words(1), f"{rng.choice(('', ','))} {words(0)}".rstrip() + " "]
    return [*pieces[:-1], pieces[-1].rstrip()]


def _texts(example):
    return [example.text[span.start : span.end] for span in example.spans]


@pytest.mark.parametrize("kind", _NOISES)
def test_spans_follow_every_noise_and_do_not_change_it(kind):
    noise, rng = _NOISES[kind], random.Random(0)
    for seed in range(100):
        example = _marked(_pieces(rng))
        noisy = with_noise(example, noise, 0.8, random.Random(seed))
        assert noisy == (noise(example.text, 0.8, random.Random(seed)), "label")
        before, after = ({s.name: s.value for s in each.spans} for each in (example, noisy))
        lost = [
            text for name, text in zip(before, _texts(example), strict=True) if name not in after
        ]
        assert after.items() <= before.items()
        assert not lost or (kind == "mixed" and max(map(len, lost)) == 1)  # as "a," loses its "a"
        edges = [edge for span in noisy.spans for edge in (span.start, span.end)]
        assert edges == sorted(edges)
        assert all(text == text.strip() != "" for text in _texts(noisy))
        if kind in _ACROSS_WORDS - {"mixed"}:  # These change no letter.
            before, after = ([t.replace(" ", "") for t in _texts(e)] for e in (example, noisy))
            assert after == before


@pytest.mark.parametrize("kind", sorted(_NOISES.keys() - _ACROSS_WORDS))
def test_spans_are_those_of_noise_that_is_put_into_each_piece(kind):
    rng = random.Random(1)
    for _ in range(100):
        pieces = _pieces(rng)
        clean, noisy = _marked(pieces), _marked([_NOISES[kind](each, 0.8, rng) for each in pieces])
        assert tuple(moved_spans(clean.spans, clean.text, noisy.text)) == noisy.spans


@pytest.mark.parametrize(
    ("pieces", "edited", "expected"),
    [
        (["dim a ", "kitchen", " light"], "dim akitchenlight", ["kitchen"]),
        (["dim the ", "kitchen", ", now"], "dim the xkitchenx, now", ["xkitchenx"]),
        (["in the ", "kitchen", "?"], "in the kitchen!!!", ["kitchen"]),
        (["", "on"], "Good afternoon, on", ["on"]),
        (["显示", "所有", "", "提醒"], "显示所所有提醒醒", ["所所有", "提醒醒"]),
        (["dim the ", "kitchen", " at ", "ten"], "dim the at ten", ["ten"]),
        (["dim the ", "kitchen"], "", []),
    ],
)
def test_the_edges_of_a_span(pieces, edited, expected):
    assert _texts(with_noise(_marked(pieces), lambda *_: edited, 1, random.Random())) == expected


def test_the_bit_vectors_give_the_plain_edit_distances():
    rng = random.Random(0)
    for _ in range(100):
        text, other = ("".join(rng.choices("ab 厨", k=rng.randrange(40))) for _ in range(2))
        rows = [list(range(len(other) + 1))]
        for letter in text:
            row = [len(rows)]
            for i, each in enumerate(other):
                row.append(min(row[-1] + 1, rows[-1][i + 1] + 1, rows[-1][i] + (letter != each)))
            rows.append(row)
        assert _distances(text, other, range(len(rows))) == dict(enumerate(rows))
