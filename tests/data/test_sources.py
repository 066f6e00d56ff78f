"""Rows in memory, texts without labels, and sources that fail."""

import json
import os
import tempfile
import threading

import pandas
import polars
import pyarrow
import pytest

from ondevice import OndeviceError
from ondevice.data.examples import Example
from ondevice.data.labelling import label_table
from ondevice.data.reading import read_examples, stream_examples, stream_texts
from ondevice.data.splitting import split
from ondevice.data.store import ExampleStore

ROWS = [("my card, again", "007"), ("the café\nis shut", "NA"), ("one more", "1.0")]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
COLUMNS = {"text": [text for text, _ in ROWS], "label": [label for _, label in ROWS]}


@pytest.mark.parametrize(
    "make",
    [
        lambda: ROWS,
        lambda: RECORDS,
        lambda: COLUMNS,
        lambda: zip(*COLUMNS.values(), strict=True),
        lambda: [Example(*row) for row in ROWS],
        lambda: [ROWS[:1], pandas.DataFrame(RECORDS[1:])],
        lambda: pandas.DataFrame(ROWS).to_numpy(),
        lambda: pandas.DataFrame([*RECORDS, {"text": "not labelled"}]),
        lambda: polars.DataFrame(COLUMNS),
        lambda: pyarrow.table(COLUMNS),
    ],
    ids=range(10),
)
def test_rows_in_memory(make, read):
    assert read(make()) == ROWS


def test_texts_need_no_labels(file):
    texts = ["well, no", "yes; why not", "fine, thanks"]
    assert list(stream_texts(file("a.txt", "\n".join(texts)))) == texts
    assert list(stream_texts(file("a.csv", "\n".join(["Message", *texts])))) == texts
    assert list(stream_texts(file("a.tsv", "\n".join(f"a\t{text}" for text in texts)))) == texts
    assert list(stream_texts(texts)) == texts
    assert list(stream_texts(file("a.json", json.dumps(texts)))) == texts


def test_columns_named_for_another_table_count_where_they_exist(file, read, tmp_path):
    def texts(source, column="Anfrage"):
        return list(stream_texts(source, column, borrowed=True))

    lines = ["well, no", "yes, why not, then", "fine, thanks"]
    named, plain = file("a.csv", "text,Anfrage\nno,yes\n"), file("a.txt", "\n".join(lines))
    assert texts([named, plain]) == ["yes", *lines]
    assert texts(lines) == texts(iter(lines)) == texts(plain, 1) == lines
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[plain.read_bytes()]).start()
    assert texts(pipe) == lines

    columns = {"text_column": "Anfrage", "label_column": "Thema", "borrowed": True}
    assert (
        read(iter(ROWS), **columns) == read(file("a.json", json.dumps(RECORDS)), **columns) == ROWS
    )
    pairs = file("pairs.csv", "clean,noisy\nthe,teh\n")
    assert list(read_examples(pairs, ("typed", "meant"), ("noisy", "clean"))) == [("teh", "the")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "Anfrage,id\nfine,1\nnot, fine,2\n", "line 3: 3 cells"),
        ("a.csv", "text,Anfrage,Anfrage\na,b,c\n", "2 columns named 'Anfrage'"),
        ("a.csv", "message,comment\na,b\n", "any of 'message', 'comment'"),
    ],
    ids=range(3),
)
def test_a_borrowed_column_hides_no_fault(name, content, message, file):
    with pytest.raises(OndeviceError, match=message):
        list(stream_texts(file(name, content), "Anfrage", borrowed=True))


def test_in_a_list_of_texts_only_a_path_object_is_a_file(file):
    path = file("a.txt", "hello\n")
    assert list(stream_texts([".", "open a.txt"])) == [".", "open a.txt"]
    assert list(stream_texts([path, path])) == ["hello", "hello"]
    assert list(stream_texts(str(path))) == ["hello"]
    assert list(stream_texts({"text": ["a.txt"]})) == ["a.txt"]
    for unclear in (["nofile.txt"], [str(path)], ["hello", path], [path, "hello"]):
        with pytest.raises(OndeviceError, match="a file or a text"):
            list(stream_texts(unclear))


def test_a_users_own_oserror_is_not_blamed_on_our_files(file, read, tmp_path):
    def rows():
        yield from ROWS
        raise ConnectionError("the database is gone")

    with pytest.raises(ConnectionError):
        read(rows())
    with pytest.raises(ConnectionError):
        ExampleStore(stream_examples(rows()))
    with pytest.raises(OndeviceError, match="Cannot read the rows: the database is gone"):
        split(rows(), tmp_path / "parts")

    def answer(texts):
        if texts != [""]:
            raise OSError(28, "No space left")
        return [{"prediction": ""}]

    with pytest.raises(OndeviceError, match="Cannot write to"):
        label_table(file("a.txt", "hello\n"), tmp_path / "out.csv", None, answer)


def test_an_unusable_temporary_folder_is_named(read, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    long = [Example("word " * 250_000, "a")]
    for use in (
        lambda: read([ROWS, long]),
        lambda: ExampleStore(long),
        lambda: ExampleStore([Example("a", "b")]),
    ):
        with pytest.raises(OndeviceError, match="Set TMPDIR"):
            use()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (42, "Cannot read examples from a int"),
        ([], "no examples"),
        (tuple(COLUMNS.values()), "zip"),
        (COLUMNS["text"], "neither a file nor a text with its label"),
        (["no such export.csv"], "does not exist"),
        ({"text": ["a"], "label": []}, "one length"),
    ],
)
def test_bad_rows_name_the_cause(data, message, read):
    with pytest.raises(OndeviceError, match=message):
        read(data)
