import random
import subprocess
import sys

import pytest

from ondevice import OndeviceError
from ondevice.data.examples import join_labels, text_key
from ondevice.data.reading import summarize
from ondevice.data.splitting import split
from ondevice.data.writing import TABLE_FORMATS

TICKETS = [(f"ticket number {i}", f"c{i % 3}") for i in range(600)]
AWKWARD = ["=1+1", "'=quoted", "-5", "- a dash", "@you", 'a "b"', '"', "é,;\t|\nx", "007", "\x01a"]


def test_a_later_source_wins_and_repeats_within_one_stay(read):
    march = [("yeah", "agree"), ("yeah", "ack"), ("My  card", "other"), ("my card", "other")]
    april = [("my card", "billing"), ("my card", "fraud")]
    assert read([march, april]) == march[:2] + april
    assert read([march, march]) == march
    first, second = summarize([march, april]).sources
    assert (first.rows, first.replaced, second.rows, second.replaced) == (2, 2, 2, 0)


def test_later_rows_win_as_in_a_plain_loop(read):
    rng = random.Random(0)
    sources = [[(f"t{rng.randrange(9000)}", f"c{i}") for _ in range(4200)] for i in range(3)]
    expected = []
    for rows in sources:
        texts = {text for text, _ in rows}
        expected = [row for row in expected if row[0] not in texts] + rows
    assert read(sources) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("map.csv", "old,new\nno,007\nb,007\njunk,\n"),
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
        "'hi' is 'Greet' on line 2 and 'greet' on line 5",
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


def test_the_hash_behind_a_split_never_changes():
    assert [text_key(text) for text in ("Hello  World", "hello world", "Straße 한")] == [
        5814608031911216775,
        5814608031911216775,
        6941971987149166696,
    ]


def test_new_rows_labels_and_shares_move_no_old_text(tmp_path, read):
    def parts(rows, **options):
        made = split(rows, tmp_path, **options)
        return [{text.lower() for text, _ in read(p)} for p in (made.train, made.dev, made.test)]

    before = parts(TICKETS[:300])
    after = parts([(text.upper(), "c") for text, _ in TICKETS[::-1]] + TICKETS[:50])
    assert all(old < new for old, new in zip(before, after, strict=True))
    assert sum(map(len, after)) == 600
    assert [len(part) / 600 for part in after] == pytest.approx([0.8, 0.1, 0.1], abs=0.03)
    assert parts(TICKETS, dev="30%")[2] == after[2]


@pytest.mark.parametrize("format", [*TABLE_FORMATS, "csv.gz"])
def test_a_split_reads_back_exactly(format, tmp_path, read):
    labels = [["+", "a,b"], ["-1", "=x"], [], ["[c]"]]
    rows = [(text, labels[i % 4]) for i, text in enumerate(AWKWARD)]
    made = split(rows, tmp_path, dev=0, test=0, format=format, multi_label=True)
    assert read(made.train, multi_label=True) == [(text, join_labels(n)) for text, n in rows]
    single = [(text, text.strip()) for text in AWKWARD]
    assert read(split(single, tmp_path, dev=0, test=0, format=format).train) == single


def test_the_command_splits_and_spares_its_input(cli, file, tmp_path):
    data = file("train.csv", "\n".join(map(",".join, [("text", "label"), *TICKETS])))
    done = cli("split", data, "--out", tmp_path / "parts", "--test", "0.2", "--label-map", "c0=c1")
    assert [line.split("\t")[0][-8:] for line in done.stdout.splitlines()] == [
        "rain.csv",
        "/dev.csv",
        "test.csv",
    ]
    assert "c0" not in (tmp_path / "parts" / "train.csv").read_text()
    before = data.read_bytes()
    assert cli("split", data, "--out", tmp_path).exit_code == 2
    assert cli("split", data, "--out", tmp_path / "x", "--dev", "95%").exit_code == 2
    assert data.read_bytes() == before


def test_a_split_takes_standard_input_and_a_format_with_its_dot(tmp_path):
    command = [sys.executable, "-m", "ondevice", "split", "-", "--out", ".", "--format", ".tsv"]
    command += ["--dev", "0", "--test", "0"]
    said = subprocess.check_output(command, input="text,label\nhi,a", text=True, cwd=tmp_path)
    assert said == "train.tsv\t1 row\n"
    assert (tmp_path / "train.tsv").read_text() == "text\tlabel\nhi\ta\n"


def test_a_split_that_cannot_be_made_says_why(tmp_path):
    with pytest.raises(OndeviceError, match="format is 'excel'"):
        split(TICKETS, tmp_path, format="excel")
    with pytest.raises(OndeviceError, match="part of an earlier split"):
        split(split(TICKETS, tmp_path).train, tmp_path / "again")
