import os
import random
import subprocess
import sys

import pytest

from ondevice import OndeviceError
from ondevice.data.reading import summarize

TICKETS = [(f"ticket number {i}", f"c{i % 3}") for i in range(600)]


def test_only_a_later_different_label_replaces_a_row(read):
    march = [("yeah", "agree"), ("yeah", "ack"), ("My  card", "other"), ("my card", "fraud")]
    april = [("my card", "billing"), ("my card", "fraud")]
    assert read([march, april]) == [*march[:2], march[3], *april]
    assert read([march, march]) == march * 2
    assert len(read([march, april], label_map="other=billing")) == 6
    found = summarize([march, april])
    assert [(source.rows, source.replaced) for source in found.sources] == [(3, 1), (2, 0)]
    assert "left out 1 row whose text a later source labels otherwise" in str(found)


def test_a_text_with_other_accents_replaces_no_row(read):
    assert len(read([[("ma", "ghost"), ("it's", "a")], [("má", "mother"), ("It’s", "b")]])) == 3


def test_later_labels_win_as_in_a_plain_loop(read):
    rng = random.Random(0)
    sources = [[(f"t{n}", rng.choice("ab")) for n in rng.sample(range(9000), 4200)] for _ in "123"]
    last = {text: label for rows in sources for text, label in rows}
    assert read(sources) == [row for rows in sources for row in rows if last[row[0]] == row[1]]


def test_shards_of_a_conversation_read_as_the_whole_does(read):
    rng = random.Random(0)
    rows = [(f"t{int(rng.paretovariate(0.4))}", rng.choice("aab")) for _ in range(900)]
    assert read([rows[:300], rows[300:600], rows[600:]]) == rows


def test_mrda_in_shards_loses_no_row(datasets, read):
    rows = read(datasets / "mrda" / "dev.tsv")
    assert read([rows[:8000], rows[8000:]]) == rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("map.csv", "old,new\nno,007\nb,007\njunk,\n"),
        ("map.csv", "Renames,,\nnote,New,Old\n \nx,007,no\n,007,b\n,,junk\n"),
        ("map.tsv", "no\t007\nb\t007\njunk\t\n"),
        ("map.txt", "no = 007\nb=007\njunk=\n"),
        ("map.json", '{"no": "007", "b": "007", "junk": null}'),
        ("map.yml", "no: 007\nb: 007\njunk:\n"),
    ],
)
def test_a_label_map_renames_merges_and_drops(name, content, file, read):
    rows = [("w", "no"), ("x", "b"), ("y", "junk"), ("z", "c")]
    expected = [("w", "007"), ("x", "007"), ("z", "c")]
    assert read(rows, label_map=file(name, content)) == expected
    assert read(rows, label_map=["no=007", "b=007", "junk="]) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "a\nb"), ("a.json", '{"a": ["b"]}'), ("a.json", "[1"), ("a.yml", "a: [b]")],
)
def test_what_maps_no_label_to_one_other_is_refused(name, content, file, read):
    with pytest.raises(OndeviceError, match="is not a label map"):
        read([("x", "a")], label_map=file(name, content))


def test_a_label_map_is_applied_once_and_after_the_later_row_has_won(read):
    assert read([("x", 0), ("y", 1)], label_map={0: 1, 1: 0}) == [("x", "1"), ("y", "0")]
    assert read([[("x", "a"), ("y", "a")], [("x", "junk")]], label_map="junk=") == [("y", "a")]
    assert read([("x", ["a", "b"])], label_map="a=b", multi_label=True) == [("x", "b")]
    with pytest.raises(OndeviceError, match="both 'b' and 'c'"):
        read([("x", "a")], label_map=["a=b", "a=c"])
    for unclear in ("a:b", "a=b,c=d"):
        with pytest.raises(OndeviceError, match="nor one pair OLD=NEW"):
            read([("x", "a")], label_map=unclear)


def test_the_summary_hides_nothing(file):
    lines = ["text,label", "hi,Greet", "no label,", "bye now,leave", "HI,greet ", "a b c d,leave"]
    test = [("Bye  now", "leave"), ("new", "taxi")]
    found = summarize(file("a.csv", "\n".join(lines)), test=test, label_map="gret=x", max_words=3)
    assert (found.rows, found.sources[0].skipped, found.repeats) == (4, 1, 1)
    assert (found.conflicts, found.cut, found.overlap) == (1, 1, {"test": 1})
    assert found.classes == {"leave": 2, "Greet": 1, "greet": 1}
    for said in (
        "skipped 1 row with an empty text or label, on line 3",
        "fewer than 5 rows: 'Greet' (1)",
        "case or spaces stay apart: 'Greet' and 'greet'",
        "'hi' is 'Greet' in",
        "a.csv, line 2 and 'greet' in",
        "a.csv, line 5",
        "labels of the label map: 'gret'",
        "1 row of the test data (50.0%)",
        "training data lacks: 'taxi' (1)",
    ):
        assert said in str(found)


def test_clean_data_has_no_warning_and_lists_have_one():
    assert summarize(TICKETS).warnings == []
    assert "add --multi-label" in str(summarize([*TICKETS, ("both", "c0,c1")]))
    both = summarize([*TICKETS, ("both", "c0,c1")], multi_label=True)
    assert (both.classes, both.warnings) == ({"c0": 201, "c1": 201, "c2": 200}, [])


@pytest.mark.slow
def test_a_console_that_lacks_a_character_still_gets_the_report(file):
    data = file("données.csv", "text,label\nhi,인사\nbye,é±")
    command = [sys.executable, "-m", "ondevice", "train", data, "--dry-run"]
    said = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp932"})
    assert b"2 rows of 2 classes" in said
