import subprocess
import sys

import pytest

from ondevice import OndeviceError
from ondevice.data.examples import join_labels, text_key
from ondevice.data.splitting import split
from ondevice.data.table_writer import TABLE_FORMATS

TICKETS = [(f"ticket number {i}", f"c{i % 3}") for i in range(600)]
AWKWARD = ["=1+1", "'=quoted", "-5", "- a dash", "@you", 'a "b"', '"', "é,;\t|\nx", "007", "\x01a"]


def test_the_hash_behind_a_split_never_changes():
    assert [text_key(text) for text in ("Hello  World", "hello world", "Straße 한")] == [
        5814608031911216775,
        5814608031911216775,
        15454926547862740571,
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


def test_texts_that_a_model_cannot_tell_apart_fall_into_one_part(tmp_path, read):
    rows = [(f"it doesn{mark}t open {i}", "a") for i in range(100) for mark in "'’"]
    made = split(rows, tmp_path)
    numbers = [{text.split()[-1] for text, _ in read(p)} for p in (made.train, made.dev, made.test)]
    assert sum(map(len, numbers)) == 100


def test_an_earlier_test_set_is_not_left_to_overlap(tmp_path, file, read):
    split(TICKETS, tmp_path)
    split(TICKETS, tmp_path, test=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dev.csv", "train.csv"]

    earlier = read(split(TICKETS, tmp_path).test)
    split(TICKETS[:300], tmp_path, test=0)
    assert not (tmp_path / "test.csv").exists()
    assert read(tmp_path / "test.csv.old") == earlier

    own = file("test.csv", "text,label\nwritten by hand,c0\n")
    split(TICKETS, tmp_path, test=0)
    assert read(own) == [("written by hand", "c0")]
    with pytest.raises(OndeviceError, match="in use as an input"):
        split([own, TICKETS], tmp_path, test=0)


@pytest.mark.parametrize(
    ("test", "stale"), [(0, "test.csv"), (0.05, "test.csv"), (0.3, "train.csv")]
)
def test_an_earlier_part_in_another_format_must_not_overlap(test, stale, tmp_path):
    split(TICKETS, tmp_path)
    with pytest.raises(OndeviceError, match=f"{stale} has texts"):
        split(TICKETS, tmp_path, test=test, format="tsv")
    assert {path.suffix for path in tmp_path.iterdir()} == {".csv"}


def test_one_split_may_lie_in_two_formats_and_beside_its_input(tmp_path):
    source = split(TICKETS, tmp_path, dev=0, test=0, format="jsonl").train
    assert split(source, tmp_path).rows == split(source, tmp_path, format="tsv").rows
    assert len(list(tmp_path.iterdir())) == 7


def test_an_input_is_known_by_any_of_its_names(tmp_path, file):
    data = file("Tickets.csv", "text,label\nhi,a\n")
    (tmp_path / "train.csv").hardlink_to(data)  # as on a disk that ignores case
    with pytest.raises(OndeviceError, match="in use as an input"):
        split(data, tmp_path, dev=0, test=0)
