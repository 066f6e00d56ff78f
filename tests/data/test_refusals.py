import pytest

from ondevice.data.examples import Example
from ondevice.data.noise.refusals import refusals
from ondevice.data.reading import read_examples


def refusals_of(text):
    return {row.text for seed in range(300) for row in refusals([Example(text, "a")], seed)}


@pytest.mark.parametrize(
    ("text", "among", "never"),
    [
        ("Unlock the door!", {"don't unlock the door", "I don't want to unlock the door"}, "!"),
        ("could you wake me at six, please?", {"do not wake me at six"}, "want to wake"),
        ("I’d like to know my balance", {"I don't want to know my balance"}, "don't know"),
        ("i need a new card.", {"I don't want a new card"}, "to a new"),
        ("play some jazz", {"no need to play any jazz"}, "some"),
        ("order 2 pizzas", {"don't order 2 pizzas"}, "{"),
    ],
)
def test_a_command_is_refused_in_many_wordings_that_fit_it(text, among, never):
    found = refusals_of(text)
    assert among <= found
    assert len(found) >= 7
    assert not any(never in each for each in found)


@pytest.mark.parametrize(
    "text",
    [
        "what is my balance",
        "order status",
        "transfer failed",
        "my card broke",
        "don't let me forget the milk",
        "tell me why it isn’t working",
        "tell me why it doesnt work",
        "cancel my order. It is late",
        "play jazz and dim the lights",
        "mach das Licht an",
        "включи свет",
    ],
)
def test_what_is_no_plain_command_is_passed_over(text):
    assert not refusals_of(text)


def test_a_refusal_keeps_its_label_and_depends_only_on_its_text_and_the_seed():
    rows = [Example(f"set alarm {n}", f"c{n}") for n in range(20)]
    assert [row.label for row in refusals(rows, 1)] == [row.label for row in rows]
    assert refusals(rows[::-1], 1)[::-1] == refusals(rows, 1) != refusals(rows, 2)


def test_the_odd_command_among_reviews_gives_no_refusal():
    reviews = [Example(f"a dull film, part {n}", "negative") for n in range(99)]
    assert not refusals([*reviews, Example("buy this film", "positive")])


@pytest.mark.parametrize(
    ("name", "has_commands"),
    [("clinc150", True), ("banking77", True), ("sst2", False), ("mrda", False), ("ko_3i4k", False)],
)
def test_public_sets(datasets, name, has_commands):
    assert bool(refusals(read_examples(datasets / name / "test.tsv"))) == has_commands
